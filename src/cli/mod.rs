//! Arguments, prompts and text. The rules live in the modules below this one.

mod board;
mod checkpoints;
pub mod console;
mod editor;
mod project;
mod sandbox;
mod sessions;
mod ship;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

/// Run coding agents side by side, each in its own sandboxed worktree, and undo any turn
#[derive(Parser)]
#[command(name = "git-tutti", bin_name = "git tutti", version, max_term_width = 100)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Sessions(sessions::Command),
    #[command(flatten)]
    Checkpoints(checkpoints::Command),
    #[command(flatten)]
    Ship(ship::Command),
    #[command(flatten)]
    Board(board::Command),
    #[command(flatten)]
    Project(project::Command),
    #[command(flatten)]
    Sandbox(sandbox::Command),
}

pub fn main() -> ExitCode {
    crate::base::processes::withhold_inherited_files();
    project::complete_if_asked();
    let interface = Command::Board(board::Command::Ui(Default::default()));
    run(parse().command.unwrap_or(interface)).unwrap_or_else(|error| console::report(&error))
}

/// A usage error quotes its argument, which may be a file name that somebody else chose.
fn parse() -> Arguments {
    Arguments::try_parse().unwrap_or_else(|error| {
        let escaped =
            std::env::args_os().map(|word| crate::base::text::harmless(word.as_encoded_bytes()));
        // Each command is defined only when it is run, but the help lists them all.
        let mut whole = Arguments::command();
        whole.build();
        whole.try_get_matches_from(escaped).err().unwrap_or(error).exit()
    })
}

fn run(command: Command) -> Result<ExitCode> {
    match command {
        Command::Sessions(command) => command.run(),
        Command::Checkpoints(command) => command.run(),
        Command::Ship(command) => command.run(),
        Command::Board(command) => command.run(),
        Command::Project(command) => command.run(),
        Command::Sandbox(command) => command.run(),
    }
}
