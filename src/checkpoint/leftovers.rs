//! What removing a worktree would lose, beyond what an ordinary checkpoint holds.

use std::collections::BTreeMap;

use anyhow::Result;

use super::history::Draft;
use super::scan::Scope;
use super::snapshot::Item;
use super::tree::Node;
use super::{Checkpointer, History, Kind, Skipped, tracked};
use crate::base::bytes::Bytes;

#[derive(Debug, Default)]
pub struct Leftovers {
    /// Not saved: these are what setup and builds make.
    pub ignored_folders: Vec<Bytes>,
    /// Everything else that could not be saved, and why.
    pub unsavable: BTreeMap<Bytes, &'static str>,
}

impl Checkpointer {
    /// Takes a checkpoint that holds the ignored files too, and says what it still lacks.
    pub fn take_for_archive(&mut self, label: &str) -> Result<Leftovers> {
        let store = self.store()?;
        let writer = History::new(&store, &self.subject.id).writer()?;
        let batch = store.batch()?;
        let (cache, snapshot) = self.look(&store, &batch, Scope::Everything)?;
        let (mut leftovers, mut files) = (Leftovers::default(), Vec::new());
        let mut folders = BTreeMap::new();
        let real = |path: &std::path::Path| fs_err::canonicalize(path).ok();
        cache.top.walk(&Bytes::default(), &mut |folder, name, node| match node {
            Node::Ignored { is_folder: true } => leftovers.ignored_folders.push(folder.join(name)),
            Node::Ignored { is_folder: false } => files.push(folder.join(name)),
            // It holds only ignored files, so it is in no tree.
            Node::Folder(listing) if listing.tree.is_none() => {
                folders.insert(folder.join(name), Item::Folder { mode: listing.mode });
            }
            Node::Git if folder.is_empty() => {}
            // A submodule's history is in the session's git directory, which stays.
            Node::Git
                if real(&tracked::git_dir_of(&self.subject.worktree.join(folder.path())))
                    .is_none_or(|git_dir| !git_dir.starts_with(&self.subject.worktree)) =>
            {
                files.push(folder.join(name));
            }
            Node::Git => {
                leftovers.unsavable.insert(folder.join(name), "a nested repository's history");
            }
            _ => {}
        });
        let mut draft = Draft::new(&self.subject, Kind::Archive, Some(label.into()), snapshot);
        draft.snapshot.add_ignored(files.iter(), &self.subject, &batch)?;
        draft.snapshot.ignored.append(&mut folders);
        // A pipe or socket holds nothing.
        let lost = draft.snapshot.skipped.iter().filter(|(_, why)| **why != Skipped::Special);
        leftovers.unsavable.extend(lost.map(|(path, why)| (path.clone(), why.reason())));
        writer.append(&batch, draft)?;
        self.cache = Some(cache);
        Ok(leftovers)
    }
}
