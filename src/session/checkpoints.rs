//! A session's checkpoints. A running supervisor takes them, as it knows what has changed.

use anyhow::Result;
use gix::ObjectId;
use serde::{Deserialize, Serialize};

use super::Session;
use super::wire::Request;
use crate::base::bytes::Bytes;
use crate::base::{progress, text};
use crate::checkpoint::{
    AsGit, Checkpointer, Details, GitTree, History, Kind, Restored, Snapshot, Subject, Taken,
};
use crate::refuse;
use crate::sandbox::Role;
use crate::store::{Batch, Store};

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

    /// Makes `branch` in the project: one commit with a checkpoint's files, after the commit that
    /// the session was on. Gives the commit, and what git cannot hold.
    pub fn export(&self, id: u32, branch: &str) -> Result<(ObjectId, GitTree)> {
        let (full_name, shown) = (format!("refs/heads/{branch}"), text::visible(branch));
        if branch.starts_with('-')
            || branch == "HEAD"
            || !self.project.git(["check-ref-format", &full_name]).succeeds()?
        {
            refuse!("`{shown}` is not a valid branch name"; "see `git help check-ref-format`");
        }
        if self.project.commit(&full_name)?.is_some() {
            refuse!("the branch {shown} exists already"; "export to a new name");
        }
        self.publish_branch()?;
        let store = self.store()?;
        let history = History::new(&store, &self.record.id);
        let checkpoint = history.get(id)?;
        let scratch = tempfile::tempdir_in(self.project.tutti_dir())?;
        let batch = store.scratch_batch(scratch.path())?;
        let tree = self.as_git(&store, &batch, &history.snapshot(&checkpoint)?)?;
        batch.finish()?;

        let head = checkpoint
            .note
            .head
            .map(|head| self.project.commit(&head.0.to_string()))
            .transpose()?;
        let parent = head.flatten().unwrap_or(self.record.base);
        let own_objects = store.path().join("objects");
        let git =
            |args: &[&str]| self.project.quiet_git(args).borrowing([scratch.path(), &own_objects]);
        let subject = checkpoint.note.label.as_deref().map(|label| text::summary(label, 72));
        let message = format!(
            "{}Checkpoint {id} of session {}\n",
            subject.map_or(String::new(), |line| line + "\n\n"),
            self.name()
        );
        let mut commit =
            git(&["commit-tree", &tree.id.to_string(), "-p", &parent.to_string()]).input(message);
        if self.project.git_config()?.is_on("commit.gpgsign") {
            commit = commit.arg("-S");
        }
        let commit = commit.id()?;
        let pack = git(&["pack-objects", "--quiet", "--revs", "--stdout"])
            .input(format!("{commit}\n^{parent}\n"))
            .output()?;
        self.project.git(["unpack-objects", "-q"]).input(pack).run()?;
        self.project.import_lfs_objects(&self.git_dir())?;
        self.project
            .quiet_git(["update-ref", "-m", "tutti: export", &full_name, &commit.to_string(), ""])
            .run()?;
        Ok((commit, tree))
    }

    /// The latest commits that checkpoint `id` did not have yet, each as its id and subject.
    pub fn commits_since(&self, id: u32) -> Result<Vec<Vec<u8>>> {
        let then = History::new(&self.store()?, &self.record.id).get(id)?.note.head;
        let (Some(then), Some(now)) = (then, self.head()) else { return Ok(Vec::new()) };
        if then.0 == now {
            return Ok(Vec::new());
        }
        let log = self.git([
            "log",
            "-z",
            "--max-count=20",
            "--no-show-signature",
            "--format=%h %s",
            &format!("{}..{now}", then.0),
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

    fn on_files<T: serde::de::DeserializeOwned>(
        &self,
        request: &Request,
        work: impl FnOnce(&mut Checkpointer) -> Result<T>,
    ) -> Result<T> {
        self.require_worktree()?;
        let is_restore = matches!(request, Request::Restore(_));
        progress::during(if is_restore { "restoring" } else { "reading the changed files" }, || {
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
