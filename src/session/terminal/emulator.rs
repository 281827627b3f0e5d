//! What a terminal would show, and which modes it would be in, after a program's output.

use std::collections::{BTreeSet, VecDeque};
use std::fmt::Write;

use vt100::capture::{BasicFormattedCaptureState, RowContents};
use vt100::{Callbacks, Screen};

use super::Size;

const HISTORY_ROWS: usize = 5000;
const MAX_KEYBOARD_DEPTH: usize = 16;
/// Focus reports, wheel as arrows, pixel mouse, whole graphemes, and reports of light or dark.
const EXTRA_MODES: [u16; 5] = [1004, 1007, 1016, 2027, 2031];

pub struct Emulator(vt100::Parser<Extras>);

/// What the parser leaves to us.
#[derive(Default)]
struct Extras {
    title: String,
    /// What a terminal would have answered.
    replies: String,
    modes: BTreeSet<u16>,
    /// The stack of flags of kitty's keyboard protocol, which is what tells Shift+Enter from Enter.
    keyboard: Vec<u16>,
    /// Xterm's way to do the same.
    modify_other_keys: u16,
    history: VecDeque<String>,
}

impl Emulator {
    pub fn new(size: Size) -> Self {
        Self(vt100::Parser::new_with_callbacks(size.rows, size.columns, 0, Extras::default()))
    }

    /// Takes output, and gives the answers to any questions in it.
    pub fn process(&mut self, output: &[u8]) -> String {
        self.0.process(output);
        std::mem::take(&mut self.0.callbacks_mut().replies)
    }

    pub fn resize(&mut self, size: Size) {
        self.0.set_size(size.rows, size.columns);
    }

    pub fn screen(&self) -> &Screen {
        self.0.screen()
    }

    pub fn title(&self) -> &str {
        &self.0.callbacks().title
    }

    /// Brings a terminal to this state. What it showed before scrolls away, and is not erased.
    pub fn redraw(&self) -> String {
        let (screen, extras) = (self.screen(), self.0.callbacks());
        let mut out = String::new();
        if screen.alternate_screen() {
            out.push_str("\x1b[?1049h");
        } else {
            out.extend(extras.history.iter().map(|row| format!("{row}\x1b[m\r\n")));
            out.push_str(&"\n".repeat(usize::from(screen.size().0.get()) - 1));
        }
        out.push_str(&screen.state_formatted());
        out.extend(extras.modes.iter().map(|mode| format!("\x1b[?{mode}h")));
        out.extend(extras.keyboard.iter().map(|flags| format!("\x1b[>{flags}u")));
        if extras.modify_other_keys > 0 {
            let _ = write!(out, "\x1b[>4;{}m", extras.modify_other_keys);
        }
        out
    }

    /// Brings a terminal in this state back to what a shell expects, on a line of its own.
    pub fn reset(&self) -> String {
        let (screen, extras) = (self.screen(), self.0.callbacks());
        let mut out: String = extras.modes.iter().map(|mode| format!("\x1b[?{mode}l")).collect();
        if !extras.keyboard.is_empty() {
            let _ = write!(out, "\x1b[<{}u", extras.keyboard.len());
        }
        if extras.modify_other_keys > 0 {
            out.push_str("\x1b[>4m");
        }
        let (rows, columns) = screen.size();
        out.push_str(&vt100::Parser::new(rows, columns, 0).screen().input_mode_diff(screen));
        // No held-back frame, scrolling region, colour, or hidden or reshaped cursor.
        out.push_str("\x1b[?2026l\x1b7\x1b[r\x1b8\x1b[m\x1b[?25h\x1b[0 q");
        if screen.alternate_screen() {
            out.push_str("\x1b[?1049l");
            return out;
        }
        let (row, column) = screen.cursor_position();
        let lines: Vec<String> = screen.rows(0, columns.get()).collect();
        let used =
            lines.iter().rposition(|line| !line.trim().is_empty()).map_or(0, |last| last + 1);
        out + &"\r\n".repeat(used.saturating_sub(row.into()).max(usize::from(column > 0)))
    }
}

impl Callbacks for Extras {
    fn set_window_title(&mut self, _: &mut Screen, title: &[u8]) {
        self.title = String::from_utf8_lossy(title).into_owned();
    }

