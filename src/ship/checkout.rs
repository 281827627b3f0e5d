//! Moving a branch that the user has checked out, without touching their uncommitted work.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::Result;
use gix::ObjectId;

use crate::base::bytes::{self, Bytes};
use crate::base::text;
use crate::refuse;
use crate::repo::{Git, Project};
use crate::review::changed_files;
use crate::store::Store;

/// A checkout or worktree of the user's that has the base branch checked out.
pub struct Checkout<'a> {
    pub project: &'a Project,
    pub top: PathBuf,
    pub store: &'a Store,
}

pub fn checkout_of(project: &Project, full_name: &str) -> Result<Option<PathBuf>> {
    let linked =
        fs_err::read_dir(project.common_dir.join("worktrees")).into_iter().flatten().flatten();
    for git_dir in linked.map(|entry| entry.path()).chain([project.common_dir.clone()]) {
        // The branch is not checked out during a rebase, whose end would overwrite the merge.
        let rebased = ["rebase-merge", "rebase-apply"]
            .map(|state| fs_err::read(git_dir.join(state).join("head-name")));
        if rebased.into_iter().flatten().any(|name| name.trim_ascii() == full_name.as_bytes()) {
            refuse!("you are in the middle of rebasing {full_name}";
                "run `git rebase --continue` or `git rebase --abort`, then merge again");
        }
    }
    let (mut top, wanted) = (None, format!("branch {full_name}"));
    for field in project.git(["worktree", "list", "--porcelain", "-z"]).fields()? {
        if let Some(path) = field.strip_prefix(b"worktree ") {
            // The first is the main checkout, which git misnames if its git directory is elsewhere.
            top = Some(top.map_or(project.root.clone(), |_| bytes::as_path(path).to_owned()));
        } else if field == wanted.as_bytes() {
            return Ok(top);
        }
    }
    Ok(None)
}

impl Checkout<'_> {
    /// No hook runs: one that lives in the repository could be the agent's by then.
    fn git(&self, args: &[&str]) -> Git {
        self.project
            .quiet_git(["-C".as_ref(), self.top.as_os_str()])
            .args(["-c", "hook.post-merge.enabled=false"])
            .args(args)
    }

    pub fn fast_forward(&self, before: ObjectId, after: ObjectId, reason: &str) -> Result<()> {
        let in_the_way = self.in_the_way(before, after)?;
        if !in_the_way.is_empty() {
            refuse!("the merge would touch your uncommitted work in {}: {}", text::path(&self.top), text::some_of(&in_the_way);
                "commit, stash or move that, then merge again");
        }
        let flags = [
            "--ff-only",
            "--quiet",
            "--no-autostash",
            "--no-overwrite-ignore",
            "--no-squash",
            "--no-verify-signatures",
        ];
        let merge = self.git(&["merge"]).args(flags).arg(after.to_string());
        merge.env("GIT_REFLOG_ACTION", reason).run()
    }

    /// The edited, staged, untracked and ignored files that the change would overwrite or remove.
    fn in_the_way(&self, before: ObjectId, after: ObjectId) -> Result<Vec<Bytes>> {
        let objects = &self.store.objects;
        let changed = changed_files(objects, objects.commit(before)?.0, objects.commit(after)?.0)?;
        let status = [
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "--untracked-files=no",
            "--ignore-submodules=dirty",
        ];
        let edited = self.git(&status).fields()?;
        let edited: HashSet<_> = edited.iter().filter_map(|entry| entry.get(3..)).collect();
        let is_taken = |path: &Bytes| {
            self.top.join(path.path()).symlink_metadata().is_ok_and(|found| !found.is_dir())
        };
        let touched = changed.into_iter().filter(|file| {
            edited.contains(&*file.path) || (file.old.is_none() && is_taken(&file.path))
        });
        Ok(touched.map(|file| file.path).collect())
    }
}
