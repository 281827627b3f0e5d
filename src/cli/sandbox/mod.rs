//! Commands about a session's sandbox.

use std::process::ExitCode;

use anyhow::Result;

use super::console;
use crate::sandbox::Stage;

#[derive(clap::Subcommand)]
pub enum Command {
    #[command(flatten)]
    Stage(Stage),
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Stage(stage) => stage.run(&console::notice),
        }
    }
}
