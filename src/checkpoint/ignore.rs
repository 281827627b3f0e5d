//! Git's ignore rules, read as plain data.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use bstr::ByteSlice;
use gix::ObjectId;
use gix::glob::pattern::Case;
use gix::ignore::Search;
use gix::objs::tree::EntryKind;

use crate::base::bytes::{self, Bytes};
use crate::store::Objects;

pub const FILE_NAME: &[u8] = b".gitignore";

/// One file of rules, for paths relative to its folder.
#[derive(Default)]
pub struct Rules(Search);

impl Rules {
    pub fn parse(content: &[u8]) -> Self {
        let mut search = Search::default();
        // Only a root to be relative to can make this fail, and there is none.
        let _ = search.add_patterns_buffer(content, Path::new(""), None, Default::default());
        Self(search)
    }

    /// Whether the last rule that matches ignores `path`, if any matches.
    pub fn verdict(&self, path: &[u8], is_folder: bool) -> Option<bool> {
        let found = self.0.pattern_matching_relative_path(
            path.as_bstr(),
            Some(is_folder),
            Case::Sensitive,
        )?;
        Some(!found.pattern.is_negative())
    }
}

/// `path`, relative to the `folder` that holds it.
pub fn relative<'a>(path: &'a [u8], folder: &[u8]) -> &'a [u8] {
    if folder.is_empty() { path } else { &path[folder.len() + 1..] }
}

/// The rules of the `.gitignore` files in a stored tree.
pub struct StoredRules<'a> {
    objects: &'a Objects,
    tree: ObjectId,
    by_folder: HashMap<Bytes, Rules>,
    ignored_folders: HashMap<Bytes, bool>,
}

impl<'a> StoredRules<'a> {
    pub fn new(objects: &'a Objects, tree: ObjectId) -> Self {
        Self { objects, tree, by_folder: HashMap::new(), ignored_folders: HashMap::new() }
    }

    /// Whether they ignore `path` or a folder that holds it.
    pub fn ignore(&mut self, path: &[u8], is_folder: bool) -> Result<bool> {
        let folder = bytes::split(path).0;
        if !self.ignored_folders.contains_key(folder) {
            let is_ignored = !folder.is_empty() && self.ignore(folder, true)?;
            self.ignored_folders.insert(folder.into(), is_ignored);
        }
        Ok(self.ignored_folders[folder] || self.name(path, is_folder)?)
    }

    fn name(&mut self, path: &[u8], is_folder: bool) -> Result<bool> {
        let folders: Vec<&[u8]> =
            [b"".as_slice()].into_iter().chain(bytes::folders_of(path)).collect();
        for folder in folders.into_iter().rev() {
            if let Some(verdict) = self.rules_in(folder)?.verdict(relative(path, folder), is_folder)
            {
                return Ok(verdict);
            }
        }
        Ok(false)
    }

    fn rules_in(&mut self, folder: &[u8]) -> Result<&Rules> {
        if !self.by_folder.contains_key(folder) {
            let file = self.objects.entry(self.tree, &Bytes::from(folder).join(FILE_NAME))?;
            let file = file
                .filter(|file| matches!(file.kind, EntryKind::Blob | EntryKind::BlobExecutable));
            let content = file.map(|file| self.objects.read(file.id)).transpose()?;
            self.by_folder.insert(folder.into(), Rules::parse(&content.unwrap_or_default()));
        }
        Ok(&self.by_folder[folder])
    }
}
