//! A diff with all of its contents read, so that drawing never waits for the store.

use std::collections::HashMap;

use anyhow::Result;
use parking_lot::Mutex;
use rayon::prelude::*;

use super::syntax::{Chunk, Colours};
use crate::review::{Comment, Content, Counts, Diff, FileChange, Hunk, LineKind};

pub struct Document {
    pub diff: Diff,
    pub files: Vec<File>,
    /// The colours of each line, for the chunks that have been on screen.
    pub(super) colours: Mutex<HashMap<Chunk, Vec<Colours>>>,
}

pub struct File {
    pub change: FileChange,
    pub content: Content,
    pub counts: Counts,
}

/// What the reviewer has added.
#[derive(Clone, Default)]
pub struct Marks {
    pub comments: Vec<Comment>,
    /// For each file. It is empty for a diff that cannot be marked.
    pub seen: Vec<bool>,
}

impl Document {
    pub fn read(diff: Diff) -> Result<Self> {
        let files = diff.files.par_iter().map(|change| {
            let content = diff.content(change)?;
            let mut file = File { change: change.clone(), content, counts: Counts::default() };
            let lines = || file.hunks().iter().flat_map(|hunk| &hunk.lines);
            let count = |kind| lines().filter(|line| line.kind() == kind).count();
            file.counts =
                Counts { added: count(LineKind::Added), removed: count(LineKind::Removed) };
            Ok(file)
        });
        Ok(Self { files: files.collect::<Result<_>>()?, diff, colours: Mutex::default() })
    }

    pub fn total(&self) -> Counts {
        self.files.iter().map(|file| file.counts).sum()
    }
}

impl File {
    pub fn hunks(&self) -> &[Hunk] {
        match &self.content {
            Content::Text(hunks) => hunks,
            Content::Binary { .. } => &[],
        }
    }
}

impl Marks {
    pub fn is_seen(&self, file: usize) -> bool {
        self.seen.get(file) == Some(&true)
    }

    pub fn unsent(&self) -> usize {
        self.comments.iter().filter(|comment| !comment.sent).count()
    }
}
