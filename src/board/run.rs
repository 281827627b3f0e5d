//! Working through `todo`, a few cards at a time.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::sync::mpsc;
use std::time::Duration;

use anyhow::Result;

use super::finish::reports_turns;
use super::flow::{Recipe, claim, options_for, start_claimed};
use super::{Card, Column, Listed, Origin, deck, list, refresh};
use crate::base::text;
use crate::config::Access;
use crate::repo::Project;
use crate::session::{Console, Session, State, Watch};
use crate::{refuse, trust};

/// A supervisor that is killed changes no file, and an agent is idle for a moment before its first
/// prompt and before its check. So look again after this long, and believe `idle` only then.
const SETTLING_TIME: Duration = Duration::from_secs(5);

/// Starts cards, oldest first, until `todo` is empty and each has finished or come to a halt. One
/// that waits for the user keeps its place. `report` hears of each step. Gives the cards as they end.
pub fn run(
    project: &Project,
    jobs: NonZeroUsize,
    recipe: Recipe,
    console: &Console,
    report: &dyn Fn(&Listed),
) -> Result<Vec<Listed>> {
    refresh(project, &Session::all(project)?, console.notify)?;
    let (changed, changes) = mpsc::channel();
    let mut watch = Watch::new(project, move || changed.send(()).unwrap_or_default())?;
    let mut reported = BTreeMap::<u32, (Column, String)>::new();
    loop {
        watch.also([]);
        let sessions = Session::all(project)?;
        let cards = list(project, &sessions)?;
        refuse_full_access(&cards, recipe)?;
        let mut active = 0;
        for listed in &cards {
            let Some(last) = reported.get_mut(&listed.card.id) else { continue };
            let now = (listed.card.column, listed.progress());
            if std::mem::replace(last, now.clone()) != now {
                report(listed);
            }
            active += usize::from(is_active(listed, &sessions)?);
        }
        let mut waiting = cards
            .iter()
            .map(|listed| &listed.card)
            .filter(|card| card.column == Column::Todo && !reported.contains_key(&card.id));
        let next = waiting.next().map(|card| card.id);
        if next.is_none() && active == 0 {
            return Ok(cards.into_iter().filter(|it| reported.contains_key(&it.card.id)).collect());
        }
        if let Some(id) = next.filter(|_| active < jobs.get())
            && start_if_free(project, id, recipe, console)?
        {
            reported.insert(id, (Column::Todo, String::new()));
            continue;
        }
        let _ = changes.recv_timeout(SETTLING_TIME);
        changes.try_iter().for_each(drop);
    }
}

/// Another `board run` may be at the same card, or the user may have removed it.
fn start_if_free(project: &Project, id: u32, recipe: Recipe, console: &Console) -> Result<bool> {
    let Some(_claim) = claim(project, id)? else { return Ok(false) };
    let is_waiting = |card: &Card| card.id == id && card.column == Column::Todo;
    let Some(card) = deck::all(project)?.into_iter().find(is_waiting) else { return Ok(false) };
    // A run takes hours, in which consent may end.
    let consent = trust::check(project)?;
    start_claimed(project, card, recipe, consent.approved(), console)
        .map(|_| true)
        .map_err(|error| error.context(format!("card {id} did not start")))
}

fn is_active(listed: &Listed, sessions: &[Session]) -> Result<bool> {
    let card = &listed.card;
    let Some(session) = card.session_among(sessions).filter(|_| card.column == Column::Doing)
    else {
        return Ok(false);
    };
    let status = session.status()?;
    let is_settling =
        status.since.duration_until(jiff::Timestamp::now()).unsigned_abs() < SETTLING_TIME;
    Ok(match listed.state {
        Some(state) if state.is_at_work() => true,
        // One that does not report its turns may only be quiet.
        Some(State::Idle) if !reports_turns(session)? => true,
        Some(State::Idle | State::Stopped) => {
            is_settling || (card.checking && status.supervisor_pid.is_some())
        }
        _ => false,
    })
}

/// Before any card starts, so that a refusal leaves no run half done.
fn refuse_full_access(cards: &[Listed], recipe: Recipe) -> Result<()> {
    let cards = cards.iter().map(|listed| &listed.card);
    let outside =
        cards.filter(|card| card.column == Column::Todo && card.origin == Origin::Tracker);
    let refused = outside.filter(|card| options_for(card, recipe).access == Some(Access::Full));
    let ids: Vec<_> = refused.map(|card| card.id.to_string()).collect();
    if !ids.is_empty() {
        refuse!("cards from a tracker never run with full access, and todo has some: {}", text::some_of(ids);
            "use `--access edit`; with `access = \"full\"` in your config, only those cards are lowered");
    }
    Ok(())
}
