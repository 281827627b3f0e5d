//! Config files that tools need, shown without the credentials in them.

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

/// Parts of a setting's name that mark its value as a credential.
const SECRET_NAMES: &[&str] = &[
    "token secret password passwd passphrase smtppass _auth authident apikey api_key api-key",
    "extraheader cookiefile",
];

/// Git's settings that need what is hidden. Commits are signed outside.
const UNUSABLE: &[&str] = &["helper", "gpgsign", "forcesignannotated"];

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
    paths.iter().try_for_each(|path| redact_file(rules, site, path, 0))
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

fn redact_file(rules: &mut Rules, site: &Site, path: &Path, depth: usize) -> Result<()> {
    let real = rules.real(path);
    let is_visible = matches!(rules.deciding(&real).1, Rule::Read | Rule::Cache);
    let text = (is_visible && real.is_file()).then(|| std::fs::read(&real).ok()).flatten();
    let Some(text) = text.filter(|_| depth <= MAX_INCLUDE_DEPTH) else { return Ok(()) };
    let redacted = without_credentials(&text);
    if redacted != text {
        let folder = site.private.join("redacted");
        let copy = folder.join(fingerprint([&redacted]));
        if !copy.exists() {
            files::create_private_folder(&folder)?;
            files::replace(&copy, &redacted, 0o600)?;
        }
        rules.set(path, Rule::Redacted(copy.into()));
    }
    for included in includes(&text) {
        let included = path.with_file_name("").join(site.project.user.expand(included));
        redact_file(rules, site, &included, depth + 1)?;
    }
    Ok(())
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

/// Works line by line, which serves git's format, INI, TOML, YAML and Java's properties alike.
fn without_credentials(text: &[u8]) -> Vec<u8> {
    let mut kept = Vec::with_capacity(text.len());
    let mut lines = text.lines_with_terminator();
    while let Some(first) = lines.next() {
        let mut line = first.to_vec();
        while line.trim_end_with(|c| c == '\r' || c == '\n').ends_with(b"\\")
            && let Some(next) = lines.next()
        {
            line.extend(next);
        }
        let line = without_logins(&line);
        // Git allows a setting on its section's line.
        let is_section =
            line.trim_start_with(|c| c.is_whitespace() || c == '\u{feff}').starts_with(b"[");
        let header_end = line.find("]").filter(|_| is_section).map_or(0, |end| end + 1);
        let (header, setting) = line.split_at(header_end);
        kept.extend(header);
        if !must_go(setting) {
            kept.extend(setting);
        } else if is_section {
            kept.push(b'\n');
        }
    }
    kept
}

fn must_go(setting: &[u8]) -> bool {
    let setting = setting.trim().to_ascii_lowercase();
    let is_secret = |name: &[u8]| secrets::names(SECRET_NAMES).any(|part| name.contains_str(part));
    let mut words = setting.fields_with(|c| c.is_whitespace() || "=#;".contains(c));
    let Some(name) = words.next() else { return false };
    if UNUSABLE.iter().any(|unusable| name == unusable.as_bytes()) {
        return true;
    }
    // `token = ${NAME}` holds nothing, and works once that variable is granted.
    let value: Vec<_> = words.collect();
    if matches!(value[..], [only] if is_variable(only.trim_with(|c| c == '"' || c == '\''))) {
        return false;
    }
    let inner_names = setting.find_iter("=").filter_map(|end| setting[..end].fields().last());
    is_secret(name) || name.ends_with(b":key") || inner_names.into_iter().any(is_secret)
}

fn is_variable(value: &[u8]) -> bool {
    let name = value.strip_prefix(b"$").unwrap_or_default().trim_with(|c| "{}?".contains(c));
    let is_braced = value.starts_with(b"${");
    !name.is_empty()
        && name.iter().all(|&byte| {
            byte == b'_'
                || byte.is_ascii_alphanumeric() && (is_braced || !byte.is_ascii_lowercase())
        })
}

/// Takes `user:password@` out of every URL, and a lone `token@` out of those of the web.
fn without_logins(line: &[u8]) -> Vec<u8> {
    let mut kept = Vec::with_capacity(line.len());
    let mut rest = line;
    while let Some((before, after)) = rest.split_once_str("://") {
        kept.extend([before, b"://"].concat());
        let authority = &after[..after.find_byteset(b"/ \t\r\n\"").unwrap_or(after.len())];
        let is_web = before.ends_with(b"http") || before.ends_with(b"https");
        rest = match authority.rsplit_once_str("@") {
            Some((login, _)) if is_web || login.contains(&b':') => &after[login.len() + 1..],
            _ => after,
        };
    }
    kept.extend(rest);
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    fn redacted(text: &str) -> String {
        String::from_utf8(without_credentials(text.as_bytes())).unwrap()
    }

    #[test]
    fn git_config_loses_logins_helpers_and_signing() {
        let config = "\u{feff}[http] extraHeader = Authorization: SECRET\r\n\
            [remote \"token\"]\n\turl = https://me:SECRET@example.com/a@b.git\n\
            \tpushurl = ssh://git@example.com/a.git\n\
            [url \"https://SECRET@example.com/\"]\n\tinsteadOf = ex:\n\
            [credential]\n\thelper = \"!f() { \\\n echo SECRET; }; f\"\n\
            [commit]\n\tgpgSign\n# token = SECRET\n[user]\n\tname = Secret Santa\n";
        let expected = "\u{feff}[http]\n[remote \"token\"]\n\turl = https://example.com/a@b.git\n\
            \tpushurl = ssh://git@example.com/a.git\n\
            [url \"https://example.com/\"]\n\tinsteadOf = ex:\n\
            [credential]\n[commit]\n[user]\n\tname = Secret Santa\n";
        assert_eq!(redacted(config), expected);
    }

    #[test]
    fn package_configs_keep_their_registries_and_variables() {
        let kept = "registry=https://example.com/\n//example.com/:_authToken=${NPM_TOKEN}\n";
        let gone = "//example.com/:_password=$ecret\n\"//example.com/:_authToken\" \"SECRET\"\n\
            \x20 npmAuthToken: SECRET\nmine = { index = \"x\", token = \"SECRET\" }\n";
        assert_eq!(redacted(&format!("{gone}{kept}")), kept);
    }

    #[test]
    fn includes_are_found_under_any_condition() {
        let config = b"[include]\npath = a\n[includeIf \"gitdir:~/w/\"]\npath = \"~/b c\"\n";
        assert_eq!(includes(config), [Path::new("a"), Path::new("~/b c")]);
    }
}
