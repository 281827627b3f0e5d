//! The difference between two trees. Contents are read only when asked for, file by file.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use bstr::ByteSlice;
use gix::ObjectId;
use gix::attrs::StateRef;
use gix::pathspec::Search;
use rayon::prelude::*;

use super::hunks::{self, Counts, Hunk};
use super::{FileChange, Side, Version, changed_files, renames};
use crate::base::bytes::Bytes;
use crate::base::text;
use crate::checkpoint::Attributes;
use crate::refuse;
use crate::repo::Project;
use crate::store::Store;

/// Git takes a file for binary if it has a NUL among this many first bytes.
const SNIFFED_BYTES: usize = 8000;

pub struct Diff {
    /// Sorted by path.
    pub files: Vec<FileChange>,
    /// Changed paths that git cannot hold, such as submodules with edits inside.
    pub left_out: Vec<Bytes>,
    /// The changes that were cut down to what is unseen.
    pub(super) whole: BTreeMap<Bytes, FileChange>,
    pub(super) store: Arc<Store>,
    old_tree: ObjectId,
    new_tree: ObjectId,
    /// The old side's, so that a change cannot hide itself by adding `-diff`.
    attributes: Attributes,
}

#[derive(Clone, Debug)]
pub enum Content {
    /// No hunks if only the name or the mode changed.
    Text(Vec<Hunk>),
    Binary {
        old_size: u64,
        new_size: u64,
    },
}

impl Diff {
    pub fn between(
        project: &Project,
        store: Arc<Store>,
        old_tree: ObjectId,
        new_tree: ObjectId,
    ) -> Result<Self> {
        let objects = &store.objects;
        let files = renames::pair_up(objects, changed_files(objects, old_tree, new_tree)?)?;
        let paths = files.iter().map(|file| &*file.path);
        let attributes = Attributes::new(project, objects, old_tree, paths)?;
        let (left_out, whole) = Default::default();
        Ok(Self { files, left_out, whole, store, old_tree, new_tree, attributes })
    }

    /// The change of which `file` may be only the unseen part.
    pub fn whole<'a>(&'a self, file: &'a FileChange) -> &'a FileChange {
        self.whole.get(&file.path).unwrap_or(file)
    }

    /// Whether both sides of all the files together have at most this many bytes.
    pub fn is_within(&self, limit: u64) -> bool {
        let versions = self.files.iter().flat_map(|file| [file.old, file.new]).flatten();
        let mut sizes = versions.map(|version| self.store.objects.size(version.id).unwrap_or(0));
        sizes.try_fold(limit, u64::checked_sub).is_some()
    }

    /// Keeps the files that match these git pathspecs, which are relative to the top.
    pub fn limit_to(&mut self, pathspecs: &[Bytes]) -> Result<()> {
        let mut patterns = Vec::new();
        for pathspec in pathspecs {
            let pathspec: &[u8] = if pathspec.is_empty() { b":" } else { pathspec };
            match gix::pathspec::parse(pathspec, Default::default()) {
                Ok(pattern) if pattern.attributes.is_empty() => patterns.push(pattern),
                _ => refuse!("`{}` is not a path or pattern", text::visible(pathspec);
                    "for a name that starts with a colon, put `./` before it"),
            }
        }
        let mut search = Search::from_specs(patterns, None, "/".as_ref())?;
        let mut matches = |path: &Bytes| {
            let no_attributes = &mut |_: &_, _, _, _: &mut _| Ok(());
            let found =
                search.pattern_matching_relative_path(path.as_bstr(), Some(false), no_attributes);
            found.is_ok_and(|found| found.is_some_and(|found| !found.is_excluded()))
        };
        self.files.retain(|file| file.paths().any(&mut matches));
        self.left_out.retain(matches);
        Ok(())
    }

    pub fn content(&self, file: &FileChange) -> Result<Content> {
        if file.old.map(|old| old.id) == file.new.map(|new| new.id) {
            return Ok(Content::Text(Vec::new()));
        }
        let (old, new) = (self.read(file.old)?, self.read(file.new)?);
        Ok(if self.is_binary(file, &old, &new) {
            Content::Binary { old_size: old.len() as u64, new_size: new.len() as u64 }
        } else {
            Content::Text(hunks::between(&old, &new))
        })
    }

    /// `None` for a binary file.
    pub fn counts(&self, file: &FileChange) -> Result<Option<Counts>> {
        let (old, new) = (self.read(file.old)?, self.read(file.new)?);
        Ok((!self.is_binary(file, &old, &new)).then(|| Counts::between(&old, &new)))
    }

    pub fn total(&self) -> Result<Counts> {
        self.files.par_iter().map(|file| Ok(self.counts(file)?.unwrap_or_default())).sum()
    }

    /// The whole file on one side, which is empty where it does not exist.
    pub fn text(&self, file: &FileChange, side: Side) -> Result<Vec<u8>> {
        self.read(file.version(side))
    }

    /// The file that has, or else had, this path. It need not have changed.
    pub(super) fn find(&self, path: &[u8]) -> Result<Option<FileChange>> {
        let has_it = self.files.iter().find(|file| *file.path == *path);
        if let Some(file) = has_it.or(self.files.iter().find(|file| **file.old_path() == *path)) {
            return Ok(Some(file.clone()));
        }
        let version =
            |tree| anyhow::Ok(self.store.objects.entry(tree, path)?.and_then(Version::of));
        let (old, new) = (version(self.old_tree)?, version(self.new_tree)?);
        Ok(old.or(new).map(|_| FileChange { path: path.into(), renamed: None, old, new }))
    }

    /// Like [`Self::find`], but also follows a file that the session both added and renamed.
    pub(super) fn find_successor(&self, path: &[u8], content: &[u8]) -> Result<Option<FileChange>> {
        match self.find(path)? {
            None => Ok(renames::most_similar(&self.store.objects, content, &self.files)?.cloned()),
            found => Ok(found),
        }
    }

    fn read(&self, version: Option<Version>) -> Result<Vec<u8>> {
        match version {
            None => Ok(Vec::new()),
            Some(version) if version.is_submodule() => {
                Ok(format!("Subproject commit {}\n", version.id).into_bytes())
            }
            Some(version) => self.store.objects.read(version.id),
        }
    }

    fn is_binary(&self, file: &FileChange, old: &[u8], new: &[u8]) -> bool {
        let has_nul = |bytes: &[u8]| bytes[..bytes.len().min(SNIFFED_BYTES)].contains(&0);
        let found = self.attributes.select(&file.path, &["diff"]);
        let is_regular = [file.old, file.new].into_iter().flatten().any(Version::is_regular);
        match found.iter_selected().next().map(|found| found.assignment.state) {
            Some(StateRef::Unset) => is_regular,
            Some(StateRef::Set) => false,
            _ => has_nul(old) || has_nul(new),
        }
    }
}
