//! How each row of a diff looks.

use std::cell::RefCell;

use bytesize::ByteSize;
use ratatui::style::{Color, Style};
use ratatui::text::{Line, Span};

use super::rows::{Code, Kind, Row};
use super::{Chunk, Document, File, Marks, words};
use crate::base::text;
use crate::review::{Comment, Content, LineKind, Side, Status};
use crate::tui::theme::{self, ACCENT, ATTENTION, BAD, BOLD, DIM, GOOD, KEY, PLAIN};
use crate::tui::widgets::text::{Break, TAB, after, fit, prose, spread, wrap, wrap_words};

/// More of one line than any screen holds.
const MAX_SHOWN_SIZE: usize = 16 << 10;

pub struct Painter<'a> {
    pub document: &'a Document,
    pub marks: &'a Marks,
    pub width: usize,
    pub height: usize,
    pub digits: usize,
    /// The chunks that were drawn without their colours.
    pub uncoloured: RefCell<Vec<Chunk>>,
}

/// A line of a file, harmless. The carriage return of a CRLF ending is left out.
pub fn shown(line: &[u8]) -> String {
    let line = line.strip_suffix(b"\r").unwrap_or(line);
    text::harmless(line.get(..MAX_SHOWN_SIZE).unwrap_or(line)).replace('\t', TAB)
}

impl File {
    /// Its letter, in the colour of what happened.
    pub fn status(&self) -> Span<'static> {
        let style = match self.change.status() {
            Status::Added => GOOD,
            Status::Deleted => BAD,
            _ => theme::ATTENTION.not_bold(),
        };
        Span::styled(self.change.status().letter().to_string(), style)
    }

    /// What its lines do not tell.
    fn remarks(&self) -> Vec<String> {
        let mut remarks = Vec::new();
        remarks.extend(
            self.change.renamed.iter().map(|it| format!("was {}", text::visible(&it.from))),
        );
        match (self.change.old, self.change.new) {
            (Some(old), Some(new)) if old.mode != new.mode => {
                remarks.push(format!("mode {:o} → {:o}", old.mode, new.mode));
            }
            (None, Some(new)) if new.mode != 0o100644 => {
                remarks.push(format!("mode {:o}", new.mode))
            }
            _ => {}
        }
        if let Content::Binary { old_size, new_size } = self.content {
            remarks.push(format!("binary, {} → {}", ByteSize(old_size), ByteSize(new_size)));
        }
        remarks
    }
}

