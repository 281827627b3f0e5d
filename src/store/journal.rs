//! An append-only history: commits on `refs/tutti/NAME`, each with a JSON note on `refs/notes/NAME`.

use std::marker::PhantomData;

use anyhow::{Context, Result};
use gix::ObjectId;
use gix::note::plumbing::State as Notes;
use gix::objs::Kind;
use gix::objs::tree::EntryKind;
use serde::{Serialize, de::DeserializeOwned};

use super::damage::damaged;
use super::{Batch, Objects, Store, TreeEntry};
use crate::base::files::Lock;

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
    /// The entry at [`shortcut_position`].
    shortcut: Option<ObjectId>,
    parent: Option<ObjectId>,
    pub time: i64,
}

/// With these steps back, any of n entries is reached in about log² n reads.
fn shortcut_position(position: u64) -> u64 {
    position & (position - 1)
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
            let (note, shortcut) = note.split_once("\nShortcut: ").unwrap_or((note, ""));
            Some(Self {
                subject: subject.into(),
                journal: journal.into(),
                position: position.parse().ok()?,
                note: note.parse().ok()?,
                shortcut: shortcut.parse().ok(),
                parent: commit.parents().next(),
                time,
            })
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
        self.back_from(self.tip()?)
    }

    /// The newest entry that is not `too_new`, which must hold for all entries after any that it
    /// holds for.
    pub fn search(&self, too_new: impl Fn(&Note) -> bool) -> Result<Option<Entry<Note>>> {
        let objects = &self.store.objects;
        let passed = |commit: Option<ObjectId>| {
            let trailers = Trailers::of(commit?, objects).ok()??;
            let note = serde_json::from_slice(&objects.read(trailers.note).ok()?).ok()?;
            too_new(&note).then_some(trailers)
        };
        let mut next = self.tip()?;
        let mut last_passed = passed(next);
        while let Some(last) = last_passed {
            next = last.parent;
            last_passed = passed(last.shortcut).or_else(|| passed(last.parent));
        }
        let is_passed =
            |entry: &Result<Entry<Note>>| entry.as_ref().is_ok_and(|it| too_new(&it.note));
        self.back_from(next)?.find(|entry| !is_passed(entry)).transpose()
    }

    fn back_from(
        &self,
        mut next: Option<ObjectId>,
    ) -> Result<impl Iterator<Item = Result<Entry<Note>>> + use<'store, Note>> {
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

    /// Reading needs only the newest commit of notes, but `prune` and git follow its parents.
    pub(super) fn verify_earlier_notes(&self) -> Result<()> {
        let mut next = self.store.target(&self.notes_ref())?;
        while let Some(commit) = next {
            next = self.store.objects.commit(commit).with_context(|| damaged(self.notes_ref()))?.1;
        }
        Ok(())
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
        let mut message = self.message(subject, position, blob);
        let target = Some(shortcut_position(position)).filter(|target| *target > 0);
        let shortcut = target.zip(parent).and_then(|(target, from)| self.entry_at(target, from));
        message.extend(shortcut.map(|commit| format!("\nShortcut: {commit}")));
        let commit = batch.commit(tree, parent, &message)?;
        let (earlier_notes, mut notes) = self.notes()?;
        let notes_tree = notes.replace(commit, blob, batch)?.tree;
        self.finish(batch, commit, batch.commit(notes_tree, earlier_notes, "notes")?)?;
        Ok(Entry { commit, tree, note })
    }

    /// The commit at a position up to that of `commit`, unless damage is in the way.
    fn entry_at(&self, position: u64, mut commit: ObjectId) -> Option<ObjectId> {
        loop {
            let entry = Trailers::of(commit, &self.store.objects).ok()??;
            if entry.position <= position {
                return Some(commit);
            }
            commit = entry.shortcut.or(entry.parent)?;
        }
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
