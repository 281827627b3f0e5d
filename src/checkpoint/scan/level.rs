//! One folder of a scan, and what its entries inherit: ignore rules, the base commit and the index.
//! Each of those is read only if some entry needs it.

use std::io::Read;
use std::path::PathBuf;
use std::sync::OnceLock;

use anyhow::Result;
use gix::ObjectId;
use gix::objs::tree::EntryKind;

use super::Scanner;
use crate::base::bytes::{self, Bytes};
use crate::base::folder::Folder;
use crate::checkpoint::ignore::{self, Rules};
use crate::checkpoint::tracked::Paths;
use crate::store::TreeEntry;

/// Git does not read larger ones either.
const MAX_RULES_SIZE: u64 = 100 << 20;

pub struct Level<'a> {
    pub folder: Folder,
    pub path: Bytes,
    pub depth: usize,
    pub ignored: bool,
    parent: Option<&'a Level<'a>>,
    rules: OnceLock<Rules>,
    base: OnceLock<Vec<TreeEntry>>,
    /// The index of the nested repository whose top this is.
    index: Option<(PathBuf, OnceLock<Paths>)>,
}

impl<'a> Level<'a> {
    pub fn top(folder: Folder) -> Self {
        let (rules, base) = Default::default();
        Self {
            folder,
            path: Bytes::default(),
            depth: 0,
            ignored: false,
            parent: None,
            rules,
            base,
            index: None,
        }
    }

    pub fn child(&'a self, folder: Folder, path: Bytes, ignored: bool) -> Self {
        Self { path, depth: self.depth + 1, ignored, parent: Some(self), ..Self::top(folder) }
    }

    /// A nested repository has rules of its own, whatever the folders above it say.
    pub fn begin_repository(&mut self, index: PathBuf) {
        self.index = Some((index, OnceLock::new()));
    }

    pub fn ignores(&self, scanner: &Scanner, name: &[u8], is_folder: bool) -> bool {
        let path = self.path.join(name);
        if (self.ignored && self.index.is_none()) || scanner.provided.contains(&*path) {
            return true;
        }
        let mut verdicts = self
            .within_repository()
            .map(|level| level.rules().verdict(ignore::relative(&path, &level.path), is_folder));
        let verdict = verdicts.find_map(|verdict| verdict);
        verdict.or_else(|| scanner.outer_rules.verdict(&path, is_folder)).unwrap_or(false)
    }

    /// Whether `name`, or anything in it, is in the base commit or an index.
    pub fn tracks(&self, scanner: &Scanner, name: &[u8]) -> Result<bool> {
        let path = self.path.join(name);
        let in_nested_index = self.within_repository().last().is_some_and(|top| {
            top.index.as_ref().is_some_and(|(file, paths)| {
                paths
                    .get_or_init(|| Paths::in_index(file, scanner.batch.objects.hash))
                    .reach(ignore::relative(&path, &top.path))
            })
        });
        Ok(in_nested_index
            || scanner.staged.added.reach(&path)
            || self.base_entry(scanner, name)?.is_some())
    }

    /// The base commit's tree for this folder.
    pub fn base_tree(&self, scanner: &Scanner) -> Result<Option<ObjectId>> {
        let Some(parent) = self.parent else { return Ok(Some(scanner.base_tree)) };
        let entry = parent.base_entry(scanner, bytes::split(&self.path).1)?;
        Ok(entry.filter(|entry| entry.kind == EntryKind::Tree).map(|entry| entry.id))
    }

    pub fn base_blob(&self, scanner: &Scanner, name: &[u8]) -> Result<Option<ObjectId>> {
        let entry = self.base_entry(scanner, name)?;
        Ok(entry
            .filter(|entry| !matches!(entry.kind, EntryKind::Tree | EntryKind::Commit))
            .map(|entry| entry.id))
    }

    fn base_entry(&self, scanner: &Scanner, name: &[u8]) -> Result<Option<&TreeEntry>> {
        let entries = match self.base.get() {
            Some(entries) => entries,
            None => {
                let entries = self
                    .base_tree(scanner)?
                    .map(|tree| scanner.batch.objects.tree(tree))
                    .transpose()?;
                self.base.get_or_init(|| entries.unwrap_or_default())
            }
        };
        Ok(entries
            .binary_search_by(|entry| (*entry.name).cmp(name))
            .ok()
            .map(|found| &entries[found]))
    }

    /// This level and those above it, up to the top of its repository.
    fn within_repository(&self) -> impl Iterator<Item = &Level<'a>> {
        std::iter::successors(Some(self), |level| level.parent.filter(|_| level.index.is_none()))
    }

    fn rules(&self) -> &Rules {
        self.rules.get_or_init(|| {
            let mut content = Vec::new();
            // Rules that cannot be read ignore nothing, so nothing is lost.
            if let Ok((file, _)) = self.folder.open_file(ignore::FILE_NAME) {
                let _ = file.take(MAX_RULES_SIZE).read_to_end(&mut content);
            }
            Rules::parse(&content)
        })
    }
}
