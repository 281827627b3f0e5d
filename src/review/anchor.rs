//! Finding the lines of one version of a file in a later one.

use std::ops::Range;

use super::hunks;

#[derive(Debug, PartialEq, Eq)]
pub struct Followed {
    /// Indexes from 0. Not empty, even if the file is.
    pub lines: Range<usize>,
    /// The lines were rewritten or removed, and these are in their place.
    pub outdated: bool,
}

pub fn follow(then: &[u8], lines: Range<usize>, now: &[u8]) -> Followed {
    let trimmed = |text| hunks::lines(text).into_iter().map(<[u8]>::trim_ascii).collect::<Vec<_>>();
    let (then, now) = (trimmed(then), trimmed(now));
    let steps = hunks::steps(&then, &now);
    let place = |index: usize| {
        let step = steps.iter().find(|step| step.old.contains(&index));
        let place = step.map_or(index, |step| {
            step.new.start + (index - step.old.start).min(step.new.len().saturating_sub(1))
        });
        place.min(now.len().saturating_sub(1))
    };
    let found = place(lines.start)..place(lines.end - 1) + 1;
    let quote = then.get(lines).unwrap_or_default();
    if now.get(found.clone()) == Some(quote) {
        return Followed { lines: found, outdated: false };
    }
    // Code that was moved shows in a diff as removed here and added there.
    let added = steps.iter().filter(|step| !step.is_equal).flat_map(|step| step.new.clone());
    let mut moved = added.filter(|start| !quote.is_empty() && now[*start..].starts_with(quote));
    match (moved.next(), moved.next()) {
        (Some(start), None) => Followed { lines: start..start + quote.len(), outdated: false },
        _ => Followed { lines: found, outdated: true },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn follow_b(now: &str) -> (Range<usize>, bool) {
        let followed = follow(b"a\nb\nc\nd\ne\n", 1..2, now.as_bytes());
        (followed.lines, followed.outdated)
    }

    #[test]
    fn a_line_is_followed_when_it_is_pushed_down_indented_or_moved() {
        assert_eq!(follow_b("x\ny\na\nb\nc\nd\ne\n"), (3..4, false));
        assert_eq!(follow_b("if\n  a\n  b\nc\nd\ne\n"), (2..3, false));
        assert_eq!(follow_b("a\nc\nd\ne\nb"), (4..5, false));
    }

    #[test]
    fn a_line_that_is_gone_gives_its_place() {
        assert_eq!(follow_b("x\na\nB\nc\nd\ne\n"), (2..3, true));
        assert_eq!(follow_b("a\n"), (0..1, true));
        assert_eq!(follow_b(""), (0..1, true));
    }
}
