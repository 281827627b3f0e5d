//! Taking another branch's commits into a session's worktree.

use anyhow::Result;
use bstr::ByteSlice;
use gix::ObjectId;

use super::base::{Target, forks};
use super::three_way::ThreeWay;
use super::{Method, OnConflict, Synced, branch, changes, lfs};
use crate::base::bytes::Bytes;
use crate::base::{Notify, Problem, progress, text};
use crate::checkpoint::Kind;
use crate::refuse;
use crate::repo::Git;
use crate::review::changed_files;
use crate::session::Session;
use crate::store::Store;

pub struct Update<'a> {
    pub session: &'a Session,
    pub store: &'a Store,
    pub on_conflict: OnConflict,
    /// Has the LFS objects. `None` if nothing is to be fetched.
    pub remote: Option<&'a str>,
    pub notify: Notify<'a>,
}

impl Update<'_> {
    /// Without a `method`, this rebases if that goes smoothly, and merges otherwise.
    pub fn take_in(&self, target: &Target, method: Option<Method>) -> Result<Synced> {
        let (session, with) = (self.session, target.name.clone());
        let head = branch::checked_out_tip(session)?;
        if session.project.is_ancestor(target.commit, &head.to_string())? {
            return Ok(Synced::UpToDate { with });
        }
        let checkpoint = session.checkpoint(Kind::BeforeSync, None)?.id;
        let _kept = self.store.keep_objects()?;
        let files = changes::git_tree(session, self.store, &session.snapshot()?)?.id;
        let Some(trees) =
            ThreeWay::of_commits(&session.project, self.store, (head, files), target.commit)?
        else {
            refuse!("session {} shares no history with {with}", session.name();
                "in a shallow clone, run `git fetch --unshallow`");
        };
        let conflicts = progress::during("looking for conflicts", || {
            trees.conflicts(&session.project, self.store)
        })?;
        if !conflicts.is_empty() && self.on_conflict == OnConflict::Stop {
            return Err(self.refusal(target, &conflicts));
        }
        if !conflicts.is_empty() && self.on_conflict == OnConflict::Agent {
            session.require_messages()?;
        }
        self.make_way(trees, head, target)?;
        if let Some(Err(error)) =
            self.remote.map(|remote| lfs::fetch(session, remote, target.commit, head))
        {
            (self.notify)(&format!("some LFS files may be missing: {error:#}"));
        }

        let mut used =
            method.unwrap_or(if conflicts.is_empty() { Method::Rebase } else { Method::Merge });
        let mut paths = self.run(used, head, target)?;
        if !paths.is_empty() && method.is_none() && session.unfinished_operation() == Some("rebase")
        {
            // An early commit can conflict where the latest does not.
            self.abort("rebase")?;
            used = Method::Merge;
            paths = self.run(used, head, target)?;
        }
        if let (Some(operation), OnConflict::Stop) =
            (session.unfinished_operation(), self.on_conflict)
        {
            self.abort(operation)?;
            return Err(self.refusal(target, &paths));
        }
        session.publish_branch()?;
        self.move_submodules(trees)?;
        if paths.is_empty() {
            let news = format!(
                "The user has brought this branch up to date with {with}. Read files again before you rely on them."
            );
            session.clone().update(|record| record.news.push(news))?;
            return Ok(Synced::Updated { with, method: used, checkpoint });
        }
        if self.on_conflict == OnConflict::Agent {
            session.send(self.instructions(target, &paths), None, self.notify)?;
        }
        let conclusion = match session.unfinished_operation() {
            Some("rebase") => {
                format!("stage them and run {}", branch::in_shell(session, "rebase --continue"))
            }
            _ => format!("run `git tutti commit -s {}`", session.name()),
        };
        Ok(Synced::Conflicted { with, paths, checkpoint, conclusion })
    }

    /// Git stops at an untracked file that is in the way, and overwrites an ignored one. So the
    /// first kind is staged, to be merged like any other change, and the second is refused.
    fn make_way(&self, trees: ThreeWay, head: ObjectId, target: &Target) -> Result<()> {
        let (session, objects) = (self.session, &self.store.objects);
        let mut arriving = changed_files(objects, objects.commit(head)?.0, trees.theirs)?;
        arriving
            .retain(|file| file.old.is_none() && file.new.is_some_and(|new| !new.is_submodule()));
        let (mut untracked, mut ignored) = (Vec::new(), Vec::new());
        for path in arriving.into_iter().map(|file| file.path) {
            let is_there = session.worktree().join(path.path()).symlink_metadata().is_ok();
            if is_there && objects.entry(trees.base, &path)?.is_none() {
                let is_saved = objects.entry(trees.ours, &path)?.is_some();
                if is_saved { &mut untracked } else { &mut ignored }.push(path);
            }
        }
        if !ignored.is_empty() {
            refuse!("{} has files that would overwrite ignored ones in session {}: {}", target.name, session.name(), text::some_of(&ignored);
                "move them away in its worktree, then sync again");
        }
        if !untracked.is_empty() {
            session.git(["--literal-pathspecs", "add", "--"])?.args(&untracked).run()?;
        }
        Ok(())
    }

    /// Gives the paths that are left in conflict.
    fn run(&self, method: Method, head: ObjectId, target: &Target) -> Result<Vec<Bytes>> {
        let (session, commit) = (self.session, target.commit.to_string());
        let message = format!("Merge {} into {}", target.name, session.branch());
        // Commits that the base branch has dropped since are not the session's to carry over.
        let since = match forks(session, self.store, &[head])?[..] {
            [fork] if !branch::is_continued(session) => fork,
            _ => target.commit,
        };
        let args: &[&str] = match method {
            Method::Merge => &[
                "merge",
                "--autostash",
                "--ff",
                "--no-verify",
                "--no-edit",
                "--message",
                &message,
                &commit,
            ],
            Method::Rebase => &[
                "rebase",
                "--autostash",
                "--no-autosquash",
                "--no-update-refs",
                "--onto",
                &commit,
                &since.to_string(),
            ],
        };
        let git = branch::git_as_user(session, args)?;
        let outcome = progress::during("updating the session", || git.outcome())?;
        let paths = branch::unmerged_paths(session)?;
        if !outcome.status.success() && paths.is_empty() {
            session.unfinished_operation().map(|operation| self.abort(operation)).transpose()?;
            refuse!("`git {}` failed in session {}:\n{}", args[0], session.name(), [outcome.stdout, outcome.stderr].concat().trim().as_bstr();
                "its files are in a checkpoint; see `git tutti checkpoints`");
        }
        Ok(paths)
    }

    /// Git leaves submodules where they were, and the next commit would then move them back.
    fn move_submodules(&self, trees: ThreeWay) -> Result<()> {
        let objects = &self.store.objects;
        for file in changed_files(objects, trees.base, trees.theirs)? {
            let Some((old, new)) = file
                .old
                .zip(file.new)
                .filter(|(old, new)| old.is_submodule() && new.is_submodule())
            else {
                continue;
            };
            let is_untouched =
                objects.entry(trees.ours, &file.path)?.is_some_and(|ours| ours.id == old.id);
            let is_there = self.session.worktree().join(file.path.path()).join(".git").exists();
            if is_untouched
                && is_there
                && let Err(error) = self.move_submodule(&file.path, new.id)
            {
                let (path, fix) =
                    (text::visible(&file.path), branch::in_shell(self.session, "submodule update"));
                (self.notify)(&format!(
                    "submodule {path} is still on its old commit: {error:#}\nrun {fix} before you commit"
                ));
            }
        }
        Ok(())
    }

    /// The commit comes through the user's own copy of the submodule, which has their credentials.
    fn move_submodule(&self, path: &Bytes, commit: ObjectId) -> Result<()> {
        let (session, commit) = (self.session, commit.to_string());
        let source = session.project.root.join(path.path());
        anyhow::ensure!(source.join(".git").exists(), "your checkout does not have it");
        if self.remote.is_some() && !Git::at(&source, ["cat-file", "-e", &commit]).succeeds()? {
            progress::announce(&format!("fetching submodule {}", text::visible(path)));
            Git::at(&source, ["fetch", "--quiet", "--no-prune"]).run()?;
        }
        let git = |args: &[&str]| Git::at(&session.worktree().join(path.path()), args);
        let fetch = git(&["-c", "protocol.file.allow=always", "fetch", "--quiet", "--no-tags"]);
        session.confine_git(fetch.arg(source).arg(&commit))?.run()?;
        session.confine_git(git(&["checkout", "--quiet", "--detach", &commit]))?.run()
    }

    fn abort(&self, operation: &str) -> Result<()> {
        branch::git_as_user(self.session, &[operation, "--abort"])?.run()
    }

    fn refusal(&self, target: &Target, paths: &[Bytes]) -> anyhow::Error {
        let (name, paths) = (self.session.name(), text::some_of(paths));
        Problem::new(format!("session {name} conflicts with {} in {paths}, so it was left as it was", target.name))
            .fix(format!("hand the conflicts to the agent with `git tutti sync -s {name} --agent`, or take them yourself with --keep-conflicts"))
            .into()
    }

    fn instructions(&self, target: &Target, paths: &[Bytes]) -> String {
        let list: String =
            paths.iter().map(|path| format!("\n- {}", text::visible(path))).collect();
        let finish = match self.session.unfinished_operation() {
            Some(operation) => format!(
                "finish with `git -c core.editor=true {operation} --continue`. That also brings back your uncommitted changes, if you had any, so look for conflicts once more"
            ),
            None => {
                "run `git stash drop`, since the stash holds these same uncommitted changes".into()
            }
        };
        format!(
            "Bringing this branch up to date with {} left conflicts in:{list}\n\nResolve them so that the intent of both sides is kept, stage each file with `git add`, and {finish}.",
            target.name
        )
    }
}
