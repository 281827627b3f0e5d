//! What a process keeps at hand of one store, so that only its first use opens files.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use gix::hash::Kind;
use gix::odb::store::init::{Options, Slots};
use gix::{ObjectId, oid};
use parking_lot::{Mutex, RwLock};
use thread_local::ThreadLocal;

use super::packs::Packs;
use crate::base::folder::{Stamp, Status};

/// The size of the objects that are kept after they were read, and of the largest among them.
const RECENT_SIZE: usize = 4 << 20;
const LARGEST_RECENT: usize = RECENT_SIZE / 16;

pub(super) struct Shelf {
    pub hash: Kind,
    pub pack_folder: PathBuf,
    project_folder: PathBuf,
    packs: RwLock<Arc<Packs>>,
    project: Mutex<Option<Arc<ProjectObjects>>>,
    recent: RwLock<InMemory>,
    /// New objects that this process can read, and that its next finished batch writes.
    pub postponed: RwLock<InMemory>,
}

#[derive(Clone)]
pub(super) struct Object {
    pub kind: gix::objs::Kind,
    pub content: Arc<[u8]>,
}

#[derive(Clone, Default)]
pub(super) struct InMemory {
    objects: HashMap<ObjectId, Object>,
    size: usize,
}

pub(super) struct ProjectObjects {
    /// Of the folder of packs.
    stamp: Option<Stamp>,
    store: Arc<gix::odb::Store>,
    handles: ThreadLocal<gix::odb::HandleArc>,
}

impl Shelf {
    pub fn of(own: &Path, project: &Path, hash: Kind) -> Arc<Self> {
        static LATEST: Mutex<Option<Arc<Shelf>>> = Mutex::new(None);
        let (mut latest, pack_folder) = (LATEST.lock(), own.join("pack"));
        latest.take_if(|shelf| shelf.pack_folder != pack_folder || shelf.hash != hash);
        let shelf = latest.get_or_insert_with(|| {
            Arc::new(Self {
                hash,
                pack_folder,
                project_folder: project.to_owned(),
                packs: Default::default(),
                project: Default::default(),
                recent: Default::default(),
                postponed: Default::default(),
            })
        });
        shelf.clone()
    }

    /// The packs as they were last seen.
    pub fn packs(&self) -> Arc<Packs> {
        self.packs.read().clone()
    }

    pub fn refresh_packs(&self) -> Result<Arc<Packs>> {
        let mut packs = self.packs.write();
        *packs = Arc::new(packs.refreshed(&self.pack_folder, self.hash)?);
        Ok(packs.clone())
    }

    /// Opened again once the project has other packs, which lets go of those that git has deleted.
    pub fn project(&self) -> Result<Arc<ProjectObjects>> {
        let stamp = Status::at(&self.project_folder.join("pack")).ok().map(|status| status.stamp);
        let mut project = self.project.lock();
        if let Some(known) = project.as_ref().filter(|known| known.stamp == stamp) {
            return Ok(known.clone());
        }
        let options = Options {
            slots: Slots::AsNeededByDiskState { multiplier: 2.0, minimum: 256 },
            current_dir: Some(self.project_folder.clone()),
            ..Options::default()
        };
        let (folder, no_replacements) = (self.project_folder.clone(), &mut std::iter::empty());
        let store =
            Arc::new(gix::odb::Store::at_opts(folder, self.hash, no_replacements, options)?);
        let opened = ProjectObjects { stamp, store, handles: ThreadLocal::new() };
        Ok(project.insert(Arc::new(opened)).clone())
    }

    pub fn in_memory(&self, id: &oid) -> Option<Object> {
        [&self.postponed, &self.recent].into_iter().find_map(|part| part.read().get(id).cloned())
    }

    pub fn note_recent(&self, id: &oid, kind: gix::objs::Kind, content: &[u8]) {
        if content.len() <= LARGEST_RECENT {
            let mut recent = self.recent.write();
            if recent.size > RECENT_SIZE {
                *recent = InMemory::default();
            }
            recent.insert(id.into(), Object { kind, content: content.into() });
        }
    }
}

impl ProjectObjects {
    /// It does not look for new packs on a miss, which would cost a folder listing each time.
    pub fn quick(&self) -> &gix::odb::HandleArc {
        self.handles.get_or(|| {
            let mut handle = self.store.to_cache_arc();
            handle.refresh_never();
            handle
        })
    }

    pub fn thorough(&self) -> gix::odb::store::Handle<Arc<gix::odb::Store>> {
        self.store.to_handle_arc()
    }
}

impl InMemory {
    /// What an object takes besides its content.
    const OVERHEAD: usize = 128;

    pub fn get(&self, id: &oid) -> Option<&Object> {
        self.objects.get(id)
    }

    pub fn all(&self) -> &HashMap<ObjectId, Object> {
        &self.objects
    }

    pub fn size(&self) -> usize {
        self.size
    }

    pub fn insert(&mut self, id: ObjectId, object: Object) {
        let size = object.content.len() + Self::OVERHEAD;
        if self.objects.insert(id, object).is_none() {
            self.size += size;
        }
    }

    pub fn add_all(&mut self, others: &Self) {
        others.objects.iter().for_each(|(id, object)| self.insert(*id, object.clone()));
    }

    pub fn remove_all(&mut self, others: &Self) {
        for gone in others.objects.keys().filter_map(|id| self.objects.remove(id)) {
            self.size -= gone.content.len() + Self::OVERHEAD;
        }
    }
}
