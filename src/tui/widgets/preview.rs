//! A picture of an agent's terminal.

use ratatui::layout::Rect;
use ratatui::style::{Color, Modifier, Style};

use super::Canvas;
use crate::base::text;

impl Canvas<'_> {
    /// Shows the last rows that have anything on them, where agents put their questions.
    pub fn terminal(&mut self, area: Rect, screen: &vt100::Screen) {
        let rows: Vec<_> = screen.rows(0, screen.size().1.get()).collect();
        let mut shown: Vec<_> = (0..rows.len()).collect();
        let is_blank = |row: &usize| rows[*row].trim().is_empty();
        shown.truncate(shown.iter().rposition(|row| !is_blank(row)).map_or(0, |last| last + 1));
        if shown.len() > area.height.into() {
            shown.retain(|row| !is_blank(row));
        }
        let first = shown.len().saturating_sub(area.height.into());
        for (line, row) in area.rows().zip(&shown[first..]) {
            for column in 0..line.width {
                let Some(cell) = screen.cell(*row as u16, column) else { break };
                if !cell.is_wide_continuation() {
                    let symbol = if cell.has_contents() { cell.contents() } else { " " };
                    let room =
                        usize::from(line.width - column).min(1 + usize::from(cell.is_wide()));
                    let symbol = text::harmless(symbol);
                    self.buffer.set_stringn(line.x + column, line.y, symbol, room, style(cell));
                }
            }
        }
    }
}

fn style(cell: &vt100::Cell) -> Style {
    let colour = |colour| match colour {
        vt100::Color::Default => Color::Reset,
        vt100::Color::Idx(index) => Color::Indexed(index),
        vt100::Color::Rgb(red, green, blue) => Color::Rgb(red, green, blue),
    };
    let modifiers = [
        (cell.bold(), Modifier::BOLD),
        (cell.dim(), Modifier::DIM),
        (cell.italic(), Modifier::ITALIC),
        (cell.underline(), Modifier::UNDERLINED),
        (cell.inverse(), Modifier::REVERSED),
    ];
    let modifiers = modifiers.into_iter().filter_map(|(is_on, modifier)| is_on.then_some(modifier));
    Style::new()
        .fg(colour(cell.fgcolor()))
        .bg(colour(cell.bgcolor()))
        .add_modifier(modifiers.collect())
}
