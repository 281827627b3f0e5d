//! The order of things in a diff.

use std::ops::Range;

use super::{Document, Marks};
use crate::review::{Line, LineKind, Side};

#[derive(Clone, Copy, PartialEq)]
pub struct Row {
    pub file: usize,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    File,
    Hunk(usize),
    Code(Code),
    Comment(usize),
}

/// Two lines of a hunk that stand for each other, by their indexes there.
#[derive(Clone, Copy, PartialEq)]
pub struct Code {
    pub hunk: usize,
    old: Option<usize>,
    new: Option<usize>,
    /// The one that a unified diff shows in this row.
    pub only: Option<Side>,
}

impl Code {
    pub fn index(self, side: Side) -> Option<usize> {
        match side {
            Side::Old => self.old,
            Side::New => self.new,
        }
    }

    pub fn shows(self, side: Side) -> bool {
        self.index(side).is_some() && self.only.is_none_or(|only| only == side)
    }
}

impl Row {
    /// The line that it shows for one side.
    pub fn line(self, document: &Document, side: Side) -> Option<&Line> {
        let Kind::Code(code) = self.kind else { return None };
        let lines = &document.files[self.file].hunks()[code.hunk].lines;
        let is_context = code.old == code.new;
        code.index(side).filter(|_| is_context || code.shows(side)).map(|index| &lines[index])
    }

    pub fn number(self, document: &Document, side: Side) -> Option<u32> {
        self.line(document, side)
            .and_then(|line| if side == Side::Old { line.old } else { line.new })
    }
}

/// A file that was seen keeps only its name and its comments.
pub fn lay_out(document: &Document, marks: &Marks, is_split: bool) -> Vec<Row> {
    let mut rows = Vec::new();
    for (index, file) in document.files.iter().enumerate() {
        let row = |kind| Row { file: index, kind };
        let is_here =
            |at: &usize| file.change.paths().any(|path| *path == marks.comments[*at].path);
        let mut comments: Vec<_> = (0..marks.comments.len()).filter(is_here).collect();
        rows.push(row(Kind::File));
        let below_name = rows.len();
        for (hunk, content) in file.hunks().iter().enumerate().filter(|_| !marks.is_seen(index)) {
            rows.push(row(Kind::Hunk(hunk)));
            for code in pair_up(hunk, &content.lines, is_split) {
                let code = row(Kind::Code(code));
                rows.push(code);
                let ends_here = |at: &mut usize| {
                    let comment = &marks.comments[*at];
                    code.number(document, comment.side) == Some(comment.end_line)
                };
                rows.extend(comments.extract_if(.., ends_here).map(Kind::Comment).map(row));
            }
        }
        rows.splice(below_name..below_name, comments.into_iter().map(Kind::Comment).map(row));
    }
    rows
}

fn pair_up(hunk: usize, lines: &[Line], is_split: bool) -> Vec<Code> {
    let mut codes = Vec::with_capacity(lines.len());
    let mut at = 0;
    while at < lines.len() {
        let run =
            |from: usize, kind| lines[from..].iter().take_while(|line| line.kind() == kind).count();
        let removed = run(at, LineKind::Removed);
        let added = run(at + removed, LineKind::Added);
        if removed + added == 0 {
            let only = (!is_split).then_some(Side::New);
            codes.push(Code { hunk, old: Some(at), new: Some(at), only });
            at += 1;
            continue;
        }
        let pairs = align(lines, at..at + removed, at + removed..at + removed + added);
        let all = |only| pairs.iter().map(move |&(old, new)| Code { hunk, old, new, only });
        if is_split {
            codes.extend(all(None));
        } else {
            codes.extend(all(Some(Side::Old)).filter(|code| code.old.is_some()));
            codes.extend(all(Some(Side::New)).filter(|code| code.new.is_some()));
        }
        at += removed + added;
    }
    codes
}

/// Pairs each line of the shorter side with the most alike of the next few on the longer one.
fn align(
    lines: &[Line],
    old: Range<usize>,
    new: Range<usize>,
) -> Vec<(Option<usize>, Option<usize>)> {
    const LOOK_AHEAD: usize = 8;
    let is_swapped = old.len() > new.len();
    let (short, mut long) = if is_swapped { (new, old) } else { (old, new) };
    let mut pairs = Vec::with_capacity(long.len());
    for line in short.clone() {
        let spare = long.len() - (short.end - line);
        let likeness = |skip: &usize| likeness(&lines[line].text, &lines[long.start + skip].text);
        let skip = (0..=spare.min(LOOK_AHEAD)).rev().max_by_key(likeness).unwrap_or(0);
        pairs.extend(long.by_ref().take(skip).map(|other| (None, Some(other))));
        pairs.push((Some(line), long.next()));
    }
    pairs.extend(long.map(|other| (None, Some(other))));
    pairs
        .into_iter()
        .map(|(short, long)| if is_swapped { (long, short) } else { (short, long) })
        .collect()
}

/// How much two lines share at their ends, which is cheap enough for every line of a diff.
fn likeness(one: &[u8], other: &[u8]) -> usize {
    let (one, other) = (one.trim_ascii().iter(), other.trim_ascii().iter());
    let start = one.clone().zip(other.clone()).take_while(|(a, b)| a == b).count();
    start + one.rev().zip(other.rev()).take_while(|(a, b)| a == b).count()
}
