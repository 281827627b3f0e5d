//! `git tutti event`

use std::io::{Read, Write};

use anyhow::Result;

use crate::agent::TurnEvent;
use crate::refuse;
use crate::session::inside::{Inside, MAX_EVENT_SIZE};

/// Report a turn from inside a session, for an agent that git tutti does not know
///
/// The command returns once the turn's checkpoint has been taken.
#[derive(clap::Args)]
pub struct Arguments {
    #[arg(required_unless_present = "native")]
    kind: Option<Kind>,
    /// The prompt, the answer, the question or the error
    #[arg(allow_hyphen_values = true)]
    text: Option<String>,
    /// Read a built-in agent's own hook event from standard input
    #[arg(long, hide = true, conflicts_with = "kind")]
    native: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    /// A turn begins
    Prompt,
    /// It has ended
    Done,
    /// It waits for the user
    NeedsYou,
    /// It has ended in an error
    Failed,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let Some(inside) = Inside::here() else {
        refuse!("only a session's agent can report a turn"; "run this from the agent, whose environment names its session");
    };
    let text = arguments.text.unwrap_or_default();
    let reply = match arguments.kind {
        Some(Kind::Prompt) => inside.report(TurnEvent::Prompt(text)),
        Some(Kind::Done) => inside.report(TurnEvent::Done(text)),
        Some(Kind::NeedsYou) => inside.report(TurnEvent::NeedsYou(text)),
        Some(Kind::Failed) => inside.report(TurnEvent::Failed(text)),
        None => {
            let mut event = Vec::new();
            std::io::stdin().take(MAX_EVENT_SIZE as u64).read_to_end(&mut event)?;
            inside.report_native(event)
        }
    }?;
    Ok(std::io::stdout().write_all(&reply)?)
}
