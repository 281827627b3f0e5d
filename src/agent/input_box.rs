//! Finding an agent's input box on its screen.
//!
//! Dialogs take the box's place, so nothing that is typed while it shows can answer one.

use std::time::Duration;

use super::View;
use super::adapter::Sight;

pub(super) struct InputBox {
    /// The lines of the screen above the box, and below it.
    pub above: Vec<String>,
    pub below: Vec<String>,
    is_empty: bool,
}

impl InputBox {
    /// A marked line between two rules. `marks` are the characters that can start the box: first
    /// the usual one, then those of modes in which text is not a message.
    pub fn between_rules(screen: &vt100::Screen, marks: &[char]) -> Option<Self> {
        let mut above = lines(screen);
        let bottom = above.iter().rposition(|line| is_rule(line))?;
        let top = above[..bottom].iter().rposition(|line| is_rule(line))?;
        let first = &above[top + 1];
        if !first.starts_with(marks) {
            return None;
        }
        let is_empty = bottom == top + 2
            && first.starts_with(&marks[..1])
            && holds_only_a_hint(screen, u16::try_from(top + 1).ok()?);
        let below = above.split_off(bottom + 1);
        above.truncate(top);
        Some(Self { above, below, is_empty })
    }

    /// The marked line that has the cursor, or that starts the shaded or ruled block which has it.
    pub fn at_cursor(screen: &vt100::Screen, marks: &[char]) -> Option<Self> {
        let mut above = lines(screen);
        let (row, column) = (!screen.hide_cursor()).then(|| screen.cursor_position())?;
        let shade = |row| screen.cell(row, 0).map(vt100::Cell::bgcolor);
        let line = |row: u16| above.get(usize::from(row)).map_or("", String::as_str);
        let mut block = (0..=row).rev().take_while(|other| shade(*other) == shade(row));
        let top = block.find(|row| !line(*row).starts_with(' ') && !line(*row).is_empty())?;
        let is_framed =
            shade(row) != Some(vt100::Color::Default) || is_rule(line(top.saturating_sub(1)));
        if !line(top).starts_with(marks) || top != row && !is_framed {
            return None;
        }
        let is_empty = (top, column) == (row, 2)
            && line(top).starts_with(&marks[..1])
            && holds_only_a_hint(screen, top)
            && (line(row + 1).trim().is_empty() || is_rule(line(row + 1)));
        let below = above.split_off(usize::from(row) + 1);
        above.truncate(usize::from(top));
        above.pop_if(|line| is_rule(line));
        Some(Self { above, below, is_empty })
    }

    pub fn sight(&self, is_busy: bool) -> Sight {
        match (is_busy, self.is_empty) {
            (true, _) => Sight::Busy,
            (false, true) => Sight::Ready,
            (false, false) => Sight::Draft,
        }
    }
}

pub(super) fn lines(screen: &vt100::Screen) -> Vec<String> {
    screen.rows(0, screen.size().1.get()).collect()
}

fn is_rule(line: &str) -> bool {
    line.starts_with('─') && line.trim_end().ends_with('─')
}

/// A hint is dim, except for its first letter when the cursor is drawn on it.
fn holds_only_a_hint(screen: &vt100::Screen, row: u16) -> bool {
    let cells = (1..).map_while(|column| screen.cell(row, column));
    let letters: Vec<_> = cells.filter(|cell| !cell.contents().trim().is_empty()).collect();
    match letters.as_slice() {
        [first, rest @ ..] if first.inverse() && !rest.is_empty() => {
            rest.iter().all(|cell| cell.dim())
        }
        all => all.iter().all(|cell| cell.dim()),
    }
}

/// Whether the terminal's title starts with a spinner. One that stands still is left over.
pub(super) fn spins(view: &View) -> bool {
    view.title.starts_with(|c| matches!(c, '◐'..='◓' | '\u{2801}'..='\u{28ff}'))
        && view.now < view.last_output + Duration::from_secs(5)
}