    /// The parser splits a title at each semicolon, and then does not know it for one.
    fn unhandled_osc(&mut self, screen: &mut Screen, parameters: &[&[u8]]) {
        if let [b"0" | b"2", pieces @ ..] = parameters {
            self.set_window_title(screen, &pieces.join(&b';'));
        }
    }

    fn unhandled_csi(
        &mut self,
        screen: &mut Screen,
        marker: Option<u8>,
        _: Option<u8>,
        parameters: &[&[u16]],
        action: char,
    ) {
        let numbers: Vec<u16> =
            parameters.iter().filter_map(|parameter| parameter.first().copied()).collect();
        let first = numbers.first().copied().unwrap_or(0);
        let extra_modes = numbers.iter().filter(|mode| EXTRA_MODES.contains(mode));
        match (marker, action, first) {
            (Some(b'?'), 'h', _) => self.modes.extend(extra_modes),
            (Some(b'?'), 'l', _) => self.modes.retain(|mode| !numbers.contains(mode)),
            (Some(b'>'), 'u', _) if self.keyboard.len() < MAX_KEYBOARD_DEPTH => {
                self.keyboard.push(first)
            }
            (Some(b'<'), 'u', _) => {
                self.keyboard.truncate(self.keyboard.len().saturating_sub(first.max(1).into()))
            }
            (Some(b'='), 'u', _) => {
                self.keyboard.pop();
                self.keyboard.push(first);
            }
            (Some(b'>'), 'm', 4) => self.modify_other_keys = numbers.get(1).copied().unwrap_or(0),
            // A terminal that joins later and lacks the protocol just ignores it.
            (Some(b'?'), 'u', _) => {
                self.replies += &format!("\x1b[?{}u", self.keyboard.last().unwrap_or(&0))
            }
            (None, 'n', 5) => self.replies += "\x1b[0n",
            (None, 'n', 6) => {
                let (row, column) = screen.cursor_position();
                self.replies += &format!("\x1b[{};{}R", row + 1, column + 1);
            }
            (None, 'c', 0) => self.replies += "\x1b[?62;22c",
            (Some(b'>'), 'c', 0) => self.replies += "\x1b[>1;0;0c",
            _ => {}
        }
    }

    fn on_scroll(&mut self, row: RowContents<'_>, alternate_screen: bool) {
        let mut line = String::new();
        if !alternate_screen
            && row.write_formatted_basic(&mut line, &mut BasicFormattedCaptureState::new()).is_ok()
        {
            if self.history.len() == HISTORY_ROWS {
                self.history.pop_front();
            }
            self.history.push_back(line);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::num::NonZeroU16;

    use super::*;

    #[test]
    fn after_any_output_a_reset_leaves_no_mode_on() {
        let pieces = "\x1b[ \x1b[? \x1b[> \x1b[< \x1b[= \x1b]0; \x1b7 \x1b8 \x1bM \x07 \r \n \t \x08 ; 0 1 4 6 \
            65535 1049 1004 2004 1000 h l u m n c r H @ P X L M J K 漢 👩\u{200d} e\u{301} word";
        let pieces: Vec<_> = pieces.split(' ').collect();
        for seed in 0..300 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut side = || NonZeroU16::new(random.u16(2..12)).unwrap();
            let sizes = [(); 4].map(|()| Size { rows: side(), columns: side() });
            let mut emulator = Emulator::new(sizes[0]);
            for size in sizes {
                emulator.resize(size);
                let output: String = (0..150).map(|_| *random.choice(&pieces).unwrap()).collect();
                // CAN ends a sequence that was left open.
                emulator.process(format!("{output}\x18").as_bytes());
            }
            let mut joined = Emulator::new(sizes[3]);
            joined.process(emulator.redraw().as_bytes());
            joined.process(emulator.reset().as_bytes());
            let (screen, extras) = (joined.screen(), joined.0.callbacks());
            let is_sane = !screen.alternate_screen()
                && !screen.bracketed_paste()
                && extras.modes.is_empty()
                && extras.keyboard.is_empty();
            assert!(is_sane, "seed {seed}");
        }
    }
}
