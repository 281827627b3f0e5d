//! Cards: pieces of work that go from `todo` through an agent and a review to `done`.

mod card;
mod deck;
mod finish;
mod flow;
pub mod import;
mod refresh;
mod run;

pub use card::{Approval, Card, Check, Column, Draft, Origin, Outcome};
pub use deck::get as stored;
pub use finish::{finish, observe};
pub use flow::{Recipe, approve, remove, send_back, start};
pub use refresh::refresh;
pub use run::run;

use anyhow::Result;
use serde::Serialize;

use crate::repo::Project;
use crate::session::{Session, State};

/// A card, with what its agent is doing now.
#[derive(Clone, Debug, Serialize)]
pub struct Listed {
    #[serde(flatten)]
    pub card: Card,
    pub state: Option<State>,
    /// Why the agent needs the user, or has failed.
    pub reason: Option<String>,
}

pub fn add(project: &Project, draft: Draft) -> Result<Card> {
    deck::change(project, "add a card", |deck| Ok(deck.add(draft)))
}

/// Every card as it is stored, oldest first. [`refresh()`] first notices what changed unobserved.
pub fn list(project: &Project, sessions: &[Session]) -> Result<Vec<Listed>> {
    deck::all(project)?.into_iter().map(|card| Listed::of(card, sessions)).collect()
}

pub fn show(project: &Project, id: u32) -> Result<Listed> {
    let sessions = Session::all(project)?;
    refresh::refresh_card(project, &deck::get(project, id)?, &sessions)?;
    Listed::of(deck::get(project, id)?, &sessions)
}

impl Listed {
    fn of(card: Card, sessions: &[Session]) -> Result<Self> {
        let status = card.session_among(sessions).map(Session::status).transpose()?;
        let state = match &status {
            Some(status) => Some(status.state),
            None if card.session.is_some() => Some(State::Missing),
            None => (card.column == Column::Doing).then_some(State::Starting),
        };
        Ok(Self { card, state, reason: status.and_then(|status| status.reason) })
    }

    /// Whether it is the agent's state that tells how the card stands.
    pub fn is_with_agent(&self) -> bool {
        self.card.column == Column::Doing || self.state.is_some_and(State::is_in_turn)
    }

    /// Where the work stands within its column, in a word or two.
    pub fn progress(&self) -> String {
        let card = &self.card;
        match (card.column, &card.outcome) {
            (Column::Doing, _) if card.checking => "checking".into(),
            _ if self.is_with_agent() => {
                self.state.map(|state| state.to_string()).unwrap_or_default()
            }
            (Column::Review, Some(outcome)) if outcome.outdated => "changed since".into(),
            (Column::Review, Some(outcome)) => outcome.check.verdict().into(),
            (Column::Done, _) => "approved".into(),
            _ => String::new(),
        }
    }

    /// All that is known beyond its texts, as labelled lines. They are yet to be made harmless.
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let card = &self.card;
        let mut facts = Vec::new();
        if card.origin == Origin::Tracker {
            let source = card.url.as_deref().unwrap_or("a tracker");
            facts.push(("From", format!("{source} (never runs with full access)")));
        }
        if let (Some(session), Some(state)) = (&card.session, self.state) {
            let reason = self.reason.as_ref().map_or(String::new(), |why| format!(": {why}"));
            facts.push(("Session", format!("{session}, {state}{reason}")));
        }
        if let Some(outcome) = card.outcome.as_ref().filter(|_| card.column != Column::Doing) {
            facts.push(("Changes", outcome.summary()));
            let age = if outcome.outdated { ", before the latest changes" } else { "" };
            facts.push(("Check", format!("{}{age}", outcome.check)));
        }
        match (&card.approval, card.earlier_approvals.last()) {
            (Some(approval), _) => facts.push(("Approved", approval.to_string())),
            (None, Some(earlier)) => facts.push(("Reopened", format!("was approved: {earlier}"))),
            (None, None) => {}
        }
        facts
    }
}
