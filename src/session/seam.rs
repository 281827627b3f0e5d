//! The one way in which a program is started in a session: in its sandbox, with its environment.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use super::Session;
use crate::config::variables::port_variable;
use crate::repo::Git;
use crate::sandbox::{self, Policy, Role, Site};
use crate::{agent, base::files};

/// Every process of a session has this, which is how strays are found.
pub(super) const WORKTREE_VARIABLE: &str = "TUTTI_WORKTREE";

const PROBED: &str = "probed";
const PROOF_LASTS: std::time::Duration = std::time::Duration::from_secs(30);

impl Session {
    /// The sandbox for this kind of work.
    pub fn policy(&self, role: Role) -> Result<Policy> {
        if !self.is_sandboxed() {
            return Ok(Policy::unconfined());
        }
        let linked: Vec<PathBuf> =
            self.record.linked.iter().map(|path| self.project.root.join(path.path())).collect();
        let site = Site {
            project: &self.project,
            user: &self.user,
            worktree: self.worktree(),
            git_dir: &self.git_dir(),
            private: &self.sandbox_folder(),
            all_sessions: self.worktree().ancestors().nth(2).unwrap_or(self.worktree()),
            linked: &linked,
        };
        Policy::new(&site, role)
    }

    pub fn is_sandboxed(&self) -> bool {
        self.record.sandboxed && self.user.sandbox.enabled
    }

    /// `git ARGS` in the worktree. Hooks and filters there may be an agent's, so it is confined.
    pub fn git(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Result<Git> {
        self.confine_git(Git::at(self.worktree(), args))
    }

    /// Like [`Self::git`], for a command that has been given variables or another folder.
    pub fn confine_git(&self, git: Git) -> Result<Git> {
        git.through(|command| self.confine(Role::Git, command))
    }

    /// `command` in the sandbox, with the session's environment and the variables set on it.
    pub fn confine(&self, role: Role, command: Command) -> Result<Command> {
        self.confine_with(role, self.furnish(role, command)?, |_| {})
    }

    /// Gives `command` the worktree as its folder and the session's variables, unless it has its own.
    pub(super) fn furnish(&self, role: Role, mut command: Command) -> Result<Command> {
        let mut environment = self.environment(role)?;
        for (name, _) in command.get_envs() {
            environment.remove(name);
        }
        if command.get_current_dir().is_none() {
            command.current_dir(self.worktree());
        }
        command.envs(environment);
        Ok(command)
    }

    /// `command` with only the variables set on it, under a policy that `adjust` can add to.
    pub(super) fn confine_with(
        &self,
        role: Role,
        command: Command,
        adjust: impl FnOnce(&mut Policy),
    ) -> Result<Command> {
        let mut policy = self.policy(role)?;
        adjust(&mut policy);
        policy.wrap(command)
    }

    /// Proves that the sandbox holds, if the session has one.
    pub(super) fn probe_sandbox(&self) -> Result<()> {
        let proof = self.private().join(PROBED);
        let age = || proof.metadata().ok()?.modified().ok()?.elapsed().ok();
        let is_proven = age().is_some_and(|age| age < PROOF_LASTS);
        self.forget_probe()?;
        if is_proven { Ok(()) } else { self.policy(Role::Probe)?.probe() }
    }

    /// Probes now, in place of the launch that is about to follow.
    pub(super) fn probe_sandbox_for_launch(&self) -> Result<()> {
        self.probe_sandbox()?;
        if self.is_sandboxed() {
            files::replace(&self.private().join(PROBED), b"", 0o600)
        } else {
            Ok(())
        }
    }

    pub(super) fn forget_probe(&self) -> Result<()> {
        files::remove_all(&self.private().join(PROBED))
    }

    /// All that a confined command gets, before the repository's `[env]`.
    pub(super) fn environment(&self, role: Role) -> Result<BTreeMap<OsString, OsString>> {
        let mut environment = agent::baseline();
        let granted = self.user.sandbox.env.iter().filter(|_| role != Role::Git);
        environment.extend(granted.filter_map(|name| Some((name.into(), std::env::var_os(name)?))));
        environment.extend(self.variables().into_iter().map(|(name, value)| (name.into(), value)));
        environment.insert("TMPDIR".into(), self.temp_folder()?.into());
        Ok(environment)
    }

    /// The `TUTTI_*` variables that describe the session.
    pub(super) fn variables(&self) -> Vec<(String, OsString)> {
        let fixed = [
            ("TUTTI_ROOT", self.project.root.as_os_str().to_owned()),
            (WORKTREE_VARIABLE, self.worktree().into()),
            ("TUTTI_SESSION", self.name().into()),
            ("TUTTI_SESSION_ID", self.record.id.as_str().into()),
            ("TUTTI_BRANCH", self.branch().into()),
        ];
        let ports = self.record.ports.iter();
        let ports = ports.map(|(server, port)| (port_variable(server), port.to_string().into()));
        fixed.into_iter().map(|(name, value)| (name.to_owned(), value)).chain(ports).collect()
    }

    pub(super) fn temp_folder(&self) -> Result<PathBuf> {
        let folder = sandbox::temp_folder(&self.sandbox_folder());
        if !self.is_sandboxed() {
            files::create_private_folder(&folder)?;
        }
        Ok(folder)
    }

    pub(super) fn sandbox_folder(&self) -> PathBuf {
        self.private().join("sandbox")
    }
}
