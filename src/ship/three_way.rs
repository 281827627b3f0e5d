//! Merging trees without a worktree.

use std::path::Path;

use anyhow::{Context, Result, bail};
use bstr::ByteSlice;
use gix::ObjectId;

use crate::base::bytes::Bytes;
use crate::repo::{Git, Project};
use crate::review::changed_files;
use crate::store::Store;

#[derive(Clone, Copy)]
pub struct ThreeWay {
    pub base: ObjectId,
    pub ours: ObjectId,
    pub theirs: ObjectId,
}

pub struct Outcome {
    /// Has conflict markers where there are conflicts.
    pub tree: ObjectId,
    pub conflicts: Vec<Bytes>,
}

impl ThreeWay {
    /// For merging the commit `theirs` into the files `ours`, which grew out of the commit `head`.
    /// `None` if the two share no history.
    pub fn of_commits(
        project: &Project,
        store: &Store,
        (head, ours): (ObjectId, ObjectId),
        theirs: ObjectId,
    ) -> Result<Option<Self>> {
        let Some(shared) = project.merge_base(head, &theirs.to_string())? else { return Ok(None) };
        let (base, theirs) = (store.objects.commit(shared)?.0, store.objects.commit(theirs)?.0);
        Ok(Some(Self { base, ours, theirs }))
    }

    /// The paths that would conflict. Git is asked only if both sides changed the same path.
    pub fn conflicts(self, project: &Project, store: &Store) -> Result<Vec<Bytes>> {
        for file in changed_files(&store.objects, self.base, self.ours)? {
            // A new file can also clash with a file in the place of one of its folders.
            let theirs = store.objects.entry(self.theirs, &file.path)?;
            if theirs != store.objects.entry(self.base, &file.path)? || file.old.is_none() {
                return Ok(self.try_out(project, store)?.conflicts);
            }
        }
        Ok(Vec::new())
    }

    /// Merges and keeps nothing, so the outcome's tree can be compared but not read.
    pub fn try_out(self, project: &Project, store: &Store) -> Result<Outcome> {
        self.run(store, |scratch| without_drivers(project, store, scratch))
            .map(|(_, outcome)| outcome)
    }

    /// Gives a tree that the store can read.
    pub fn merge_into_store(self, project: &Project, store: &Store) -> Result<ObjectId> {
        let (scratch, outcome) =
            self.run(store, |scratch| without_drivers(project, store, scratch))?;
        let made = gix::odb::loose::Store::at(scratch.path(), store.objects.hash);
        let (batch, mut buffer) = (store.batch()?, Vec::new());
        for id in made.iter() {
            let object = made.try_find(&id?, &mut buffer)?.context("a merged object vanished")?;
            batch.object(object.kind, object.data, None)?;
        }
        batch.finish()?;
        Ok(outcome.tree)
    }

    /// Merges trees that the project has, as its own git would, and leaves the result there.
    pub fn merge_into_project(self, project: &Project, store: &Store) -> Result<Outcome> {
        let git = |scratch: &Path| project.git(MERGE_TREE).borrowing([scratch]);
        self.run(store, git).map(|(_, outcome)| outcome)
    }

    /// `git merge-tree` takes only commits before git 2.45, so each tree gets a throwaway one.
    fn run(
        self,
        store: &Store,
        merge_tree: impl FnOnce(&Path) -> Git,
    ) -> Result<(tempfile::TempDir, Outcome)> {
        let scratch = tempfile::tempdir()?;
        let batch = store.scratch_batch(scratch.path())?;
        // The subject is unique, so these commits are in no other object folder.
        let commit = |tree, parent| batch.commit(tree, parent, &uuid::Uuid::new_v4().to_string());
        let base = Some(commit(self.base, None)?);
        let sides = [commit(self.ours, base)?, commit(self.theirs, base)?];
        batch.finish()?;
        let outcome = Outcome::of(merge_tree(scratch.path()).args(sides.map(|id| id.to_string())))?;
        Ok((scratch, outcome))
    }
}

pub const MERGE_TREE: [&str; 5] =
    ["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z"];

impl Outcome {
    /// Runs a [`MERGE_TREE`] command.
    pub fn of(merge_tree: Git) -> Result<Self> {
        let output = merge_tree.outcome()?;
        let mut fields = output.stdout.split_str("\0").filter(|field| !field.is_empty());
        let Some(tree) = fields.next().and_then(|id| ObjectId::from_hex(id).ok()) else {
            bail!("`git merge-tree` failed: {}", output.stderr.trim().as_bstr());
        };
        let mut conflicts: Vec<_> = fields.map(Bytes::from).collect();
        if conflicts.is_empty() && !output.status.success() {
            // Some conflicts, such as a folder renamed two ways, belong to no one file.
            conflicts.push("a renamed folder".into());
        }
        Ok(Self { tree, conflicts })
    }
}

/// With no config there is no merge driver or filter to run on an agent's files. The main
/// checkout's attributes still choose among git's own, such as `merge=union`.
fn without_drivers(project: &Project, store: &Store, scratch: &Path) -> Git {
    Git::at(&project.root, MERGE_TREE)
        .env("GIT_DIR", store.path())
        .env("GIT_WORK_TREE", &project.root)
        .env("GIT_OBJECT_DIRECTORY", scratch)
        .env("GIT_CONFIG_GLOBAL", "/dev/null")
        .env("GIT_CONFIG_NOSYSTEM", "1")
        .borrowing([&*store.path().join("objects"), &project.common_dir.join("objects")])
}
