//! Reading objects, from the store or else from the project, on any thread.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use gix::objs::tree::EntryKind;
use gix::objs::{Exists, Find, FindHeader};
use gix::odb::store::init::{Options, Slots};
use gix::{ObjectId, oid};
use thread_local::ThreadLocal;

use super::damage::damaged;
use crate::base::Problem;
use crate::base::bytes::Bytes;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TreeEntry {
    pub name: Bytes,
    pub kind: EntryKind,
    pub id: ObjectId,
}

impl From<gix::objs::tree::EntryRef<'_>> for TreeEntry {
    fn from(entry: gix::objs::tree::EntryRef) -> Self {
        Self { name: entry.filename.to_vec().into(), kind: entry.mode.kind(), id: entry.oid.into() }
    }
}

pub struct Objects {
    pub hash: gix::hash::Kind,
    own: Database,
    project: Database,
}

struct Database {
    store: Arc<gix::odb::Store>,
    /// These do not look for new packs on a miss, which would cost a folder listing each time.
    handles: ThreadLocal<gix::odb::HandleArc>,
}

impl Database {
    fn open(folder: &Path, hash: gix::hash::Kind) -> Result<Self> {
        let options = Options {
            slots: Slots::AsNeededByDiskState { multiplier: 2.0, minimum: 256 },
            current_dir: Some(folder.to_owned()),
            ..Options::default()
        };
        let store =
            gix::odb::Store::at_opts(folder.to_owned(), hash, &mut std::iter::empty(), options)?;
        Ok(Self { store: Arc::new(store), handles: ThreadLocal::new() })
    }

    fn quick(&self) -> &gix::odb::HandleArc {
        self.handles.get_or(|| {
            let mut handle = self.store.to_cache_arc();
            handle.refresh_never();
            handle
        })
    }
}

impl Objects {
    pub(super) fn open(own: &Path, project: &Path, hash: gix::hash::Kind) -> Result<Self> {
        Ok(Self { hash, own: Database::open(own, hash)?, project: Database::open(project, hash)? })
    }

    /// Whether the store itself has the object. A "no" may be out of date.
    pub(super) fn keeps(&self, id: &oid) -> bool {
        self.own.quick().exists(id).unwrap_or(false)
    }

    pub fn has(&self, id: ObjectId) -> Result<bool> {
        Ok(self.holder(&id)?.is_some())
    }

    fn holder(&self, id: &oid) -> gix::Result<Option<&Database>> {
        let databases = [&self.own, &self.project];
        for database in databases {
            if database.quick().exists(id)? {
                return Ok(Some(database));
            }
        }
        // It may be in a pack that was written after these were opened.
        for database in databases {
            if database.store.to_handle_arc().exists(id)? {
                return Ok(Some(database));
            }
        }
        Ok(None)
    }

    pub fn read(&self, id: ObjectId) -> Result<Vec<u8>> {
        let mut buffer = Vec::new();
        let found =
            self.try_find(&id, &mut buffer).with_context(|| damaged(format!("object {id}")))?;
        let length = found.ok_or_else(|| missing(id))?.data.len();
        buffer.truncate(length);
        Ok(buffer)
    }

    /// The size of one of the project's objects, if it is at hand.
    pub fn size_in_project(&self, id: ObjectId) -> Option<u64> {
        Some(self.project.quick().try_header(&id).ok()??.size)
    }

    /// A tree's entries, sorted by name.
    pub fn tree(&self, id: ObjectId) -> Result<Vec<TreeEntry>> {
        if id.is_empty_tree() {
            return Ok(Vec::new());
        }
        let mut entries = Vec::new();
        for entry in gix::objs::TreeRefIter::from_bytes(&self.read(id)?, self.hash) {
            entries.push(TreeEntry::from(entry.with_context(|| format!("tree {id} is damaged"))?));
        }
        entries.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(entries)
    }

    /// What the tree `root` has at a relative path.
    pub fn entry(&self, root: ObjectId, path: &[u8]) -> Result<Option<TreeEntry>> {
        let mut found = TreeEntry { name: Bytes::default(), kind: EntryKind::Tree, id: root };
        for name in path.split(|byte| *byte == b'/').filter(|name| !name.is_empty()) {
            if found.kind != EntryKind::Tree {
                return Ok(None);
            }
            let Some(entry) = self.tree(found.id)?.into_iter().find(|entry| *entry.name == *name)
            else {
                return Ok(None);
            };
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
        for database in [&self.own, &self.project] {
            if let Ok(Some(found)) = database.quick().try_find(id, buffer) {
                let (kind, length) = (found.kind, found.data.len());
                return Ok(Some(gix::objs::Data::new(&buffer[..length], kind, self.hash)));
            }
        }
        // A handle that does look for new packs, in case this one is being repacked.
        self.holder(id)?
            .map_or(Ok(None), |database| database.store.to_handle_arc().try_find(id, buffer))
    }
}
