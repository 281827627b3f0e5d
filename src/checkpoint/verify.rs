//! Checking the watcher's word with a full scan, when nobody is waiting.

use anyhow::Result;

use super::compare::differences;
use super::scan::Scope;
use super::{ALWAYS_SCANNED, Checkpointer};
use crate::base::bytes::Bytes;

impl Checkpointer {
    /// Looks at every file, and gives those that changed without the watcher hearing of it, as
    /// happens through a memory map or a hard link. From then on, every scan looks at them.
    pub fn missed_by_watcher(&mut self) -> Result<Vec<Bytes>> {
        if self.watcher.is_none() || self.extent().entries <= ALWAYS_SCANNED {
            return Ok(Vec::new());
        }
        let reported = self.glance()?;
        let found = self.snapshot_of(Scope::Everything, |batch| batch.finish())?;
        let objects = self.store()?.objects;
        let changed = differences(&objects, reported.files, found.files, &Default::default())?;
        let is_file = |entry: &Option<crate::store::TreeEntry>| {
            entry.as_ref().is_some_and(|entry| entry.kind != gix::objs::tree::EntryKind::Tree)
        };
        let changed = changed.into_iter().filter(|one| is_file(&one.old) || is_file(&one.new));
        let modes = (reported.modes.keys().chain(found.modes.keys()))
            .filter(|path| reported.modes.get(*path) != found.modes.get(*path));
        let mut missed: Vec<_> = changed.map(|one| one.path).chain(modes.cloned()).collect();
        if let Some(watcher) = &mut self.watcher {
            let heard = watcher.listen();
            missed.retain(|path| !heard.includes(path));
            for path in &missed {
                watcher.distrust(path.clone());
            }
        }
        Ok(missed)
    }
}
