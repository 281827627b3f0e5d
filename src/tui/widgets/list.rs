//! A list with one item selected, of which only the items on screen are made.

use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::text::after;
use super::{Canvas, Pane};
use crate::tui::theme::{BOLD, KEY, PLAIN};

#[derive(Default)]
pub struct List {
    top: usize,
    /// How many items were on screen.
    pub page: usize,
}

impl List {
    /// `item` gets an index and the width that its lines may take.
    pub fn draw(
        &mut self,
        canvas: &mut Canvas,
        (inside, pane): (Rect, Pane),
        length: usize,
        selected: Option<usize>,
        item: impl Fn(usize, usize) -> Vec<Line<'static>>,
    ) {
        let item = |index| item(index, inside.width.saturating_sub(2).into());
        // The gap after an item need not be on screen.
        let needed =
            |lines: &[Line]| lines.iter().rposition(|line| line.width() > 0).map_or(0, |at| at + 1);
        // The first item that lets `last` be on screen too.
        let first_with = |last: usize| {
            let mut room = usize::from(inside.height);
            let fitting = (0..=last).rev().take_while(|index| {
                let lines = item(*index);
                let height = if *index == last { needed(&lines) } else { lines.len() };
                room.checked_sub(height).map(|left| room = left).is_some()
            });
            fitting.last().unwrap_or(last)
        };
        self.top = length.checked_sub(1).map_or(0, |last| self.top.min(first_with(last)));
        if let Some(selected) = selected.filter(|selected| *selected < length) {
            self.top = self.top.clamp(first_with(selected), selected);
        }
        let mut area = inside;
        self.page = 0;
        for index in self.top..length {
            let lines = item(index);
            if needed(&lines) > area.height.into() && self.page > 0 {
                break;
            }
            let rows = Rect { height: area.height.min(lines.len() as u16), ..area };
            let is_selected = selected == Some(index);
            let marked = lines.into_iter().map(|mut line| {
                let bar = if is_selected && line.width() > 0 { "▌" } else { " " };
                for span in line.spans.iter_mut().filter(|span| is_selected && span.style == PLAIN)
                {
                    span.style = BOLD;
                }
                after(Span::styled(bar, KEY), line)
            });
            canvas.lines(rows, marked);
            canvas.spot(rows, pane, Some(index), None);
            area = Rect { y: rows.bottom(), height: area.height - rows.height, ..area };
            self.page += 1;
        }
        canvas.scrollbar(inside, self.top, self.page, length);
    }
}
