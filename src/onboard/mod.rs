//! Getting a project, a team and a machine ready: a first config, hooks and health checks.

pub mod hooks;

use std::path::Path;

use anyhow::{Context, Result};

use crate::base::folder::Folder;
use crate::base::{bytes, files};

/// Replaces or creates a file, keeping its mode. No link that came with the clone is followed.
fn write_in_checkout(root: &Path, name: &str, content: &[u8], mode_if_new: u32) -> Result<()> {
    let (folder, file) = bytes::split(name.as_bytes());
    let folder = Folder::open(root)?
        .descend_creating(folder)
        .with_context(|| format!("cannot write {name}"))?;
    let mode = files::if_exists(folder.status(file))?.map_or(mode_if_new, |status| status.mode);
    files::write_durably(&root.join(name), content, mode)
}
