//! Giving a session what git does not: the user's ignored files and their uncommitted work.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};

use super::copy::copy;
use super::patterns;
use crate::base::bytes::{self, Bytes};
use crate::base::folder::Folder;
use crate::base::{Notify, files, progress, text};
use crate::repo::Git;
use crate::session::Session;
use crate::trust::Approved;

/// Copied files up to this size are in checkpoints, and so are those of folders this small.
const SMALL_SIZE: u64 = 1 << 20;
const SMALL_COUNT: usize = 100;

impl Session {
    /// Copies and links what setup names. What the worktree has already is left as it is.
    pub(in crate::session) fn provide(
        &mut self,
        approved: &Approved,
        notify: Notify,
    ) -> Result<()> {
        let setup = &approved.config().setup;
        let find = |patterns: &[String]| -> Result<BTreeSet<Bytes>> {
            let mut paths = BTreeSet::new();
            for pattern in patterns {
                let matched = patterns::matching(&self.project, pattern)?;
                if matched.is_empty() {
                    notify(&format!(
                        "nothing in your checkout matches `{}`",
                        text::visible(pattern)
                    ));
                }
                paths.extend(matched);
            }
            Ok(paths)
        };
        let (mut to_copy, to_link) = (find(&setup.copy)?, find(&setup.link)?);
        if let Some(rules) = approved.worktree_include() {
            to_copy.extend(patterns::included(&self.project, rules)?);
        }
        to_copy.retain(|path| !to_link.iter().any(|link| bytes::is_within(path, link)));
        let (checkout, worktree) =
            (Folder::open(&self.project.root)?, Folder::open(self.worktree())?);
        let (to_copy, to_link) =
            (absent(&checkout, &worktree, to_copy)?, absent(&checkout, &worktree, to_link)?);
        let small: Vec<Bytes> =
            to_copy.iter().flat_map(|path| small_files(&checkout, path)).collect();

        // Recorded first, so that no crash can leave a secret looking like the agent's work.
        let all: Vec<Bytes> = to_copy.iter().chain(&to_link).cloned().collect();
        if !all.is_empty() {
            self.exclude(&all)?;
            self.update(|record| {
                let lists = [
                    (&mut record.provided, &all),
                    (&mut record.provided_files, &small),
                    (&mut record.linked, &to_link),
                ];
                for (list, more) in lists {
                    list.extend_from_slice(more);
                    list.sort();
                    list.dedup();
                }
            })?;
        }
        // Build tools must find copied outputs older than the sources, as after a fresh checkout.
        let latest = self.record.spare_made.map(|made| made - Duration::from_secs(1));
        progress::during("copying from your checkout", || {
            to_copy.iter().try_for_each(|path| copy_path(&checkout, &worktree, path, latest))
        })?;
        for path in &to_link {
            let ((folder, name), target) =
                (bytes::split(path), self.project.root.join(path.path()));
            let linked = worktree
                .descend_creating(folder)
                .and_then(|folder| folder.create_link(name, bytes::of_path(&target)));
            linked.with_context(|| format!("cannot link {}", text::visible(path)))?;
        }
        for (verb, paths) in [("copied", to_copy), ("linked", to_link)] {
            if !paths.is_empty() {
                notify(&format!("{verb} {}", text::some_of(paths)));
            }
        }
        Ok(())
    }

    /// Repeats the uncommitted work of the user's checkout at `top`, which stays as it is.
    pub(in crate::session) fn copy_changes(&self, top: &Path, notify: Notify) -> Result<()> {
        let git = |args: &[&str]| Git::at(top, ["--no-optional-locks"]).args(args).fields();
        let mut paths = git(&[
            "diff",
            "-z",
            "--name-only",
            "--no-renames",
            "--ignore-submodules",
            "HEAD",
            "--",
        ])?;
        paths.extend(git(&["ls-files", "-z", "--others", "--exclude-standard"])?);
        let (nested, paths): (BTreeSet<_>, BTreeSet<_>) =
            paths.into_iter().partition(|path| path.ends_with(b"/"));
        let (checkout, worktree) = (Folder::open(top)?, Folder::open(self.worktree())?);
        // Removals come first, since a file may have given way to a folder, or the other way round.
        for path in paths.iter().filter(|path| worktree.status_at(path).is_ok()) {
            files::remove_all(&self.worktree().join(bytes::as_path(path)))?;
        }
        for path in &paths {
            if checkout.status_at(path).is_ok_and(|status| !status.is_folder()) {
                copy_path(&checkout, &worktree, path, None)?;
            }
        }
        if !nested.is_empty() {
            notify(&format!(
                "did not copy {}, as git does not track nested repositories",
                text::some_of(nested)
            ));
        }
        notify(&format!("copied your changes to {}", text::count(paths.len(), "file")));
        Ok(())
    }
}

fn copy_path(
    checkout: &Folder,
    worktree: &Folder,
    path: &[u8],
    latest: Option<SystemTime>,
) -> Result<()> {
    let (folder, name) = bytes::split(path);
    let copied = checkout
        .descend(folder)
        .and_then(|from| copy(&from, &worktree.descend_creating(folder)?, name, latest));
    copied.with_context(|| format!("cannot copy {}", text::visible(path)))
}

/// The outermost of `paths` that the worktree lacks. A folder that it has gives way to what is
/// missing from it.
fn absent(checkout: &Folder, worktree: &Folder, mut paths: BTreeSet<Bytes>) -> Result<Vec<Bytes>> {
    let mut absent = BTreeSet::<Bytes>::new();
    while let Some(path) = paths.pop_first() {
        if bytes::folders_of(&path).any(|folder| absent.contains(folder)) {
            continue;
        }
        match (files::if_exists(worktree.status_at(&path))?, checkout.descend(&path)) {
            (None, _) => drop(absent.insert(path)),
            (Some(found), Ok(folder)) if found.is_folder() => {
                paths.extend(
                    folder
                        .names()?
                        .iter()
                        .filter(|name| &***name != b".git")
                        .map(|name| path.join(name)),
                );
            }
            _ => {}
        }
    }
    Ok(absent.into_iter().collect())
}

/// The files at `path`, unless they are many or large.
fn small_files(checkout: &Folder, path: &Bytes) -> Vec<Bytes> {
    let (mut pending, mut found, mut size) = (vec![path.clone()], Vec::new(), 0);
    while let Some(path) = pending.pop() {
        let Ok(status) = checkout.status_at(&path) else { continue };
        if status.is_folder() {
            let names =
                checkout.descend(&path).and_then(|folder| folder.names()).unwrap_or_default();
            pending.extend(names.iter().map(|name| path.join(name)));
        } else {
            size += status.stamp.size;
            found.push(path);
        }
        if size > SMALL_SIZE || found.len() + pending.len() > SMALL_COUNT {
            return Vec::new();
        }
    }
    found
}
