//! A hard link in a worktree would let an agent write to the same file elsewhere, such as in the
//! user's package store.

use std::collections::HashMap;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::copy::copy_file;
use crate::base::folder::Folder;
use crate::base::{bytes, text};

/// Makes uv copy from its cache, which spares [`break_hard_links`] the work. pnpm has such a
/// variable too, but npm warns about it.
pub const NO_HARD_LINKS: (&str, &str) = ("UV_LINK_MODE", "copy");

/// Gives each file that also has a name outside `worktree` a copy of its own. Nothing may be
/// running there.
pub fn break_hard_links(worktree: &Path) -> Result<()> {
    let shared = linked_files(worktree)?;
    let mut names_inside = HashMap::new();
    for (_, about) in &shared {
        *names_inside.entry((about.dev(), about.ino())).or_insert(0) += 1;
    }
    (shared.par_iter())
        .filter(|(_, about)| names_inside[&(about.dev(), about.ino())] < about.nlink())
        .try_for_each(|(path, _)| {
            replace_with_copy(path)
                .with_context(|| format!("cannot copy the hard link {}", text::path(path)))
        })
}

fn linked_files(folder: &Path) -> Result<Vec<(PathBuf, Metadata)>> {
    let entries = fs_err::read_dir(folder)?.collect::<Result<Vec<_>, _>>()?;
    let found = entries.into_par_iter().map(|entry| {
        let about = entry.metadata()?;
        if about.is_dir() {
            return linked_files(&entry.path());
        }
        Ok(Vec::from_iter((about.is_file() && about.nlink() > 1).then(|| (entry.path(), about))))
    });
    Ok(found.collect::<Result<Vec<_>>>()?.concat())
}

fn replace_with_copy(path: &Path) -> Result<()> {
    let (folder, name) = bytes::split(bytes::of_path(path));
    let folder = Folder::open(bytes::as_path(folder))?;
    let draft = format!(".tmp-{}", uuid::Uuid::new_v4().simple());
    copy_file((&folder, name), (&folder, draft.as_bytes()), None)?;
    Ok(folder.rename(draft.as_bytes(), &folder, name)?)
}
