//! The moves that follow from what the agent does.

use anyhow::Result;

use super::flow::{claim, is_busy, session_of, wait_for_claim};
use super::refresh::refresh_card;
use super::{Card, Check, Column, Outcome, deck};
use crate::agent::TurnEvent;
use crate::base::object_id::Id;
use crate::repo::Project;
use crate::session::{Event, Output, Session};
use crate::{refuse, ship, trust};

/// Follows a session's events on behalf of its card, if it has one.
pub fn observe(session: &Session, event: &Event) -> Result<()> {
    let project = &session.project;
    let Some(card) = deck::all(project)?.into_iter().find(|card| card.is_in(session)) else {
        return Ok(());
    };
    let refresh = || refresh_card(project, &card, std::slice::from_ref(session));
    let report = match event {
        Event::Turn(TurnEvent::Done(report)) => Some(report.clone()),
        // An agent that reports its turns has not finished by quitting in the middle of one.
        Event::Exited(0) if card.column == Column::Doing && !reports_turns(session)? => None,
        Event::Turn(TurnEvent::Prompt(_)) => {
            let resume = |card: &mut Card| {
                if card.column == Column::Review || card.checking {
                    card.move_to(Column::Doing);
                }
                Ok(())
            };
            return deck::update(project, card.id, resume).map(drop);
        }
        Event::Checkpoint(_) => return refresh(),
        _ => return Ok(()),
    };
    refresh()?;
    let _claim = wait_for_claim(project, card.id)?;
    // Answering a question about approved work changes nothing.
    if deck::get(project, card.id)?.column == Column::Done {
        return Ok(());
    }
    // With a message waiting, it is the end of the next turn that counts.
    let is_over = || Ok(session.queued_messages()?.is_empty());
    check_and_land(session, card.id, report, &is_over, &|_| {}).map(drop)
}

pub(super) fn reports_turns(session: &Session) -> Result<bool> {
    let consent = trust::check(&session.project)?;
    Ok(session.record.agent.resolve(consent.approved(), &session.user)?.reports_turns())
}

/// Takes the work as it is: runs the check, and puts the card in `review`.
pub fn finish(project: &Project, id: u32, output: Output) -> Result<Card> {
    let card = deck::get(project, id)?;
    let session = session_of(project, &card)?;
    session.require_worktree()?;
    let claim = claim(project, id)?;
    if claim.is_none() || is_busy(&session)? {
        refuse!("card {id} is still being worked on";
            "wait for it, or run `git tutti interrupt -s {}` first", session.name());
    }
    let is_over = || Ok(!is_busy(&session)?);
    check_and_land(&session, id, session.status()?.last_message, &is_over, output)
}

/// The card stays in `doing` unless the work `is_over` both before the check and after it.
fn check_and_land(
    session: &Session,
    id: u32,
    report: Option<String>,
    is_over: &dyn Fn() -> Result<bool>,
    output: Output,
) -> Result<Card> {
    deck::update(&session.project, id, |card| {
        card.move_to(Column::Doing);
        (card.report, card.checking) = (report, true);
        Ok(())
    })?;
    let outcome = || -> Result<Option<Outcome>> {
        if !is_over()? {
            return Ok(None);
        }
        let check = run_check(session, output)
            .unwrap_or_else(|error| Check::NotRun { reason: format!("{error:#}") });
        is_over()?.then(|| measure(session, check)).transpose()
    };
    let outcome = outcome();
    let card = deck::update(&session.project, id, |card| {
        // A new prompt, or sending the card back, has cleared the flag.
        if let (true, Ok(Some(outcome))) = (std::mem::take(&mut card.checking), &outcome) {
            card.outcome = Some(outcome.clone());
            card.move_to(Column::Review);
        }
        Ok(())
    })?;
    outcome.map(|_| card)
}

fn run_check(session: &Session, output: Output) -> Result<Check> {
    let consent = trust::check(&session.project)?;
    let not_run = |reason: &str| Ok(Check::NotRun { reason: reason.into() });
    match consent.approved() {
        None if consent.is_due() => not_run("tutti.toml is not approved"),
        None if consent.problem().is_some() => not_run("tutti.toml is invalid"),
        Some(approved) if !approved.config().check.run.is_empty() => {
            let ended = session.check(approved, output)?;
            Ok(match ended.code {
                0 => Check::Passed,
                code => Check::Failed { code, output: ended.tail },
            })
        }
        _ => not_run("the project has none"),
    }
}

pub(super) fn measure(session: &Session, check: Check) -> Result<Outcome> {
    // Taken first, so that an edit in between shows as a later change.
    let tree = Id(session.snapshot()?.files);
    let diff = ship::diff(session, ship::Range::Base)?;
    let total = diff.total()?;
    let (files, added, removed) = (diff.files.len(), total.added, total.removed);
    Ok(Outcome { files, added, removed, check, outdated: false, tree })
}
