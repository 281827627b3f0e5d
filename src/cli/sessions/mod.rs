//! Commands that start, run and put away sessions.

mod archive;
mod dev;
mod event;
mod logs;
mod pick;
mod prune;
mod run;
mod setup;
mod shell_init;
pub mod start;
mod supervise;
pub mod wait;

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;

pub use pick::{Pick, paths, paths_from};
pub use setup::offer_skipped;

use super::console;
use crate::repo::Place;
use crate::session::Console;

/// Notices and a command's output both go to stderr, which leaves stdout for results.
pub const CONSOLE: Console = Console {
    notify: &console::notice,
    output: &|text| drop(std::io::stderr().write_all(text.as_bytes())),
};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    Start(start::Arguments),
    /// Print the path of a session's worktree
    Path(Pick),
    /// Show a running agent in this terminal
    ///
    /// Ctrl-\ detaches, and so does closing the terminal. The agent goes on.
    Attach(Pick),
    Resume(run::Resume),
    Wait(wait::Arguments),
    /// Stop the agent's turn, and the commands that it left running
    Interrupt(Pick),
    Stop(run::Stop),
    /// Run setup again, or for the first time if it was skipped
    Setup(Pick),
    Dev(dev::Arguments),
    Logs(logs::Arguments),
    /// Run the project's check in a session's sandbox
    Check(Pick),
    Archive(archive::Arguments),
    /// Bring back an archived session, or one whose worktree is missing
    Unarchive(Pick),
    Prune(prune::Arguments),
    ShellInit(shell_init::Arguments),
    Event(event::Arguments),
    #[command(hide = true)]
    Supervise {
        name: String,
    },
    #[command(hide = true)]
    PublishBranch,
    #[command(hide = true)]
    RenewSpare {
        name: String,
    },
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Start(arguments) => return start::run(arguments),
            Self::Attach(pick) => return run::attach(&pick),
            Self::Resume(arguments) => return run::resume(&arguments),
            Self::Wait(arguments) => return wait::run(&arguments),
            Self::Check(pick) => return setup::check(&pick),
            Self::Path(pick) => path(&pick),
            Self::Interrupt(pick) => run::interrupt(&pick),
            Self::Stop(arguments) => run::stop(&arguments),
            Self::Setup(pick) => setup::run(&pick),
            Self::Dev(arguments) => dev::run(&arguments),
            Self::Logs(arguments) => logs::run(&arguments),
            Self::Archive(arguments) => archive::run(&arguments),
            Self::Unarchive(pick) => archive::unarchive(&pick),
            Self::Prune(arguments) => prune::run(&arguments),
            Self::ShellInit(arguments) => shell_init::run(&arguments),
            Self::Event(arguments) => event::run(arguments),
            Self::Supervise { name } => supervise::run(&name),
            Self::RenewSpare { name } => Pick { session: Some(name) }.session()?.renew_spare(),
            Self::PublishBranch => {
                Pick::default().among(&Place::here()?, |_| true)?.publish_branch()
            }
        }?;
        Ok(ExitCode::SUCCESS)
    }
}

fn path(pick: &Pick) -> Result<()> {
    let session = pick.session()?;
    session.require_worktree()?;
    console::print_path(session.worktree())
}

/// A program's exit code as ours.
pub fn exit_code(code: i32) -> ExitCode {
    ExitCode::from(u8::try_from(code).unwrap_or(1))
}
