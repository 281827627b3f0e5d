//! A session's checkpoints, numbered from 1.

use std::collections::BTreeSet;

use anyhow::Result;
use gix::ObjectId;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::snapshot::Undo;
use super::{Skipped, Snapshot, Subject};
use crate::base::bytes::Bytes;
use crate::base::object_id::Id;
use crate::base::text;
use crate::refuse;
use crate::repo::plain_refs;
use crate::store::{Batch, Entry, Journal, JournalWriter, Store};

/// A label is often a prompt, and every listing reads all of them.
const MAX_LABEL_SIZE: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Start,
    /// What changed between turns.
    BeforeTurn,
    Turn,
    Exit,
    /// Asked for by the user or the agent.
    Manual,
    BeforeRestore,
    BeforeSync,
    Archive,
}

/// A checkpoint's note.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Details {
    pub id: u32,
    pub kind: Kind,
    pub label: Option<String>,
    pub time: Timestamp,
    pub skipped: Vec<Bytes>,
    /// The session's `HEAD` at the time.
    pub head: Option<Id>,
    /// Equal for checkpoints of the same files.
    state: String,
}

pub type Checkpoint = Entry<Details>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Taken {
    pub id: u32,
    /// If not, `id` is the latest checkpoint, which has the same files.
    pub created: bool,
    /// What the previous checkpoint did not skip yet.
    pub newly_skipped: Vec<(Bytes, Skipped)>,
}

impl Taken {
    /// Names what is newly skipped, in a sentence for each reason.
    pub fn notices(&self) -> impl Iterator<Item = String> {
        let reasons: BTreeSet<_> = self.newly_skipped.iter().map(|(_, why)| why.reason()).collect();
        reasons.into_iter().map(|reason| {
            let paths = self.newly_skipped.iter().filter(|(_, why)| why.reason() == reason);
            format!("checkpoints skip {}: {reason}", text::some_of(paths.map(|(path, _)| path)))
        })
    }
}

impl std::fmt::Display for Kind {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(out)
    }
}

pub struct History<'a> {
    store: &'a Store,
    id: String,
}

#[derive(Serialize, Deserialize)]
struct Checkout {
    base: Id,
}

impl<'a> History<'a> {
    pub fn new(store: &'a Store, session_id: &str) -> Self {
        Self { store, id: session_id.to_owned() }
    }

    pub fn oldest_first(&self) -> Result<Vec<Checkpoint>> {
        self.checkpoints().oldest_first()
    }

    pub fn latest(&self) -> Result<Option<Checkpoint>> {
        self.checkpoints().latest()
    }

    pub fn latest_where(&self, matches: impl Fn(&Details) -> bool) -> Result<Option<Checkpoint>> {
        let journal = self.checkpoints();
        let mut entries = journal.newest_first()?;
        entries.find(|entry| entry.as_ref().map_or(true, |entry| matches(&entry.note))).transpose()
    }

    pub fn get(&self, id: u32) -> Result<Checkpoint> {
        match self.checkpoints().search(|details| details.id > id)? {
            Some(checkpoint) if checkpoint.note.id == id => Ok(checkpoint),
            _ => refuse!("there is no checkpoint {id}"; "list them with `git tutti checkpoints`"),
        }
    }

    pub fn snapshot(&self, checkpoint: &Checkpoint) -> Result<Snapshot> {
        Snapshot::read(checkpoint.tree, &self.store.objects)
    }

    /// The files of the latest checkpoint. A start that was cut off has only its checkout.
    pub fn latest_files(&self, subject: &Subject) -> Result<Snapshot> {
        if let Some(latest) = self.latest()? {
            return self.snapshot(&latest);
        }
        let files = self.checkout(subject.base)?;
        Ok(Snapshot { files, ..Snapshot::empty(subject, &self.store.objects) })
    }

    /// The raw files that checking out `base` gave, or its own if a damaged store has lost those.
    pub(super) fn checkout(&self, base: ObjectId) -> Result<ObjectId> {
        match self.checkouts().latest()? {
            Some(checkout) => Ok(checkout.tree),
            None => Ok(self.store.objects.commit(base)?.0),
        }
    }

    pub(super) fn record_checkout(
        &self,
        batch: &Batch,
        files: ObjectId,
        base: ObjectId,
    ) -> Result<()> {
        self.checkouts()
            .writer()?
            .append_tree(batch, files, "checkout", Checkout { base: Id(base) })
            .map(drop)
    }

    pub(super) fn writer(&self) -> Result<Writer<'a>> {
        self.checkpoints().writer().map(Writer)
    }

    fn checkpoints(&self) -> Journal<'a, Details> {
        self.store.journal(format!("checkpoints/{}", self.id))
    }

    fn checkouts(&self) -> Journal<'a, Checkout> {
        self.store.journal(format!("checkouts/{}", self.id))
    }
}

/// A checkpoint that is yet to be numbered.
pub(super) struct Draft {
    kind: Kind,
    label: Option<String>,
    head: Option<Id>,
    /// Taken before ignored files are added, which are no change to the worktree.
    state: Result<String>,
    pub snapshot: Snapshot,
    pub undo: Option<Undo>,
}

impl Draft {
    pub fn new(subject: &Subject, kind: Kind, label: Option<String>, snapshot: Snapshot) -> Self {
        let state = serde_json::to_vec(&snapshot)
            .map(|json| hex::encode(Sha256::digest(json)))
            .map_err(Into::into);
        let label =
            label.map(|label| label[..label.floor_char_boundary(MAX_LABEL_SIZE)].to_owned());
        Self {
            kind,
            label,
            head: plain_refs::head(&subject.git_dir).map(Id),
            state,
            snapshot,
            undo: None,
        }
    }

    fn is_needed_without_changes(&self) -> bool {
        match self.kind {
            Kind::Manual => self.label.is_some(),
            Kind::BeforeRestore | Kind::Archive => true,
            Kind::Start | Kind::BeforeTurn | Kind::Turn | Kind::Exit | Kind::BeforeSync => false,
        }
    }
}

/// Held from before the scan, so that checkpoints are numbered in the order of what they saw.
pub(super) struct Writer<'a>(JournalWriter<'a, Details>);

impl Writer<'_> {
    pub fn next_id(&self) -> Result<u32> {
        Ok(self.0.latest()?.map_or(1, |latest| latest.note.id + 1))
    }

    /// Finishes `batch` whether or not a checkpoint is needed.
    pub fn append(&self, batch: &Batch, draft: Draft) -> Result<Taken> {
        let latest = self.0.latest()?.map(|latest| latest.note);
        let is_needed = draft.is_needed_without_changes();
        let state = draft.state?;
        if let Some(latest) = latest.as_ref().filter(|latest| latest.state == state && !is_needed) {
            batch.finish()?;
            return Ok(Taken { id: latest.id, created: false, newly_skipped: Vec::new() });
        }
        let (id, skipped_before) =
            latest.map_or((1, Vec::new()), |latest| (latest.id + 1, latest.skipped));
        let tree = draft.snapshot.write(draft.undo.as_ref(), batch)?;
        let mut skipped = draft.snapshot.skipped;
        let details = Details {
            id,
            kind: draft.kind,
            label: draft.label,
            time: Timestamp::now().round(jiff::Unit::Second)?,
            skipped: skipped.keys().cloned().collect(),
            head: draft.head,
            state,
        };
        self.0.append_tree(batch, tree, &format!("checkpoint {id}"), details)?;
        skipped.retain(|path, _| skipped_before.binary_search(path).is_err());
        Ok(Taken { id, created: true, newly_skipped: skipped.into_iter().collect() })
    }
}
