//! Commands about a session's sandbox.

mod describe;
mod shell;

use std::process::ExitCode;

use anyhow::Result;

use super::console;
use crate::sandbox::Stage;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    Sandbox(describe::Arguments),
    Shell(shell::Arguments),
    #[command(flatten)]
    Stage(Stage),
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Sandbox(arguments) => describe::run(&arguments).map(|()| ExitCode::SUCCESS),
            Self::Shell(arguments) => shell::run(&arguments),
            Self::Stage(stage) => stage.run(&console::notice),
        }
    }
}
