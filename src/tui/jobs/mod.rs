//! What the user can have done: the question to ask first, the call into the library, and what to
//! say afterwards.

pub mod cards;
pub mod sessions;
pub mod shipping;

use anyhow::Result;

use super::Tab;
use super::data::Data;
use super::dialog::Dialog;
use super::effect::Effect;
use super::keys::Action;
use super::theme::PLAIN;
use super::widgets::text::prose;
use crate::repo::Project;
use crate::session::{Console, Delivery};
use crate::trust::{self, Consent};

/// Offers the review before `next` goes without what the repository asks for.
fn after_offering_review(
    data: &Data,
    skipped: impl Fn(&Consent) -> Vec<String>,
    next: Effect,
) -> Effect {
    let config = data.setup.requests.first().map(|request| &request.consent);
    let skipped = config.map(skipped).unwrap_or_default();
    if skipped.is_empty() {
        return next;
    }
    let detail = format!("Until you approve them, this goes without: {}.", skipped.join(", "));
    Dialog::new("Review setup commands first?", prose(&detail, PLAIN))
        .choice(Action::ReviewSetup, Effect::Open(Tab::Setup))
        .choice(Action::Skip, next)
        .choice(Action::Close, Effect::Nothing)
        .into()
}

/// Consent as it is at the moment of use.
fn consent(project: &Project, console: &Console) -> Result<Consent> {
    let consent = trust::check(project)?;
    let skipped = consent.skipped();
    if !skipped.is_empty() {
        (console.notify)(&format!("Skipped, as it is not approved: {}.", skipped.join(", ")));
    }
    Ok(consent)
}

fn delivered(delivery: Delivery) -> Effect {
    Effect::say(match delivery {
        Delivery::Delivered => "Sent.",
        Delivery::Queued => "Queued. The agent gets it once it is free.",
    })
}
