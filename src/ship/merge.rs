//! Landing a session on its local base branch. The new commits are made without a worktree, and
//! the branch is then fast-forwarded, so a checkout is either updated in full or not touched.

use anyhow::Result;
use bstr::ByteSlice;
use gix::ObjectId;

use super::base::{self, BaseBranch};
use super::checkout::{Checkout, checkout_of};
use super::three_way::{MERGE_TREE, Outcome, ThreeWay};
use super::tracking::Shipped;
use super::{branch, signing};
use crate::base::object_id::Id;
use crate::base::{Notify, progress, text};
use crate::repo::Project;
use crate::session::Session;
use crate::store::Store;
use crate::{refuse, trust};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Strategy {
    /// A merge commit, unless the branch can be fast-forwarded.
    #[default]
    Merge,
    MergeCommit,
    Squash,
    Rebase,
}

#[derive(Clone, Debug, Default)]
pub struct MergeRequest {
    pub strategy: Strategy,
    /// For the merge or squash commit.
    pub message: Option<String>,
    /// A local branch, instead of the session's base.
    pub into: Option<String>,
    /// Allows commits that add files that setup copied.
    pub with_copied_files: bool,
}

#[derive(Clone, Debug)]
pub struct Merged {
    pub branch: String,
    pub before: ObjectId,
    pub after: ObjectId,
}

pub fn merge(session: &Session, request: &MergeRequest, notify: Notify) -> Result<Merged> {
    let (project, store) = (&session.project, session.store()?);
    let Some(name) = request.into.clone().or(BaseBranch::of(session)?.map(|base| base.name)) else {
        refuse!("session {} was started from a commit, not from a branch", session.name();
            "name the branch to merge into with --into");
    };
    let full_name = format!("refs/heads/{name}");
    let Some(before) = base::tip(project, &full_name)? else {
        refuse!("there is no local branch {}", text::visible(&name); "name another with --into");
    };
    // It would not see the merge, and its next commit would overwrite it.
    if let Some(owner) = Session::all(project)?.iter().find(|other| other.branch() == name) {
        refuse!("{name} is the branch of session {}, which alone can move it", owner.name();
            "name a branch of your own with --into");
    }
    if request.message.as_ref().is_some_and(|message| message.trim().is_empty()) {
        refuse!("the message is empty, so nothing was merged"; "leave out -m for the usual one");
    }
    let tip = branch::checked_out_tip(session)?;
    branch::mention_uncommitted(session, !project.is_ancestor(tip, &before.to_string())?, notify)?;
    if !request.with_copied_files {
        branch::refuse_provided_files(session, &branch::own_commits(session, tip, &[])?)?;
    }
    let landing = Landing { session, store: &store, name: &name, tip };
    let after = if signing::user_signs(project)? {
        progress::announce("merging");
        landing.commits(before, request)?
    } else {
        progress::during("merging", || landing.commits(before, request))?
    };

    project.import_lfs_objects(&session.git_dir())?;
    let reason = format!("tutti: merge {}", session.branch());
    match checkout_of(project, &full_name)? {
        Some(top) => {
            let checkout = Checkout { project, top, store: &store };
            progress::during("updating your checkout", || {
                checkout.fast_forward(before, after, &reason)
            })?;
        }
        None => {
            let update = project.quiet_git(["update-ref", "-m", &reason, &full_name]);
            update.args([after, before].map(|id| id.to_string())).run()?;
        }
    }
    if after == tip && request.message.is_some() {
        notify(
            "this was a fast-forward, so the message was not used; --no-ff always makes a commit",
        );
    }
    Shipped::change(session, |shipped| shipped.merged = Some(Id(tip)))?;
    mention_consent(project, &store, before, after, notify)?;
    Ok(Merged { branch: name, before, after })
}

struct Landing<'a> {
    session: &'a Session,
    store: &'a Store,
    /// Of the branch to land on.
    name: &'a str,
    tip: ObjectId,
}

