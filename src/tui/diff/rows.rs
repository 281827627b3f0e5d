//! The order of things in a diff.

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

/// The first removed line of a block stands for its first added line, and so on.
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
        let code = |nth: usize, only| {
            let (old, new) =
                ((nth < removed).then_some(at + nth), (nth < added).then_some(at + removed + nth));
            Code { hunk, old, new, only }
        };
        if is_split {
            codes.extend((0..removed.max(added)).map(|nth| code(nth, None)));
        } else {
            codes.extend((0..removed).map(|nth| code(nth, Some(Side::Old))));
            codes.extend((0..added).map(|nth| code(nth, Some(Side::New))));
        }
        at += removed + added;
    }
    codes
}
