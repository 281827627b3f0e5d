//! Moving through a diff.

use std::ops::RangeInclusive;
use std::sync::Arc;

use ratatui::layout::Rect;

use super::paint::{Painter, shown};
use super::rows::{Kind, Row, lay_out};
use super::{Chunk, Document, Marks};
use crate::base::bytes::Bytes;
use crate::review::{Comment, Side};
use crate::tui::keys::Motion;
use crate::tui::search::Search;
use crate::tui::widgets::{Canvas, Pane};

/// How many rows stay in view beyond the cursor.
const MARGIN: usize = 2;

pub struct DiffView {
    pub document: Arc<Document>,
    pub marks: Marks,
    /// The chunks that the last frame had no colours for.
    pub uncoloured: Vec<Chunk>,
    is_split: bool,
    rows: Vec<Row>,
    digits: usize,
    cursor: usize,
    side: Side,
    /// The other end of a selection.
    anchor: Option<usize>,
    top: usize,
    page: usize,
    /// Scrolling under a mouse button would move the line that is being clicked.
    margin: usize,
}

/// Lines to comment on.
pub struct Selection {
    pub path: Bytes,
    pub side: Side,
    pub lines: RangeInclusive<u32>,
    pub quote: Vec<String>,
}

impl DiffView {
    pub fn new(document: Arc<Document>, marks: Marks, is_split: bool) -> Self {
        let hunks = document.files.iter().filter_map(|file| file.hunks().last());
        let highest =
            hunks.map(|it| (it.old_start + it.old_len).max(it.new_start + it.new_len)).max();
        let rows = lay_out(&document, &marks, is_split);
        let (digits, side) = (highest.unwrap_or(0).to_string().len().max(2), Side::New);
        let (uncoloured, cursor, anchor, top, page, margin) = Default::default();
        Self {
            document,
            marks,
            uncoloured,
            is_split,
            rows,
            digits,
            cursor,
            side,
            anchor,
            top,
            page,
            margin,
        }
    }

    /// Shows something newer, with the cursor on the same line and at the same height.
    pub fn update(&mut self, document: Arc<Document>, marks: Marks, is_split: bool) {
        let new = Self::new(document, marks, is_split);
        let old = std::mem::replace(self, new);
        (self.side, self.page) = (old.side, old.page);
        if Arc::ptr_eq(&self.document, &old.document) && self.rows == old.rows {
            (self.cursor, self.anchor, self.top) = (old.cursor, old.anchor, old.top);
            return;
        }
        let Some(file) = old.file() else { return };
        let path = &old.document.files[file].change.path;
        self.go_to_file(self.document.files.partition_point(|file| file.change.path < *path));
        let above = old.rows[..=old.cursor].iter().rev().take_while(|row| row.file == file);
        let place = above.flat_map(|row| {
            [Side::New, Side::Old].map(|side| Some((side, row.number(&old.document, side)?)))
        });
        if let Some((side, number)) = place.flatten().next() {
            let rows =
                self.rows[self.cursor..].iter().take_while(|row| Some(row.file) == self.file());
            let numbers = rows.map(|row| row.number(&self.document, side));
            let nearest =
                numbers.enumerate().filter_map(|(nth, it)| Some((it?.abs_diff(number), nth))).min();
            self.cursor += nearest.map_or(0, |(_, nth)| nth);
        }
        self.top = self.cursor.saturating_sub(old.cursor.saturating_sub(old.top));
    }

    pub fn set_split(&mut self, is_split: bool) {
        self.update(self.document.clone(), self.marks.clone(), is_split);
    }

    pub fn is_split(&self) -> bool {
        self.is_split
    }

    pub fn file(&self) -> Option<usize> {
        self.rows.get(self.cursor).map(|row| row.file)
    }

    pub fn comment(&self) -> Option<&Comment> {
        let Kind::Comment(index) = self.rows.get(self.cursor)?.kind else { return None };
        self.marks.comments.get(index)
    }

    /// The selected lines of the cursor's file, on the cursor's side.
    pub fn selection(&self) -> Option<Selection> {
        let row = *self.rows.get(self.cursor)?;
        let side = self.side_of(row)?;
        let rows = self.rows[self.selected()].iter().filter(|other| other.file == row.file);
        let numbers: Vec<_> =
            rows.clone().filter_map(|row| row.number(&self.document, side)).collect();
        let quote =
            rows.filter_map(|row| row.line(&self.document, side)).map(|line| shown(&line.text));
        Some(Selection {
            path: self.document.files[row.file].change.path.clone(),
            side,
            lines: *numbers.first()?..=*numbers.last()?,
            quote: quote.take(4).collect(),
        })
    }

    fn side_of(&self, row: Row) -> Option<Side> {
        let Kind::Code(code) = row.kind else { return None };
        [self.side, Side::New, Side::Old].into_iter().find(|side| code.shows(*side))
    }

    fn selected(&self) -> RangeInclusive<usize> {
        let anchor = self.anchor.unwrap_or(self.cursor);
        anchor.min(self.cursor)..=anchor.max(self.cursor)
    }

    pub fn toggle_selection(&mut self) {
        self.anchor = self.anchor.xor(Some(self.cursor));
    }

