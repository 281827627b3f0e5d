//! Which words of a line changed.

use std::ops::Range;

use similar::{Algorithm, DiffTag};

use crate::review::Side;

/// Comparing costs the square of the length, and is done while drawing.
const MAX_WORDS: usize = 300;

/// The byte ranges on one side that the other lacks. Lines with little in common have none.
pub fn changed(old: &str, new: &str, side: Side) -> Vec<Range<usize>> {
    let (old_words, new_words) = (words(old), words(new));
    if old_words.len().max(new_words.len()) > MAX_WORDS {
        return Vec::new();
    }
    let words = if side == Side::Old { &old_words } else { &new_words };
    let (mut ranges, mut at, mut kept) = (Vec::<Range<usize>>::new(), 0, 0);
    let mut is_gap_blank = false;
    for operation in similar::capture_diff_slices(Algorithm::Myers, &old_words, &new_words) {
        let text = words
            [if side == Side::Old { operation.old_range() } else { operation.new_range() }]
        .concat();
        let end = at + text.len();
        match ranges.last_mut() {
            _ if operation.tag() == DiffTag::Equal => {
                kept += text.trim().len();
                is_gap_blank = text.trim().is_empty();
            }
            _ if text.is_empty() => {}
            // Two changed words and the space between them read better as one.
            Some(last) if is_gap_blank => last.end = end,
            _ => ranges.push(at..end),
        }
        at = end;
    }
    let is_similar = kept * 5 >= old.trim().len() + new.trim().len();
    if is_similar { ranges } else { Vec::new() }
}

fn words(line: &str) -> Vec<&str> {
    // Chinese and Japanese have no spaces, so each of their characters is a word.
    let joins = |c: char| c == '_' || (c.is_alphanumeric() && c < '\u{2e80}');
    let mut words = Vec::new();
    let mut rest = line;
    while let Some(first) = bstr::ByteSlice::graphemes(rest.as_bytes()).next() {
        let length = rest.find(|c| !joins(c)).unwrap_or(rest.len()).max(first.len());
        words.push(&rest[..length]);
        rest = &rest[length..];
        if words.len() > MAX_WORDS {
            break;
        }
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    fn marked<'a>(old: &str, new: &'a str) -> Vec<&'a str> {
        changed(old, new, Side::New).into_iter().map(|range| &new[range]).collect()
    }

    #[test]
    fn only_the_changed_words_are_marked() {
        assert_eq!(marked("let total = a + b;", "let sum = a + b * 2;"), ["sum", " * 2"]);
        assert_eq!(marked("say(\"こんにちは世界\")", "say(\"こんにちは日本\")"), ["日本"]);
        assert_eq!(marked("return early", "something else entirely"), [""; 0]);
    }
}
