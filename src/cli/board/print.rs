//! Cards as text.

use anstyle::Style;
use anyhow::Result;

use crate::base::text;
use crate::board::{Check, Column, Listed};
use crate::cli::console::{self, ATTENTION, BAD, BOLD, DIM};
use crate::session::State;

pub fn card(listed: &Listed) -> Result<()> {
    let card = &listed.card;
    console::print(format!("{BOLD}#{} {}{BOLD:#}", card.id, text::harmless(&card.title)))?;
    for (label, value) in [("Column", card.column.to_string())].into_iter().chain(listed.facts()) {
        console::print(format!("{DIM}{label:9}{DIM:#}{}", text::summary(&value, 2000)))?;
    }
    for (heading, text) in card.texts() {
        let lines = text.trim_end().lines().map(|line| format!("\n  {}", text::harmless(line)));
        console::print(format!("\n{BOLD}{heading}{BOLD:#}{}", lines.collect::<String>()))?;
    }
    Ok(())
}

pub fn list(cards: &[Listed], json: bool, if_empty: &str) -> Result<()> {
    if json {
        return console::print_json(&cards);
    }
    if cards.is_empty() {
        console::notice(if_empty);
        return Ok(());
    }
    let row = |listed: &Listed| {
        let card = &listed.card;
        let style = match (card.column, listed.state, card.outcome.as_ref().map(|it| &it.check)) {
            (_, Some(State::NeedsYou), _) => ATTENTION,
            (Column::Doing, Some(State::Failed), _)
            | (Column::Review, _, Some(Check::Failed { .. })) => BAD,
            _ => Style::new(),
        };
        [
            (BOLD, card.id.to_string()),
            (Style::new(), card.column.to_string()),
            (style, listed.progress()),
            (DIM, card.session.clone().unwrap_or_default()),
            (Style::new(), text::summary(&card.title, 72)),
        ]
    };
    console::print_table(
        ["ID", "COLUMN", "STATE", "SESSION", "TITLE"],
        cards.iter().map(row).collect(),
    )
}
