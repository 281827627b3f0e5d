//! A session's line comments. Each change to them adds a journal entry that holds them all.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::sync::Arc;

use anyhow::Result;
use bstr::ByteSlice;
use gix::ObjectId;
use gix::objs::tree::EntryKind;
use serde::{Deserialize, Serialize};

use super::{Diff, Side, anchor, hunks};
use crate::base::bytes::Bytes;
use crate::base::{object_id, text};
use crate::refuse;
use crate::store::{Batch, Journal, Store, TreeEntry};

const RECEIPT_PREFIX: &str = "comments ";
const MAX_TEXT_SIZE: usize = 64 << 10;

pub struct Comments {
    store: Arc<Store>,
    journal: String,
}

/// A comment at its place in a diff.
#[derive(Clone, Debug, Serialize)]
pub struct Comment {
    pub id: u32,
    pub path: Bytes,
    pub side: Side,
    pub line: u32,
    pub end_line: u32,
    pub text: String,
    /// The lines as they were when the comment was made.
    pub quote: String,
    /// Those lines have since been changed or removed.
    pub outdated: bool,
    /// The agent has received this wording.
    pub sent: bool,
    #[serde(skip)]
    revision: u32,
}

#[derive(Default, Serialize, Deserialize)]
struct Saved {
    last_id: u32,
    comments: Vec<Anchored>,
}

#[derive(Serialize, Deserialize)]
struct Anchored {
    id: u32,
    /// Counts edits, so that delivering one wording does not mark a later one as sent.
    revision: u32,
    path: Bytes,
    side: Side,
    /// The version of the file that `lines` are in.
    #[serde(with = "object_id")]
    blob: ObjectId,
    lines: RangeInclusive<u32>,
    text: String,
    sent: bool,
}

impl Comments {
    pub fn new(store: impl Into<Arc<Store>>, session_id: &str) -> Self {
        Self { store: store.into(), journal: format!("comments/{session_id}") }
    }

    /// Comments on lines of a file in `diff`, changed or not, and gives the comment's id.
    pub fn add(
        &self,
        diff: &Diff,
        path: &[u8],
        side: Side,
        lines: RangeInclusive<u32>,
        text: &str,
    ) -> Result<u32> {
        let (text, name) = (checked(text)?, text::visible(path));
        let Some(file) = diff.find(path)? else {
            refuse!("the session has no file {name}";
                "list what it changed with `git tutti diff --name-status`");
        };
        match (file.version(side), side) {
            (Some(_), _) => {}
            (None, Side::New) => {
                refuse!("{name} was deleted"; "comment on its old lines with --old")
            }
            (None, Side::Old) => {
                refuse!("{name} is new, so it has no old lines"; "leave out --old")
            }
        }
        let content = diff.text(&file, side)?;
        let length = hunks::lines(&content).len();
        if lines.is_empty() || *lines.start() == 0 || *lines.end() as usize > length {
            refuse!("{name} has {}, so it has no line {}", text::count(length, "line"), span(&lines);
                "see the line numbers with `git tutti diff`");
        }
        self.change(|saved, batch| {
            saved.last_id += 1;
            let (id, path, blob) = (saved.last_id, file.path, batch.blob(&content)?);
            let (revision, sent) = (1, false);
            saved.comments.push(Anchored { id, revision, path, side, blob, lines, text, sent });
            Ok(id)
        })
    }

    /// The new wording counts as not sent.
    pub fn edit(&self, id: u32, text: &str) -> Result<()> {
        let text = checked(text)?;
        self.change(|saved, _| {
            let index = saved.position(id)?;
            let comment = &mut saved.comments[index];
            (comment.text, comment.sent) = (text, false);
            comment.revision += 1;
            Ok(())
        })
    }

    pub fn delete(&self, id: u32) -> Result<()> {
        self.change(|saved, _| {
            saved.comments.remove(saved.position(id)?);
            Ok(())
        })
    }

    pub fn count_unsent(&self) -> Result<usize> {
        Ok(saved(&self.journal())?.comments.iter().filter(|comment| !comment.sent).count())
    }

    /// Every comment at the place that its lines have in `diff`, in the order of those places.
    pub fn placed(&self, diff: &Diff) -> Result<Vec<Comment>> {
        let comments = saved(&self.journal())?.comments.into_iter();
        let mut placed = comments.map(|comment| comment.place(diff)).collect::<Result<Vec<_>>>()?;
        placed.sort_by(|a, b| (&a.path, a.line, a.id).cmp(&(&b.path, b.line, b.id)));
        Ok(placed)
    }

