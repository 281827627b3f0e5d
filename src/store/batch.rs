//! Writing objects. A batch becomes one pack, so its syncs do not grow with the number of objects.

use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;
use gix::objs::tree::EntryRef;
use gix::objs::{Find, Kind, TreeRef, WriteTo};
use gix::{ObjectId, oid};
use parking_lot::Mutex;
use rayon::prelude::*;

use super::pack_file::{self, PackFile};
use super::shelf::{InMemory, Object};
use super::{Objects, Store, TreeEntry};
use crate::base::files::Lock;

/// Larger files are streamed instead of being read into memory.
const IN_MEMORY_LIMIT: u64 = 8 << 20;
/// Up to this much waits in memory, and is compressed only when it is written.
const WAITING_LIMIT: usize = 4 << 20;
/// Compressing less takes no longer than waking other threads.
const WORTH_THREADS: usize = 32 << 10;

/// Objects that become readable together, at [`Batch::finish`] or [`Batch::postpone`].
pub struct Batch<'store> {
    pub objects: &'store Objects,
    folder: PathBuf,
    waiting: Mutex<InMemory>,
    pack: Mutex<Option<PackFile>>,
    /// Keeps `prune` from deleting an object that we skip because the store has it.
    /// A scratch batch has none.
    keep_alive: Option<Lock>,
}

impl Store {
    pub fn batch(&self) -> Result<Batch<'_>> {
        let keep_alive = self.keep_objects()?;
        self.whole_packs()?;
        Ok(self.batch_in(self.pack_folder(), Some(keep_alive)))
    }

    /// Writes what [`Batch::postpone`] has left in memory.
    pub fn write_postponed(&self) -> Result<()> {
        let is_any = self.objects.shelf.postponed.read().size() > 0;
        if is_any { self.batch()?.finish() } else { Ok(()) }
    }

    /// A batch for objects that are needed only for a moment. It writes to the object folder
    /// `scratch`, and does not sync.
    pub fn scratch_batch(&self, scratch: &Path) -> Result<Batch<'_>> {
        let folder = scratch.join("pack");
        fs_err::create_dir_all(&folder)?;
        self.objects.current_packs()?;
        Ok(self.batch_in(folder, None))
    }

    fn batch_in(&self, folder: PathBuf, keep_alive: Option<Lock>) -> Batch<'_> {
        let (waiting, pack) = Default::default();
        Batch { objects: &self.objects, folder, waiting, pack, keep_alive }
    }
}

