//! What a new session starts from, and whether the user has vouched for it.

use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;
use gix::ObjectId;

use super::Session;
use crate::base::text;
use crate::checkpoint::{History, Snapshot};
use crate::refuse;
use crate::repo::{Git, Project};

#[derive(Clone, Debug, Default)]
pub enum Base {
    /// What the main checkout has checked out.
    #[default]
    Head,
    /// What one of the user's own worktrees has checked out, and if asked its uncommitted work too.
    Checkout {
        top: PathBuf,
        with_changes: bool,
    },
    Revision(String),
    /// A branch to continue, and to push to under its own name.
    Branch(String),
    Checkpoint {
        session: Box<Session>,
        id: u32,
    },
    /// Someone else's commit, which is in the project already.
    Foreign {
        commit: ObjectId,
        base_branch: Option<String>,
        push_as: Option<String>,
        pull_request: Option<u64>,
    },
}

pub(super) struct Origin {
    pub commit: ObjectId,
    pub base_branch: Option<String>,
    pub push_as: Option<String>,
    /// Whether its files may meet the user's rights.
    pub is_trusted: bool,
    pub from_tracker: bool,
    /// Files that go over the commit's.
    pub snapshot: Option<Snapshot>,
}

impl Base {
    pub(super) fn resolve(&self, project: &Project) -> Result<Origin> {
        match self {
            Self::Head => checked_out(project, &project.root),
            Self::Checkout { top, .. } => checked_out(project, top),
            Self::Revision(revision) => {
                let Some(commit) = project.commit(revision)? else {
                    refuse!("`{}` names no commit in this repository", text::visible(revision);
                        "check the spelling, or run `git fetch` first");
                };
                Origin::at(project, commit, branch_named(&project.root, revision)?)
            }
            Self::Branch(name) => continued(project, name),
            Self::Checkpoint { session, id } => from_checkpoint(session, *id),
            Self::Foreign { commit, base_branch, push_as, .. } => {
                let origin = Origin::plain(*commit, base_branch.clone());
                Ok(Origin { push_as: push_as.clone(), ..origin })
            }
        }
    }
}

impl Origin {
    fn plain(commit: ObjectId, base_branch: Option<String>) -> Self {
        Self {
            commit,
            base_branch,
            push_as: None,
            is_trusted: false,
            from_tracker: false,
            snapshot: None,
        }
    }

    fn at(project: &Project, commit: ObjectId, base_branch: Option<String>) -> Result<Self> {
        let mut origin = Self::plain(commit, base_branch);
        for vouched in ["HEAD", "refs/remotes/origin/HEAD", "main@{upstream}", "master@{upstream}"]
        {
            if project.is_ancestor(commit, vouched)? {
                return Ok(Self { is_trusted: true, ..origin });
            }
        }
        for session in Session::all(project)?.iter().filter(|session| session.record.from_tracker) {
            let shared = project.merge_base(commit, &session.record.name.branch_ref())?;
            if let Some(shared) = shared {
                origin.from_tracker |=
                    !project.is_ancestor(shared, &session.record.base.to_string())?;
            }
        }
        Ok(origin)
    }
}

fn checked_out(project: &Project, top: &Path) -> Result<Origin> {
    let answer = Git::at(top, ["rev-parse", "HEAD^{commit}", "--symbolic-full-name", "HEAD", "--"])
        .answer()?;
    let mut lines = answer.iter().flat_map(|answer| answer.lines());
    let Some(commit) = lines.next().and_then(|id| ObjectId::from_hex(id).ok()) else {
        refuse!("{} has no commits yet, so there is nothing to start a session from", text::path(top);
            "make the first one: `git commit --allow-empty -m 'Start'` will do");
    };
    let branch = lines.next().and_then(as_branch);
    if top == project.root {
        return Ok(Origin { is_trusted: true, ..Origin::plain(commit, branch) });
    }
    Origin::at(project, commit, branch)
}

fn continued(project: &Project, name: &str) -> Result<Origin> {
    let short = name.strip_prefix("origin/").unwrap_or(name);
    for (full, push_as) in
        [(format!("refs/heads/{name}"), name), (format!("refs/remotes/origin/{short}"), short)]
    {
        if project.git(["show-ref", "--verify", "--quiet", &full]).succeeds()?
            && let Some(commit) = project.commit(&full)?
        {
            let origin = Origin::at(project, commit, branch_named(&project.root, "HEAD")?)?;
            return Ok(Origin { push_as: Some(push_as.to_owned()), ..origin });
        }
    }
    refuse!("there is no branch {}, here or on origin", text::visible(name);
        "run `git fetch` first, or start new work with `git tutti start NAME`")
}

/// The new session starts where the old one had got to in its base branch, with the rest as changes.
fn from_checkpoint(session: &Session, id: u32) -> Result<Origin> {
    let (project, record, store) = (&session.project, &session.record, session.store()?);
    let history = History::new(&store, &record.id);
    let checkpoint = history.get(id)?;
    let mut commit = record.base;
    if let (Some(head), Some(branch)) = (checkpoint.note.head, &record.base_branch)
        && let Some(shared) = project.merge_base(head.0, branch)?
        && project.is_ancestor(record.base, &shared.to_string())?
    {
        commit = shared;
    }
    let snapshot = Some(history.snapshot(&checkpoint)?);
    Ok(Origin {
        from_tracker: record.from_tracker,
        snapshot,
        ..Origin::plain(commit, record.base_branch.clone())
    })
}

fn branch_named(top: &Path, revision: &str) -> Result<Option<String>> {
    let ask = Git::at(
        top,
        ["rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", revision],
    );
    Ok(ask.answer()?.as_deref().and_then(as_branch))
}

fn as_branch(full_name: &[u8]) -> Option<String> {
    let name = full_name.to_str().ok()?;
    (name.starts_with("refs/heads/") || name.starts_with("refs/remotes/")).then(|| name.to_owned())
}
