//! A session's checkpoints. A running supervisor takes them, as it knows what has changed.

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Session;
use super::wire::Request;
use crate::base::bytes::Bytes;
use crate::base::{progress, text};
use crate::checkpoint::{
    AsGit, Checkpointer, Details, GitTree, History, Kind, Restored, Snapshot, Subject, Taken,
};
use crate::sandbox::Role;
use crate::store::{Batch, Store};

const READING: &str = "reading the changed files";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Restore {
    pub target: RestoreTarget,
    /// Whether to stop the agent's turn, instead of refusing during one.
    pub interrupt: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum RestoreTarget {
    /// Only `paths`, if there are any.
    Checkpoint {
        id: u32,
        paths: Vec<Bytes>,
    },
    Undo,
}

impl Session {
    pub fn subject(&self) -> Subject {
        let record = &self.record;
        Subject {
            id: record.id.clone(),
            worktree: self.worktree().into(),
            git_dir: self.git_dir(),
            scratch: self.private().join("scan"),
            base: record.base,
            umask: record.umask,
            provided: record.provided.clone(),
            provided_files: record.provided_files.clone(),
            max_file_size: self.user.checkpoints.max_file_size.0,
        }
    }

    pub(super) fn checkpointer(&self) -> Checkpointer {
        Checkpointer::new(self.project.clone(), self.subject())
    }

    pub fn checkpoint(&self, kind: Kind, label: Option<String>) -> Result<Taken> {
        self.on_files(&Request::Checkpoint(kind, label.clone()), |files| files.take(kind, label))
    }

    /// Oldest first.
    pub fn checkpoints(&self) -> Result<Vec<Details>> {
        let all = History::new(&self.store()?, &self.record.id).oldest_first()?;
        Ok(all.into_iter().map(|checkpoint| checkpoint.note).collect())
    }

    /// The files as they are now, or as they last were if the worktree is gone.
    pub fn snapshot(&self) -> Result<Snapshot> {
        if self.has_worktree() {
            return self.on_files(&Request::Snapshot, Checkpointer::snapshot);
        }
        History::new(&self.store()?, &self.record.id).latest_files(&self.subject())
    }

    /// Hands `query` to the [`super::Observer::diff`] of the supervisor, if there is one.
    pub fn ask_for_diff<T: DeserializeOwned>(&self, query: &impl Serialize) -> Result<Option<T>> {
        self.require_worktree()?;
        let request = Request::Diff(serde_json::to_value(query)?);
        progress::during(READING, || self.ask(&request))
    }

    pub fn restore(&self, restore: Restore) -> Result<Restored> {
        self.on_files(&Request::Restore(restore.clone()), |files| {
            let (restored, news) = restore.target.carry_out(files)?;
            self.clone().remember_news(news)?;
            Ok(restored)
        })
    }

    /// `snapshot` as `git add` would store it. New objects go into `batch`.
    pub fn as_git(&self, store: &Store, batch: &Batch, snapshot: &Snapshot) -> Result<GitTree> {
        let confine = |mut command: std::process::Command| {
            // An archived session has no `.git` file that would lead a filter there.
            if !self.has_worktree() {
                command.env("GIT_DIR", self.git_dir());
            }
            self.confine(Role::Git, command)
        };
        AsGit { project: &self.project, subject: &self.subject(), store, batch, confine: &confine }
            .tree(snapshot)
    }

    /// The latest commits that a restored checkpoint did not have yet, each as its id and subject.
    pub fn commits_since(&self, restored: &Restored) -> Result<Vec<Vec<u8>>> {
        let heads = restored.head_then.map(|then| then.0).zip(self.head());
        let Some((then, now)) = heads.filter(|(then, now)| then != now) else {
            return Ok(Vec::new());
        };
        let log = self.git([
            "log",
            "-z",
            "--max-count=20",
            "--no-show-signature",
            "--format=%h %s",
            &format!("{then}..{now}"),
            "--",
        ])?;
        // The agent may have rewritten the earlier commit away.
        Ok(log.fields().unwrap_or_default())
    }

    /// The git command that the worktree is in the middle of, if any.
    pub fn unfinished_operation(&self) -> Option<&'static str> {
        let signs = [
            ("rebase-merge", "rebase"),
            ("rebase-apply", "rebase"),
            ("MERGE_HEAD", "merge"),
            ("CHERRY_PICK_HEAD", "cherry-pick"),
            ("REVERT_HEAD", "revert"),
        ];
        signs
            .into_iter()
            .find(|(file, _)| self.git_dir().join(file).exists())
            .map(|(_, operation)| operation)
    }

    pub(super) fn remember_news(&mut self, news: Option<String>) -> Result<()> {
        news.map_or(Ok(()), |news| self.update(|record| record.news.push(news)))
    }

    fn on_files<T: DeserializeOwned>(
        &self,
        request: &Request,
        work: impl FnOnce(&mut Checkpointer) -> Result<T>,
    ) -> Result<T> {
        self.require_worktree()?;
        let is_restore = matches!(request, Request::Restore(_));
        progress::during(if is_restore { "restoring" } else { READING }, || {
            if let Some(answer) = self.ask(request)? {
                return Ok(answer);
            }
            let mut checkpointer = self.checkpointer();
            let result = work(&mut checkpointer)?;
            // The work is done and safe. Tidying up is tried again next time.
            let _ = checkpointer.finish();
            checkpointer.drop_later();
            Ok(result)
        })
    }
}

impl RestoreTarget {
    /// Also gives what the agent should be told, if anything changed.
    pub(super) fn carry_out(&self, files: &mut Checkpointer) -> Result<(Restored, Option<String>)> {
        let (restored, what) = match self {
            Self::Checkpoint { id, paths } => {
                (files.restore(*id, paths)?, format!("restored files to checkpoint {id}"))
            }
            Self::Undo => (files.undo()?, "took back their last restore".to_owned()),
        };
        let lists = [("Rewritten", &restored.written), ("Removed", &restored.removed)];
        let lists = lists.into_iter().filter(|(_, paths)| !paths.is_empty());
        let lists: String =
            lists.map(|(verb, paths)| format!(" {verb}: {}.", text::some_of(paths))).collect();
        let news = format!(
            "The user has {what}, which undid changes that you may remember.{lists} Read files again before you rely on them."
        );
        Ok((restored, (!lists.is_empty()).then_some(news)))
    }
}
