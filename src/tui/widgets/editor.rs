//! Text that is being typed, with the usual keys of a shell's line editor.

use bstr::ByteSlice;
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::layout::{Position, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::Canvas;
use super::text::{TAB, wrap_words};
use crate::base::text;
use crate::tui::keys;

/// Finds the cursor again after wrapping. It is never drawn.
const CURSOR: Style = Style::new().rapid_blink();

#[derive(Clone, Default)]
pub struct Editor {
    text: String,
    cursor: usize,
}

impl Editor {
    pub fn new(text: &str) -> Self {
        let mut editor = Self::default();
        editor.insert(text);
        editor
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// A terminal pastes a line break as a carriage return.
    pub fn insert(&mut self, text: &str) {
        let text = text::harmless(text.replace("\r\n", "\n").replace('\r', "\n"));
        self.text.insert_str(self.cursor, &text);
        self.cursor += text.len();
    }

    pub fn press(&mut self, key: KeyEvent) {
        let (before, after) = self.text.split_at(self.cursor);
        let size = |grapheme: Option<&str>| grapheme.map_or(0, str::len);
        let previous = self.cursor - size(before.as_bytes().graphemes().next_back());
        let next = self.cursor + size(after.as_bytes().graphemes().next());
        let word_start = before.trim_end().trim_end_matches(|c: char| !c.is_whitespace()).len();
        let word_end = self.text.len()
            - after.trim_start().trim_start_matches(|c: char| !c.is_whitespace()).len();
        let line = self.line_at(self.cursor);
        match &*keys::name(key) {
            "left" | "ctrl-b" => self.cursor = previous,
            "right" | "ctrl-f" => self.cursor = next,
            "ctrl-left" | "alt-left" | "alt-b" => self.cursor = word_start,
            "ctrl-right" | "alt-right" | "alt-f" => self.cursor = word_end,
            "home" | "ctrl-a" => self.cursor = line.start,
            "end" | "ctrl-e" => self.cursor = line.end,
            "up" if line.start > 0 => self.move_to_line(line.start - 1),
            "down" if line.end < self.text.len() => self.move_to_line(line.end + 1),
            "backspace" | "ctrl-h" => self.delete(previous..self.cursor),
            "delete" | "ctrl-d" => self.delete(self.cursor..next),
            "ctrl-w" | "alt-backspace" => self.delete(word_start..self.cursor),
            "ctrl-u" => self.delete(line.start..self.cursor),
            "ctrl-k" => self.delete(self.cursor..line.end),
            _ if key.modifiers.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT) => {}
            _ => {
                if let KeyCode::Char(c) = key.code {
                    self.insert(&c.to_string());
                }
            }
        }
    }

    fn line_at(&self, at: usize) -> std::ops::Range<usize> {
        let start = self.text[..at].rfind('\n').map_or(0, |end| end + 1);
        start..self.text[at..].find('\n').map_or(self.text.len(), |length| at + length)
    }

    fn move_to_line(&mut self, within: usize) {
        let column = self.text[self.line_at(self.cursor).start..self.cursor].chars().count();
        let line = self.line_at(within);
        let offset = self.text[line.clone()].char_indices().nth(column).map(|(offset, _)| offset);
        self.cursor = offset.map_or(line.end, |offset| line.start + offset);
    }

    fn delete(&mut self, range: std::ops::Range<usize>) {
        self.cursor = range.start;
        self.text.replace_range(range, "");
    }

    pub fn lines(&self, width: usize) -> Vec<Line<'static>> {
        let mut lines = Vec::new();
        let mut start = 0;
        for line in self.text.split('\n') {
            let cursor = self.cursor.checked_sub(start).filter(|at| *at <= line.len());
            let (before, after) = line.split_at(cursor.unwrap_or(line.len()));
            let after = after.replace('\t', TAB) + " ";
            let marked = after.as_bytes().graphemes().next().filter(|_| cursor.is_some());
            let (marked, after) = after.split_at(marked.map_or(0, str::len));
            let spans =
                [before.replace('\t', TAB).into(), Span::styled(marked, CURSOR), after.into()];
            lines.extend(wrap_words(&Line::from_iter(spans), width));
            start += line.len() + 1;
        }
        lines
    }

    pub fn draw(&self, canvas: &mut Canvas, area: Rect) {
        let mut lines = self.lines(area.width.into());
        let (mut row, mut column) = (0, 0);
        for (index, line) in lines.iter_mut().enumerate() {
            if let Some(at) = line.spans.iter().position(|span| span.style == CURSOR) {
                line.spans[at].style = Style::new();
                (row, column) = (index, line.spans[..at].iter().map(Span::width).sum());
            }
        }
        let top = (row + 1).saturating_sub(area.height.max(1).into());
        canvas.lines(area, lines.into_iter().skip(top));
        canvas.cursor = Some(Position::new(area.x + column as u16, area.y + (row - top) as u16));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_act_on_whole_characters_words_and_lines() {
        let mut editor = Editor::new("one two\r日本👩\u{200d}💻");
        let mut press = |code, modifiers| {
            editor.press(KeyEvent::new(code, modifiers));
            editor.text().to_owned()
        };
        assert_eq!(press(KeyCode::Backspace, KeyModifiers::NONE), "one two\n日本");
        press(KeyCode::Up, KeyModifiers::NONE);
        assert_eq!(press(KeyCode::Char('X'), KeyModifiers::SHIFT), "onXe two\n日本");
        press(KeyCode::End, KeyModifiers::NONE);
        assert_eq!(press(KeyCode::Char('w'), KeyModifiers::CONTROL), "onXe \n日本");
    }
}
