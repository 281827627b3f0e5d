//! Text that scrolls.

use ratatui::layout::{Margin, Rect};
use ratatui::text::Line;

use super::Canvas;
use crate::tui::keys::Motion;
use crate::tui::search::Search;

#[derive(Default)]
pub struct Pager {
    top: usize,
    page: usize,
    lines: Vec<Line<'static>>,
    /// How many lines from the top have been on screen, with none skipped.
    reached: usize,
    /// The line of the last match, which near the end is not the top one.
    found: Option<usize>,
}

impl Pager {
    /// The width to wrap at for an area like `inside`.
    pub fn width(inside: Rect) -> usize {
        inside.width.saturating_sub(2).into()
    }

    pub fn draw(&mut self, canvas: &mut Canvas, inside: Rect, lines: Vec<Line<'static>>) {
        if lines.len() != self.lines.len() {
            self.reached = 0;
        }
        (self.lines, self.page) = (lines, inside.height.into());
        self.top = self.top.min(self.lines.len().saturating_sub(self.page));
        if self.top <= self.reached {
            self.reached = self.reached.max(self.top + self.page);
        }
        canvas.lines(inside.inner(Margin::new(1, 0)), self.lines[self.top..].iter().cloned());
        canvas.scrollbar(inside, self.top, self.page, self.lines.len());
    }

    pub fn scroll(&mut self, motion: Motion) {
        self.top = motion.apply(self.top, self.lines.len(), self.page);
        self.found = None;
    }

    pub fn has_shown_all(&self) -> bool {
        self.page > 0 && self.reached >= self.lines.len()
    }

    /// Goes to the first lines that have not been on screen.
    pub fn read_on(&mut self) {
        (self.top, self.found) = (self.reached.saturating_sub(1), None);
    }

    pub fn find(&mut self, search: &Search) -> bool {
        let matches = |line: usize| search.matches(self.lines[line].to_string());
        self.found = search.from(self.found.unwrap_or(self.top), self.lines.len(), matches);
        self.top = self.found.unwrap_or(self.top);
        self.found.is_some()
    }
}
