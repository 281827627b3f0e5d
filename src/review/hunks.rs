//! Comparing two texts line by line.

use std::ops::Range;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};
use similar::{Algorithm, DiffOp, DiffTag};

const CONTEXT_LINES: usize = 3;
const HEADING_LIMIT: usize = 80;

/// The numbers are those of a patch: they count from 1, and an empty side names the line before.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hunk {
    pub old_start: u32,
    pub old_len: u32,
    pub new_start: u32,
    pub new_len: u32,
    /// The nearest earlier line that looks like the start of a definition.
    pub heading: Vec<u8>,
    pub lines: Vec<Line>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    pub old: Option<u32>,
    pub new: Option<u32>,
    /// Raw bytes, without the newline.
    pub text: Vec<u8>,
    /// False for a last line without a newline.
    pub ends_line: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineKind {
    Context,
    Added,
    Removed,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    pub added: usize,
    pub removed: usize,
}

impl Hunk {
    /// `@@ -1,2 +1,3 @@`.
    pub fn header(&self) -> String {
        let span =
            |start, len| if len == 1 { format!("{start}") } else { format!("{start},{len}") };
        let (old, new) = (span(self.old_start, self.old_len), span(self.new_start, self.new_len));
        format!("@@ -{old} +{new} @@")
    }
}

impl Line {
    pub fn kind(&self) -> LineKind {
        match (self.old, self.new) {
            (Some(_), Some(_)) => LineKind::Context,
            (None, _) => LineKind::Added,
            (_, None) => LineKind::Removed,
        }
    }

    fn new(old: Option<usize>, new: Option<usize>, whole: &[u8]) -> Self {
        let text = whole.strip_suffix(b"\n");
        Self {
            old: old.map(|index| index as u32 + 1),
            new: new.map(|index| index as u32 + 1),
            text: text.unwrap_or(whole).to_vec(),
            ends_line: text.is_some(),
        }
    }
}

impl Counts {
    pub(super) fn between(old: &[u8], new: &[u8]) -> Self {
        let steps = steps(&lines(old), &lines(new));
        let changes = steps.iter().filter(|step| !step.is_equal);
        changes.map(|step| Self { added: step.new.len(), removed: step.old.len() }).sum()
    }
}

impl std::iter::Sum for Counts {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |sum, next| Self {
            added: sum.added + next.added,
            removed: sum.removed + next.removed,
        })
    }
}

/// Lines that are equal on both sides, or that replace each other. Indexes count from 0.
pub(super) struct Step {
    pub is_equal: bool,
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// With their newlines. As in git, a carriage return alone ends no line.
pub(super) fn lines(text: &[u8]) -> Vec<&[u8]> {
    text.lines_with_terminator().collect()
}

/// Covers both texts in order. Equal and unequal steps take turns.
pub(super) fn steps(old: &[&[u8]], new: &[&[u8]]) -> Vec<Step> {
    let mut steps: Vec<Step> = Vec::new();
    let mut add = |operation: &DiffOp| {
        let is_equal = operation.tag() == DiffTag::Equal;
        let (old_len, new_len) = (operation.old_range().len(), operation.new_range().len());
        let (old, new) = steps.last().map_or((0, 0), |last| (last.old.end, last.new.end));
        match steps.last_mut().filter(|last| last.is_equal == is_equal) {
            Some(last) => (last.old.end, last.new.end) = (old + old_len, new + new_len),
            None => steps.push(Step { is_equal, old: old..old + old_len, new: new..new + new_len }),
        }
    };
    similar::capture_diff_slices(Algorithm::Myers, old, new).iter().for_each(&mut add);
    steps
}

pub(super) fn between(old: &[u8], new: &[u8]) -> Vec<Hunk> {
    let (old, new) = (lines(old), lines(new));
    let changes: Vec<_> = steps(&old, &new).into_iter().filter(|step| !step.is_equal).collect();
    let mut hunks: Vec<Hunk> = Vec::new();
    let mut searched = 0;
    for group in changes.chunk_by(|a, b| b.old.start - a.old.end <= 2 * CONTEXT_LINES) {
        let lead = group[0].old.start.min(CONTEXT_LINES);
        let start = (group[0].old.start - lead, group[0].new.start - lead);
        let context = |(from_old, from_new): (usize, usize), until: usize| {
            let numbered = (from_old..until).zip(from_new..);
            numbered.map(|(in_old, in_new)| Line::new(Some(in_old), Some(in_new), old[in_old]))
        };
        let (mut lines, mut at) = (Vec::new(), start);
        for step in group {
            lines.extend(context(at, step.old.start));
            lines.extend(step.old.clone().map(|index| Line::new(Some(index), None, old[index])));
            lines.extend(step.new.clone().map(|index| Line::new(None, Some(index), new[index])));
            at = (step.old.end, step.new.end);
        }
        let tail = (old.len() - at.0).min(CONTEXT_LINES);
        lines.extend(context(at, at.0 + tail));
        let span = |start: usize, end: usize| {
            (start as u32 + u32::from(end > start), (end - start) as u32)
        };
        let (old_start, old_len) = span(start.0, at.0 + tail);
        let (new_start, new_len) = span(start.1, at.1 + tail);
        let heading = heading(&old[searched..start.0])
            .or_else(|| Some(hunks.last()?.heading.clone()))
            .unwrap_or_default();
        searched = start.0;
        hunks.push(Hunk { old_start, old_len, new_start, new_len, heading, lines });
    }
    hunks
}

fn heading(before: &[&[u8]]) -> Option<Vec<u8>> {
    let line =
        before.iter().rfind(|line| matches!(line[0], b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'$'))?;
    let end = line.char_indices().map(|(_, end, _)| end).take_while(|end| *end <= HEADING_LIMIT);
    Some(line[..end.last()?].trim_end().to_vec())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hunks_rebuild_the_new_text() {
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..2000 {
            let mut text = || -> Vec<u8> {
                (0..random.usize(..60)).map(|_| b"ab\n\n\n\r"[random.usize(..6)]).collect()
            };
            let (shared, ends) = (text(), [text(), text(), text(), text()]);
            let old = [&ends[0][..], &shared, &ends[1]].concat();
            let new = [&ends[2][..], &shared, &ends[3]].concat();
            let (old_lines, mut rebuilt, mut used) = (lines(&old), Vec::new(), 0);
            for hunk in between(&old, &new) {
                let start = (hunk.old_start - u32::from(hunk.old_len > 0)) as usize;
                rebuilt.extend(old_lines[used..start].concat());
                used = start + hunk.old_len as usize;
                for line in hunk.lines.iter().filter(|line| line.new.is_some()) {
                    assert_eq!(line.new, Some(lines(&rebuilt).len() as u32 + 1));
                    rebuilt.extend(&line.text);
                    rebuilt.extend(line.ends_line.then_some(b'\n'));
                }
            }
            rebuilt.extend(old_lines[used..].concat());
            assert_eq!(rebuilt.as_bstr(), new.as_bstr());
        }
    }
}
