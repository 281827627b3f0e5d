//! The one policy: what is hidden, read-only and writable for a session.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::rules::{Rule, Rules};
use super::{Role, Site, caches, checkout, git_view, launch, probe, redact, secrets, temp_folder};
use crate::base::bytes::Bytes;
use crate::base::files;

#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// `None` when the user has turned the sandbox off.
    pub(super) walls: Option<Walls>,
    pub(super) in_terminal: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Walls {
    pub role: Role,
    pub rules: Rules,
    pub private: Bytes,
    pub worktree: Bytes,
}

/// The paths that exist now, by what a session may do with them. All others are read-only.
#[derive(Debug, Default, Serialize)]
pub struct Description {
    pub enabled: bool,
    pub writable: Vec<Bytes>,
    /// Writable, but what is written there stays in the session.
    pub private: Vec<Bytes>,
    pub read_only: Vec<Bytes>,
    /// Files that read as a copy without their credentials.
    pub redacted: Vec<Bytes>,
    pub hidden: Vec<Bytes>,
}

impl Policy {
    pub fn new(site: &Site, role: Role) -> Result<Self> {
        files::create_private_folder(&temp_folder(site.private))?;
        let mut rules = Rules::default();
        open_session(&mut rules, site);
        caches::apply(&mut rules, &site.project.user);
        hide_secrets(&mut rules, site);
        show_what_is_needed(&mut rules, site)?;
        checkout::hide_ignored(&mut rules, site, role)?;
        redact::apply(&mut rules, site)?;
        hide_sockets(&mut rules);
        // Our own git commands go by the session's real config.
        if role != Role::Git && cfg!(target_os = "linux") {
            git_view::apply(&mut rules, site)?;
        }
        apply_grants(&mut rules, site)?;
        let (private, worktree) =
            (rules.real(site.private).into(), rules.real(site.worktree).into());
        Ok(Self { walls: Some(Walls { role, rules, private, worktree }), in_terminal: false })
    }

    /// No sandbox. [`Self::wrap`] still sets the exact environment and hands over the terminal.
    pub fn unconfined() -> Self {
        Self::default()
    }

    /// Shows a hidden path, read-only.
    pub fn read(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.set(path.as_ref(), Rule::Read)
    }

    pub fn write(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.set(path.as_ref(), Rule::Write)
    }

    /// Makes a path in a writable folder read-only. If it is missing it is made first: as an empty
    /// file if its name has an extension (`{}` for JSON), and otherwise as an empty folder.
    ///
    /// Replacing it from outside by a rename ends the protection for programs that are running.
    pub fn protect(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.set(path.as_ref(), Rule::Protected)
    }

    /// Makes `path` read as the file `source`, with that file's mode.
    pub fn show_as(&mut self, source: impl AsRef<Path>, path: impl AsRef<Path>) -> &mut Self {
        self.set(path.as_ref(), Rule::ShownAs(source.as_ref().into()))
    }

    /// Makes stdin, a terminal that no process controls yet, the program's controlling terminal.
    pub fn in_terminal(&mut self) -> &mut Self {
        self.in_terminal = true;
        self
    }

    fn set(&mut self, path: &Path, rule: Rule) -> &mut Self {
        if let Some(walls) = &mut self.walls {
            walls.rules.set(path, rule);
        }
        self
    }

    /// The same program, arguments and folder under this policy. The program gets the variables
    /// that were set on `command`, and inherits none. It leads a process group of its own, which
    /// [`super::program_group`] finds.
    ///
    /// Everything in the sandbox is killed when the program ends, and when the *thread* that
    /// spawned it does.
    pub fn wrap(&self, command: Command) -> Result<Command> {
        launch::wrap(self, &command)
    }

    /// Proves that the policy holds on this machine, or says how to make it.
    pub fn probe(&self) -> Result<()> {
        self.walls.as_ref().map_or(Ok(()), probe::prove)
    }

    pub fn describe(&self) -> Description {
        let Some(Walls { rules, .. }) = &self.walls else { return Description::default() };
        let mut all = Description { enabled: true, ..Description::default() };
        for (path, rule) in
            rules.iter().filter(|(path, rule)| **rule == Rule::Cache || path.exists())
        {
            let list = match rule {
                Rule::Hidden if matches!(rules.around(path).1, Rule::Hidden | Rule::Scratch) => {
                    continue;
                }
                Rule::Hidden => &mut all.hidden,
                Rule::Read | Rule::Protected | Rule::ShownAs(_) => &mut all.read_only,
                Rule::Write => &mut all.writable,
                Rule::Scratch | Rule::Cache => &mut all.private,
                Rule::Redacted(_) => &mut all.redacted,
            };
            list.push(path.into());
        }
        all
    }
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

fn hide_secrets(rules: &mut Rules, site: &Site) {
    let user = &site.project.user;
    if cfg!(target_os = "linux") {
        rules.set(Path::new("/tmp"), Rule::Scratch);
        rules.set(Path::new("/run"), Rule::Hidden);
    }
    let needed = [&user.home, &site.project.root].map(|path| rules.real(path));
    let all = ours(site).into_iter().chain(secrets::credentials(user));
    for path in all.chain(secrets::agent_homes(user)) {
        // A variable may name the home itself, and a history may be a link to /dev/null.
        let real = rules.real(&path);
        let is_needed = needed.iter().any(|needed| needed.starts_with(&real));
        if !is_needed && !real.starts_with("/dev") && *rules.deciding(&real).1 != Rule::Write {
            rules.set(&real, Rule::Hidden);
        }
    }
}

/// The folders of git tutti itself.
fn ours(site: &Site) -> [PathBuf; 6] {
    let user = &site.project.user;
    let tutti_dir = site.project.tutti_dir();
    [&*user.config, &user.data, &user.state, &tutti_dir, site.all_sessions, site.private]
        .map(Into::into)
}

fn show_what_is_needed(rules: &mut Rules, site: &Site) -> Result<()> {
    let (project, user) = (site.project, &site.project.user);
    let on_path: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    let ours = ours(site).map(|folder| rules.real(&folder));
    let from_run =
        secrets::NEEDED_FROM_RUN.split_whitespace().map(|name| Path::new("/run").join(name));
    let needed = [&user.home, &project.root, &project.common_dir, launch::this_program()?];
    let wanted = (needed.into_iter().map(PathBuf::from))
        .chain(on_path.into_iter().filter(|folder| folder.is_absolute()))
        .chain(secrets::installed_programs(user))
        .chain(from_run)
        .chain(["/etc/resolv.conf".into()]);
    for path in wanted.filter(|path| path.exists()) {
        let real = rules.real(&path);
        rules.keep_links(&path);
        match rules.deciding(&real) {
            (top, _) if top == real || ours.iter().any(|folder| folder == top) => {}
            // What lies beside a project in /tmp usually belongs with it.
            (top, Rule::Scratch) => {
                let folder = real.ancestors().find(|folder| folder.parent() == Some(top));
                rules.set(folder.unwrap_or(&real), Rule::Read);
            }
            (_, Rule::Hidden | Rule::Cache) => rules.set(&real, Rule::Read),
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

fn hide_sockets(rules: &mut Rules) {
    for socket in secrets::open_sockets() {
        let real = rules.real(&socket);
        match (rules.deciding(&real), secrets::is_database_socket(&real)) {
            ((top, Rule::Scratch), true) if real.parent() == Some(top) => {
                rules.set(&real, Rule::Read)
            }
            ((_, Rule::Read), false) if !real.starts_with("/run") && !real.starts_with("/dev") => {
                rules.set(&real, Rule::Hidden);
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
