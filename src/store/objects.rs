//! Reading objects, from the store or else from the project, on any thread.

use std::cell::RefCell;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};
use bstr::ByteSlice;
use gix::objs::tree::{EntryKind, EntryRef};
use gix::objs::{Exists, Find, FindHeader, Kind};
use gix::odb::pack::Bundle;
use gix::{ObjectId, oid};

use super::damage::damaged;
use super::packs::Packs;
use super::shelf::{ProjectObjects, Shelf};
use crate::base::Problem;
use crate::base::bytes::Bytes;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TreeEntry {
    pub name: Bytes,
    pub kind: EntryKind,
    pub id: ObjectId,
}

impl From<EntryRef<'_>> for TreeEntry {
    fn from(entry: EntryRef) -> Self {
        Self {
            name: entry.filename.as_bytes().into(),
            kind: entry.mode.kind(),
            id: entry.oid.into(),
        }
    }
}

pub struct Objects {
    pub hash: gix::hash::Kind,
    pub(super) shelf: Arc<Shelf>,
    /// Each is brought up to date when it is first needed.
    has_seen_packs: AtomicBool,
    project: OnceLock<Arc<ProjectObjects>>,
    /// An open pack can still be read after it was deleted.
    held_open: OnceLock<Arc<Packs>>,
}

impl Objects {
    pub(super) fn open(own: &Path, project: &Path, hash: gix::hash::Kind) -> Self {
        let shelf = Shelf::of(own, project, hash);
        let (has_seen_packs, project, held_open) = Default::default();
        Self { hash, shelf, has_seen_packs, project, held_open }
    }

    /// Keeps what the store has now readable through `self`, without making `prune` wait.
    pub fn hold_open(&self) -> Result<()> {
        let packs = self.current_packs()?;
        self.held_open.get_or_init(|| packs);
        Ok(())
    }

    /// The store's packs as they are now.
    pub(super) fn current_packs(&self) -> Result<Arc<Packs>> {
        let packs = self.shelf.refresh_packs()?;
        self.has_seen_packs.store(true, Ordering::Release);
        Ok(packs)
    }

    fn packs(&self) -> Result<Arc<Packs>> {
        match self.has_seen_packs.load(Ordering::Acquire) {
            true => Ok(self.shelf.packs()),
            false => self.current_packs(),
        }
    }

    fn project(&self) -> Result<&ProjectObjects> {
        if let Some(project) = self.project.get() {
            return Ok(project);
        }
        let project = self.shelf.project()?;
        Ok(self.project.get_or_init(|| project))
    }

    pub fn has(&self, id: ObjectId) -> Result<bool> {
        let is_in = |packs: Arc<Packs>| packs.holding(&id).next().is_some();
        Ok(self.shelf.postponed.read().get(&id).is_some()
            || is_in(self.packs()?)
            || self.project()?.quick().exists(&id)?
            // It may be in a pack that was written after these were opened.
            || is_in(self.current_packs()?)
            || self.project()?.thorough().exists(&id)?)
    }

    pub fn read(&self, id: ObjectId) -> Result<Vec<u8>> {
        let mut content = Vec::new();
        self.find(&id, &mut content)?.ok_or_else(|| missing(id))?;
        Ok(content)
    }

    fn find(&self, id: &oid, content: &mut Vec<u8>) -> Result<Option<Kind>> {
        if let Some(object) = self.shelf.in_memory(id) {
            object.content.as_ref().clone_into(content);
            return Ok(Some(object.kind));
        }
        let packs = self.held_open.get().cloned().map_or_else(|| self.packs(), Ok)?;
        let mut found = in_packs(&packs, id, content).ok().flatten();
        if found.is_none() {
            found = self.project()?.quick().try_find(id, content).ok().flatten().map(described);
        }
        // It may be in a pack that was written after these were opened.
        if found.is_none() {
            let failure = || damaged(format!("object {id}"));
            found = match in_packs(&*self.current_packs()?, id, content).with_context(failure)? {
                None => self.project()?.thorough().try_find(id, content)?.map(described),
                found => found,
            };
        }
        let Some((kind, length)) = found else { return Ok(None) };
        content.truncate(length);
        self.shelf.note_recent(id, kind, content);
        Ok(Some(kind))
    }

