//! One message for the agent, from the user's words, their comments, and what GitHub has to say.

use std::fmt::Write;

use anyhow::Result;

use super::outside::from_github;
use super::{Range, comments, diff};
use crate::base::files::Lock;
use crate::base::{Notify, progress, text};
use crate::forge::asking;
use crate::review::{Comment, Comments, Side};
use crate::session::{Delivery, Event, Session};

const QUOTED_LINES: usize = 40;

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

pub(super) fn quoted<'a>(mut lines: impl Iterator<Item = &'a str>, most: usize) -> String {
    let shorten = |line: &str| format!("> {}", &line[..line.floor_char_boundary(500)]);
    let mut shown: Vec<_> = lines.by_ref().take(most).map(shorten).collect();
    shown.extend(lines.next().map(|_| "> [...]".into()));
    shown.join("\n")
}
