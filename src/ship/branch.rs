//! The session's branch, as commands that ship it need it.

use anyhow::Result;
use bstr::ByteSlice;
use gix::ObjectId;

use super::base::{BaseBranch, hex};
use super::{Range, diff};
use crate::base::bytes::{self, Bytes};
use crate::base::{Notify, Problem, text};
use crate::checkpoint::read_index;
use crate::refuse;
use crate::repo::{Git, Project, plain_refs};
use crate::session::Session;

pub fn full_name(session: &Session) -> String {
    format!("refs/heads/{}", session.branch())
}

/// What the branch is called on `origin`.
pub fn name_on_origin(session: &Session) -> String {
    session.record.push_as.clone().unwrap_or_else(|| session.branch())
}

/// The pull request that the session took over, if its branch is in someone else's fork.
pub fn fork_pull_request(session: &Session) -> Option<u64> {
    session.record.pull_request.filter(|_| session.record.push_as.is_none())
}

/// Whether the session goes on with a branch or pull request that existed before it.
pub fn is_continued(session: &Session) -> bool {
    session.record.push_as.is_some() || session.record.pull_request.is_some()
}

/// `command` as the user should run it in a session: confined, since the agent can plant hooks.
pub fn in_shell(session: &Session, command: &str) -> String {
    format!("`git tutti shell -s {} -- git {command}`", session.name())
}

/// The branch's latest commit, which the project has once this returns.
pub fn tip(session: &Session) -> Result<ObjectId> {
    session.publish_branch()?;
    let name = full_name(session);
    match plain_refs::target(&session.git_dir(), name.as_bytes()) {
        Some(tip) => Ok(tip),
        None => refuse!("the branch {} was deleted in the session", session.branch();
            "make it again with {}", in_shell(session, &format!("switch -c {}", session.branch()))),
    }
}

/// Like [`tip`], once the worktree is on the branch. Agents like to make a branch of their own; if
/// that only adds commits, the session's catches up with it.
pub fn checked_out_tip(session: &Session) -> Result<ObjectId> {
    let (branch, full_name) = (session.branch(), full_name(session));
    let current = plain_refs::head_ref(&session.git_dir());
    if session.has_worktree() && current.as_deref() != Some(full_name.as_bytes()) {
        if let Some(operation) = session.unfinished_operation() {
            return Err(refuse_unfinished(session, operation));
        }
        if !session.git(["merge-base", "--is-ancestor", &full_name, "HEAD"])?.succeeds()? {
            refuse!("the worktree of session {} has left the branch {branch}", session.name();
                "go back with {}, or add -C to move the branch to where the worktree is", in_shell(session, &format!("switch {branch}")));
        }
        session.git(["switch", "--quiet", "-C", &branch])?.run()?;
    }
    tip(session)
}

pub fn refuse_unfinished(session: &Session, operation: &str) -> anyhow::Error {
    let what = format!("session {} is in the middle of a {operation}", session.name());
    let finish = in_shell(session, &format!("{operation} --continue"));
    let fix = format!("finish it with {finish}, or give it up with --abort");
    Problem::new(what).fix(fix).into()
}

/// The index is read as plain data, which spares a sandbox.
pub fn unmerged_paths(session: &Session) -> Result<Vec<Bytes>> {
    let index = read_index(&session.git_dir().join("index"), session.project.object_format()?);
    let Some(index) = index else { return Ok(Vec::new()) };
    let unmerged = index.entries().iter().filter(|entry| entry.stage_raw() != 0);
    let mut paths: Vec<Bytes> =
        unmerged.map(|entry| entry.path(&index).as_bytes().into()).collect();
    paths.dedup();
    Ok(paths)
}

/// The commits up to `tip` that the session made, oldest first.
pub fn own_commits(session: &Session, tip: ObjectId, more: &[&str]) -> Result<Vec<ObjectId>> {
    let base = BaseBranch::of(session)?;
    let others: Vec<_> =
        base.iter().flat_map(BaseBranch::tips).chain([session.record.base]).collect();
    let list =
        session.project.git(["rev-list", "--reverse", "--topo-order", &tip.to_string(), "--not"]);
    list.args(hex(&others)).args(more).ids()
}

/// `git ARGS` in the session, committing as the user does in the main checkout.
pub fn git_as_user(session: &Session, args: &[&str]) -> Result<Git> {
    // Maintenance goes on in the background, where the end of the sandbox would kill it.
    let mut git = Git::at(session.worktree(), ["-c", "maintenance.auto=false"]).args(args);
    for role in ["AUTHOR", "COMMITTER"] {
        let (name, email) = identity(&session.project, role)?;
        git = git.env(format!("GIT_{role}_NAME"), name).env(format!("GIT_{role}_EMAIL"), email);
    }
    session.confine_git(git)
}

fn identity(project: &Project, role: &str) -> Result<(Bytes, Bytes)> {
    let line = project.git(["var", &format!("GIT_{role}_IDENT")]).answer()?.unwrap_or_default();
    match gix::actor::SignatureRef::from_bytes(&line) {
        Ok(user) => Ok((user.name.as_bytes().into(), user.email.as_bytes().into())),
        Err(_) => refuse!("git does not know who you are";
            "set `git config --global user.name NAME` and `git config --global user.email ADDRESS`"),
    }
}

pub fn is_provided(session: &Session, path: &[u8]) -> bool {
    session.record.provided.iter().any(|provided| bytes::is_within(path, provided))
}

/// Refuses commits of the agent's that add what setup copied, such as `.env`, even if a later one
/// removes it again.
pub fn refuse_provided_files(session: &Session, commits: &[ObjectId]) -> Result<()> {
    if session.record.provided.is_empty() || commits.is_empty() {
        return Ok(());
    }
    let list = session.project.git(["diff-tree", "--stdin", "--root", "-r", "-c", "-z"]);
    let list = list.args(["--no-commit-id", "--name-only", "--diff-filter=A"]);
    let mut added = list.input(hex(commits).map(|id| id + "\n").collect::<String>()).fields()?;
    added.retain(|path| is_provided(session, path));
    if !added.is_empty() {
        refuse!("the session's commits add {}, which setup copied from your checkout", text::some_of(&added);
            "have the agent take that out of its commits, or go on with --with-copied-files");
    }
    Ok(())
}

/// Says what stays behind, and refuses if that is all the work there is.
pub fn mention_uncommitted(session: &Session, has_commits: bool, notify: Notify) -> Result<()> {
    let (name, files) = (session.name(), diff(session, Range::Uncommitted)?.files);
    let paths = text::some_of(files.iter().map(|file| &file.path));
    match (has_commits, files.is_empty()) {
        (true, true) => {}
        (true, false) => notify(&format!("uncommitted changes stay in the session: {paths}")),
        (false, true) => refuse!("session {name} has no commits that its base lacks";
            "see what it has done with `git tutti status -s {name}`"),
        (false, false) => refuse!("session {name} has not committed its changes to {paths}";
            "run `git tutti commit -s {name} -m MESSAGE` first"),
    }
    Ok(())
}
