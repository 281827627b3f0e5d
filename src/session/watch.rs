//! Hearing when a session or anything in the store changes.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, Result};
use notify::{RecommendedWatcher, RecursiveMode, Watcher};

use super::records_folder;
use crate::repo::Project;

pub struct Watch {
    watcher: RecommendedWatcher,
    always: Vec<PathBuf>,
    watched: BTreeSet<PathBuf>,
}

impl Watch {
    /// Nothing is heard until [`Self::also`] is called.
    pub fn new(project: &Project, changed: impl Fn() + Send + 'static) -> Result<Self> {
        let watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            // Looking at what changed must not count as a change.
            if !event.is_ok_and(|event| event.kind.is_access()) {
                changed();
            }
        });
        let journals = project.tutti_dir().join("store/refs/tutti");
        // Each folder's parent is there too, to hear of its creation.
        let always = vec![
            project.common_dir.clone(),
            project.tutti_dir(),
            records_folder(project),
            journals.join("checkpoints"),
            journals.join("comments"),
            journals,
        ];
        Ok(Self {
            watcher: watcher.context("cannot watch for changes")?,
            always,
            watched: [].into(),
        })
    }

    /// Watches the project's own folders that exist by now, and `folders` in place of the last ones.
    /// Call it before each look.
    pub fn also(&mut self, folders: impl IntoIterator<Item = PathBuf>) {
        let all = self.always.iter().cloned().chain(folders);
        let wanted: BTreeSet<_> = all.filter(|folder| folder.is_dir()).collect();
        // A folder may vanish at any moment, and its parent reports that.
        for gone in self.watched.difference(&wanted) {
            let _ = self.watcher.unwatch(gone);
        }
        for new in wanted.difference(&self.watched) {
            let _ = self.watcher.watch(new, RecursiveMode::NonRecursive);
        }
        self.watched = wanted;
    }
}
