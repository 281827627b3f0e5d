//! A throwaway place under the same sandbox policy as a session's.

use std::path::PathBuf;

use anyhow::Result;

use crate::base::files;
use crate::config::UserConfig;
use crate::repo::{Git, Project};
use crate::sandbox::{Policy, Role, Site};

pub(super) struct Scratch {
    pub worktree: PathBuf,
    pub private: PathBuf,
    git_dir: PathBuf,
    top: PathBuf,
}

impl Scratch {
    pub fn new(project: &Project) -> Result<Self> {
        files::create_private_folder(&project.user.data)?;
        let top = tempfile::Builder::new()
            .prefix("scratch-")
            .tempdir_in(fs_err::canonicalize(&project.user.data)?)?
            .keep();
        let scratch = Self {
            worktree: top.join("work"),
            private: top.join("private"),
            git_dir: top.join("git"),
            top,
        };
        files::create_private_folder(&scratch.private)?;
        let init = Git::at(&scratch.top, ["init", "--quiet", "--template=", "--separate-git-dir"]);
        init.args([&scratch.git_dir, &scratch.worktree]).run()?;
        Ok(scratch)
    }

    pub fn policy(&self, project: &Project, user: &UserConfig) -> Result<Policy> {
        if !user.sandbox.enabled {
            return Ok(Policy::unconfined());
        }
        let (worktree, git_dir, private) = (&*self.worktree, &*self.git_dir, &*self.private);
        let all_sessions = &user.paths.sessions(&project.user);
        Policy::new(
            &Site { project, user, worktree, git_dir, private, all_sessions, linked: &[] },
            Role::Agent,
        )
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = files::remove_all(&self.top);
    }
}
