//! The one policy that every back end applies.

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::rules::{Rule, Rules};
use super::{Role, Site, launch, layout, pnpm, probe, temp_folder};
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
    pub home: Bytes,
    /// Our state folder, which no session can reach.
    pub state: Bytes,
    pub private: Bytes,
    pub worktree: Bytes,
    pub pnpm_store: Option<Bytes>,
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
        let rules = layout::rules(site, role)?;
        let user = &site.project.user;
        let [home, state, private, worktree] =
            [&user.home, &user.state, site.private, site.worktree]
                .map(|path| rules.real(path).into());
        let pnpm_store = pnpm::store_to_name(site, &rules).map(Bytes::from);
        let walls = Walls { role, rules, home, state, private, worktree, pnpm_store };
        Ok(Self { walls: Some(walls), in_terminal: false })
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
    /// that were set on `command`, and inherits none. It leads a session of its own, which it
    /// cannot do if it is spawned as a process group's leader.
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
        let Some(Walls { rules, private, .. }) = &self.walls else { return Description::default() };
        let mut all = Description { enabled: true, ..Description::default() };
        let temp = temp_folder(private.path());
        for (path, rule) in rules.iter() {
            let is_machinery = path.starts_with(private.path()) && path != temp;
            if is_machinery || !(path.exists() || *rule == Rule::Cache) {
                continue;
            }
            let list = match (rule, rules.around(path).1) {
                (Rule::Hidden, Rule::Hidden | Rule::Scratch) | (Rule::Write, Rule::Write) => {
                    continue;
                }
                (Rule::Hidden, _) => &mut all.hidden,
                (Rule::Read | Rule::Protected | Rule::ShownAs(_), _) => &mut all.read_only,
                (Rule::Write | Rule::SameAs(_), _) => &mut all.writable,
                (Rule::Scratch | Rule::Cache, _) => &mut all.private,
                (Rule::Redacted(_), _) => &mut all.redacted,
            };
            list.push(path.into());
        }
        all
    }
}
