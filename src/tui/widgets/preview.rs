//! A picture of an agent's terminal.

use ratatui::layout::Rect;
use ratatui::style::{Color, Modifier, Style};
use ratatui::text::{Line, Span};

use super::Canvas;
use super::text::wrap_words;
use crate::base::text;

impl Canvas<'_> {
    /// Shows the last rows that have anything on them, where agents put their questions.
    pub fn terminal(&mut self, area: Rect, screen: &vt100::Screen) {
        let (height, width) = (usize::from(area.height), usize::from(area.width));
        let rows = (0..screen.size().0.get()).flat_map(|row| fitted(&line(screen, row), width));
        let mut lines: Vec<_> = rows.collect();
        lines.truncate(lines.iter().rposition(|line| !is_blank(line)).map_or(0, |last| last + 1));
        if lines.len() > height {
            lines.retain(|line| !is_blank(line));
        }
        self.lines(area, lines.drain(lines.len().saturating_sub(height)..));
    }
}

fn line(screen: &vt100::Screen, row: u16) -> Line<'static> {
    let cells = (0..).map_while(|column| screen.cell(row, column));
    let span = |cell: &vt100::Cell| {
        let symbol = if cell.has_contents() { cell.contents() } else { " " };
        Span::styled(text::harmless(symbol), style(cell))
    };
    cells.filter(|cell| !cell.is_wide_continuation()).map(span).collect()
}

/// The agent's terminal may be wider than the pane. Words go on below, and rules are cut.
fn fitted(line: &Line, width: usize) -> Vec<Line<'static>> {
    let has_words = |line: &Line| line.iter().any(|it| it.content.contains(char::is_alphanumeric));
    let mut lines = wrap_words(line, width);
    let rest = lines.split_off(1);
    lines.extend(rest.into_iter().filter(has_words));
    lines
}

fn is_blank(line: &Line) -> bool {
    line.iter().all(|span| span.content.trim().is_empty())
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