impl Batch<'_> {
    pub fn blob(&self, content: &[u8]) -> Result<ObjectId> {
        self.object(Kind::Blob, content, None)
    }

    /// Stores an object, unless it turns out to be `pinned`: one that a base commit keeps alive.
    pub fn object(&self, kind: Kind, content: &[u8], pinned: Option<ObjectId>) -> Result<ObjectId> {
        let id = gix::objs::compute_hash(self.objects.hash, kind, content)?;
        if self.lacks(id, pinned) {
            self.add(id, kind, content)?;
        }
        Ok(id)
    }

    /// Puts an object into this pack too, if only an earlier one has it.
    pub(super) fn repeat(&self, kind: Kind, id: ObjectId) -> Result<()> {
        if !self.holds(id) && self.is_kept(id) {
            self.add(id, kind, &self.objects.read(id)?)?;
        }
        Ok(())
    }

    /// Stores a file of about `size` bytes. If it changes meanwhile, the id is that of what was stored.
    pub fn file(
        &self,
        file: &mut std::fs::File,
        size: u64,
        pinned: Option<ObjectId>,
    ) -> Result<ObjectId> {
        if size <= IN_MEMORY_LIMIT {
            let mut content = Vec::with_capacity(usize::try_from(size)? + 1);
            file.take(size).read_to_end(&mut content)?;
            return self.object(Kind::Blob, &content, pinned);
        }
        let mut first_look = self.hashing(file, size);
        io::copy(&mut first_look, &mut io::sink())?;
        let id = first_look.hasher.try_finalize()?;
        if !self.lacks(id, pinned) {
            return Ok(id);
        }
        file.rewind()?;
        let (mut content, mut entry) =
            (self.hashing(file, size), tempfile::tempfile_in(&self.folder)?);
        pack_file::encode(Kind::Blob, size, &mut content, &mut entry)?;
        let id = content.hasher.try_finalize()?;
        entry.rewind()?;
        self.append(id, entry)?;
        Ok(id)
    }

    pub fn tree(
        &self,
        entries: impl IntoIterator<Item = TreeEntry>,
        pinned: Option<ObjectId>,
    ) -> Result<ObjectId> {
        let entries = Vec::from_iter(entries);
        let borrowed = entries.iter().map(|TreeEntry { name, kind, id }| EntryRef {
            mode: (*kind).into(),
            filename: name.as_bstr(),
            oid: id,
        });
        let mut tree = TreeRef { entries: borrowed.collect() };
        tree.entries.sort();
        self.encoded(&tree, pinned)
    }

    /// A commit in git tutti's own name, so that no git identity is needed.
    pub fn commit(
        &self,
        tree: ObjectId,
        parent: Option<ObjectId>,
        subject: &str,
    ) -> Result<ObjectId> {
        let us = gix::actor::Signature {
            name: "git tutti".into(),
            email: "".into(),
            time: gix::date::Time::now_utc(),
        };
        let commit = gix::objs::Commit {
            tree,
            parents: parent.into_iter().collect(),
            author: us.clone(),
            committer: us,
            encoding: None,
            message: format!("{subject}\n").into(),
            extra_headers: Vec::new(),
        };
        self.encoded(&commit, None)
    }

    /// Makes everything so far readable and, in the store, durable. That includes whatever this
    /// process has postponed, which these objects may name.
    pub fn finish(&self) -> Result<()> {
        let (shelf, is_durable) = (&self.objects.shelf, self.keep_alive.is_some());
        let mut waiting = std::mem::take(&mut *self.waiting.lock());
        waiting.add_all(&shelf.postponed.read());
        let write =
            |(id, object): (&ObjectId, &Object)| self.write(*id, object.kind, &object.content);
        if waiting.size() < WORTH_THREADS {
            waiting.all().iter().try_for_each(write)?;
        } else {
            waiting.all().par_iter().try_for_each(write)?;
        }
        let Some(pack) = self.pack.lock().take() else { return Ok(()) };
        pack.finish(self.objects.hash, is_durable)?;
        if is_durable {
            shelf.postponed.write().remove_all(&waiting);
            // What comes next is likely to read the newest commits and trees.
            for (id, object) in waiting.all().iter().filter(|(_, object)| object.kind != Kind::Blob)
            {
                shelf.note_recent(id, object.kind, &object.content);
            }
        }
        Ok(())
    }

    /// Makes everything so far readable to this process. If it is little, writing it is left to the
    /// next batch that is finished.
    pub fn postpone(&self) -> Result<()> {
        let (mut waiting, mut postponed) =
            (self.waiting.lock(), self.objects.shelf.postponed.write());
        if self.pack.lock().is_none() && postponed.size() + waiting.size() <= WAITING_LIMIT {
            postponed.add_all(&std::mem::take(&mut waiting));
            return Ok(());
        }
        drop((waiting, postponed));
        self.finish()
    }

    fn encoded(&self, object: &dyn WriteTo, pinned: Option<ObjectId>) -> Result<ObjectId> {
        let mut content = Vec::new();
        object.write_to(&mut content)?;
        self.object(object.kind(), &content, pinned)
    }

    fn lacks(&self, id: ObjectId, pinned: Option<ObjectId>) -> bool {
        Some(id) != pinned && !self.holds(id) && !self.is_kept(id)
    }

    fn holds(&self, id: ObjectId) -> bool {
        let is_waiting = self.waiting.lock().get(&id).is_some();
        is_waiting || self.pack.lock().as_ref().is_some_and(|pack| pack.contains(&id))
    }

    /// Whether the store itself has the object on disk. A "no" may be out of date.
    fn is_kept(&self, id: ObjectId) -> bool {
        self.objects.shelf.packs().holding(&id).next().is_some()
    }

    fn add(&self, id: ObjectId, kind: Kind, content: &[u8]) -> Result<()> {
        let mut waiting = self.waiting.lock();
        if waiting.size() + content.len() <= WAITING_LIMIT {
            waiting.insert(id, Object { kind, content: content.into() });
            return Ok(());
        }
        drop(waiting);
        self.write(id, kind, content)
    }

    fn write(&self, id: ObjectId, kind: Kind, content: &[u8]) -> Result<()> {
        let mut entry = Vec::with_capacity(content.len() / 2 + 64);
        pack_file::encode(kind, content.len() as u64, content, &mut entry)?;
        self.append(id, entry.as_slice())
    }

    fn append(&self, id: ObjectId, entry: impl Read) -> Result<()> {
        let mut slot = self.pack.lock();
        let pack = match &mut *slot {
            Some(pack) => pack,
            None => slot.insert(PackFile::create(&self.folder)?),
        };
        Ok(pack.append(id, entry)?)
    }

    fn hashing<'a>(&self, file: &'a mut std::fs::File, size: u64) -> Hashing<'a> {
        let mut hasher = gix::hash::hasher(self.objects.hash);
        hasher.update(&gix::objs::encode::loose_header(Kind::Blob, size));
        Hashing { file: file.take(size), hasher }
    }
}

struct Hashing<'a> {
    file: io::Take<&'a mut std::fs::File>,
    hasher: gix::hash::Hasher,
}

impl Read for Hashing<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.file.read(buffer)?;
        self.hasher.update(&buffer[..length]);
        Ok(length)
    }
}

impl Find for Batch<'_> {
    fn try_find<'a>(
        &self,
        id: &oid,
        buffer: &'a mut Vec<u8>,
    ) -> gix::Result<Option<gix::objs::Data<'a>>> {
        self.objects.try_find(id, buffer)
    }
}

/// Lets gix's notes and tree editors write into the batch.
impl gix::objs::Write for Batch<'_> {
    fn write_stream(&self, kind: Kind, _size: u64, from: &mut dyn Read) -> gix::Result<ObjectId> {
        let mut write = || -> Result<ObjectId> {
            let mut content = Vec::new();
            from.read_to_end(&mut content)?;
            self.object(kind, &content, None)
        };
        write().map_err(super::in_gix_terms)
    }

    fn write_buf_with_known_id(
        &self,
        kind: Kind,
        from: &[u8],
        _id: ObjectId,
    ) -> gix::Result<ObjectId> {
        self.write_buf(kind, from)
    }

    fn write_stream_with_known_id(
        &self,
        kind: Kind,
        size: u64,
        from: &mut dyn Read,
        _id: ObjectId,
    ) -> gix::Result<ObjectId> {
        self.write_stream(kind, size, from)
    }
}
