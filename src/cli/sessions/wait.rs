//! `git tutti wait`

use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;

use super::Pick;
use crate::base::text;
use crate::cli::console;
use crate::refuse;
use crate::session::{Session, State, Status};

/// Wait until the agent's turn ends, and print its answer
///
/// The turn's checkpoint has been taken by then. Exits with 1 if the agent failed or time ran out.
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    pick: Pick,
    /// Give up after this long
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<u32>,
    /// Also return when the agent waits for you
    #[arg(long)]
    needs_you: bool,
    /// Print the session's status as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let session = arguments.pick.session()?;
    let limit = arguments.timeout.map(|seconds| Duration::from_secs(seconds.into()));
    let status = wait(&session, limit, arguments.needs_you)?;
    if arguments.json {
        console::print_json(&status)?;
        return Ok(ExitCode::from(u8::from(status.state == State::Failed)));
    }
    print_answer(&session, status)?;
    Ok(ExitCode::SUCCESS)
}

/// Prints each session's answer once its turn has ended.
pub fn for_answers(sessions: &[Session]) -> Result<ExitCode> {
    let mut code = ExitCode::SUCCESS;
    for session in sessions {
        let status = wait(session, None, false)?;
        if sessions.len() > 1 {
            console::print(format!("== {} ==", session.name()))?;
        }
        if let Err(error) = print_answer(session, status) {
            code = console::report(&error);
        }
    }
    Ok(code)
}

fn wait(session: &Session, limit: Option<Duration>, or_needs_you: bool) -> Result<Status> {
    let Some(status) = session.wait(limit, or_needs_you, &console::notice)? else {
        refuse!("the turn of session {} has not ended in time", session.name();
            "look at it with `git tutti attach -s {}`", session.name());
    };
    status.warnings.iter().for_each(|warning| console::notice(warning));
    Ok(status)
}

fn print_answer(session: &Session, status: Status) -> Result<()> {
    let (name, reason) = (session.name(), status.reason.unwrap_or_default());
    match status.state {
        State::Failed => {
            refuse!("session {name} has failed: {reason}"; "see `git tutti status -s {name}`")
        }
        State::NeedsYou => console::notice(&format!("{name} needs you: {reason}")),
        _ => status
            .last_message
            .map(|message| console::print(text::harmless(message)))
            .transpose()
            .map(drop)?,
    }
    Ok(())
}
