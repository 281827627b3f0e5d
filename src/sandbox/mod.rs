//! What a session's programs may see and write, and the back ends that hold them to it.
//!
//! A [`Policy`] is a set of rules about real paths, in which the innermost rule decides.
//! [`Policy::wrap`] turns any command into one that runs under those rules: with bubblewrap on
//! Linux and Seatbelt on macOS. `docs/security.md` says what that does and does not promise.

mod bubblewrap;
mod caches;
mod checkout;
mod explain;
mod git_view;
mod launch;
mod layout;
mod mounts;
mod pnpm;
mod policy;
mod probe;
mod protected;
mod redact;
mod rules;
mod seatbelt;
mod secrets;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

pub use explain::explain_failure;
pub use launch::{Stage, this_program};
pub use policy::{Description, Policy};

use crate::config::UserConfig;
use crate::repo::Project;

/// The session that a policy is for.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub project: &'a Project,
    pub user: &'a UserConfig,
    pub worktree: &'a Path,
    /// The session's own git directory.
    pub git_dir: &'a Path,
    /// A lasting folder of this session, for its temp folder, cache layers and redacted copies.
    pub private: &'a Path,
    /// The folder that holds every session's worktree.
    pub all_sessions: &'a Path,
    /// Paths in the main checkout that setup linked.
    pub linked: &'a [PathBuf],
}

/// What is going to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    Agent,
    Setup,
    /// Dev servers, check, teardown and the shell.
    Command,
    /// Short git commands, which must start quickly.
    Git,
    /// The test that comes before each agent. It has the agent's rules, and starts like git.
    Probe,
}

impl Role {
    /// Whether it ends too soon to need lasting caches, or cover from secrets that appear later.
    fn is_brief(self) -> bool {
        matches!(self, Self::Git | Self::Probe)
    }
}

/// The value for `TMPDIR`. [`Policy::new`] creates the folder.
pub fn temp_folder(private: &Path) -> PathBuf {
    private.join("tmp")
}

/// A short file name that stands for these parts.
fn fingerprint(parts: impl IntoIterator<Item: AsRef<[u8]>>) -> String {
    let add = |hash: Sha256, part: &[u8]| hash.chain_update(part).chain_update([0]);
    let hash = parts.into_iter().fold(Sha256::new(), |hash, part| add(hash, part.as_ref()));
    hex::encode(&hash.finalize()[..8])
}
