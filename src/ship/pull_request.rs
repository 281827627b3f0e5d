//! Opening a session's pull request.

use anyhow::Result;
use bstr::ByteSlice;
use gix::ObjectId;

use super::base::BaseBranch;
use super::branch;
use super::push::{PushRequest, Pushed, push};
use super::tracking::{self, Shipped};
use crate::base::{Notify, text};
use crate::forge::{GitHub, NewPullRequest, PullRequest, asking};
use crate::refuse;
use crate::session::Session;

const TITLE_LENGTH: usize = 72;
/// GitHub takes no longer one.
const MAX_TITLE_LENGTH: usize = 256;
/// GitHub takes 65,536 characters.
const BODY_SIZE: usize = 60_000;

/// What is not given comes from the session and the user's config.
#[derive(Clone, Debug, Default)]
pub struct PullRequestDraft {
    pub title: Option<String>,
    pub body: Option<String>,
    pub draft: Option<bool>,
    /// The branch on GitHub to merge into.
    pub base: Option<String>,
    pub push: PushRequest,
}

#[derive(Clone, Debug)]
pub struct Opened {
    pub pull_request: PullRequest,
    /// If not, the session had one already.
    pub created: bool,
    pub pushed: Option<Pushed>,
}

/// Pushes, and opens a pull request unless there is one. GitHub is asked first, so that nothing is
/// pushed if a pull request cannot follow.
pub fn open_pull_request(
    session: &Session,
    draft: &PullRequestDraft,
    notify: Notify,
) -> Result<Opened> {
    let github = GitHub::of(&session.project)?;
    if let Some(mut pull_request) = asking(|| tracking::refresh_pull_request(session, &github))? {
        let pushed_last = Shipped::read(session)?.remote_tip.map(|id| id.0);
        let known = pushed_last.or(session.record.pull_request.map(|_| session.record.base));
        if known == Some(branch::checked_out_tip(session)?) {
            branch::mention_uncommitted(session, true, notify)?;
            return Ok(Opened { pull_request, created: false, pushed: None });
        }
        if pull_request.is_open() {
            let pushed = Some(push(session, &draft.push, notify)?);
            pull_request = asking(|| github.pull_request(pull_request.number))?;
            tracking::remember(session, &pull_request)?;
            return Ok(Opened { pull_request, created: false, pushed });
        }
        if session.record.pull_request.is_some() {
            refuse!("pull request #{} is {}, so nothing was pushed", pull_request.number, pull_request.standing();
                "push to its branch all the same with `git tutti push`");
        }
    }
    let base_branch = draft.base.clone().map_or_else(|| base_on_remote(session, notify), Ok)?;
    if draft.title.as_ref().is_some_and(|title| title.trim().is_empty()) {
        refuse!("the title is empty"; "leave out --title to make one from the prompt");
    }
    let pushed = push(session, &draft.push, notify)?;
    let (title, body) = describe(session, pushed.commit)?;
    let new = NewPullRequest {
        base_branch: &base_branch,
        head_branch: &pushed.branch,
        title: draft.title.as_ref().unwrap_or(&title),
        body: draft.body.as_ref().unwrap_or(&body),
        draft: draft.draft.unwrap_or(session.user.pr.draft),
    };
    let pull_request = asking(|| github.create_pull_request(&new))?;
    tracking::remember(session, &pull_request)?;
    Ok(Opened { pull_request, created: true, pushed: Some(pushed) })
}

fn base_on_remote(session: &Session, notify: Notify) -> Result<String> {
    let Some(base) = BaseBranch::of(session)? else {
        refuse!("session {} was started from a commit, not from a branch", session.name();
            "name the branch to merge into with --base");
    };
    let Some(upstream) = base.upstream else {
        refuse!("the base branch {} is not on origin", base.name;
            "push it with `git push --set-upstream origin {}`, or name another with --base", base.name);
    };
    if let (Some(local), Some(remote)) = (base.local, upstream.tip)
        && let Some(shared) = session.project.merge_base(local, &branch::full_name(session))?
        && !session.project.is_ancestor(shared, &remote.to_string())?
    {
        notify(&format!(
            "the pull request also holds commits of your {} that you have not pushed",
            base.name
        ));
    }
    Ok(upstream.branch)
}

/// A title from the prompt, and a body from the agent's report.
fn describe(session: &Session, tip: ObjectId) -> Result<(String, String)> {
    let status = session.status()?;
    // A tracker's prompt starts with a warning for the agent, and may not be meant for GitHub.
    let prompt = session.record.prompt.clone().or(status.last_prompt);
    let prompt = prompt.filter(|prompt| !session.record.from_tracker && !prompt.trim().is_empty());
    let title = match &prompt {
        Some(prompt) => text::summary(prompt, TITLE_LENGTH),
        None => {
            let first = branch::own_commits(session, tip, &[])?.first().copied().unwrap_or(tip);
            let subject =
                session.project.git(["rev-list", "-1", "--no-commit-header", "--format=%s"]);
            let subject = subject.arg(first.to_string()).line()?;
            // A commit may have no message, but a pull request must have a title.
            let subject = if subject.is_empty() { session.name().into() } else { subject };
            text::summary(&subject.to_str_lossy(), MAX_TITLE_LENGTH)
        }
    };
    let quote = |prompt: String| {
        prompt.trim().lines().map(|line| format!("\n> {line}")).collect::<String>()
    };
    let asked = prompt
        .filter(|prompt| prompt.trim() != title)
        .map(|prompt| format!("Prompt:\n{}", quote(prompt)));
    let body = text::harmless(
        status.last_message.into_iter().chain(asked).collect::<Vec<_>>().join("\n\n"),
    );
    Ok((title, body[..body.floor_char_boundary(BODY_SIZE)].to_owned()))
}
