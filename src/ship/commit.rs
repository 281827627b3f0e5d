//! Committing in the sandbox, where the project's hooks run, and signing outside it.

use anyhow::Result;
use bstr::ByteSlice;
use gix::ObjectId;

use super::{Range, branch, diff, signing};
use crate::base::bytes::Bytes;
use crate::base::{Problem, progress, text};
use crate::refuse;
use crate::review::Diff;
use crate::session::Session;

#[derive(Clone, Debug, Default)]
pub struct CommitRequest {
    pub message: String,
    /// Pathspecs from the top of the worktree. None means everything.
    pub paths: Vec<Bytes>,
    /// Skips the pre-commit and commit-msg hooks.
    pub no_verify: bool,
}

#[derive(Clone, Debug)]
pub struct Committed {
    pub id: ObjectId,
    pub subject: String,
    pub signed: bool,
    /// What git and the hooks printed.
    pub output: String,
}

pub fn commit(session: &Session, request: &CommitRequest) -> Result<Committed> {
    session.require_worktree()?;
    if request.message.trim().is_empty() {
        refuse!("the commit message is empty, so nothing was committed"; "give one with -m");
    }
    if let Some(path) = request.paths.iter().find(|path| branch::is_provided(session, path)) {
        refuse!("setup copied or linked {} from your checkout, so it is never committed", text::visible(path);
            "to track it, commit it in your checkout");
    }
    let before = branch::checked_out_tip(session)?;
    let paths: Vec<Bytes> = request
        .paths
        .iter()
        .map(|path| if path.is_empty() { ".".into() } else { path.clone() })
        .collect();
    let commit = branch::git_as_user(session, &["commit", "--quiet", "--no-gpg-sign", "--file=-"])?;
    let warnings = progress::during("adding the changes", || stage(session, &paths))?;

    let commit = commit.args(request.no_verify.then_some("--no-verify")).arg("--").args(&paths);
    let outcome =
        progress::during("committing", || commit.input(request.message.as_str()).outcome())?;
    let output = text::plain_output([warnings, outcome.stdout, outcome.stderr].concat().trim());
    if !outcome.status.success() {
        let is_same = session.git(["diff-index", "--cached", "--quiet", "HEAD", "--"])?;
        if !is_merging(session) && is_same.args(&paths).succeeds()? {
            return Err(nothing_to_commit(session, &paths));
        }
        refuse!("git or one of the project's hooks refused the commit:\n{output}";
            "hooks run in the sandbox: fix what they found, grant what they need with `sandbox.read` in your config, or skip them with --no-verify");
    }
    let mut id = branch::tip(session)?;
    let signed = signing::user_signs(&session.project)?;
    if signed {
        let made = branch::own_commits(session, id, &[&before.to_string(), "--first-parent"])?;
        id = signing::sign(session, id, &made).map_err(|error| {
            Problem::new(format!(
                "committed {}, but could not sign it: {error:#}",
                id.to_hex_with_len(7)
            ))
            .fix("once your key works, `git tutti push --sign` signs it")
        })?;
    }
    Ok(Committed { id, subject: text::summary(&request.message, 72), signed, output })
}

/// What a commit of `paths` would hold. It refuses if there would be nothing to commit.
pub fn changes_to_commit(session: &Session, paths: &[Bytes]) -> Result<Diff> {
    let mut changes = diff(session, Range::Uncommitted)?;
    changes.limit_to(paths)?;
    if changes.files.is_empty() && changes.left_out.is_empty() && !is_merging(session) {
        return Err(nothing_to_commit(session, paths));
    }
    Ok(changes)
}

/// A merge needs its commit even if that changes no file.
fn is_merging(session: &Session) -> bool {
    session.unfinished_operation() == Some("merge")
}

/// Gives git's warnings.
fn stage(session: &Session, paths: &[Bytes]) -> Result<Vec<u8>> {
    refuse_conflict_markers(session)?;
    let added = session.git(["add", "--all", "--"])?.args(paths).outcome()?;
    if !added.status.success() {
        refuse!("git cannot add the changes: {}", added.stderr.trim().as_bstr();
            "list them with `git tutti diff --uncommitted --name-status`");
    }
    if !session.record.provided.is_empty() {
        unstage_provided(session)?;
    }
    Ok(added.stderr)
}

/// The agent may have forced them into the index, or changed the rules that ignore them.
fn unstage_provided(session: &Session) -> Result<()> {
    let added = ["diff-index", "--cached", "--name-only", "-z", "--diff-filter=A", "HEAD", "--"];
    let mut staged = session.git(added)?.fields()?;
    staged.retain(|path| branch::is_provided(session, path));
    if staged.is_empty() {
        return Ok(());
    }
    let unstage = session.git(["update-index", "--force-remove", "-z", "--stdin"])?;
    unstage.input(bstr::join("\0", staged)).run()
}

fn nothing_to_commit(session: &Session, paths: &[Bytes]) -> anyhow::Error {
    let (name, place) = (session.name(), if paths.is_empty() { "" } else { " in those paths" });
    Problem::new(format!("nothing to commit: session {name} has no uncommitted changes{place}"))
        .fix("ship what is committed with `git tutti pr`, `git tutti push` or `git tutti merge`")
        .into()
}

/// `git add` would call these files resolved.
fn refuse_conflict_markers(session: &Session) -> Result<()> {
    let unmerged = branch::unmerged_paths(session)?;
    if unmerged.is_empty() {
        return Ok(());
    }
    let search = ["--literal-pathspecs", "grep", "--name-only", "-z", "-E", "^(<{7}|>{7}) ", "--"];
    if let Some(marked) = session.git(search)?.args(&unmerged).answer()? {
        let marked = text::some_of(marked.split_str("\0").filter(|path| !path.is_empty()));
        refuse!("there are still conflict markers in {marked}";
            "resolve them, or ask the agent to with `git tutti send`");
    }
    Ok(())
}