impl Landing<'_> {
    /// Makes the commits that follow `before`, and gives the last.
    fn commits(&self, before: ObjectId, request: &MergeRequest) -> Result<ObjectId> {
        let (project, tip) = (&self.session.project, self.tip);
        let message = |default: String| {
            request.message.as_ref().map_or(default, |given| format!("{}\n", given.trim()))
        };
        match request.strategy {
            Strategy::Merge if project.is_ancestor(before, &tip.to_string())? => Ok(tip),
            Strategy::Merge | Strategy::MergeCommit => {
                let commit =
                    signing::commit_tree(project, self.merged_tree(before)?, &[before, tip])?;
                commit.input(message(format!("Merge branch '{}'\n", self.session.branch()))).id()
            }
            Strategy::Squash => {
                let onto = self.caught_up(before)?;
                let tree = self.merged_tree(onto)?;
                if tree == self.store.objects.commit(onto)?.0 {
                    return self.refuse_as_merged();
                }
                signing::commit_tree(project, tree, &[onto])?
                    .input(message(self.messages(onto)?))
                    .id()
            }
            Strategy::Rebase => self.replayed(self.caught_up(before)?),
        }
    }

    /// The session may have taken in commits from the remote that the local branch lacks. They are
    /// not its work, so they are neither squashed nor copied.
    fn caught_up(&self, before: ObjectId) -> Result<ObjectId> {
        let (project, base) = (&self.session.project, BaseBranch::of(self.session)?);
        let remote = base.filter(|base| base.name == self.name).and_then(|base| base.upstream?.tip);
        let shared =
            remote.map(|remote| project.merge_base(self.tip, &remote.to_string())).transpose()?;
        match shared.flatten() {
            Some(shared) if project.is_ancestor(before, &shared.to_string())? => Ok(shared),
            _ => Ok(before),
        }
    }

    fn merged_tree(&self, onto: ObjectId) -> Result<ObjectId> {
        let merge =
            self.session.project.git(MERGE_TREE).args([onto, self.tip].map(|id| id.to_string()));
        self.without_conflicts(Outcome::of(merge)?, "")
    }

    fn replayed(&self, onto: ObjectId) -> Result<ObjectId> {
        let (project, objects) = (&self.session.project, &self.store.objects);
        let (mut last, wanted) = (onto, self.merged_tree(onto)?);
        for id in self.own_commits(onto)? {
            let (theirs, parent) = objects.commit(id)?;
            if parent == Some(last) {
                last = id;
                continue;
            }
            let base = parent.map_or(Ok(ObjectId::empty_tree(objects.hash)), |id| {
                objects.commit(id).map(|found| found.0)
            })?;
            let ours = objects.commit(last)?.0;
            let outcome =
                ThreeWay { base, ours, theirs }.merge_into_project(project, self.store)?;
            let tree = self.without_conflicts(outcome, "use --squash or a plain merge, or ")?;
            if tree != ours {
                last = signing::copy(project, self.store, id, tree, &[last])?.id()?;
            }
        }
        if objects.commit(last)?.0 != wanted {
            refuse!("a merge commit of session {} holds changes that a rebase would lose", self.session.name();
                "use --squash or a plain merge");
        }
        if last == onto { self.refuse_as_merged() } else { Ok(last) }
    }

    fn own_commits(&self, onto: ObjectId) -> Result<Vec<ObjectId>> {
        let list =
            self.session.project.git(["rev-list", "--reverse", "--topo-order", "--no-merges"]);
        list.arg(format!("{onto}..{}", self.tip)).ids()
    }

    /// The messages of the commits that are squashed, oldest first.
    fn messages(&self, onto: ObjectId) -> Result<String> {
        let mut messages = Vec::new();
        for id in self.own_commits(onto)? {
            let bytes = self.store.objects.read(id)?;
            let commit = gix::objs::CommitRef::from_bytes(&bytes, self.store.objects.hash)?;
            messages.push(format!("{}\n", commit.message.trim().as_bstr()));
        }
        Ok(messages.join("\n"))
    }

    fn without_conflicts(&self, outcome: Outcome, other_way: &str) -> Result<ObjectId> {
        if !outcome.conflicts.is_empty() {
            let (session, paths) = (self.session.name(), text::some_of(&outcome.conflicts));
            refuse!("session {session} conflicts with {} in {paths}, so nothing was merged", self.name;
                "{other_way}have the agent resolve that with `git tutti sync -s {session} --agent`");
        }
        Ok(outcome.tree)
    }

    fn refuse_as_merged(&self) -> Result<ObjectId> {
        refuse!("{} has all the commits of session {} already", self.name, self.session.name();
            "put the session away with `git tutti archive -s {}`", self.session.name())
    }
}

/// Does what the post-merge hook would have.
fn mention_consent(
    project: &Project,
    store: &Store,
    before: ObjectId,
    after: ObjectId,
    notify: Notify,
) -> Result<()> {
    let config = |commit| store.objects.entry(store.objects.commit(commit)?.0, b"tutti.toml");
    for subject in trust::Subject::ALL {
        let is_rewritten = subject == trust::Subject::Config && config(before)? != config(after)?;
        let ended = trust::notice_change(project, subject)?;
        let consent =
            ended.map(Ok).or_else(|| is_rewritten.then(|| trust::examine(project, subject)));
        if let Some(consent) = consent.transpose()?.filter(trust::Consent::is_due) {
            notify(&format!(
                "the merge changed {}, and none of it runs until you approve it; review it with `{}`",
                consent.title(),
                subject.command()
            ));
        }
    }
    Ok(())
}
