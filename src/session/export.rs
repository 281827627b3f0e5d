//! A checkpoint as a commit in the project.

use anyhow::Result;
use gix::ObjectId;

use super::Session;
use crate::base::text;
use crate::checkpoint::{GitTree, History};
use crate::refuse;

impl Session {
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
}
