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
    /// How many lines from the top have been on screen.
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
        (self.lines, self.page) = (lines, inside.height.into());
        self.top = self.top.min(self.lines.len().saturating_sub(self.page));
        self.reached = self.reached.max(self.top + self.page);
        canvas.lines(inside.inner(Margin::new(1, 0)), self.lines[self.top..].iter().cloned());
        canvas.scrollbar(inside, self.top, self.page, self.lines.len());
    }

    pub fn scroll(&mut self, motion: Motion) {
        self.top = motion.apply(self.top, self.lines.len(), self.page);
        self.found = None;
    }

    pub fn has_shown_the_end(&self) -> bool {
        self.page > 0 && self.reached >= self.lines.len()
    }

    pub fn find(&mut self, search: &Search) -> bool {
        let matches = |line: usize| search.matches(self.lines[line].to_string());
        self.found = search.from(self.found.unwrap_or(self.top), self.lines.len(), matches);
        self.top = self.found.unwrap_or(self.top);
        self.found.is_some()
    }
}
