//! Jobs on consent, and what other jobs do about it.

use anyhow::Result;

use crate::base::text;
use crate::refuse;
use crate::repo::Project;
use crate::session::{Console, Session, SetupState};
use crate::trust::{self, Consent, Subject};
use crate::tui::Tab;
use crate::tui::data::Data;
use crate::tui::dialog::Dialog;
use crate::tui::effect::Effect;
use crate::tui::keys::Action;
use crate::tui::theme::PLAIN;
use crate::tui::widgets::text::prose;

/// Approves only what has this digest, which is what was on screen.
pub fn approve(project: &Project, subject: Subject, digest: String) -> Effect {
    let project = project.clone();
    Effect::background("Approving", move |_| {
        let consent = trust::examine(&project, subject)?;
        if consent.digest() != Some(digest) {
            refuse!("{} has changed since it was shown, so it was not approved", consent.title(); "read it again");
        }
        let consent = consent.approve(&project)?;
        let mut behind = Session::all(&project)?;
        let has_setup =
            subject == Subject::Config && consent.approved().is_some_and(Session::has_setup);
        behind.retain(|it| has_setup && it.has_worktree() && it.record.setup != SetupState::Done);
        let offer = if behind.is_empty() { Effect::Nothing } else { catch_up(behind) };
        Ok(Effect::say(format!("Approved {}.", consent.title())).and(offer))
    })
}

fn catch_up(sessions: Vec<Session>) -> Effect {
    let detail = format!(
        "These sessions started without it: {}.",
        text::some_of(sessions.iter().map(Session::name))
    );
    let job = Effect::background("Setting up", move |console| {
        for mut session in sessions {
            if let Some(approved) = trust::check(&session.project)?.require()? {
                session.catch_up(approved, console)?;
            }
        }
        Ok(Effect::say("They are set up."))
    });
    Dialog::confirm("Run setup and dev servers now?", &detail, job).into()
}

pub fn revoke(project: &Project, subject: Subject) -> Effect {
    let project = project.clone();
    let job = Effect::background("Revoking", move |_| {
        trust::revoke(&project, subject).map(|_| Effect::say("Revoked."))
    });
    Dialog::confirm("Take your approval back?", "Nothing new runs until you approve it again.", job)
        .into()
}

/// Offers the review before `next` goes without what the repository asks for.
pub(super) fn after_offering_review(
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
pub(super) fn consent(project: &Project, console: &Console) -> Result<Consent> {
    let consent = trust::check(project)?;
    let skipped = consent.skipped();
    if !skipped.is_empty() {
        (console.notify)(&format!("Skipped, as it is not approved: {}.", skipped.join(", ")));
    }
    Ok(consent)
}
