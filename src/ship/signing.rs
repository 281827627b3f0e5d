//! Signing commits in the main checkout, since keys are out of the sandbox's reach.

use std::collections::HashMap;

use anyhow::Result;
use gix::ObjectId;
use gix::objs::CommitRef;

use super::{branch, tracking};
use crate::base::{bytes, progress};
use crate::repo::{Git, Project};
use crate::session::Session;
use crate::store::Store;

pub fn user_signs(project: &Project) -> Result<bool> {
    Ok(project.git_config()?.is_on("commit.gpgsign"))
}

/// How many commits a push would send unsigned, although the user signs.
pub fn unsigned_commits(session: &Session) -> Result<usize> {
    if !user_signs(&session.project)? {
        return Ok(0);
    }
    let (store, mut unsigned) = (session.store()?, 0);
    for id in unpushed(session, branch::checked_out_tip(session)?)? {
        let bytes = store.objects.read(id)?;
        unsigned += usize::from(!is_signed(&CommitRef::from_bytes(&bytes, store.objects.hash)?));
    }
    Ok(unsigned)
}

/// The session's commits that no remote has, so that rewriting them needs no forced push.
pub fn unpushed(session: &Session, tip: ObjectId) -> Result<Vec<ObjectId>> {
    let pushed = tracking::Shipped::read(session)?.remote_tip.map(|id| id.0.to_string());
    let elsewhere: Vec<_> =
        ["--ignore-missing", "--remotes"].into_iter().chain(pushed.as_deref()).collect();
    branch::own_commits(session, tip, &elsewhere)
}

/// Replaces `commits`, which lead up to `tip` oldest first, by signed ones. Gives the new tip.
pub fn sign(session: &Session, tip: ObjectId, commits: &[ObjectId]) -> Result<ObjectId> {
    let (store, mut replaced) = (session.store()?, HashMap::new());
    for id in commits {
        let bytes = store.objects.read(*id)?;
        let commit = CommitRef::from_bytes(&bytes, store.objects.hash)?;
        let parents: Vec<_> =
            commit.parents().map(|id| *replaced.get(&id).unwrap_or(&id)).collect();
        if !is_signed(&commit) || !commit.parents().eq(parents.iter().copied()) {
            if replaced.is_empty() {
                progress::announce("signing");
            }
            let copy = copy(&session.project, &store, *id, commit.tree(), &parents)?;
            replaced.insert(*id, copy.arg("--gpg-sign").id()?);
        }
    }
    let Some(signed) = replaced.get(&tip) else { return Ok(tip) };
    session.require_worktree()?;
    let update = session.git(["update-ref", "-m", "tutti: sign", &branch::full_name(session)])?;
    update.args([signed, &tip].map(ObjectId::to_string)).run()?;
    branch::tip(session)
}

/// A command that makes a commit, and signs it if the user signs. It reads the message.
pub fn commit_tree(project: &Project, tree: ObjectId, parents: &[ObjectId]) -> Result<Git> {
    let parents = parents.iter().flat_map(|parent| ["-p".into(), parent.to_string()]);
    let git = project.git(["commit-tree", &tree.to_string()]).args(parents);
    Ok(git.args(user_signs(project)?.then_some("--gpg-sign")))
}

/// Like [`commit_tree`], with the author and message of `original`.
pub fn copy(
    project: &Project,
    store: &Store,
    original: ObjectId,
    tree: ObjectId,
    parents: &[ObjectId],
) -> Result<Git> {
    let bytes = store.objects.read(original)?;
    let commit = CommitRef::from_bytes(&bytes, store.objects.hash)?;
    let author = commit.author()?;
    Ok(commit_tree(project, tree, parents)?
        .env("GIT_AUTHOR_NAME", bytes::as_path(author.name))
        .env("GIT_AUTHOR_EMAIL", bytes::as_path(author.email))
        .env("GIT_AUTHOR_DATE", format!("@{}", author.time))
        .input(commit.message.to_vec()))
}

fn is_signed(commit: &CommitRef) -> bool {
    commit.extra_headers.iter().any(|(name, _)| name.starts_with(b"gpgsig"))
}
