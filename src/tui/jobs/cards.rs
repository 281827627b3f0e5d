//! Jobs on cards.

use super::delivered;
use super::sessions::{choose, options};
use super::setup::{after_offering_review, consent};
use crate::base::text;
use crate::board::{self, Card, Draft, Outcome, import};
use crate::trust::Consent;
use crate::tui::data::Data;
use crate::tui::dialog::Dialog;
use crate::tui::effect::Effect;

pub fn new(data: &Data) -> Effect {
    let project = data.listing.project.clone();
    let add = move |text: String, _| {
        Effect::background("Adding a card", move |_| {
            Ok(Effect::say(format!(
                "Added card {}.",
                board::add(&project, Draft::local(&text)?)?.id
            )))
        })
    };
    Dialog::input("New card", "What is to be done? The first line is the title.", add).into()
}

pub fn import(data: &Data) -> Effect {
    let project = data.listing.project.clone();
    let import = move |text: String, _| {
        Effect::background("Importing", move |_| {
            let words = text.split([' ', ',', '#']).filter(|word| !word.is_empty());
            let drafts = match words.map(str::parse).collect::<Result<Vec<u64>, _>>() {
                Ok(numbers) => import::from_github(&project, &numbers, &[]),
                Err(_) => import::from_github(&project, &[], &[text]),
            };
            Ok(Effect::say(import::add_new(&project, drafts?)?.to_string()))
        })
    };
    Dialog::input("Import GitHub issues", "Their numbers, or a label.", import).into()
}

pub fn start(card: &Card, data: &Data) -> Effect {
    let (project, id) = (data.listing.project.clone(), card.id);
    let job = Effect::background(format!("Starting card {id}"), move |console| {
        let consent = consent(&project, console)?;
        let agent = choose(&project, None, &consent, console)?;
        let recipe = |name, prompt| options(name, agent.clone(), Some(prompt));
        let session = board::start(&project, id, &recipe, consent.approved(), console)?.session;
        Ok(Effect::say(format!("Started card {id} in session {}.", session.unwrap_or_default())))
    });
    after_offering_review(data, Consent::skipped, job)
}

pub fn finish(card: &Card, data: &Data) -> Effect {
    let (project, id) = (data.listing.project.clone(), card.id);
    Effect::background(format!("Checking card {id}"), move |console| {
        board::finish(&project, id, console.output).map(|_| Effect::Nothing)
    })
}

pub fn approve(card: &Card, data: &Data) -> Effect {
    let (project, shown, id) = (data.listing.project.clone(), card.clone(), card.id);
    let job = Effect::background("Approving", move |_| {
        let approval = board::approve(&project, &shown)?.approval;
        Ok(approval.map(|it| Effect::say(format!("Approved card {id}: {it}."))).unwrap_or_default())
    });
    let caution = card.outcome.as_ref().and_then(Outcome::caution);
    let caution = caution.map_or(String::new(), |caution| format!("{caution} "));
    let title = text::summary(&card.title, 200);
    let detail =
        format!("{title}\n\n{caution}This records your sign-off. Nothing is merged or pushed.");
    Dialog::confirm(format!("Approve card {id}?"), &detail, job).into()
}

pub fn send_back(card: &Card, data: &Data) -> Effect {
    let (project, id) = (data.listing.project.clone(), card.id);
    let send = move |text: String, _| {
        Effect::background("Sending back", move |console| {
            board::send_back(&project, id, &text, console.notify).map(delivered)
        })
    };
    let hint = "What should change? Your unsent line comments go with it.";
    Dialog::input(format!("Send card {id} back"), hint, send).may_be_empty(true).into()
}

pub fn remove(card: &Card, data: &Data) -> Effect {
    let (project, id) = (data.listing.project.clone(), card.id);
    let job = Effect::background("Removing", move |_| {
        board::remove(&project, id).map(|_| Effect::Nothing)
    });
    let detail =
        format!("{}\n\nIts session, if it has one, stays.", text::summary(&card.title, 200));
    Dialog::confirm(format!("Remove card {id}?"), &detail, job).into()
}
