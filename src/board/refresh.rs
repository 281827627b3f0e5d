//! The moves that no supervisor reported: after edits by hand, or a start or check that was cut off.

use anyhow::Result;
use rayon::prelude::*;

use super::finish::measure;
use super::flow::claim;
use super::{Card, Check, Column, Outcome, deck};
use crate::base::Notify;
use crate::repo::Project;
use crate::session::Session;

/// One card that cannot be looked at does not hold up the others.
pub fn refresh(project: &Project, sessions: &[Session], notify: Notify) -> Result<()> {
    deck::all(project)?.par_iter().for_each(|card| {
        if let Err(error) = refresh_card(project, card, sessions) {
            notify(&format!("card {} may be out of date: {error:#}", card.id));
        }
    });
    Ok(())
}

pub(super) fn refresh_card(project: &Project, seen: &Card, sessions: &[Session]) -> Result<()> {
    let mut next = seen.clone();
    let mut _claim = None;
    match (seen.column, seen.session_among(sessions), &seen.outcome) {
        (Column::Doing, None, _) if seen.session.is_none() => {
            _claim = claim(project, seen.id)?;
            if _claim.is_some() {
                next.move_to(Column::Todo);
            }
        }
        (Column::Doing, Some(session), _) if seen.checking => {
            _claim = claim(project, seen.id)?;
            if _claim.is_some() {
                let check = Check::NotRun { reason: "it was cut off".into() };
                next.outcome = Some(measure(session, check)?);
                next.move_to(Column::Review);
            }
        }
        (Column::Review | Column::Done, Some(session), Some(outcome))
            if session.snapshot()?.files != outcome.tree.0 =>
        {
            let now = measure(session, outcome.check.clone())?;
            next.outcome = Some(Outcome { outdated: true, ..now });
            next.move_to(Column::Review);
        }
        _ => {}
    }
    if next == *seen {
        return Ok(());
    }
    let replace = |card: &mut Card| {
        // Whoever changed it meanwhile knew more.
        if card == seen {
            *card = next;
        }
        Ok(())
    };
    deck::update(project, seen.id, replace).map(drop)
}
