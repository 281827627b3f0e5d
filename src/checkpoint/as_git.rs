//! A snapshot as `git add` would store it: the base commit's tree with the session's changes,
//! converted by the project's attributes.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::{Context, Result};
use bstr::ByteSlice;
use gix::ObjectId;
use gix::objs::tree::EntryKind;

use super::compare::{Difference, differences};
use super::filters::{Confine, Filters};
use super::{History, Snapshot, Subject};
use crate::base::bytes::{self, Bytes};
use crate::base::text;
use crate::repo::{Project, plain_refs};
use crate::store::{Batch, Store, TreeEntry};

pub struct AsGit<'a> {
    pub project: &'a Project,
    pub subject: &'a Subject,
    pub store: &'a Store,
    /// Gets the converted files and the new trees.
    pub batch: &'a Batch<'a>,
    /// Filters are programs, and may be scripts in the worktree.
    pub confine: Confine<'a>,
}

#[derive(serde::Serialize, serde::Deserialize)]
pub struct GitTree {
    #[serde(with = "crate::base::object_id")]
    pub id: ObjectId,
    /// Changed paths that git cannot hold: submodules with edits inside, and names it refuses.
    pub left_out: BTreeSet<Bytes>,
}

type Committed = HashMap<Bytes, Option<TreeEntry>>;

impl AsGit<'_> {
    pub fn tree(&self, snapshot: &Snapshot) -> Result<GitTree> {
        let objects = &self.store.objects;
        let (base, _) = objects.commit(self.subject.base)?;
        let checkout = History::new(self.store, &self.subject.id).checkout(self.subject.base)?;
        let mut changes = differences(objects, checkout, snapshot.files, &HashSet::new())?;
        let (mut left_out, count) = (BTreeSet::new(), changes.len());
        changes.retain(|change| {
            let submodule = bytes::folders_of(&change.path)
                .find(|folder| snapshot.submodules.contains_key(*folder));
            let cannot_be_held = submodule.or((!is_valid_in_git(change)).then_some(&change.path));
            left_out.extend(cannot_be_held.map(Bytes::from));
            cannot_be_held.is_none() && !snapshot.skips(&change.path)
        });
        let is_whole = changes.len() == count;

        let mut filters = Filters::new(
            self.project,
            objects,
            snapshot.files,
            changes.iter().map(|change| &*change.path),
            self.confine,
        )?;
        let committed = self.committed(base)?;
        let mut is_unconverted = checkout == base && is_whole && snapshot.submodules.is_empty();
        for change in &mut changes {
            if let Some(entry) = change.new.as_mut().filter(|entry| entry.kind != EntryKind::Tree) {
                let converted = self.convert(&mut filters, base, &committed, &change.path, entry);
                let converted = converted.with_context(|| {
                    let (path, said) = (text::visible(&change.path), filters.complaints());
                    format!("cannot convert {path} for git{said}")
                })?;
                is_unconverted &= converted == (entry.kind, entry.id);
                (entry.kind, entry.id) = converted;
            }
            is_unconverted &= !change.new.as_ref().is_some_and(|entry| entry.id.is_empty_tree());
        }
        let id = if is_unconverted { snapshot.files } else { self.edit(base, &changes, snapshot)? };
        Ok(GitTree { id, left_out })
    }

    /// Writes the tree `base` with these changes.
    fn edit(
        &self,
        base: ObjectId,
        changes: &[Difference],
        snapshot: &Snapshot,
    ) -> Result<ObjectId> {
        let objects = &self.store.objects;
        let root = gix::objs::TreeRef::from_bytes(&self.read_tree(base)?, objects.hash)?.into();
        let mut editor = gix::objs::tree::Editor::new(root, objects, objects.hash);
        let names = |path: &'_ Bytes| {
            path.split_str("/").map(|name| name.as_bstr().to_owned()).collect::<Vec<_>>()
        };
        // Removals come first, since a file may give way to a folder of the same name.
        for change in changes {
            let is_gone = change.new.is_none()
                && change.old.is_some()
                && !snapshot.submodules.contains_key(&change.path);
            let was_submodule = || {
                objects
                    .entry(base, &change.path)
                    .map(|entry| entry.is_some_and(|entry| entry.kind == EntryKind::Commit))
            };
            if file(&change.new).is_none()
                && (file(&change.old).is_some() || (is_gone && was_submodule()?))
            {
                editor.remove(names(&change.path))?;
            }
        }
        for change in changes {
            if let Some(entry) = file(&change.new) {
                editor.upsert(names(&change.path), entry.kind, entry.id)?;
            }
        }
        for (path, commit) in &snapshot.submodules {
            editor.upsert(names(path), EntryKind::Commit, commit.0)?;
        }
        Ok(editor.write(|tree| gix::objs::Write::write(self.batch, tree))?)
    }

    /// What the session's `HEAD` has where it differs from the tree `base`, if the project has it.
    fn committed(&self, base: ObjectId) -> Result<Committed> {
        let objects = &self.store.objects;
        let head = plain_refs::head(&self.subject.git_dir);
        let Some((tree, _)) = head.and_then(|head| objects.commit(head).ok()) else {
            return Ok(Committed::new());
        };
        let changes = differences(objects, base, tree, &HashSet::new())?;
        Ok(changes.into_iter().map(|change| (change.path, change.new)).collect())
    }

    fn convert(
        &self,
        filters: &mut Filters,
        base: ObjectId,
        committed: &Committed,
        path: &[u8],
        entry: &TreeEntry,
    ) -> Result<(EntryKind, ObjectId)> {
        if entry.kind == EntryKind::Link {
            return Ok((entry.kind, entry.id));
        }
        let tracked = || {
            let entry = match committed.get(path) {
                Some(entry) => entry.clone(),
                None => self.store.objects.entry(base, path)?,
            };
            let is_file = |entry: &TreeEntry| {
                matches!(entry.kind, EntryKind::Blob | EntryKind::BlobExecutable)
            };
            anyhow::Ok(entry.filter(is_file))
        };
        let kind = match self.project.git_config()?.is_off("core.filemode") {
            true => tracked()?.map_or(EntryKind::Blob, |entry| entry.kind),
            false => entry.kind,
        };
        // Most files that came with newer commits of the base branch are as git has them.
        if committed.get(path).and_then(Option::as_ref).is_some_and(|known| known.id == entry.id) {
            return Ok((kind, entry.id));
        }
        let converted = filters.clean(path, entry.id, &|| Ok(tracked()?.map(|entry| entry.id)))?;
        Ok((kind, converted.map_or(Ok(entry.id), |content| self.batch.blob(&content))?))
    }

    fn read_tree(&self, id: ObjectId) -> Result<Vec<u8>> {
        if id.is_empty_tree() { Ok(Vec::new()) } else { self.store.objects.read(id) }
    }
}

fn file(entry: &Option<TreeEntry>) -> Option<&TreeEntry> {
    entry.as_ref().filter(|entry| entry.kind != EntryKind::Tree)
}

fn is_valid_in_git(change: &Difference) -> bool {
    let kind = change.new.as_ref().map_or(EntryKind::Blob, |entry| entry.kind);
    change.path.split_str("/").all(|name| is_valid_name(name, kind))
}

/// Git refuses names that some file system would take for `.git`.
pub fn is_valid_name(name: &[u8], kind: EntryKind) -> bool {
    use gix::validate::path::component::{Mode, Options};
    let options = Options { protect_windows: false, protect_hfs: true, protect_ntfs: true };
    let link = (kind == EntryKind::Link).then_some(Mode::Symlink);
    gix::validate::path::component(name.as_bstr(), link, options).is_ok()
}