    /// Names these comments in a message's receipt.
    pub fn receipt(comments: &[Comment]) -> String {
        let keys: Vec<_> =
            comments.iter().map(|comment| key(comment.id, comment.revision)).collect();
        format!("{RECEIPT_PREFIX}{}", keys.join(" "))
    }

    /// Marks the comments that a delivered message's receipt names, if any.
    pub fn mark_sent(&self, receipt: &str) -> Result<()> {
        if !receipt.starts_with(RECEIPT_PREFIX) {
            return Ok(());
        }
        self.change(|saved, _| {
            for comment in &mut saved.comments {
                comment.sent |= names(receipt, comment.id, comment.revision);
            }
            Ok(())
        })
    }

    fn change<T>(&self, change: impl FnOnce(&mut Saved, &Batch) -> Result<T>) -> Result<T> {
        let writer = self.journal().writer()?;
        let (mut saved, batch) = (saved(&writer)?, self.store.batch()?);
        let result = change(&mut saved, &batch)?;
        // The entry's tree keeps the commented versions from being pruned.
        let blobs: BTreeSet<_> = saved.comments.iter().map(|comment| comment.blob).collect();
        let entry = |id: ObjectId| TreeEntry {
            name: id.to_string().as_str().into(),
            kind: EntryKind::Blob,
            id,
        };
        let tree = batch.tree(blobs.into_iter().map(entry), None)?;
        writer.append_tree(&batch, tree, "comments", saved)?;
        Ok(result)
    }

    fn journal(&self) -> Journal<'_, Saved> {
        self.store.journal(&self.journal)
    }
}

impl Comment {
    /// `12` or `12-15`.
    pub fn span(&self) -> String {
        span(&(self.line..=self.end_line))
    }

    pub fn is_in(&self, receipt: &str) -> bool {
        names(receipt, self.id, self.revision)
    }
}

impl Saved {
    fn position(&self, id: u32) -> Result<usize> {
        match self.comments.iter().position(|comment| comment.id == id) {
            Some(index) => Ok(index),
            None => refuse!("there is no comment {id}"; "list them with `git tutti comments`"),
        }
    }
}

impl Anchored {
    fn place(self, diff: &Diff) -> Result<Comment> {
        // If a damaged store has lost that version, the comment stays, as an outdated one.
        let is_kept = diff.store.objects.has(self.blob)?;
        let then = if is_kept { diff.store.objects.read(self.blob)? } else { Vec::new() };
        let mut lines = *self.lines.start() as usize - 1..*self.lines.end() as usize;
        let quote = hunks::lines(&then).get(lines.clone()).unwrap_or_default().concat();
        let (mut path, mut outdated) = (self.path, true);
        let file = diff.find_successor(&path, &then)?;
        if let Some(file) = file.filter(|file| is_kept && file.version(self.side).is_some()) {
            anchor::Followed { lines, outdated } =
                anchor::follow(&then, lines, &diff.text(&file, self.side)?);
            path = file.path;
        }
        let Self { id, side, text, sent, revision, .. } = self;
        let (line, end_line) = (lines.start as u32 + 1, lines.end as u32);
        let quote = quote.lines().map(ByteSlice::to_str_lossy).collect::<Vec<_>>().join("\n");
        Ok(Comment { id, path, side, line, end_line, text, quote, outdated, sent, revision })
    }
}

fn saved(journal: &Journal<Saved>) -> Result<Saved> {
    Ok(journal.latest()?.map(|entry| entry.note).unwrap_or_default())
}

fn checked(text: &str) -> Result<String> {
    if text.trim().is_empty() {
        refuse!("the comment is empty"; "say what the agent should change");
    }
    if text.len() > MAX_TEXT_SIZE {
        refuse!("the comment is longer than {} KiB", MAX_TEXT_SIZE >> 10;
            "send long text with `git tutti send`");
    }
    Ok(text.trim_end().replace("\r\n", "\n"))
}

fn span(lines: &RangeInclusive<u32>) -> String {
    let (first, last) = (lines.start(), lines.end());
    if first == last { first.to_string() } else { format!("{first}-{last}") }
}

fn key(id: u32, revision: u32) -> String {
    format!("{id}.{revision}")
}

fn names(receipt: &str, id: u32, revision: u32) -> bool {
    let keys = receipt.strip_prefix(RECEIPT_PREFIX).unwrap_or_default();
    keys.split(' ').any(|named| named == key(id, revision))
}
