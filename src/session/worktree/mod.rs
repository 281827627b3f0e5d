//! A session's files and git directory: where they go, how they are filled, and how they are found.

mod branches;
mod checkout;
mod copy;
mod git_dir;
mod hard_links;
mod moving;
mod only_here;
mod patterns;
mod provide;
mod publish;
mod registration;
mod spare;
mod submodules;
mod verbatim;

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use anyhow::Result;

pub(super) use branches::ProjectRefs;
pub(super) use hard_links::{NO_HARD_LINKS, break_hard_links};
pub use spare::Spare;

use super::{Name, Session};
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
    let folder = user.paths.sessions(&project.user).join(project.key());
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
}
