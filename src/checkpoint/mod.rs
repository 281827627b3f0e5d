//! Snapshots of a worktree's raw bytes, and restoring them.

mod apply;
mod as_git;
mod attributes;
mod cache;
mod changes;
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
mod verify;
mod watch;

use std::path::PathBuf;

use anyhow::Result;
use gix::ObjectId;

pub use as_git::{AsGit, GitTree, is_valid_name};
pub use attributes::Attributes;
pub use compare::differences;
pub use filters::Confine;
pub use history::{Checkpoint, Details, History, Kind, Taken};
pub use leftovers::Leftovers;
pub use restore::Restored;
pub use snapshot::{Skipped, Snapshot};
pub use tracked::read_index;
pub use tree::Extent;

use crate::base::bytes::Bytes;
use crate::repo::Project;
use crate::store::{Batch, Store};
use cache::Cache;
use history::Draft;
use scan::{Scanner, Scope};
use watch::Watcher;

/// Up to this many entries, a full scan takes under a millisecond, so the watcher is not asked.
const ALWAYS_SCANNED: u64 = 1_000;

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
    pub project: Project,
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
        let files = self.learn_checkout(converted)?.files;
        let store = self.store()?;
        let history = History::new(&store, &self.subject.id);
        history.record_checkout(&store.batch()?, files, self.subject.base)
    }

    /// Like [`Self::record_checkout`], for a checkout that is no session's yet.
    pub fn learn_checkout(&mut self, converted: &[Vec<u8>]) -> Result<Snapshot> {
        let scope = Scope::Checkout(converted.iter().map(Vec::as_slice).collect());
        self.snapshot_of(scope, |batch| batch.finish())
    }

    /// Takes a checkpoint, unless nothing has changed and `kind` allows skipping it.
    pub fn take(&mut self, kind: Kind, label: Option<String>) -> Result<Taken> {
        self.take_of(|this| this.changes(ALWAYS_SCANNED), kind, label)
    }

    /// Takes the first checkpoint of a worktree in which no program but git has run.
    pub fn take_untouched(&mut self) -> Result<Taken> {
        self.take_of(|_| Scope::Replaced, Kind::Start, None)
    }

    /// The files as they are now, without taking a checkpoint.
    pub fn snapshot(&mut self) -> Result<Snapshot> {
        let scope = self.changes(ALWAYS_SCANNED);
        self.snapshot_of(scope, |batch| batch.finish())
    }

    /// Like [`Self::snapshot`], but for now only this process may be able to read it.
    pub fn glance(&mut self) -> Result<Snapshot> {
        let scope = self.changes(ALWAYS_SCANNED);
        self.snapshot_of(scope, |batch| batch.postpone())
    }

    /// How much the last scan saw.
    pub fn extent(&self) -> Extent {
        self.cache.as_ref().map(|cache| cache.top.extent).unwrap_or_default()
    }

    /// Saves what was learned about the files for the next process.
    pub fn remember(&mut self) -> Result<()> {
        self.store()?.write_postponed()?;
        self.cache.as_mut().map_or(Ok(()), |cache| cache.save_if_due(&self.subject))
    }

    /// Does [`Self::remember`], and tidies the store.
    pub fn finish(&mut self) -> Result<()> {
        self.remember()?;
        self.store()?.pack_if_due()
    }

    /// Freeing a large tree takes milliseconds, which a process that is about to end can save.
    pub fn drop_later(self) {
        std::thread::spawn(move || drop(self));
    }

    fn take_of(
        &mut self,
        scope: impl FnOnce(&mut Self) -> Scope<'static>,
        kind: Kind,
        label: Option<String>,
    ) -> Result<Taken> {
        let store = self.store()?;
        let writer = History::new(&store, &self.subject.id).writer()?;
        let batch = store.batch()?;
        let scope = scope(self);
        let (cache, snapshot) = self.look(&store, &batch, scope)?;
        let taken = writer.append(&batch, Draft::new(&self.subject, kind, label, snapshot))?;
        self.cache = Some(cache);
        Ok(taken)
    }

    fn snapshot_of(&mut self, scope: Scope, end: fn(&Batch) -> Result<()>) -> Result<Snapshot> {
        let store = self.store()?;
        let batch = store.batch()?;
        let (cache, snapshot) = self.look(&store, &batch, scope)?;
        end(&batch)?;
        self.cache = Some(cache);
        Ok(snapshot)
    }

    fn store(&self) -> Result<Store> {
        Store::open_or_create(&self.project)
    }

    /// What the watcher reports, if the worktree has more than `few` entries.
    fn changes(&mut self, few: u64) -> Scope<'static> {
        let reported = self.watcher.as_mut().map(Watcher::take_changes);
        reported.filter(|_| self.extent().entries > few).map_or(Scope::Everything, Scope::Reported)
    }

    /// The caller puts the cache back once `batch` is finished, since it names objects in there.
    fn look(&mut self, store: &Store, batch: &Batch, scope: Scope) -> Result<(Cache, Snapshot)> {
        let generation = store.generation()?;
        let known = self.cache.take().or_else(|| Cache::load(&self.subject));
        let known = known.filter(|cache| cache.generation == generation);
        let known = known.unwrap_or(Cache { generation, ..Cache::default() });
        let watcher = self.watcher.as_ref();
        let cache = Scanner::run(&self.project, &self.subject, batch, watcher, &scope, known)?;
        let snapshot = Snapshot::of(&cache, &self.subject, batch)?;
        Ok((cache, snapshot))
    }
}
