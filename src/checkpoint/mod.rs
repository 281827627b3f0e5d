//! Snapshots of a worktree's raw bytes, and restoring them.

mod apply;
mod as_git;
mod attributes;
mod cache;
mod compare;
mod filters;
mod history;
mod ignore;
mod leftovers;
mod plan;
mod restore;
mod scan;
mod snapshot;
mod tracked;
mod tree;
mod unfinished;
mod watch;

use std::path::PathBuf;

use anyhow::Result;
use gix::ObjectId;

pub use as_git::{AsGit, GitTree};
pub use attributes::Attributes;
pub use compare::differences;
pub use filters::Confine;
pub use history::{Checkpoint, Details, History, Kind, Taken};
pub use leftovers::Leftovers;
pub use restore::Restored;
pub use snapshot::{Skipped, Snapshot};

use crate::base::bytes::Bytes;
use crate::repo::Project;
use crate::store::{Batch, Store};
use cache::Cache;
use history::Draft;
use scan::{Scanner, Scope};
use watch::Watcher;

/// The worktree whose checkpoints these are.
#[derive(Clone, Debug)]
pub struct Subject {
    /// Names its refs in the store.
    pub id: String,
    pub worktree: PathBuf,
    pub git_dir: PathBuf,
    /// A folder on the worktree's file system that agents cannot reach.
    pub scratch: PathBuf,
    /// The commit that it was checked out from, which a ref in the project pins.
    pub base: ObjectId,
    pub umask: u32,
    /// The untracked paths that setup copied or linked. They count as ignored.
    pub provided: Vec<Bytes>,
    /// The small files among them, which checkpoints hold all the same.
    pub provided_files: Vec<Bytes>,
    pub max_file_size: u64,
}

/// Takes and restores one worktree's checkpoints. Each use costs less than the first.
pub struct Checkpointer {
    project: Project,
    pub subject: Subject,
    cache: Option<Cache>,
    watcher: Option<Watcher>,
}

impl Checkpointer {
    pub fn new(project: Project, subject: Subject) -> Self {
        Self { project, subject, cache: None, watcher: None }
    }

    /// From now on, look only at the folders that the system reports as changed, where it can.
    pub fn watch(&mut self) {
        self.watcher = Watcher::new();
    }

    /// Records a worktree that git has just checked out. `converted` names the files whose bytes a
    /// filter may have changed; the others need not be read.
    pub fn record_checkout(&mut self, converted: &[Vec<u8>]) -> Result<()> {
        let store = self.store()?;
        let history = History::new(&store, &self.subject.id);
        let batch = store.batch()?;
        let cache = self.scan(
            &store,
            &batch,
            Scope::Checkout(converted.iter().map(Vec::as_slice).collect()),
        )?;
        history.record_checkout(&batch, cache.files(&batch)?, self.subject.base)?;
        self.cache = Some(cache);
        Ok(())
    }

    /// Takes a checkpoint, unless nothing has changed and `kind` allows skipping it.
    pub fn take(&mut self, kind: Kind, label: Option<String>) -> Result<Taken> {
        let store = self.store()?;
        let writer = History::new(&store, &self.subject.id).writer()?;
        let batch = store.batch()?;
        let scope = self.changes();
        let (cache, snapshot) = self.look(&store, &batch, scope)?;
        let taken = writer.append(&batch, Draft::new(&self.subject, kind, label, snapshot))?;
        self.cache = Some(cache);
        Ok(taken)
    }

    /// The files as they are now, without taking a checkpoint.
    pub fn snapshot(&mut self) -> Result<Snapshot> {
        let scope = self.changes();
        self.snapshot_of(scope)
    }

    /// Looks at every file, and says whether one changed without the watcher hearing of it, as
    /// happens through a memory map or a hard link.
    pub fn watcher_missed_something(&mut self) -> Result<bool> {
        let reported = self.snapshot()?;
        let found = self.snapshot_of(Scope::Everything)?;
        Ok(found != reported && self.watcher.as_ref().is_some_and(Watcher::is_quiet))
    }

    /// Saves what was learned about the files for the next process, and tidies the store.
    pub fn finish(&mut self) -> Result<()> {
        if let Some(cache) = &mut self.cache {
            cache.save(&self.subject)?;
        }
        self.store()?.pack_if_due()
    }

    fn snapshot_of(&mut self, scope: Scope) -> Result<Snapshot> {
        let store = self.store()?;
        let batch = store.batch()?;
        let (cache, snapshot) = self.look(&store, &batch, scope)?;
        batch.finish()?;
        self.cache = Some(cache);
        Ok(snapshot)
    }

    fn store(&self) -> Result<Store> {
        Store::open_or_create(&self.project)
    }

    fn changes(&mut self) -> Scope<'static> {
        let reported = self.watcher.as_ref().and_then(Watcher::take_changes);
        reported.filter(|_| self.cache.is_some()).map_or(Scope::Everything, Scope::Reported)
    }

    /// The caller puts the cache back once `batch` is finished, since it names objects in there.
    fn look(&mut self, store: &Store, batch: &Batch, scope: Scope) -> Result<(Cache, Snapshot)> {
        let cache = self.scan(store, batch, scope)?;
        let snapshot = Snapshot::of(&cache, &self.subject, batch)?;
        Ok((cache, snapshot))
    }

    fn scan(&mut self, store: &Store, batch: &Batch, scope: Scope) -> Result<Cache> {
        let generation = store.generation()?;
        let known = self
            .cache
            .take()
            .or_else(|| Cache::load(&self.subject))
            .filter(|cache| cache.generation == generation);
        Scanner::run(
            &self.project,
            &self.subject,
            batch,
            self.watcher.as_ref(),
            scope,
            known,
            generation,
        )
    }
}
