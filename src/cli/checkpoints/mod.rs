//! Commands that take, list and go back to checkpoints.

mod export;
mod list;
mod restore;
mod take;

use std::process::ExitCode;

use anyhow::Result;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    Checkpoint(take::Arguments),
    Checkpoints(list::Arguments),
    Restore(restore::Arguments),
    Undo(restore::Undo),
    Export(export::Arguments),
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Checkpoint(arguments) => take::run(arguments),
            Self::Checkpoints(arguments) => list::run(&arguments),
            Self::Restore(arguments) => restore::run(&arguments),
            Self::Undo(arguments) => restore::undo(&arguments),
            Self::Export(arguments) => export::run(&arguments),
        }?;
        Ok(ExitCode::SUCCESS)
    }
}