    /// An object's size, if that is at hand.
    pub fn size(&self, id: ObjectId) -> Option<u64> {
        if let Some(object) = self.shelf.in_memory(&id) {
            return Some(object.content.len() as u64);
        }
        let packs = self.packs().ok()?;
        let Some(Bundle { pack, index }) = packs.holding(&id).next() else {
            return Some(self.project().ok()?.quick().try_header(&id).ok()??.size);
        };
        let entry = pack.entry(index.pack_offset_at_index(index.lookup(id)?).ok()?).ok()?;
        let header =
            INFLATE.with_borrow_mut(|inflate| pack.decode_header(entry, inflate, &|_| Ok(None)));
        Some(header.ok()?.object_size)
    }

    /// A tree's entries, sorted by name.
    pub fn tree(&self, id: ObjectId) -> Result<Vec<TreeEntry>> {
        let mut entries = Vec::new();
        self.each_entry(id, |entry| entries.push(TreeEntry::from(entry)))?;
        entries.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(entries)
    }

    /// Shows each of a tree's entries to `visit`, without copying them.
    pub fn each_entry(&self, id: ObjectId, mut visit: impl FnMut(EntryRef)) -> Result<()> {
        if !id.is_empty_tree() {
            for entry in gix::objs::TreeRefIter::from_bytes(&self.read(id)?, self.hash) {
                visit(entry.with_context(|| format!("tree {id} is damaged"))?);
            }
        }
        Ok(())
    }

    /// What the tree `root` has at a relative path.
    pub fn entry(&self, root: ObjectId, path: &[u8]) -> Result<Option<TreeEntry>> {
        let mut found = TreeEntry { name: Bytes::default(), kind: EntryKind::Tree, id: root };
        for name in path.split(|byte| *byte == b'/').filter(|name| !name.is_empty()) {
            if found.kind != EntryKind::Tree {
                return Ok(None);
            }
            let mut named = None;
            self.each_entry(found.id, |entry| {
                if entry.filename == name {
                    named = Some(entry.into());
                }
            })?;
            let Some(entry) = named else { return Ok(None) };
            found = entry;
        }
        Ok(Some(found))
    }

    /// A commit's tree and first parent.
    pub fn commit(&self, id: ObjectId) -> Result<(ObjectId, Option<ObjectId>)> {
        let bytes = self.read(id)?;
        let commit = gix::objs::CommitRef::from_bytes(&bytes, self.hash)
            .with_context(|| format!("commit {id} is damaged"))?;
        Ok((commit.tree(), commit.parents().next()))
    }
}

thread_local! {
    static INFLATE: RefCell<gix::zlib::Inflate> = RefCell::default();
}

/// The object's kind and length, from the first pack that has it undamaged.
fn in_packs(packs: &Packs, id: &oid, content: &mut Vec<u8>) -> gix::Result<Option<(Kind, usize)>> {
    let mut outcome = Ok(None);
    for bundle in packs.holding(id) {
        outcome = INFLATE.with_borrow_mut(|inflate| {
            let found = bundle.find(id, content, inflate, &mut gix::odb::pack::cache::Never)?;
            Ok(found.map(|(object, _)| described(object)))
        });
        if outcome.is_ok() {
            break;
        }
    }
    outcome
}

fn described(object: gix::objs::Data) -> (Kind, usize) {
    (object.kind, object.data.len())
}

fn missing(id: ObjectId) -> Problem {
    Problem::new(format!("object {id} is in neither the store nor the project"))
        .fix("run `git tutti doctor --fix`, and check the project with `git fsck`")
}

impl Find for Objects {
    fn try_find<'a>(
        &self,
        id: &oid,
        buffer: &'a mut Vec<u8>,
    ) -> gix::Result<Option<gix::objs::Data<'a>>> {
        let kind = self.find(id, buffer).map_err(super::in_gix_terms)?;
        Ok(kind.map(|kind| gix::objs::Data::new(buffer, kind, self.hash)))
    }
}
