//! Finding an agent's input box on its screen: a marked line between two rules.
//!
//! Dialogs take the box's place, so nothing that is typed while it shows can answer one.

use super::adapter::Sight;

pub(super) struct InputBox {
    /// The lines of the screen above the box, and below it.
    pub above: Vec<String>,
    pub below: Vec<String>,
    is_empty: bool,
}

impl InputBox {
    /// `marks` are the characters that can start the box: first the usual one, then those of
    /// modes in which text is not a message.
    pub fn find(screen: &vt100::Screen, marks: &[char]) -> Option<Self> {
        let mut above = lines(screen);
        let is_rule = |line: &String| line.starts_with('─') && line.trim_end().ends_with('─');
        let bottom = above.iter().rposition(is_rule)?;
        let top = above[..bottom].iter().rposition(is_rule)?;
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

/// Whether a terminal title starts with one frame of a spinner.
pub(super) fn spins(title: &str) -> bool {
    title.starts_with(|c| matches!(c, '◐'..='◓' | '\u{2801}'..='\u{28ff}'))
}
