//! Jobs on a session's changes: comments, commits, pushes and pull requests.

use std::sync::Arc;

use crate::base::text;
use crate::review::{Comment, Side};
use crate::session::Session;
use crate::ship::{self, CommitRequest, PullRequestDraft, PushRequest};
use crate::tui::dialog::Dialog;
use crate::tui::diff::{Document, Selection};
use crate::tui::effect::Effect;
use crate::tui::keys::Action;
use crate::tui::theme::PLAIN;
use crate::tui::widgets::text::prose;

/// The lines are those of `document`, whatever has happened to the file since.
pub fn comment(session: &Session, document: Arc<Document>, selection: Selection) -> Effect {
    let (session, Selection { path, side, lines, quote }) = (session.clone(), selection);
    let end =
        if lines.start() == lines.end() { String::new() } else { format!("-{}", lines.end()) };
    let version = if side == Side::Old { " (old)" } else { "" };
    let title = format!("Comment on {}:{}{end}{version}", text::visible(&path), lines.start());
    let quote: Vec<_> = quote.iter().map(|line| format!("│ {}", text::summary(line, 68))).collect();
    let save = move |text: String, _| {
        Effect::background("Saving the comment", move |_| {
            ship::comments(&session)?
                .add(&document.diff, &path, side, lines, &text)
                .map(|_| Effect::Nothing)
        })
    };
    Dialog::input(title, &quote.join("\n"), save).into()
}

pub fn edit_comment(session: &Session, comment: &Comment) -> Effect {
    let (session, id) = (session.clone(), comment.id);
    let title = format!("Edit comment {id} of {}", session.name());
    let save = move |text: String, _| {
        Effect::background("Saving the comment", move |_| {
            ship::comments(&session)?.edit(id, &text).map(|()| Effect::Nothing)
        })
    };
    Dialog::input(title, "The new wording counts as not sent.", save).filled(&comment.text).into()
}

pub fn delete_comment(session: &Session, comment: &Comment) -> Effect {
    let (session, id) = (session.clone(), comment.id);
    let job = Effect::background("Deleting the comment", move |_| {
        ship::comments(&session)?.delete(id).map(|()| Effect::Nothing)
    });
    Dialog::confirm("Delete this comment?", &comment.text, job).into()
}

pub fn commit(session: &Session) -> Effect {
    let (title, session) = (format!("Commit to {}", session.branch()), session.clone());
    let commit = move |message, _| {
        let signs = ship::user_signs(&session.project).unwrap_or(false);
        Effect::job("Committing", signs, move |_| {
            let made = ship::commit(&session, &CommitRequest { message, ..Default::default() })?;
            Ok(Effect::say(format!("Committed {}: {}", made.id.to_hex_with_len(7), made.subject)))
        })
    };
    Dialog::input(title, "The message. All changes are committed, and nothing is pushed.", commit)
        .into()
}

pub fn push(session: &Session) -> Effect {
    let question = match ship::fork_pull_request(session) {
        Some(number) => format!("Push to the fork behind pull request #{number}?"),
        None => format!("Push {}?", ship::name_on_origin(session)),
    };
    let job = after_offering_to_sign(session, |session, request| {
        Effect::in_terminal("Pushing", move |console| {
            let pushed = ship::push(&session, &request, console.notify)?;
            let news = if pushed.changed { "Pushed" } else { "There was nothing new to push from" };
            Ok(Effect::say(format!("{news} {} to {}.", pushed.branch, pushed.remote)))
        })
    });
    Dialog::confirm(question, "This sends its commits to the remote. It never forces.", job).into()
}

pub fn pull_request(session: &Session) -> Effect {
    let (title, session) = (format!("Pull request for {}", session.name()), session.clone());
    let mut kinds = vec!["ready for review".to_owned(), "draft".to_owned()];
    kinds.rotate_left(session.user.pr.draft.into());
    let hint = "A title, and a description below it. Left empty, they come from the prompt and the \
        agent's report. This pushes the branch.";
    let open = move |text: String, kind: String| {
        let (title, body) = text.split_once('\n').unwrap_or((&text, ""));
        let [title, body] =
            [title, body].map(|part| Some(part.trim().to_owned()).filter(|it| !it.is_empty()));
        let draft =
            PullRequestDraft { title, body, draft: Some(kind == "draft"), ..Default::default() };
        after_offering_to_sign(&session, move |session, push| {
            let draft = PullRequestDraft { push, ..draft.clone() };
            Effect::in_terminal("Opening a pull request", move |console| {
                let opened = ship::open_pull_request(&session, &draft, console.notify)?;
                let news = if opened.created { "Opened" } else { "It has one already:" };
                Ok(Effect::say(format!("{news} {}", opened.pull_request.url)))
            })
        })
    };
    Dialog::input(title, hint, open).may_be_empty(true).options("Open as", kinds).into()
}

fn after_offering_to_sign(
    session: &Session,
    next: impl Fn(Session, PushRequest) -> Effect + Send + 'static,
) -> Effect {
    let session = session.clone();
    Effect::background("Looking at the commits", move |_| {
        let next = |sign| next(session.clone(), PushRequest { sign, ..Default::default() });
        Ok(match ship::unsigned_commits(&session)? {
            0 => next(false),
            unsigned => {
                let question = format!("Sign {} first?", text::count(unsigned, "commit"));
                let detail =
                    "You sign your commits, and the agent cannot. Signing changes their ids.";
                Dialog::new(question, prose(detail, PLAIN))
                    .choice(Action::Yes, next(true))
                    .choice(Action::Unsigned, next(false))
                    .closable()
                    .into()
            }
        })
    })
}
