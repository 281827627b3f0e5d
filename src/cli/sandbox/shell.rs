//! `git tutti shell`

use std::ffi::OsString;
use std::process::{Command, ExitCode};

use anyhow::Result;

use crate::base::shell;
use crate::cli::console;
use crate::cli::sessions::{Pick, exit_code};

/// Open a shell in a session's sandbox
///
/// It has the rules and variables of the session's dev servers and check. That makes it the safe
/// place to run git, or anything else, on files that an agent has edited.
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    pick: Pick,
    /// Run this in place of your shell
    #[arg(last = true)]
    command: Vec<OsString>,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let (mut session, place) = arguments.pick.with_place()?;
    let program = arguments.command.first().cloned().unwrap_or_else(shell::of_user);
    let mut command = Command::new(program);
    command.args(arguments.command.iter().skip(1));
    let same_folder = session.worktree().join(&place.prefix);
    if same_folder.is_dir() {
        command.current_dir(same_folder);
    }
    let name = session.name();
    if !session.is_sandboxed() {
        console::notice(&format!("session {name} has no sandbox"));
    } else if arguments.command.is_empty() && console::can_ask() {
        console::notice(&format!("you are in the sandbox of session {name}; `exit` leaves it"));
    }
    session.run_in_terminal(command).map(exit_code)
}