    pub fn end_selection(&mut self) {
        self.anchor = None;
    }

    pub fn point_at(&mut self, row: usize, side: Option<Side>, is_dragging: bool) {
        self.anchor = is_dragging.then(|| self.anchor.unwrap_or(self.cursor));
        self.side = side.filter(|_| !is_dragging).unwrap_or(self.side);
        (self.cursor, self.margin) = (row.min(self.rows.len().saturating_sub(1)), 0);
    }

    /// Says whether it moved within the diff, which going left from the left side does not.
    pub fn go(&mut self, motion: Motion) -> bool {
        self.margin = MARGIN;
        let side = self.side;
        match motion {
            Motion::Left if self.is_split => self.side = Side::Old,
            Motion::Right => self.side = Side::New,
            Motion::PageUp | Motion::PageDown => {
                self.top = motion.apply(self.top, self.rows.len(), self.page)
            }
            _ => {}
        }
        self.cursor = motion.apply(self.cursor, self.rows.len(), self.page);
        motion != Motion::Left || self.side != side
    }

    /// Moves the text, and the cursor with it.
    pub fn scroll(&mut self, motion: Motion) {
        for _ in 0..3 {
            self.top = motion.apply(self.top, self.rows.len(), self.page);
            self.cursor = motion.apply(self.cursor, self.rows.len(), self.page);
        }
        self.margin = 0;
    }

    pub fn go_to_file(&mut self, file: usize) {
        let file = file.min(self.document.files.len().saturating_sub(1));
        self.cursor = self.rows.partition_point(|row| row.file < file);
        (self.top, self.margin) = (self.cursor, 0);
    }

    pub fn step_through_files(&mut self, motion: Motion, page: usize) {
        self.go_to_file(motion.apply(self.file().unwrap_or(0), self.document.files.len(), page));
    }

    pub fn step_through_hunks(&mut self, motion: Motion) {
        let is_stop = |at: &usize| matches!(self.rows[*at].kind, Kind::Hunk(_) | Kind::Comment(_));
        let found = match motion {
            Motion::Up => (0..self.cursor).rev().find(is_stop),
            _ => (self.cursor + 1..self.rows.len()).find(is_stop),
        };
        self.jump(found);
    }

    pub fn find(&mut self, search: &Search) -> bool {
        let found = search.from(self.cursor, self.rows.len(), |at| {
            let row = self.rows[at];
            match row.kind {
                Kind::File => search.matches(&self.document.files[row.file].change.path),
                Kind::Comment(index) => search.matches(&self.marks.comments[index].text),
                _ => [Side::Old, Side::New].into_iter().any(|side| {
                    row.line(&self.document, side).is_some_and(|line| search.matches(&line.text))
                }),
            }
        });
        self.jump(found);
        found.is_some()
    }

    fn jump(&mut self, row: Option<usize>) {
        self.cursor = row.unwrap_or(self.cursor);
        if !(self.top..self.top + self.page).contains(&self.cursor) {
            self.top = self.cursor.saturating_sub(self.page / 3);
        }
    }

    pub fn draw(&mut self, canvas: &mut Canvas, inside: Rect, shows_cursor: bool) {
        let Some(last) = self.rows.len().checked_sub(1) else { return };
        let (width, height) = (usize::from(inside.width), usize::from(inside.height));
        let (document, marks, digits) = (&*self.document, &self.marks, self.digits);
        let painter =
            Painter { document, marks, width, height, digits, uncoloured: Default::default() };
        // The first row that lets `end` be on screen too.
        let first_with = |end: usize| {
            let mut room = height;
            let mut fits = |at: &usize| {
                room.checked_sub(painter.row(self.rows[*at], None).len())
                    .map(|left| room = left)
                    .is_some()
            };
            (0..=end).rev().take_while(&mut fits).last().unwrap_or(end)
        };
        if self.top + height > last {
            self.top = self.top.min(first_with(last));
        }
        let lowest = first_with(last.min(self.cursor + self.margin)).min(self.cursor);
        self.top = self.top.min(self.cursor.saturating_sub(self.margin)).max(lowest);
        painter.uncoloured.take();

        let mut area = inside;
        self.page = 0;
        for (at, row) in self.rows.iter().enumerate().skip(self.top) {
            if area.is_empty() {
                break;
            }
            let is_selected = shows_cursor && self.selected().contains(&at);
            let lines =
                painter.row(*row, is_selected.then(|| self.side_of(*row).unwrap_or(self.side)));
            let used = Rect { height: area.height.min(lines.len() as u16), ..area };
            canvas.lines(used, lines);
            canvas.spot(used, Pane::Detail, Some(at), Some(Side::New));
            if self.is_split {
                canvas.spot(
                    Rect { width: used.width / 2, ..used },
                    Pane::Detail,
                    Some(at),
                    Some(Side::Old),
                );
            }
            area = Rect { y: used.bottom(), height: area.height - used.height, ..area };
            self.page += 1;
        }
        canvas.scrollbar(inside, self.top, self.page, self.rows.len());
        self.uncoloured = painter.uncoloured.into_inner();
        self.uncoloured.dedup();
    }
}
