//! `git tutti board run`

use std::num::NonZeroUsize;

use anyhow::Result;

use super::print;
use super::start::Flags;
use crate::base::text;
use crate::board::{self, Column, Listed};
use crate::cli::console;
use crate::cli::sessions::CONSOLE;
use crate::refuse;
use crate::repo::Place;
use crate::session::State;

/// Start the cards in todo, a few at a time, until none is left
///
/// An agent that waits for you keeps its place. Ctrl-C starts no more cards, and the agents that
/// are running go on.
#[derive(clap::Args)]
pub struct Arguments {
    /// How many agents work at once
    #[arg(short, long, value_name = "N", default_value = "2")]
    jobs: NonZeroUsize,
    /// Print the cards as JSON at the end
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    flags: Flags,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let place = Place::here()?;
    let (_, recipe) = arguments.flags.recipe(&place)?;
    let cards = board::run(&place.project, arguments.jobs, &recipe, &CONSOLE, &report)?;
    print::list(&cards, arguments.json, "there was nothing in todo")?;
    let halted =
        cards.iter().map(|listed| &listed.card).filter(|card| card.column == Column::Doing);
    let halted: Vec<_> = halted.map(|card| card.id.to_string()).collect();
    if let Some(first) = halted.first() {
        refuse!("{} did not finish: {}", text::count(halted.len(), "card"), text::some_of(&halted);
            "see why with `git tutti card show {first}`");
    }
    Ok(())
}

fn report(listed: &Listed) {
    let card = &listed.card;
    let advice = match (listed.state, &card.session) {
        (Some(State::NeedsYou), Some(session)) => format!("; `git tutti attach -s {session}`"),
        _ => listed.reason.as_ref().map_or(String::new(), |why| format!(": {why}")),
    };
    console::notice(&format!(
        "card {} is in {}, {}{advice}",
        card.id,
        card.column,
        listed.progress()
    ));
}
