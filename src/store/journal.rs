//! An append-only history: commits on `refs/tutti/NAME`, each with a JSON note on `refs/notes/NAME`.

use std::marker::PhantomData;

use anyhow::{Context, Result};
use gix::ObjectId;
use gix::lock::acquire::Fail;
use gix::note::plumbing::State as Notes;
use gix::refs::transaction::{Change, LogChange, PreviousValue, RefEdit, RefLog};
use serde::{Serialize, de::DeserializeOwned};

use super::{Batch, Store};
use crate::base::files::{self, Lock};
use crate::base::text;

pub struct Journal<'store, Note> {
    store: &'store Store,
    name: String,
    note: PhantomData<Note>,
}

#[derive(Clone, Debug)]
pub struct Entry<Note> {
    pub commit: ObjectId,
    pub tree: ObjectId,
    pub note: Note,
}

/// The sole right to append, so that what was read through it is still the latest.
pub struct JournalWriter<'store, Note> {
    journal: Journal<'store, Note>,
    _lock: Lock,
}

impl Store {
    /// `name` must be valid in a ref.
    pub fn journal<Note>(&self, name: impl Into<String>) -> Journal<'_, Note> {
        Journal { store: self, name: name.into(), note: PhantomData }
    }

    /// Deletes each journal whose name ends in `/OWNER`.
    pub fn delete_journals_of(&self, owner: &str) -> Result<()> {
        let mut names = std::collections::BTreeSet::new();
        for reference in self.refs.iter()?.all()? {
            let full_name = reference?.name.to_string();
            names.extend(full_name.splitn(3, '/').nth(2).map(str::to_owned));
        }
        names.retain(|name| name.rsplit_once('/').is_some_and(|(_, last)| last == owner));
        names.into_iter().try_for_each(|name| self.journal::<()>(name).writer()?.delete())
    }

    /// What every ref points at.
    pub(super) fn tips(&self) -> Result<Vec<ObjectId>> {
        let mut tips = Vec::new();
        for reference in self.refs.iter()?.all()? {
            tips.extend(reference?.target.try_id().map(ToOwned::to_owned));
        }
        Ok(tips)
    }

    fn target(&self, name: &str) -> Result<Option<ObjectId>> {
        let found = self
            .refs
            .try_find(name)
            .with_context(|| format!("{name} in {} is damaged", text::path(&self.path)))?;
        Ok(found.and_then(|reference| reference.target.try_id().map(ToOwned::to_owned)))
    }

    /// Moves or deletes a ref. The caller holds the journal's lock.
    fn set_target(&self, name: &str, target: Option<ObjectId>) -> Result<()> {
        // So a lock file here was left by a process that was killed.
        files::remove_all(&self.path.join(format!("{name}.lock")))?;
        let expected = PreviousValue::Any;
        let change = match target {
            Some(id) => Change::Update { log: LogChange::default(), expected, new: id.into() },
            None => Change::Delete { expected, log: RefLog::AndReference },
        };
        let edit = RefEdit { change, name: name.try_into()?, deref: false };
        let patience = Fail::AfterDurationWithBackoff(std::time::Duration::from_secs(5));
        self.refs.transaction().prepare([edit], Fail::Immediately, patience)?.commit(None)?;
        let folder =
            self.path.join(name).parent().filter(|_| target.is_some()).map(ToOwned::to_owned);
        folder.map_or(Ok(()), |folder| files::sync_folder(&folder))
    }
}

impl<'store, Note: Serialize + DeserializeOwned> Journal<'store, Note> {
    /// The newest commit, without reading its note.
    pub fn tip(&self) -> Result<Option<ObjectId>> {
        self.store.target(&self.entries_ref())
    }

    pub fn latest(&self) -> Result<Option<Entry<Note>>> {
        self.newest_first()?.next().transpose()
    }

    pub fn newest_first(
        &self,
    ) -> Result<impl Iterator<Item = Result<Entry<Note>>> + use<'store, Note>> {
        // Notes are written before entries and read after them, so no entry is seen without its note.
        let mut next = self.tip()?;
        let (_, mut notes) = self.notes()?;
        let (objects, name) = (&self.store.objects, self.entries_ref());
        Ok(std::iter::from_fn(move || {
            let commit = next.take()?;
            let mut read = || {
                let (tree, parent) = objects.commit(commit)?;
                let blob = notes.get(&commit, objects)?.context("it has no note")?;
                let note = serde_json::from_slice(&objects.read(blob)?)?;
                next = parent;
                anyhow::Ok(Entry { commit, tree, note })
            };
            Some(read().with_context(|| format!("entry {commit} of {name} is damaged")))
        }))
    }

    pub fn oldest_first(&self) -> Result<Vec<Entry<Note>>> {
        let mut entries = self.newest_first()?.collect::<Result<Vec<_>>>()?;
        entries.reverse();
        Ok(entries)
    }

    /// Waits for other writers.
    pub fn writer(self) -> Result<JournalWriter<'store, Note>> {
        Ok(JournalWriter { _lock: self.store.lock(&self.name)?, journal: self })
    }

    fn notes(&self) -> Result<(Option<ObjectId>, Notes)> {
        let objects = &self.store.objects;
        let commit = self.store.target(&self.notes_ref())?;
        let tree = match commit {
            Some(commit) => objects.commit(commit)?.0,
            None => ObjectId::empty_tree(objects.hash),
        };
        Ok((commit, Notes::new(tree, objects)?))
    }

    fn entries_ref(&self) -> String {
        format!("refs/tutti/{}", self.name)
    }

    fn notes_ref(&self) -> String {
        format!("refs/notes/{}", self.name)
    }
}

impl<Note: Serialize + DeserializeOwned> JournalWriter<'_, Note> {
    /// Adds an entry that is only a note.
    pub fn append(&self, subject: &str, note: Note) -> Result<Entry<Note>> {
        let batch = self.store.batch()?;
        let tree = batch.tree([], None)?;
        self.append_tree(&batch, tree, subject, note)
    }

    /// Adds an entry for `tree` and finishes `batch`. All of it is on disk when this returns.
    pub fn append_tree(
        &self,
        batch: &Batch,
        tree: ObjectId,
        subject: &str,
        note: Note,
    ) -> Result<Entry<Note>> {
        let commit = batch.commit(tree, self.tip()?, subject)?;
        let (earlier_notes, mut notes) = self.notes()?;
        let notes_tree =
            notes.replace(commit, batch.blob(&serde_json::to_vec(&note)?)?, batch)?.tree;
        let notes_commit = batch.commit(notes_tree, earlier_notes, subject)?;
        batch.finish()?;
        self.store.set_target(&self.notes_ref(), Some(notes_commit))?;
        self.store.set_target(&self.entries_ref(), Some(commit))?;
        Ok(Entry { commit, tree, note })
    }

    pub fn delete(self) -> Result<()> {
        self.store.set_target(&self.entries_ref(), None)?;
        self.store.set_target(&self.notes_ref(), None)
    }
}

impl<'store, Note> std::ops::Deref for JournalWriter<'store, Note> {
    type Target = Journal<'store, Note>;

    fn deref(&self) -> &Self::Target {
        &self.journal
    }
}
