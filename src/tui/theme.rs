//! Styles. They use the terminal's own colours and no backgrounds, so they suit light and dark
//! alike. Nothing is told by colour alone.

use ratatui::buffer::Buffer;
use ratatui::style::{Color, Style};
use ratatui::text::Span;

use crate::session::State;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dim();
pub const ACCENT: Style = Style::new().cyan();
pub const KEY: Style = Style::new().cyan().bold();
pub const GOOD: Style = Style::new().green();
pub const BAD: Style = Style::new().red();
pub const ATTENTION: Style = Style::new().yellow().bold();

pub fn state(state: State) -> Span<'static> {
    match state {
        State::NeedsYou => Span::styled("▲ needs you", ATTENTION),
        State::Failed => Span::styled("✗ failed", BAD),
        State::Missing => Span::styled("? missing", BAD),
        State::Starting => Span::styled("◌ starting", ACCENT),
        State::Working => Span::styled("● working", ACCENT),
        State::Idle => Span::styled("✓ idle", GOOD),
        State::Stopped => Span::styled("■ stopped", DIM),
        State::Archived => Span::styled("▫ archived", DIM),
    }
}

/// `+3 -1`
pub fn counts(added: usize, removed: usize) -> [Span<'static>; 2] {
    [Span::styled(format!("+{added}"), GOOD), Span::styled(format!(" -{removed}"), BAD)]
}

/// Left to itself under `NO_COLOR`, crossterm would reset bold and reverse with each colour.
pub fn honour_no_color(buffer: &mut Buffer) {
    if std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty()) {
        buffer.set_style(buffer.area, Style::new().fg(Color::Reset).bg(Color::Reset));
    }
}
