//! Bringing an untouched verbatim checkout to another commit, at the cost of what differs.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result};
use gix::ObjectId;
use gix::index::{State, extension};
use gix::objs::tree::EntryKind;

use super::{Item, add_to_index, entries, items, save_index, write};
use crate::base::bytes::{self, Bytes};
use crate::base::files;
use crate::base::folder::Folder;
use crate::session::Session;
use crate::store::{Objects, TreeEntry};

/// What turns one folder into another. An entry that changes is both `gone` and `new`.
struct Change {
    path: Bytes,
    tree: ObjectId,
    /// How many of the new tree's entries are no folders.
    files: usize,
    gone: Vec<TreeEntry>,
    new: Vec<Item>,
    /// For the folders that both have, with different contents.
    deeper: Vec<Change>,
}

impl Session {
    /// Goes from the commit `old` to the base, or says that git must and changes nothing.
    pub(in crate::session::worktree) fn advance_verbatim(&self, old: ObjectId) -> Result<bool> {
        let objects = self.store()?.objects;
        let (old, new) = (objects.commit(old)?.0, objects.commit(self.record.base)?.0);
        let Some(mut change) = Change::between(&objects, Bytes::default(), old, new, 0) else {
            return Ok(false);
        };
        let file = self.git_dir().join("index");
        let (index, applied) = rayon::join(
            || gix::index::File::at(&file, objects.hash, true, Default::default()),
            || change.apply(&objects, self.worktree()),
        );
        applied.context("cannot check out the session's files")?;
        let mut index = State::from(index?);
        let mut trees = index.remove_tree().context("the spare checkout's index is damaged")?;
        let gone = change.gone_paths();
        index.remove_entries(|_, path, _| {
            bytes::folders_of(path).chain([&**path]).any(|path| gone.contains(path))
        });
        change.add_to_index(&mut index, &mut trees)?;
        index.sort_entries();
        save_index(&index, &trees, &file)?;
        Ok(true)
    }
}

impl Change {
    fn between(
        objects: &Objects,
        path: Bytes,
        old: ObjectId,
        tree: ObjectId,
        depth: usize,
    ) -> Option<Self> {
        let (before, after) = (objects.tree(old).ok()?, entries(objects, tree, depth)?);
        let (mut new, mut deeper) = (Vec::new(), Vec::new());
        for entry in &after {
            match staying(entry, &before) {
                None => new.push(entry.clone()),
                Some(old) if old.id == entry.id => {}
                Some(old) => {
                    let inner = path.join(&entry.name);
                    deeper.push(Self::between(objects, inner, old.id, entry.id, depth + 1)?);
                }
            }
        }
        let files = after.iter().filter(|entry| entry.kind != EntryKind::Tree).count();
        let gone = before.into_iter().filter(|entry| staying(entry, &after).is_none()).collect();
        Some(Self { path, tree, files, gone, new: items(objects, new, depth)?, deeper })
    }

    fn apply(&mut self, objects: &Objects, top: &Path) -> Result<()> {
        let (folder, path) = (Folder::open(top)?.descend(&self.path)?, top.join(self.path.path()));
        self.gone.iter().try_for_each(|entry| files::remove_all(&path.join(entry.name.path())))?;
        write(objects, &mut self.new, &folder, &path)?;
        self.deeper.iter_mut().try_for_each(|change| change.apply(objects, top))
    }

    fn gone_paths(&self) -> HashSet<Bytes> {
        let here = self.gone.iter().map(|entry| self.path.join(&entry.name));
        here.chain(self.deeper.iter().flat_map(Self::gone_paths)).collect()
    }

    /// `trees` is this folder's part of the index's table of trees.
    fn add_to_index(&self, index: &mut State, trees: &mut extension::Tree) -> Result<()> {
        let children = &mut trees.children;
        children.retain(|child| !self.gone.iter().any(|entry| *entry.name == *child.name));
        for change in &self.deeper {
            let name = bytes::split(&change.path).1;
            let child = children.iter_mut().find(|child| *child.name == *name);
            change.add_to_index(index, child.context("the spare checkout's index is damaged")?)?;
        }
        children.extend(add_to_index(index, &self.path, self.tree, &self.new).children);
        let below: Option<u32> = children.iter().map(|child| child.num_entries).sum();
        trees.num_entries = below.zip(u32::try_from(self.files).ok()).map(|(a, b)| a + b);
        trees.id = self.tree;
        Ok(())
    }
}

/// The entry of `others` that is the same as this one, or else a folder of the same name if it is one.
fn staying<'a>(entry: &TreeEntry, others: &'a [TreeEntry]) -> Option<&'a TreeEntry> {
    let other = &others[others.binary_search_by(|other| other.name.cmp(&entry.name)).ok()?];
    let are_folders = entry.kind == EntryKind::Tree && other.kind == EntryKind::Tree;
    (are_folders || other == entry).then_some(other)
}
