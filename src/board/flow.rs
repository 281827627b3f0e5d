//! The moves that the user makes: start, approve, send back and remove.

use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;

use super::refresh::refresh_card;
use super::{Approval, Card, Column, Origin, deck};
use crate::base::Notify;
use crate::base::files::Lock;
use crate::checkpoint::{History, Kind};
use crate::repo::Project;
use crate::session::{self, Console, Delivery, Launching, Name, NameChoice, Session, StartOptions};
use crate::trust::Approved;
use crate::{refuse, ship};

/// How to start a session, given the name and the prompt that a card asks for.
pub type Recipe<'a> = &'a dyn Fn(NameChoice, String) -> StartOptions;

/// Opens a detached session with the card as its prompt.
pub fn start(
    project: &Project,
    id: u32,
    recipe: Recipe,
    approved: Option<&Approved>,
    console: &Console,
) -> Result<Card> {
    let Some(_claim) = claim(project, id)? else {
        refuse!("card {id} is being started already"; "see `git tutti card show {id}`");
    };
    let card = deck::get(project, id)?;
    if let Some(session) = card.session_among(&Session::all(project)?).filter(|s| !s.is_archived())
    {
        refuse!("card {id} is in {} already, with session {}", card.column, session.name();
            "go on with `git tutti card return {id} TEXT`, or archive that session to start afresh");
    }
    start_claimed(project, card, recipe, approved, console)
}

/// The sole right to start a card or run its check. It ends with its holder, however that ends.
pub(super) fn claim(project: &Project, id: u32) -> Result<Option<Lock>> {
    Lock::if_free(&claim_file(project, id))
}

pub(super) fn wait_for_claim(project: &Project, id: u32) -> Result<Lock> {
    Lock::exclusive(&claim_file(project, id))
}

fn claim_file(project: &Project, id: u32) -> PathBuf {
    project.tutti_dir().join("locks").join(format!("card-{id}"))
}

pub(super) fn start_claimed(
    project: &Project,
    card: Card,
    recipe: Recipe,
    approved: Option<&Approved>,
    console: &Console,
) -> Result<Card> {
    let options = options_for(&card, recipe);
    deck::update(project, card.id, |card| {
        card.move_to(Column::Doing);
        (card.session, card.session_id, card.report, card.outcome) = (None, None, None, None);
        Ok(())
    })?;
    let mut session = match session::start(project, options, approved, console) {
        Ok(session) => session,
        Err(error) => return put_back(project, card, error),
    };
    // Before the launch, so that the agent's first event finds its card.
    let started = deck::update(project, card.id, |card| {
        card.session = Some(session.name().to_owned());
        card.session_id = Some(session.record.id.clone());
        Ok(())
    })?;
    match session.launch(Launching::Detached, console.notify) {
        Ok(_) => Ok(started),
        Err(error) => put_back(project, card, error),
    }
}

pub(super) fn options_for(card: &Card, recipe: Recipe) -> StartOptions {
    let mut options = recipe(NameChoice::Like(Name::from_words(&card.title)), card.prompt());
    options.from_tracker |= card.origin == Origin::Tracker;
    options
}

fn put_back<T>(project: &Project, before: Card, error: anyhow::Error) -> Result<T> {
    deck::update(project, before.id, |card| {
        *card = before;
        Ok(())
    })?;
    Err(error)
}

/// Records who signed off on which checkpoint, and does nothing else. It refuses files that are
/// not the ones on `shown`, the card as the user last saw it.
pub fn approve(project: &Project, shown: &Card) -> Result<Card> {
    let id = shown.id;
    let session = session_of(project, shown)?;
    if shown.column == Column::Doing || is_busy(&session)? {
        refuse!("the agent has not finished card {id}";
            "wait for it, or take the work as it is with `git tutti card finish {id}`");
    }
    if session.has_worktree() {
        session.checkpoint(Kind::Manual, None)?;
    }
    let store = session.store()?;
    let history = History::new(&store, &session.record.id);
    let checkpoint = history.latest()?.map_or_else(|| history.get(1), Ok)?;
    let tree = history.snapshot(&checkpoint)?.files;
    if shown.outcome.as_ref().is_none_or(|outcome| outcome.tree.0 != tree) {
        refresh_card(project, shown, &[session])?;
        refuse!("the files of card {id} have changed since it came up for review";
            "look at them with `git tutti review -s {}`, then approve again", shown.session.as_deref().unwrap_or_default());
    }
    let approval =
        Approval { by: signer(project)?, checkpoint: checkpoint.note.id, time: Timestamp::now() };
    deck::update(project, id, |card| {
        match card.column {
            Column::Review => (card.column, card.approval) = (Column::Done, Some(approval)),
            Column::Done => {}
            column => refuse!("card {id} has moved to {column}"; "see `git tutti card show {id}`"),
        }
        Ok(())
    })
}

fn signer(project: &Project) -> Result<String> {
    let Ok(identity) = project.git(["var", "GIT_COMMITTER_IDENT"]).line() else {
        return Ok(std::env::var("USER").unwrap_or_else(|_| "unknown".into()));
    };
    // The time follows the address.
    Ok(String::from_utf8_lossy(&identity).split_inclusive('>').take(1).collect())
}

/// Sends `text` and the pending line comments to the card's session, as one message.
pub fn send_back(project: &Project, id: u32, text: &str, notify: Notify) -> Result<Delivery> {
    let before = deck::get(project, id)?;
    let session = session_of(project, &before)?;
    // First, because a quick agent is done before the sending returns.
    deck::update(project, id, |card| {
        card.move_to(Column::Doing);
        Ok(())
    })?;
    let text = Some(text).filter(|text| !text.trim().is_empty());
    let sent = ship::send_comments(&session, text, notify).and_then(|delivery| match delivery {
        Some(delivery) => Ok(delivery),
        None => refuse!("there is nothing to send back: no text, and no unsent comments";
            "say what to change, as in `git tutti card return {id} \"add a test\"`"),
    });
    sent.or_else(|error| put_back(project, before, error))
}

/// Its session, if it has one, stays.
pub fn remove(project: &Project, id: u32) -> Result<Card> {
    deck::change(project, &format!("remove card {id}"), |deck| deck.remove(id))
}

pub(super) fn session_of(project: &Project, card: &Card) -> Result<Session> {
    let id = card.id;
    match (card.session_among(&Session::all(project)?), &card.session) {
        (Some(session), _) => Ok(session.clone()),
        (None, Some(name)) => refuse!("session {name} of card {id} has been deleted";
            "start afresh with `git tutti card start {id}`"),
        (None, None) => {
            refuse!("card {id} has not been started"; "start it with `git tutti card start {id}`")
        }
    }
}

/// Whether a turn is under way, or a message waits to begin one.
pub(super) fn is_busy(session: &Session) -> Result<bool> {
    let status = session.status()?;
    Ok(status.state.is_in_turn() || (status.agent_running && status.queued > 0))
}
