//! Commands about the project as a whole: consent, hooks and config.

use std::process::ExitCode;

use anyhow::Result;

#[derive(clap::Subcommand)]
pub enum Command {}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {}
    }
}
