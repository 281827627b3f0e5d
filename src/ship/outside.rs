//! What GitHub has to say to the agent: failing checks, reviews and issues, marked as outside text.

use anyhow::Result;

use super::feedback::{Feedback, quoted};
use super::tracking;
use crate::agent::outside_text;
use crate::base::Notify;
use crate::forge::{ChecksState, GitHub, PullRequest, Remark, Thread};
use crate::refuse;
use crate::session::Session;

/// A red build often fails the same way in every job of a matrix.
const MOST_LOGS: usize = 6;
const THREAD_CONTEXT_LINES: usize = 6;

/// A part of the message for each thing that `feedback` asks for.
pub fn from_github(session: &Session, feedback: &Feedback, notify: Notify) -> Result<Vec<String>> {
    let needs_pull_request = feedback.checks || feedback.pull_request_comments;
    if !needs_pull_request && feedback.issues.is_empty() {
        return Ok(Vec::new());
    }
    let (github, mut parts) = (GitHub::of(&session.project)?, Vec::new());
    if needs_pull_request {
        let Some(pull_request) = tracking::refresh_pull_request(session, &github)? else {
            refuse!("session {} has no pull request", session.name();
                "open one with `git tutti pr -s {}`", session.name());
        };
        let wanted = [
            feedback.checks.then(|| failing_checks(&github, &pull_request, notify)),
            feedback.pull_request_comments.then(|| reviews(&github, &pull_request)),
        ];
        parts = wanted.into_iter().flatten().collect::<Result<_>>()?;
    }
    for number in &feedback.issues {
        let issue = github.issue(*number)?;
        let remarks = issue.comments.iter().filter(|remark| remark.stands()).map(said);
        let text: Vec<_> = [issue.title, issue.body].into_iter().chain(remarks).collect();
        let marked = outside_text(&issue.url, &text.join("\n\n"));
        parts.push(format!("Work on issue #{number}.\n{marked}"));
    }
    Ok(parts)
}

fn failing_checks(github: &GitHub, pull_request: &PullRequest, notify: Notify) -> Result<String> {
    let (number, url) = (pull_request.number, &pull_request.url);
    match pull_request.checks_state() {
        ChecksState::None => refuse!("pull request #{number} has no checks";
            "if they have yet to start, try again in a moment; `git tutti check` runs the project's own check"),
        ChecksState::Running => {
            refuse!("the checks of pull request #{number} are still running, and none has failed";
            "follow them with `git tutti status`")
        }
        ChecksState::Passing => refuse!("every check of pull request #{number} passes";
            "there is nothing for the agent to fix; the pull request is at {url}"),
        ChecksState::Failing => {}
    }
    let mut reports = Vec::new();
    for check in pull_request.checks.iter().filter(|check| check.state == ChecksState::Failing) {
        let log = if reports.len() < MOST_LOGS { github.failure_log(check) } else { Ok(None) };
        let log = log.unwrap_or_else(|error| {
            notify(&format!("the log of {} is not available: {error:#}", check.name));
            None
        });
        let log = log.unwrap_or_else(|| "Its log is not included.".into());
        reports.push(format!("Failed: {} ({})\n{log}", check.name, check.url));
    }
    let marked = outside_text(&format!("the checks of {url}"), &reports.join("\n\n"));
    Ok(format!("Checks fail on pull request #{number}. Find the cause and fix it.\n{marked}"))
}

fn reviews(github: &GitHub, pull_request: &PullRequest) -> Result<String> {
    let (number, url) = (pull_request.number, &pull_request.url);
    let discussion = github.discussion(number)?;
    let remarks = discussion.reviews.iter().chain(&discussion.comments).map(said);
    let all: Vec<_> = remarks.chain(discussion.threads.iter().map(thread)).collect();
    if all.is_empty() {
        refuse!("pull request #{number} has no reviews or unresolved comments"; "ask for a review at {url}");
    }
    let marked = outside_text(&format!("the reviewers of {url}"), &all.join("\n\n"));
    Ok(format!("Reviewers commented on pull request #{number}. Address what they found.\n{marked}"))
}

fn thread(thread: &Thread) -> String {
    let line = thread.line().map(|line| format!(":{line}")).unwrap_or_default();
    let side = if thread.is_on_old_side() { "old side" } else { "new side" };
    let age = if thread.is_outdated { "; the quoted code has changed since" } else { "" };
    let hunk: Vec<_> =
        thread.remarks().take(1).flat_map(|first| first.diff_hunk.lines().skip(1)).collect();
    let near = hunk[hunk.len().saturating_sub(THREAD_CONTEXT_LINES)..].iter().copied();
    let head = [format!("{}{line} ({side}{age})", thread.path), quoted(near, THREAD_CONTEXT_LINES)];
    let rest = (thread.unfetched() > 0).then(|| format!("[{} more replies]", thread.unfetched()));
    head.into_iter().chain(thread.remarks().map(said)).chain(rest).collect::<Vec<_>>().join("\n")
}

fn said(remark: &Remark) -> String {
    format!("{} wrote: {}", remark.author(), remark.body.trim())
}
