//! What is stored about a session, in `<git common dir>/tutti/sessions/NAME.json`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::Result;
use gix::ObjectId;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Name;
use crate::agent::Choice;
use crate::base::bytes::Bytes;
use crate::base::{Problem, files, object_id};
use crate::config::Access;
use crate::repo::Project;

pub const EXTENSION: &str = "json";
/// The extensions of a session's other files in the same folder.
pub const COMPANIONS: [&str; 5] = ["git", "state", "outbox", "published", "refs"];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    pub name: Name,
    /// Never used again, unlike a name.
    pub id: String,
    pub created: Timestamp,
    pub phase: Phase,
    /// Where the project was when the session's link files were written.
    pub root: Bytes,
    pub common_dir: Bytes,
    pub worktree: Bytes,
    pub private: Bytes,
    pub umask: u32,
    /// When the spare checkout that it began as was made. Its files are no older.
    pub spare_made: Option<SystemTime>,
    /// The commit that was checked out.
    #[serde(with = "object_id")]
    pub base: ObjectId,
    /// The full name of the project's branch that the work is meant for.
    pub base_branch: Option<String>,
    /// The remote branch to push to, if not `tutti/NAME`.
    pub push_as: Option<String>,
    /// The pull request that it was started on.
    pub pull_request: Option<u64>,
    pub agent: Choice,
    /// What the user chose for this session. Without that, their config decides at each launch.
    pub access: Option<Access>,
    pub sandboxed: bool,
    /// Its prompt came from a tracker, so it never runs with full access.
    pub from_tracker: bool,
    /// An agent or a stranger may have written its files, so they never meet the user's rights.
    pub tainted: bool,
    /// The first, whether it came with the start or was typed later.
    pub prompt: Option<String>,
    /// Whether the agent has had `prompt`.
    pub prompted: bool,
    /// The agent's id for its conversation.
    pub conversation: Option<String>,
    /// What the agent is to be told with its next prompt.
    pub news: Vec<String>,
    pub setup: SetupState,
    pub ports: BTreeMap<String, u16>,
    /// The untracked paths that setup copied or linked.
    pub provided: Vec<Bytes>,
    /// The small files among them.
    pub provided_files: Vec<Bytes>,
    /// The links among them.
    pub linked: Vec<Bytes>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Phase {
    /// Nothing in it is anyone's work yet.
    Creating,
    Open,
    Archived,
    /// `prune` has begun, so it cannot be brought back.
    Deleting,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SetupState {
    /// It has not run, because there was no approved config.
    Skipped,
    /// It has begun and not ended well.
    Unfinished,
    Done,
}

impl Record {
    pub(super) fn read(project: &Project, name: &Name) -> Result<Option<Self>> {
        files::read_json(&file(project, name, EXTENSION)).map_err(|error| {
            let fix =
                format!("move that file away; the branch {} and the worktree stay", name.branch());
            Problem::of(&error).fix(fix).into()
        })
    }
}

/// Whenever a session's status changes, so does a file in here.
pub fn records_folder(project: &Project) -> PathBuf {
    project.tutti_dir().join("sessions")
}

pub(super) fn file(project: &Project, name: &Name, extension: &str) -> PathBuf {
    records_folder(project).join(format!("{name}.{extension}"))
}

pub(super) fn lock_path(project: &Project, name: &Name, purpose: &str) -> PathBuf {
    project.tutti_dir().join("locks").join(format!("{name}.{purpose}"))
}

pub(super) fn names(project: &Project) -> Result<Vec<Name>> {
    let mut names = Vec::new();
    for entry in files::if_exists(fs_err::read_dir(records_folder(project)))?.into_iter().flatten()
    {
        let file = entry?.file_name();
        let stem = file.to_str().and_then(|file| file.strip_suffix(EXTENSION)?.strip_suffix('.'));
        names.extend(stem.and_then(|stem| Name::new(stem).ok()));
    }
    names.sort();
    Ok(names)
}
