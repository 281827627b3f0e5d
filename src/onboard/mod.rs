//! Getting a project, a team and a machine ready: a first config, hooks and health checks.

mod ask;
pub mod doctor;
pub mod hooks;
mod scratch;
mod stack;

pub use ask::draft_change;
pub use stack::propose;

use std::path::Path;

use anyhow::{Context, Result};

use crate::base::folder::Folder;
use crate::base::{bytes, files};
use crate::config::PROJECT_FILE;
use crate::config::import::Tool;
use crate::repo::Project;

/// A sentence for `start` to say when there is no `tutti.toml`, but a file that `init` can import.
pub fn other_tool_file(project: &Project) -> Option<String> {
    if project.root.join(PROJECT_FILE).symlink_metadata().is_ok() {
        return None;
    }
    let (tool, file) =
        Tool::ALL.into_iter().find_map(|tool| Some((tool, tool.file_in(&project.root)?)))?;
    Some(format!(
        "found {file}; `git tutti init --from {}` makes a tutti.toml from it",
        tool.name()
    ))
}

/// Replaces or creates a file, keeping its mode. No link that came with the clone is followed.
fn write_in_checkout(root: &Path, name: &str, content: &[u8], mode_if_new: u32) -> Result<()> {
    let (folder, file) = bytes::split(name.as_bytes());
    let folder = Folder::open(root)?
        .descend_creating(folder)
        .with_context(|| format!("cannot write {name}"))?;
    let mode = files::if_exists(folder.status(file))?.map_or(mode_if_new, |status| status.mode);
    files::write_durably(&root.join(name), content, mode)
}
