//! What is hidden, read-only and writable for a session. Each step can overrule those before it.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::rules::{Rule, Rules};
use super::{Role, Site, caches, checkout, git_view, launch, redact, secrets, temp_folder};
use crate::base::files;
use crate::repo::UserFolders;

pub fn rules(site: &Site, role: Role) -> Result<Rules> {
    let mut rules = Rules::default();
    open_session(&mut rules, site);
    caches::apply(&mut rules, &site.project.user);
    let ours = ours(&rules, site);
    hide_secrets(&mut rules, site, &ours);
    show_what_is_needed(&mut rules, site, &ours)?;
    if role != Role::Git && cfg!(target_os = "linux") && which::which("fish").is_ok() {
        make_room_for_fish(&mut rules, &site.project.user);
    }
    checkout::hide_ignored(&mut rules, site, role)?;
    redact::apply(&mut rules, site)?;
    hide_sockets(&mut rules);
    if cfg!(target_os = "linux") {
        git_view::apply(&mut rules, site, role)?;
    }
    apply_grants(&mut rules, site)?;
    Ok(rules)
}

/// Comes first, so that no later rule follows a link in these folders.
fn open_session(rules: &mut Rules, site: &Site) {
    for folder in [site.worktree, site.git_dir, &temp_folder(site.private)] {
        rules.set(folder, Rule::Write);
    }
    rules.set(&site.worktree.join(".git"), Rule::Protected);
    for name in ["config", "config.worktree", "commondir", "hooks", "objects/info/alternates"] {
        rules.set(&site.git_dir.join(name), Rule::Protected);
    }
}

fn hide_secrets(rules: &mut Rules, site: &Site, ours: &[PathBuf]) {
    let user = &site.project.user;
    if cfg!(target_os = "linux") {
        rules.set(Path::new("/tmp"), Rule::Scratch);
        rules.set(Path::new("/run"), Rule::Hidden);
    }
    let needed = [&user.home, &site.project.root, Path::new("/tmp")].map(|path| rules.real(path));
    let all = ours.iter().cloned().chain(secrets::credentials(user));
    for path in all.chain(secrets::agent_homes(user)) {
        // A variable may name the home itself, and a history may be a link to /dev/null.
        let real = rules.real(&path);
        let is_needed = needed.iter().any(|needed| needed.starts_with(&real));
        if !is_needed && !real.starts_with("/dev") && *rules.deciding(&real).1 != Rule::Write {
            rules.set_real(&real, Rule::Hidden);
        }
    }
}

/// The folders of git tutti itself, in this project and in others.
fn ours(rules: &Rules, site: &Site) -> Vec<PathBuf> {
    let (user, tutti_dir) = (&site.project.user, site.project.tutti_dir());
    let others = user.claimed_folders();
    [&*user.config, &user.data, &user.state, &tutti_dir, site.all_sessions, site.private]
        .into_iter()
        .chain(others.iter().map(PathBuf::as_path).filter(|folder| folder.is_dir()))
        .map(|folder| rules.real(folder))
        .collect()
}

fn show_what_is_needed(rules: &mut Rules, site: &Site, ours: &[PathBuf]) -> Result<()> {
    let (project, user) = (site.project, &site.project.user);
    let on_path: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    let from_run =
        secrets::NEEDED_FROM_RUN.split_whitespace().map(|name| Path::new("/run").join(name));
    let needed = [&user.home, &project.root, &project.common_dir, launch::this_program()?];
    let wanted = (needed.into_iter().map(PathBuf::from))
        .chain(on_path.into_iter().filter(|folder| folder.is_absolute()))
        .chain(secrets::installed_programs(user))
        .chain(from_run)
        .chain(secrets::path_in("GIT_CONFIG_GLOBAL"))
        .chain([user.all_config().join("git")])
        .chain(["/etc/resolv.conf".into()]);
    for path in wanted.filter(|path| path.exists()) {
        // Another session may be on PATH, and its agent may have left a link there.
        let is_ours = |step: &PathBuf| ours.iter().any(|folder| folder == rules.deciding(step).0);
        if rules.steps(&path).iter().any(is_ours) {
            continue;
        }
        let real = rules.real(&path);
        rules.keep_links(&path);
        match rules.deciding(&real) {
            (top, _) if top == real => {}
            // What lies beside a project in /tmp usually belongs with it.
            (top, Rule::Scratch) => {
                let folder = real.ancestors().find(|folder| folder.parent() == Some(top));
                rules.set(folder.unwrap_or(&real), Rule::Read);
            }
            (_, Rule::Hidden | Rule::Cache) => rules.set_real(&real, Rule::Read),
            _ => {}
        }
    }
    // With rules of their own, these stay as they are whatever is granted around them.
    for path in [&project.root, &project.common_dir, launch::this_program()?] {
        if *rules.deciding(&rules.real(path)).1 != Rule::Write {
            rules.set(path, Rule::Read);
        }
    }
    Ok(())
}

/// Fish complains at every prompt if it cannot save its history and variables. It gets empty ones.
fn make_room_for_fish(rules: &mut Rules, user: &UserFolders) {
    let config = user.home.join(".config/fish");
    rules.set(&user.home.join(".local/share/fish"), Rule::Scratch);
    rules.set(&config, Rule::Scratch);
    for entry in std::fs::read_dir(&config).into_iter().flatten().flatten() {
        if entry.file_name() != "fish_variables" {
            rules.set(&entry.path(), Rule::Read);
        }
    }
}

fn hide_sockets(rules: &mut Rules) {
    for socket in secrets::open_sockets() {
        let real = rules.real(&socket);
        match (rules.deciding(&real), secrets::is_database_socket(&real)) {
            ((top, Rule::Scratch), true) if real.parent() == Some(top) => {
                rules.set_real(&real, Rule::Read)
            }
            ((_, Rule::Read), false) if !real.starts_with("/run") && !real.starts_with("/dev") => {
                rules.set_real(&real, Rule::Hidden);
            }
            _ => {}
        }
    }
}

fn apply_grants(rules: &mut Rules, site: &Site) -> Result<()> {
    let settings = &site.user.sandbox;
    let grants = [
        (site.linked, Rule::Read),
        (&settings.read, Rule::Read),
        (&settings.write, Rule::Write),
        (&settings.hide, Rule::Hidden),
    ];
    for (paths, rule) in grants {
        for path in paths {
            let path = site.project.root.join(site.project.user.expand(path));
            if rule == Rule::Write && !path.exists() {
                files::create_private_folder(&path)?;
            }
            rules.set(&path, rule.clone());
        }
    }
    Ok(())
}
