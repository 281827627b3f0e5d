//! A session's files and git directory: where they go, how they are filled, and how they are found.

mod branches;
mod checkout;
mod copy;
mod git_dir;
mod patterns;
mod provide;
mod registration;

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use anyhow::Result;

pub(super) use branches::ProjectRefs;

use super::{Name, Phase, Session};
use crate::base::files;
use crate::config::UserConfig;
use crate::repo::Project;

/// Where a session's worktree and its private folder go. They share a file system, for renames.
pub(super) fn homes(
    project: &Project,
    user: &UserConfig,
    name: &Name,
    id: &str,
) -> Result<(PathBuf, PathBuf)> {
    let chosen =
        user.paths.worktrees.as_ref().map(|path| project.user.home.join(project.user.expand(path)));
    let folder = chosen.unwrap_or_else(|| project.user.data.clone()).join(project.key());
    files::create_private_folder(&folder)?;
    let folder = fs_err::canonicalize(folder)?;
    Ok((folder.join(&**name), folder.join(".private").join(id)))
}

impl Session {
    /// Creates the empty worktree and the private folder. Gives the umask that files will get.
    pub(super) fn create_folders(&self) -> Result<u32> {
        files::create_private_folder(&self.shared())?;
        fs_err::create_dir(self.worktree())?;
        self.project.claim_worktree(self.worktree(), self.name())?;
        Ok(!fs_err::metadata(self.worktree())?.permissions().mode() & 0o777)
    }

    /// Mends the links between the session and a project that has been moved or copied, or in
    /// which `git worktree repair` has been run.
    pub(super) fn follow_project(&mut self) -> Result<()> {
        let (project, record) = (self.project.clone(), &self.record);
        let was_here = record.common_dir.path() == project.common_dir;
        if was_here && record.root.path() == project.root {
            return if record.phase == Phase::Open { self.mend_git_link() } else { Ok(()) };
        }
        let has_moved = was_here
            || (!record.common_dir.path().join("tutti/store").exists()
                && project.worktree_owner(self.worktree())?.as_deref()
                    == Some(record.common_dir.path()));
        if !has_moved {
            // The files are the original's. Here the session is missing until it is unarchived.
            let (worktree, private) = homes(&project, &self.user, &record.name, &record.id)?;
            (self.record.worktree, self.record.private) = (worktree.into(), private.into());
        }
        project.claim_worktree(self.worktree(), self.name())?;
        if self.record.phase != Phase::Creating {
            self.point_git_dir_at_project()?;
        }
        if self.record.phase == Phase::Open {
            self.mend_git_link()?;
            self.register()?;
        }
        let (worktree, private) = (self.record.worktree.clone(), self.record.private.clone());
        self.update(|record| {
            (record.root, record.common_dir) = (project.root.into(), project.common_dir.into());
            (record.worktree, record.private) = (worktree, private);
        })
    }
}
