//! One message for the agent, from the user's words, their comments, and what GitHub has to say.

use std::fmt::Write;

use anyhow::Result;

use super::{Range, comments, diff, tracking};
use crate::agent::outside_text;
use crate::base::files::Lock;
use crate::base::{Notify, progress, text};
use crate::forge::{ChecksState, GitHub, PullRequest, Remark, Thread, asking};
use crate::refuse;
use crate::review::{Comment, Comments, Side};
use crate::session::{Delivery, Event, Session};

/// A red build often fails the same way in every job of a matrix.
const MOST_LOGS: usize = 6;
const QUOTED_LINES: usize = 40;
const THREAD_CONTEXT_LINES: usize = 6;

/// The parts of the message, in its order.
#[derive(Clone, Debug, Default)]
pub struct Feedback {
    pub text: Option<String>,
    /// The line comments that the agent has not had.
    pub comments: bool,
    /// The logs of the pull request's failing checks.
    pub checks: bool,
    /// The pull request's reviews and unresolved threads.
    pub pull_request_comments: bool,
    pub issues: Vec<u64>,
}

#[derive(Clone, Copy, Debug)]
pub struct Sent {
    pub delivery: Delivery,
    pub comments: usize,
}

/// `None` if there was nothing to say.
pub fn send(session: &Session, feedback: &Feedback, notify: Notify) -> Result<Option<Sent>> {
    let outside = asking(|| from_github(session, feedback, notify))?;
    // Held until the message is queued, so that two senders do not both take the comments.
    let _lock = feedback
        .comments
        .then(|| Lock::exclusive(&session.private().join("send.lock")))
        .transpose()?;
    let pending = if feedback.comments { pending_comments(session)? } else { Vec::new() };
    let review = (!pending.is_empty()).then(|| review(&pending)).transpose()?;
    let parts: Vec<_> = feedback.text.clone().into_iter().chain(review).chain(outside).collect();
    if parts.is_empty() {
        return Ok(None);
    }
    let receipt = (!pending.is_empty()).then(|| Comments::receipt(&pending));
    let delivery = progress::during("waiting for the agent", || {
        session.send(parts.join("\n\n"), receipt.clone(), notify)
    })?;
    if let (Some(receipt), Delivery::Delivered) = (receipt, delivery) {
        comments(session)?.mark_sent(&receipt)?;
    }
    Ok(Some(Sent { delivery, comments: pending.len() }))
}

/// Sends `text` and the pending comments as one message.
pub fn send_comments(
    session: &Session,
    text: Option<&str>,
    notify: Notify,
) -> Result<Option<Delivery>> {
    let feedback = Feedback { text: text.map(Into::into), comments: true, ..Feedback::default() };
    Ok(send(session, &feedback, notify)?.map(|sent| sent.delivery))
}

/// For the supervisor: marks comments as sent once a message that waited has been delivered.
pub fn note_delivery(session: &Session, event: &Event) -> Result<()> {
    match event {
        Event::Delivered { receipt: Some(receipt) } => comments(session)?.mark_sent(receipt),
        _ => Ok(()),
    }
}

/// Neither sent nor waiting in the queue.
fn pending_comments(session: &Session) -> Result<Vec<Comment>> {
    let queued = session.queued_messages()?;
    let receipts = || queued.iter().filter_map(|message| message.receipt.as_deref());
    let mut all = comments(session)?.placed(&diff(session, Range::Base)?)?;
    all.retain(|comment| !comment.sent && !receipts().any(|receipt| comment.is_in(receipt)));
    Ok(all)
}

fn review(comments: &[Comment]) -> Result<String> {
    let mut message = format!(
        "I reviewed your changes and left {}. Please address each one.",
        text::count(comments.len(), "comment")
    );
    for comment in comments {
        let side = match (comment.side, comment.outdated) {
            (Side::Old, _) => "old side, before your changes",
            (Side::New, false) => "new side",
            (Side::New, true) => "new side; the quoted code has changed since",
        };
        let (path, quote) =
            (text::visible(&comment.path), quoted(comment.quote.split('\n'), QUOTED_LINES));
        write!(message, "\n\n{path}:{} ({side})\n{quote}\n{}", comment.span(), comment.text)?;
    }
    Ok(message)
}

fn quoted<'a>(mut lines: impl Iterator<Item = &'a str>, most: usize) -> String {
    let shorten = |line: &str| format!("> {}", &line[..line.floor_char_boundary(500)]);
    let mut shown: Vec<_> = lines.by_ref().take(most).map(shorten).collect();
    shown.extend(lines.next().map(|_| "> [...]".into()));
    shown.join("\n")
}

fn from_github(session: &Session, feedback: &Feedback, notify: Notify) -> Result<Vec<String>> {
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
