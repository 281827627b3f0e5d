//! Commands about the project as a whole: consent, hooks and config.

mod config;
mod config_file;
mod doctor;
mod init;
mod install;
mod manual;
mod review;
mod trust;

use std::process::ExitCode;

use anyhow::Result;

pub use manual::complete_if_asked;
pub use trust::consent_for_use;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    Init(init::Arguments),
    Trust(trust::Arguments),
    Config(config::Arguments),
    Install(install::Install),
    Uninstall(install::Uninstall),
    Doctor(doctor::Arguments),
    Man(manual::Man),
    Completions(manual::Completions),
    /// What the git hooks run
    #[command(hide = true)]
    Hook,
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Init(arguments) => arguments.run()?,
            Self::Config(arguments) => arguments.run()?,
            Self::Trust(arguments) => arguments.run()?,
            Self::Install(arguments) => arguments.run()?,
            Self::Uninstall(arguments) => arguments.run()?,
            Self::Doctor(arguments) => arguments.run()?,
            Self::Man(arguments) => arguments.run()?,
            Self::Completions(arguments) => arguments.run()?,
            Self::Hook => install::hook(),
        }
        Ok(ExitCode::SUCCESS)
    }
}
