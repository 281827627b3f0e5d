//! The commits that only a session's git directory has, and that are deleted with it.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;
use gix::ObjectId;

use super::branches::COPIED;
use crate::base::bytes::Bytes;
use crate::base::text;
use crate::repo::{Git, plain_refs};
use crate::session::Session;

impl Session {
    /// Names each branch, stash and submodule that has such commits.
    pub(in crate::session) fn commits_only_here(&self) -> Result<Vec<String>> {
        let (git_dir, common_dir) = (self.git_dir(), &self.project.common_dir);
        let copied = plain_refs::listed_in(&self.file(COPIED));
        let describe = |name: Bytes| match name.strip_prefix(b"refs/heads/") {
            Some(branch) => format!("branch {}", text::visible(branch)),
            None if *name == *b"HEAD" => "the detached HEAD".into(),
            None => "the stash".into(),
        };
        let mut names: Vec<_> =
            unshared(&git_dir, common_dir, copied)?.into_iter().map(describe).collect();
        for inner in submodules(&git_dir) {
            let users = Some(common_dir.join(&inner)).filter(|users| users.is_dir());
            let users = users.as_ref().unwrap_or(common_dir);
            if !unshared(&git_dir.join(&inner), users, BTreeMap::new())?.is_empty() {
                names.push(format!("submodule {}", text::path(inner.strip_prefix("modules")?)));
            }
        }
        Ok(names)
    }
}

/// The tips in the git directory `ours` that are not in the history of the one at `users`, of a
/// remote branch, or of `copied`. Git runs in the user's, and only borrows the objects.
fn unshared(ours: &Path, users: &Path, copied: BTreeMap<Bytes, ObjectId>) -> Result<Vec<Bytes>> {
    let (remote, mut tips): (BTreeMap<_, _>, _) =
        plain_refs::all(ours).into_iter().partition(|(name, _)| name.starts_with(b"refs/remotes/"));
    if plain_refs::head_ref(ours).is_none() {
        tips.extend(plain_refs::head(ours).map(|head| ("HEAD".into(), head)));
    }
    let shared: HashSet<_> = remote.into_values().chain(copied.into_values()).collect();
    tips.retain(|name, id| {
        let is_work =
            name.starts_with(b"refs/heads/") || matches!(&**name, b"HEAD" | b"refs/stash");
        is_work && !shared.contains(id)
    });
    if tips.is_empty() {
        return Ok(Vec::new());
    }
    let range = tips.values().map(|id| format!("{id}\n"));
    let range: String = range.chain(shared.iter().map(|id| format!("^{id}\n"))).collect();
    let list = Git::at(users, ["--git-dir=.", "--work-tree=.", "rev-list", "--ignore-missing"]);
    let list = list.args(["--stdin", "--not", "--all"]).borrowing([&*ours.join("objects")]);
    // If git cannot tell, all are named.
    if let Some(commits) = list.input(range).answer()? {
        tips.retain(|_, id| commits.contains_str(id.to_string()));
    }
    Ok(tips.into_keys().collect())
}

/// The git directories of all submodules, relative to `git_dir`. A name may have slashes.
fn submodules(git_dir: &Path) -> Vec<PathBuf> {
    let (mut pending, mut found) = (vec![PathBuf::from("modules")], Vec::new());
    while let Some(inner) = pending.pop() {
        let folder = git_dir.join(&inner);
        if !folder.symlink_metadata().is_ok_and(|about| about.is_dir()) {
            continue;
        }
        if folder.join("HEAD").is_file() {
            pending.push(inner.join("modules"));
            found.push(inner);
        } else {
            let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
            pending.extend(entries.map(|entry| inner.join(entry.file_name())));
        }
    }
    found.sort();
    found
}
