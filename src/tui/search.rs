//! `/` on any screen.

use bstr::ByteSlice;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Span;

use super::theme::ATTENTION;

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    /// The current row counts too.
    Here,
    Forward,
    Backward,
}

/// Case counts only if the query has a capital.
pub struct Search {
    query: String,
    direction: Direction,
}

impl Search {
    pub fn new(query: &str, direction: Direction) -> Self {
        Self { query: query.to_owned(), direction }
    }

    pub fn matches(&self, text: impl AsRef<[u8]>) -> bool {
        self.folded(text.as_ref()).contains_str(&self.query)
    }

    fn folded(&self, text: &[u8]) -> Vec<u8> {
        if self.query.contains(char::is_uppercase) { text.to_vec() } else { text.to_lowercase() }
    }

    /// The nearest of `length` rows that matches, going round at the ends.
    pub fn from(&self, at: usize, length: usize, matches: impl Fn(usize) -> bool) -> Option<usize> {
        let row = |step| match self.direction {
            Direction::Here => (at + step) % length,
            Direction::Forward => (at + step + 1) % length,
            Direction::Backward => (at + length - step - 1) % length,
        };
        (0..length).map(row).find(|row| matches(*row))
    }

    /// Marks the matches in what has been drawn.
    pub fn highlight(&self, buffer: &mut Buffer, area: Rect) {
        for row in area.rows().filter(|_| !self.query.is_empty()) {
            let (mut text, mut columns, mut x) = (Vec::new(), Vec::new(), row.x);
            while x < row.right() {
                let symbol = buffer[(x, row.y)].symbol();
                text.extend(self.folded(symbol.as_bytes()));
                columns.resize(text.len(), x);
                x += Span::raw(symbol).width().max(1) as u16;
            }
            for start in text.find_iter(&self.query) {
                for x in &columns[start..start + self.query.len()] {
                    buffer[(*x, row.y)].set_style(ATTENTION.not_dim().reversed().underlined());
                }
            }
        }
    }
}