impl Painter<'_> {
    /// `cursor` is the side that is selected, if the row is.
    pub fn row(&self, row: Row, cursor: Option<Side>) -> Vec<Line<'static>> {
        let file = &self.document.files[row.file];
        let pointer = Span::styled(if cursor.is_some() { "▌" } else { " " }, KEY);
        let room = self.width.saturating_sub(1);
        let lines = match row.kind {
            Kind::Code(code) => return self.code(row, code, cursor),
            Kind::File => self.name(row.file, room),
            Kind::Hunk(hunk) => {
                let hunk = &file.hunks()[hunk];
                let heading = format!("{} {}", hunk.header(), shown(&hunk.heading));
                vec![fit(Span::styled(heading, DIM), room)]
            }
            Kind::Comment(index) => self.comment(&self.marks.comments[index], room),
        };
        let is_spaced = row.kind == Kind::File && row.file > 0 && !self.marks.is_seen(row.file - 1);
        let lines = lines.into_iter().map(|line| after(pointer.clone(), line));
        is_spaced.then(Line::default).into_iter().chain(lines).collect()
    }

    fn name(&self, index: usize, room: usize) -> Vec<Line<'static>> {
        let (file, is_seen) = (&self.document.files[index], self.marks.is_seen(index));
        let path = Span::styled(text::visible(&file.change.path), if is_seen { DIM } else { BOLD });
        let mut name = Line::from_iter([file.status(), " ".into(), path, " ".into()]);
        name.extend(
            file.remarks().into_iter().map(|remark| Span::styled(format!("({remark}) "), DIM)),
        );
        let mut end = Line::from_iter(is_seen.then(|| Span::styled("✓ seen  ", GOOD)));
        end.extend(theme::counts(file.counts.added, file.counts.removed));
        end.push_span(" ");
        let mut lines = wrap(&name, room.saturating_sub(end.width() + 1), Break::Anywhere, 4);
        let mut last = lines.pop().unwrap_or_default();
        last.push_span(Span::styled(
            "─".repeat(room.saturating_sub(last.width() + end.width() + 1)),
            DIM,
        ));
        lines.push(spread(last, end, room));
        lines
    }

    fn comment(&self, comment: &Comment, room: usize) -> Vec<Line<'static>> {
        let style = if comment.sent { DIM } else { ATTENTION };
        let side = if comment.side == Side::Old { "old " } else { "" };
        let mut heading = match comment.end_line - comment.line {
            0 => format!("{side}line {}", comment.line),
            _ => format!("{side}lines {}-{}", comment.line, comment.end_line),
        };
        heading += if comment.sent { " · sent" } else { " · not sent yet" };
        heading += if comment.outdated { " · the code has changed" } else { "" };
        let indent = " ".repeat(self.digits + 1);
        let text = prose(&comment.text, if comment.sent { DIM } else { PLAIN });
        let body =
            text.iter().flat_map(|line| wrap_words(line, room.saturating_sub(indent.len() + 3)));
        let lines = [Span::styled(heading, style.not_bold()).into()].into_iter().chain(body);
        let bar = Span::styled(format!("{indent}┃ "), style);
        lines.take(self.height).map(|line| after(bar.clone(), line)).collect()
    }

    fn code(&self, row: Row, code: Code, cursor: Option<Side>) -> Vec<Line<'static>> {
        if let Some(side) = code.only {
            return self.half(row, code, side, self.width, cursor.is_some());
        }
        let left_width = self.width.saturating_sub(1) / 2;
        let right_width = self.width.saturating_sub(left_width + 1);
        let mut left = self.half(row, code, Side::Old, left_width, cursor == Some(Side::Old));
        let mut right = self.half(row, code, Side::New, right_width, cursor == Some(Side::New));
        let height = left.len().max(right.len());
        left.resize(height, Line::default());
        right.resize(height, Line::default());
        let divider = Span::styled("│", DIM);
        let join = |(left, right)| after(fit(left, left_width), after(divider.clone(), right));
        left.into_iter().zip(right).map(join).collect()
    }

    /// One side's line, wrapped, with its number and sign.
    fn half(
        &self,
        row: Row,
        code: Code,
        side: Side,
        width: usize,
        is_selected: bool,
    ) -> Vec<Line<'static>> {
        let pointer = Span::styled(if is_selected { "▌" } else { " " }, KEY);
        let (Some(line), Some(number)) =
            (row.line(self.document, side), row.number(self.document, side))
        else {
            return vec![pointer.into()];
        };
        let (sign, style) = match line.kind() {
            LineKind::Context => (' ', DIM),
            LineKind::Added => ('+', GOOD),
            LineKind::Removed => ('-', BAD),
        };
        let digits = self.digits;
        let room = width.saturating_sub(digits + 4).max(1);
        let mut lines = wrap(&self.text(row, code, side), room, Break::AfterWords, self.height + 1);
        if lines.len() > self.height || line.text.len() > MAX_SHOWN_SIZE {
            lines.truncate(self.height.saturating_sub(1));
            let size = ByteSize(line.text.len() as u64);
            lines.push(
                Span::styled(format!("… a line of {size}; `git tutti diff` shows it all"), ACCENT)
                    .into(),
            );
        }
        let number_style = if is_selected { KEY.reversed() } else { style };
        let lines = lines.into_iter().enumerate().map(|(nth, line)| {
            let number = if nth == 0 { number.to_string() } else { "↪".into() };
            let number = Span::styled(format!("{number:>digits$} "), number_style);
            after(
                vec![pointer.clone(), number, Span::styled(format!("{sign} "), style.bold())],
                line,
            )
        });
        lines.collect()
    }

    fn text(&self, row: Row, code: Code, side: Side) -> Line<'static> {
        let lines = &self.document.files[row.file].hunks()[code.hunk].lines;
        let index = code.index(side).unwrap_or_default();
        let (line, text) = (&lines[index], shown(&lines[index].text));
        let pair = code.index(Side::Old).zip(code.index(Side::New)).filter(|(old, new)| old != new);
        let pair = pair.map(|(old, new)| (&lines[old].text, &lines[new].text));
        let changed =
            pair.map_or(Vec::new(), |(old, new)| words::changed(&shown(old), &shown(new), side));
        let colours = self.document.colours(row.file, code.hunk, index).unwrap_or_else(|chunk| {
            self.uncoloured.borrow_mut().push(chunk);
            Vec::new()
        });
        let base = match line.kind() {
            LineKind::Context => PLAIN,
            LineKind::Added => GOOD,
            LineKind::Removed => BAD,
        };
        let mut ends: Vec<_> = colours.iter().map(|(end, _)| *end).chain([text.len()]).collect();
        ends.extend(changed.iter().flat_map(|range| [range.start, range.end]));
        ends.sort_unstable();
        let mut start = 0;
        let mut painted = Line::from_iter(ends.into_iter().map(|end| {
            let style = match colours
                .iter()
                .find(|(end, _)| *end > start)
                .and_then(|(_, colour)| *colour)
            {
                _ if changed.iter().any(|range| range.contains(&start)) => base.reversed(),
                // Some themes make grey the same as their background.
                Some(Color::DarkGray) => base.dim().italic(),
                Some(colour) => Style::new().fg(colour),
                None => base,
            };
            Span::styled(text[std::mem::replace(&mut start, end)..end].to_owned(), style)
        }));
        let differs_in_ending =
            pair.is_some_and(|(old, new)| old.ends_with(b"\r") != new.ends_with(b"\r"));
        painted.extend(
            (differs_in_ending && line.text.ends_with(b"\r"))
                .then(|| Span::styled("^M", base.reversed())),
        );
        painted.extend((!line.ends_line).then(|| Span::styled(" (no newline at the end)", DIM)));
        painted
    }
}
