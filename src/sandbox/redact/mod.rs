//! Config files that tools need, shown without the credentials in them.

mod settings;
mod shell;

use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;

use super::rules::{Rule, Rules};
use super::{Site, fingerprint, secrets};
use crate::base::{bytes, files};

/// In the home folder.
const PACKAGE_CONFIGS: &[&str] = &[
    ".npmrc .config/pnpm/rc .config/pnpm/config.yaml .yarnrc .yarnrc.yml .bunfig.toml",
    ".pip/pip.conf .config/pip/pip.conf .config/uv/uv.toml .condarc .config/go/env .gemrc",
    ".cargo/config .cargo/config.toml .gradle/gradle.properties",
];

/// Where people export their keys, in the home folder.
const SHELL_FILES: &[&str] = &[
    ".profile .bashrc .bash_profile .bash_login .bash_aliases .bashrc.local .zshrc .zshenv",
    ".zprofile .zlogin .zshrc.local .exports .extra .secrets .envrc .config/fish/config.fish",
];

/// Git's own limit on nested includes.
const MAX_INCLUDE_DEPTH: usize = 10;

pub fn apply(rules: &mut Rules, site: &Site) -> Result<()> {
    let (user, common_dir) = (&site.project.user, &site.project.common_dir);
    let mut paths = vec![user.home.join(".gitconfig"), "/etc/gitconfig".into()];
    paths.extend(secrets::in_home(user, ".config/git/config"));
    paths.extend(
        ["GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM"].into_iter().filter_map(secrets::path_in),
    );
    paths.extend([common_dir.join("config"), common_dir.join("config.worktree")]);
    submodule_configs(&common_dir.join("modules"), &mut paths);
    paths.extend(secrets::names(PACKAGE_CONFIGS).flat_map(|name| secrets::in_home(user, name)));
    let moved = ["NPM_CONFIG_USERCONFIG", "npm_config_userconfig", "PIP_CONFIG_FILE"];
    paths.extend(moved.into_iter().filter_map(secrets::path_in));
    paths.extend(secrets::path_in("CARGO_HOME").map(|home| home.join("config.toml")));
    paths.push("/etc/pip.conf".into());
    paths.iter().try_for_each(|path| redact_config(rules, site, path, 0))?;
    for path in secrets::names(SHELL_FILES).flat_map(|name| secrets::in_home(user, name)) {
        redact(rules, site, &path, shell::without_credentials)?;
    }
    Ok(())
}

fn submodule_configs(folder: &Path, found: &mut Vec<PathBuf>) {
    for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
        let path = entry.path();
        if path.join("HEAD").is_file() {
            found.push(path.join("config"));
            submodule_configs(&path.join("modules"), found);
        } else if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            submodule_configs(&path, found);
        }
    }
}

fn redact_config(rules: &mut Rules, site: &Site, path: &Path, depth: usize) -> Result<()> {
    let text = redact(rules, site, path, settings::without_credentials)?;
    for included in includes(&text).iter().filter(|_| depth < MAX_INCLUDE_DEPTH) {
        let included = path.with_file_name("").join(site.project.user.expand(included));
        redact_config(rules, site, &included, depth + 1)?;
    }
    Ok(())
}

/// Shows a clean copy in place of a file that needs one. Gives the file's text, if it is visible.
fn redact(
    rules: &mut Rules,
    site: &Site,
    path: &Path,
    clean: fn(&[u8]) -> Vec<u8>,
) -> Result<Vec<u8>> {
    let real = rules.real(path);
    let is_visible = matches!(rules.deciding(&real).1, Rule::Read | Rule::Cache) && real.is_file();
    let text = is_visible.then(|| std::fs::read(&real).ok()).flatten().unwrap_or_default();
    let cleaned = clean(&text);
    if cleaned != text {
        let folder = site.private.join("redacted");
        let copy = folder.join(fingerprint([&cleaned]));
        if !copy.exists() {
            files::create_private_folder(&folder)?;
            files::replace(&copy, &cleaned, 0o600)?;
        }
        rules.set(path, Rule::Redacted(copy.into()));
    }
    Ok(text)
}

/// The files that a git config includes, under any condition.
fn includes(text: &[u8]) -> Vec<PathBuf> {
    if !text.to_ascii_lowercase().contains_str("[include") {
        return Vec::new();
    }
    let meta = gix::config::file::Metadata::api();
    let Ok(file) = gix::config::File::from_bytes_no_includes(text, meta, Default::default()) else {
        return Vec::new();
    };
    let sections =
        ["include", "includeIf"].into_iter().filter_map(|name| file.sections_by_name(name));
    let values = sections.flatten().flat_map(|section| section.values("path"));
    values.map(|path| bytes::as_path(&path).to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn includes_are_found_under_any_condition() {
        let config = b"[include]\npath = a\n[includeIf \"gitdir:~/w/\"]\npath = \"~/b c\"\n";
        assert_eq!(includes(config), [Path::new("a"), Path::new("~/b c")]);
    }
}
