//! `setup` and `check`, and catching up on what a session went without for lack of consent.

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;

use super::{CONSOLE, Pick};
use crate::cli::console;
use crate::cli::project::consent_for_use;
use crate::refuse;
use crate::repo::Project;
use crate::session::{Session, SetupState};
use crate::trust::{self, Approved, Consent};

pub fn run(pick: &Pick) -> Result<()> {
    let mut session = pick.session()?;
    session.require_worktree()?;
    let approved = required(&session.project)?;
    session.catch_up(&approved, &CONSOLE)?;
    console::print(format!("Session {} is set up.", session.name()))
}

pub fn check(pick: &Pick) -> Result<ExitCode> {
    let session = pick.session()?;
    let print = |text: &str| drop(std::io::stdout().write_all(text.as_bytes()));
    let mut ended = session.check(&required(&session.project)?, &print)?;
    if ended.code == 0 {
        console::notice("the check passed");
        return Ok(ExitCode::SUCCESS);
    }
    // It has just been printed.
    ended.tail.clear();
    Err(ended
        .problem(
            "the check",
            &format!("its output is in `git tutti logs -s {} check`", session.name()),
        )
        .into())
}

/// The approved config, for a command that can do nothing without one.
pub fn required(project: &Project) -> Result<Approved> {
    let consent = consent_for_use(project)?;
    consent.require()?;
    match consent.into_approved() {
        Some(approved) => Ok(approved),
        None => refuse!("this project has no tutti.toml"; "write one with `git tutti init`"),
    }
}

pub fn say_what_is_skipped(consent: &Consent) {
    let skipped = consent.skipped();
    if !skipped.is_empty() {
        console::notice(&format!(
            "skipped, as it is not approved: {}; review it with `git tutti trust`",
            skipped.join(", ")
        ));
    }
}

/// After an approval, offers each session what it went without.
pub fn offer_skipped(project: &Project) -> Result<()> {
    let consent = trust::check(project)?;
    Session::all(project)?.iter_mut().try_for_each(|session| offer(session, &consent))
}

pub fn offer(session: &mut Session, consent: &Consent) -> Result<()> {
    let is_behind = session.has_worktree() && session.record.setup != SetupState::Done;
    let Some(approved) =
        consent.approved().filter(|approved| is_behind && Session::has_setup(approved))
    else {
        return Ok(());
    };
    let name = session.name();
    if console::confirm(&format!(
        "Session {name} has not been set up. Run its setup and dev servers now?"
    ))? {
        return session.catch_up(approved, &CONSOLE);
    }
    console::notice(&format!(
        "session {name} has not been set up; `git tutti setup -s {name}` does that"
    ));
    Ok(())
}
