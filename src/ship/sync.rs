//! Bringing a session up to date with its base branch, and with what others pushed to its own.

use anyhow::Result;

use super::base::{BaseBranch, Target};
use super::branch;
use super::fetch::fetch_branch;
use super::push::Destination;
use super::tracking::Shipped;
use super::update::Update;
use crate::base::bytes::Bytes;
use crate::base::object_id::Id;
use crate::base::{Notify, text};
use crate::refuse;
use crate::session::Session;

#[derive(Clone, Copy, Debug, Default)]
pub struct SyncRequest {
    /// By default, a branch is rebased until it has been pushed, and merged into after that.
    pub method: Option<Method>,
    pub on_conflict: OnConflict,
    /// Whether to ask the remote for LFS objects, and about the session's own branch.
    pub fetches: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Merge,
    Rebase,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OnConflict {
    /// Leave the session as it was.
    #[default]
    Stop,
    /// Leave conflict markers for the user.
    Keep,
    /// Leave conflict markers, and ask the agent to resolve them.
    Agent,
}

/// What came of taking in one branch.
#[derive(Clone, Debug)]
pub enum Synced {
    UpToDate {
        with: String,
    },
    Updated {
        with: String,
        method: Method,
        checkpoint: u32,
    },
    /// `conclusion` is what to do once they are resolved.
    Conflicted {
        with: String,
        paths: Vec<Bytes>,
        checkpoint: u32,
        conclusion: String,
    },
}

/// Call [`super::fetch_bases`] first. This stops after the first branch that conflicts.
pub fn sync(session: &Session, request: SyncRequest, notify: Notify) -> Result<Vec<Synced>> {
    let (project, name) = (&session.project, session.name());
    session.require_worktree()?;
    if session.status()?.state.is_at_work() {
        refuse!("the agent of session {name} is at work, and its files would change under it";
            "run `git tutti wait -s {name}` or `git tutti interrupt -s {name}` first");
    }
    if let Some(operation) = session.unfinished_operation() {
        return Err(branch::refuse_unfinished(session, operation));
    }
    let unmerged = branch::unmerged_paths(session)?;
    if !unmerged.is_empty() {
        refuse!("session {name} still has conflicts in {}", text::some_of(unmerged);
            "resolve them, then run `git tutti commit -s {name}`");
    }
    let base = BaseBranch::of(session)?;
    let target = base.as_ref().map(|base| base.target(project)).transpose()?.flatten();
    let Some((base, target)) = base.zip(target) else {
        refuse!("session {name} has no base branch, or that branch is gone";
            "merge the branch of your choice with {}", branch::in_shell(session, "merge BRANCH"));
    };
    if let Some(upstream) = &base.upstream
        && let Some(tip) = upstream.tip
        && !project.is_ancestor(tip, &target.commit.to_string())?
    {
        notify(&format!(
            "your {0} and {1}/{2} have diverged, and sessions follow yours; `git pull` on {0} joins them",
            base.name, upstream.remote, upstream.branch
        ));
    }
    session.refresh_branches()?;
    let (store, shipped) = (session.store()?, Shipped::read(session)?);
    let is_shared = shipped.remote_tip.is_some() || branch::is_continued(session);
    let remote =
        base.upstream.as_ref().map(|upstream| upstream.remote.as_str()).filter(|_| request.fetches);
    let update =
        Update { session, store: &store, on_conflict: request.on_conflict, remote, notify };
    let mut steps = Vec::new();
    if is_shared
        && request.fetches
        && let Some(theirs) = pushed_by_others(session, &shipped)?
    {
        let step = update.take_in(&theirs, Some(Method::Merge))?;
        // A merge with conflicts may yet be given up.
        if !matches!(step, Synced::Conflicted { .. }) {
            Shipped::change(session, |shipped| shipped.remote_tip = Some(Id(theirs.commit)))?;
        }
        steps.extend(Some(step).filter(|step| !matches!(step, Synced::UpToDate { .. })));
    }
    if !matches!(steps.last(), Some(Synced::Conflicted { .. })) {
        steps.push(update.take_in(&target, request.method.or(is_shared.then_some(Method::Merge)))?);
    }
    Ok(steps)
}

fn pushed_by_others(session: &Session, shipped: &Shipped) -> Result<Option<Target>> {
    if session.project.git_config()?.get("remote.origin.url").is_none() {
        return Ok(None);
    }
    let to = Destination::of(session)?;
    let Some(commit) = fetch_branch(&session.project, &to.remote, &to.branch)? else {
        return Ok(None);
    };
    let seen = shipped.remote_tip.map_or(session.record.base, |id| id.0);
    Ok((commit != seen).then(|| Target { name: format!("the remote's {}", to.branch), commit }))
}
