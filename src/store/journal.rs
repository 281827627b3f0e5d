//! An append-only history: commits on `refs/tutti/NAME`, each with a JSON note on `refs/notes/NAME`.

use std::collections::BTreeSet;
use std::marker::PhantomData;

use anyhow::{Context, Result};
use gix::ObjectId;
use gix::lock::acquire::Fail;
use gix::note::plumbing::State as Notes;
use gix::objs::Kind;
use gix::objs::tree::EntryKind;
use gix::refs::transaction::{Change, LogChange, PreviousValue, RefEdit, RefLog};
use serde::{Serialize, de::DeserializeOwned};

use super::damage::damaged;
use super::{Batch, Objects, Store, TreeEntry};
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

/// What an entry's commit says of itself, so that a journal can be rebuilt without its refs.
pub(super) struct Trailers {
    pub subject: String,
    pub journal: String,
    /// Counts from 1.
    pub position: u64,
    pub note: ObjectId,
    pub time: i64,
}

impl Trailers {
    /// `None` for a commit of notes.
    pub fn of(commit: ObjectId, objects: &Objects) -> Result<Option<Self>> {
        let bytes = objects.read(commit)?;
        let commit = gix::objs::CommitRef::from_bytes(&bytes, objects.hash)?;
        let (message, time) = (commit.message.to_string(), commit.time()?.seconds);
        let parse = || {
            let (subject, rest) = message.trim_end().rsplit_once("\n\nJournal: ")?;
            let (journal, rest) = rest.split_once("\nPosition: ")?;
            let (position, note) = rest.split_once("\nNote: ")?;
            let (position, note) = (position.parse().ok()?, note.parse().ok()?);
            Some(Self { subject: subject.into(), journal: journal.into(), position, note, time })
        };
        Ok(parse())
    }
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
        let mut names = self.journal_names()?;
        names.retain(|name| name.rsplit_once('/').is_some_and(|(_, last)| last == owner));
        names.into_iter().try_for_each(|name| self.journal::<()>(name).writer()?.delete())
    }

    /// Read from the refs' file names, so that a damaged ref counts too.
    pub(super) fn journal_names(&self) -> Result<BTreeSet<String>> {
        let mut names = BTreeSet::new();
        for top in ["refs/tutti", "refs/notes"].map(|top| self.path.join(top)) {
            let mut pending = vec![top.clone()];
            while let Some(folder) = pending.pop() {
                for entry in files::if_exists(fs_err::read_dir(folder))?.into_iter().flatten() {
                    let path = entry?.path();
                    if path.is_dir() {
                        pending.push(path);
                    } else if path.extension().is_none_or(|extension| extension != "lock") {
                        names.extend(path.strip_prefix(&top)?.to_str().map(str::to_owned));
                    }
                }
            }
        }
        // Someone may have run `git pack-refs` here.
        for reference in self.refs.iter()?.all()?.flatten() {
            names.extend(reference.name.to_string().splitn(3, '/').nth(2).map(str::to_owned));
        }
        Ok(names)
    }

    /// What every ref points at.
    pub(super) fn tips(&self) -> Result<Vec<(String, ObjectId)>> {
        let mut tips = Vec::new();
        for reference in self.refs.iter()?.all()? {
            let reference = reference.with_context(|| damaged("a ref in the store"))?;
            tips.extend(
                reference.target.try_id().map(|id| (reference.name.to_string(), id.into())),
            );
        }
        Ok(tips)
    }

    fn target(&self, name: &str) -> Result<Option<ObjectId>> {
        let found =
            self.refs.try_find(name).with_context(|| damaged(text::path(self.path.join(name))))?;
        Ok(found.and_then(|reference| reference.target.try_id().map(ToOwned::to_owned)))
    }

    /// Moves or deletes a ref. The caller holds the journal's lock.
    fn set_target(&self, name: &str, target: Option<ObjectId>) -> Result<()> {
        // So a lock file here was left by a process that was killed.
        files::remove_all(&self.path.join(format!("{name}.lock")))?;
        // A deletion also makes this one, for which every other change then waits.
        let shared = self.path.join("packed-refs.lock");
        let alone =
            (target.is_none() || shared.exists()).then(|| self.lock("packed-refs")).transpose()?;
        if alone.is_some() {
            files::remove_all(&shared)?;
        }
        if self.target(name).is_err() {
            files::remove_all(&self.path.join(name))?;
        }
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
            Some(read().with_context(|| damaged(format!("entry {commit} of {name}"))))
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
        Ok((commit, Notes::new(tree, objects).with_context(|| damaged(self.notes_ref()))?))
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
        let parent = self.tip()?;
        let before = parent.map(|parent| Trailers::of(parent, batch.objects)).transpose()?;
        let position = before.flatten().map_or(0, |before| before.position) + 1;
        let blob = batch.blob(&serde_json::to_vec(&note)?)?;
        // Damage to one pack must not take later entries that have the same note or tree.
        batch.repeat(Kind::Blob, blob)?;
        batch.repeat(Kind::Tree, tree)?;
        let commit = batch.commit(tree, parent, &self.message(subject, position, blob))?;
        let (earlier_notes, mut notes) = self.notes()?;
        let notes_tree = notes.replace(commit, blob, batch)?.tree;
        self.finish(batch, commit, batch.commit(notes_tree, earlier_notes, "notes")?)?;
        Ok(Entry { commit, tree, note })
    }

    /// Makes these the journal's only entries, oldest first.
    pub(super) fn replace_all(self, entries: &[(ObjectId, &Trailers)]) -> Result<()> {
        let (batch, mut tip) = (self.store.batch()?, None);
        let mut notes = Vec::new();
        for (position, (tree, entry)) in (1..).zip(entries) {
            let commit =
                batch.commit(*tree, tip, &self.message(&entry.subject, position, entry.note))?;
            let name = commit.to_string().as_str().into();
            notes.push(TreeEntry { name, kind: EntryKind::Blob, id: entry.note });
            tip = Some(commit);
        }
        let Some(tip) = tip else { return self.delete() };
        self.finish(&batch, tip, batch.commit(batch.tree(notes, None)?, None, "notes")?)
    }

    fn message(&self, subject: &str, position: u64, note: ObjectId) -> String {
        format!("{subject}\n\nJournal: {}\nPosition: {position}\nNote: {note}", self.name)
    }

    fn finish(&self, batch: &Batch, entry: ObjectId, notes: ObjectId) -> Result<()> {
        batch.finish()?;
        self.store.set_target(&self.notes_ref(), Some(notes))?;
        self.store.set_target(&self.entries_ref(), Some(entry))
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
