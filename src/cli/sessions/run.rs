//! `attach`, `resume`, `interrupt` and `stop`: the agent's comings and goings.

use std::process::ExitCode;

use anyhow::Result;

use super::{Pick, exit_code};
use crate::cli::console;
use crate::cli::project::consent_for_use;
use crate::config::Access;
use crate::repo::Place;
use crate::session::{Launching, Parting, Session};
use crate::trust;

/// Start a stopped agent again, in the same conversation
#[derive(clap::Args)]
pub struct Resume {
    #[command(flatten)]
    pick: Pick,
    /// Leave the agent running in the background
    #[arg(short, long)]
    detach: bool,
    /// Change what the agent may do without asking
    #[arg(long)]
    access: Option<Access>,
}

/// End a session's agent, its servers and all that they started. Its files stay
#[derive(clap::Args)]
pub struct Stop {
    #[command(flatten)]
    pick: Pick,
    /// Every session of this project
    #[arg(long, conflicts_with = "session")]
    all: bool,
}

fn is_running(session: &Session) -> bool {
    session.status().is_ok_and(|status| status.agent_running)
}

pub fn attach(pick: &Pick) -> Result<ExitCode> {
    let session = pick.among(&Place::here()?, is_running)?;
    part(&session, session.attach()?)
}

pub fn resume(arguments: &Resume) -> Result<ExitCode> {
    let place = Place::here()?;
    let mut session =
        arguments.pick.among(&place, |session| !session.is_archived() && !is_running(session))?;
    session.require_worktree()?;
    if let Some(access) = arguments.access {
        session.set_access(access)?;
    }
    if is_running(&session) {
        let applies = if arguments.access.is_some() {
            "; the new access applies once you stop and resume it"
        } else {
            ""
        };
        console::notice(&format!(
            "the agent of session {} is running already{applies}",
            session.name()
        ));
        let is_watched = !arguments.detach && console::can_ask();
        return if is_watched { part(&session, session.attach()?) } else { Ok(ExitCode::SUCCESS) };
    }
    let consent = consent_for_use(&place.project)?;
    super::setup::say_what_is_skipped(&consent);
    super::setup::offer(&mut session, &consent)?;
    if !arguments.detach {
        return in_foreground(&mut session);
    }
    session.launch(Launching::Detached, &console::notice)?;
    say_how_to_attach(&session);
    Ok(ExitCode::SUCCESS)
}

/// An agent with an interface of its own would wait for ever without a terminal, so it is detached.
pub fn in_foreground(session: &mut Session) -> Result<ExitCode> {
    let agent =
        session.record.agent.resolve(trust::check(&session.project)?.approved(), &session.user)?;
    let how = if agent.can_ask() && !console::can_ask() {
        Launching::Detached
    } else {
        Launching::Attached
    };
    if console::can_ask() {
        console::notice(&format!("{} detaches", session.user.session.detach_key));
    }
    let parting = session.launch(how, &console::notice)?;
    part(session, parting)
}

fn part(session: &Session, parting: Parting) -> Result<ExitCode> {
    session.status()?.warnings.iter().for_each(|warning| console::notice(warning));
    match parting {
        Parting::Exited(code) => return Ok(exit_code(code)),
        Parting::Detached => say_how_to_attach(session),
        Parting::Displaced => console::notice("detached, as another terminal has attached"),
    }
    Ok(ExitCode::SUCCESS)
}

pub fn say_how_to_attach(session: &Session) {
    console::notice(&format!(
        "{0} is running in the background: `git tutti attach -s {0}`",
        session.name()
    ));
}

pub fn interrupt(pick: &Pick) -> Result<()> {
    let session = pick.among(&Place::here()?, is_running)?;
    let outcome = if session.interrupt()? { "is interrupted" } else { "is not running" };
    console::print(format!("The agent of {} {outcome}.", session.name()))
}

pub fn stop(arguments: &Stop) -> Result<()> {
    let place = Place::here()?;
    if arguments.all {
        let sessions = Session::all(&place.project)?;
        let stopped = std::thread::scope(|scope| {
            let stopping: Vec<_> =
                sessions.iter().map(|session| scope.spawn(|| session.stop())).collect();
            stopping.into_iter().flat_map(|thread| thread.join()).collect::<Result<Vec<_>>>()
        })?;
        let count = stopped.into_iter().filter(|was_running| *was_running).count();
        return console::print(format!("Stopped {}.", crate::base::text::count(count, "session")));
    }
    let session = arguments.pick.among(&place, is_running)?;
    let name = session.name();
    console::print(if session.stop()? {
        format!("Stopped {name}.")
    } else {
        format!("{name} was not running.")
    })
}
