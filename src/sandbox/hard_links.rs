//! A hard link in a worktree would let an agent write to the same file elsewhere, such as in the
//! user's package store.

use std::collections::HashMap;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rayon::prelude::*;
use rustix::fs::{AtFlags, CWD, Timespec, Timestamps};

use crate::base::text;

/// Makes uv copy from its cache, which spares [`break_hard_links`] the work. pnpm has such a
/// variable too, but npm warns about it.
pub fn no_hard_link_variables() -> [(&'static str, &'static str); 1] {
    [("UV_LINK_MODE", "copy")]
}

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
        .try_for_each(|(path, about)| {
            replace_with_copy(path, about)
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

fn replace_with_copy(path: &Path, about: &Metadata) -> Result<()> {
    let folder = path.parent().unwrap_or(path);
    let copy = tempfile::Builder::new()
        .make_in(folder, |copy| reflink_copy::reflink_or_copy(path, copy))?;
    fs_err::set_permissions(copy.path(), about.permissions())?;
    // Build tools judge by this time whether a file has changed.
    let time = Timespec { tv_sec: about.mtime(), tv_nsec: about.mtime_nsec() as _ };
    let times = Timestamps { last_access: time, last_modification: time };
    rustix::fs::utimensat(CWD, copy.path(), &times, AtFlags::empty())?;
    Ok(copy.into_temp_path().persist(path)?)
}
