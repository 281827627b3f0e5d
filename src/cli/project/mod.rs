//! Commands about the project as a whole: consent, hooks and config.

mod review;
mod trust;

use std::process::ExitCode;

use anyhow::Result;

#[allow(unused_imports)]
pub use trust::consent_for_use;

#[derive(clap::Subcommand)]
pub enum Command {
    Trust(trust::Arguments),
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Trust(arguments) => arguments.run()?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
