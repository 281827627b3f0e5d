//! Whether a session's work has reached its base branch, by whatever kind of merge.

use anyhow::Result;
use gix::ObjectId;

use super::authorship::commits_made_in;
use super::base::BaseBranch;
use super::three_way::ThreeWay;
use super::tracking::Shipped;
use super::{branch, changes};
use crate::base::Notify;
use crate::base::object_id::Id;
use crate::forge::PullRequestState;
use crate::repo::Project;
use crate::review::changed_files;
use crate::session::Session;
use crate::store::Store;

/// How many of the base's commits are tried as the one that took the work in.
const MOST_CANDIDATES: usize = 20;

/// The sessions that are merged, and whose agents have nothing more to do.
pub fn finished(project: &Project, notify: Notify) -> Result<Vec<Session>> {
    let mut finished = Vec::new();
    for session in Session::all(project)?.into_iter().filter(Session::has_worktree) {
        let status = session.status()?;
        match is_merged(&session) {
            Ok(true) if status.state.is_at_work() || status.queued > 0 => {
                notify(&format!("{} is merged, but its agent is still at work", session.name()));
            }
            Ok(true) => finished.push(session),
            Ok(false) => {}
            Err(error) => {
                notify(&format!("cannot tell whether {} is merged: {error:#}", session.name()))
            }
        }
    }
    Ok(finished)
}

/// True if the session did some work, and its base branch, here or on the remote, has all of it.
/// Uncommitted changes count as work. This asks no remote.
pub fn is_merged(session: &Session) -> Result<bool> {
    let (store, shipped, head) = (session.store()?, Shipped::read(session)?, branch::tip(session)?);
    let _kept = store.keep_objects()?;
    let files = changes::git_tree(session, &store, &session.snapshot()?)?;
    if !files.left_out.is_empty() {
        return Ok(false);
    }
    if files.id == store.objects.commit(head)?.0 {
        let on_github =
            shipped.pull_request.filter(|known| known.state == PullRequestState::Merged);
        if shipped.merged == Some(Id(head))
            || on_github.is_some_and(|merged| merged.head_commit == head)
            || has_landed(session, head)?
        {
            return Ok(true);
        }
    }
    for tip in BaseBranch::of(session)?.iter().flat_map(BaseBranch::tips) {
        if was_copied_to(session, &store, (head, files.id), tip)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether the base branch has `head`, and that holds work of the session's.
fn has_landed(session: &Session, head: ObjectId) -> Result<bool> {
    if !branch::is_continued(session) && commits_made_in(session).is_empty() {
        return Ok(false);
    }
    for tip in BaseBranch::of(session)?.iter().flat_map(BaseBranch::tips) {
        if session.project.is_ancestor(head, &tip.to_string())? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// After a squash or rebase, merging the work again adds nothing: to the branch as it is now or,
/// if the same lines have changed again since, to one of its earlier commits.
fn was_copied_to(
    session: &Session,
    store: &Store,
    work: (ObjectId, ObjectId),
    tip: ObjectId,
) -> Result<bool> {
    let project = &session.project;
    let Some(trees) = ThreeWay::of_commits(project, store, work, tip)? else { return Ok(false) };
    let changed = changed_files(&store.objects, trees.base, trees.ours)?;
    if changed.is_empty() {
        return Ok(false);
    }
    let history = project.git([
        "--literal-pathspecs",
        "rev-list",
        "--reverse",
        "--first-parent",
        &format!("{}..{tip}", work.0),
        "--",
    ]);
    let earlier = history.args(changed.iter().take(100).map(|file| &file.path)).ids()?;
    for commit in [tip].into_iter().chain(earlier).take(MOST_CANDIDATES) {
        let theirs = store.objects.commit(commit)?.0;
        let outcome = ThreeWay { theirs, ..trees }.try_out(project, store)?;
        if outcome.conflicts.is_empty() && outcome.tree == theirs {
            return Ok(true);
        }
    }
    Ok(false)
}
