//! Cards, and the commands that open the full-screen interface.

mod card;
mod print;
mod run;
mod start;

use std::io::IsTerminal;
use std::process::ExitCode;

use anyhow::Result;

use super::console;
use super::sessions::{CONSOLE, Pick};
use crate::base::{Exit, Problem};
use crate::repo::Place;
use crate::session::Session;
use crate::tui::{self, Tab};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Open the full-screen interface, as bare `git tutti` does
    Ui(Pick),
    /// Review a session's changes on screen: comment, send, commit and push
    Review(Pick),
    /// Open the board of cards on screen, or work through it
    Board {
        #[command(subcommand)]
        action: Option<BoardAction>,
    },
    /// Add, start and sign off on pieces of work for agents
    #[command(subcommand)]
    Card(card::Command),
}

#[derive(clap::Subcommand)]
pub enum BoardAction {
    Run(run::Arguments),
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Ui(pick) => open(Tab::Sessions, pick, "list"),
            Self::Review(pick) => open(Tab::Changes, pick, "diff"),
            Self::Board { action: None } => open(Tab::Board, Pick::default(), "card list"),
            Self::Board { action: Some(BoardAction::Run(arguments)) } => run::run(&arguments),
            Self::Card(command) => command.run(),
        }?;
        Ok(ExitCode::SUCCESS)
    }
}

/// `instead` is the command that prints what the screen shows.
fn open(tab: Tab, pick: Pick, instead: &str) -> Result<()> {
    let is_dumb = std::env::var_os("TERM").is_some_and(|term| term == "dumb");
    if !console::can_ask() || !std::io::stdout().is_terminal() || is_dumb {
        let fix = format!(
            "`git tutti {instead}` works without one, and `git tutti -h` lists the other commands"
        );
        return Err(Problem::new("this screen needs a terminal").fix(fix).exit(Exit::Usage).into());
    }
    let place = Place::here()?;
    let named = pick.session.or(place.session).map(|name| Session::named(&place.project, &name));
    let selected = named.transpose()?.map(|session| session.name().to_owned());
    tui::run(&place.project, tab, selected, CONSOLE.output)
}
