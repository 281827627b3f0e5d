//! Fitting text into columns, by what it takes on screen and never through a character.

use jiff::Timestamp;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use crate::base::text;
use crate::tui::theme::{DIM, PLAIN};

pub const TAB: &str = "    ";

#[derive(Clone, Copy, PartialEq)]
pub enum Break {
    AfterWords,
    Anywhere,
}

/// At least one line, and at most `limit`. Nothing is dropped from those, not even a space.
pub fn wrap(line: &Line, width: usize, how: Break, limit: usize) -> Vec<Line<'static>> {
    let mut lines = Vec::new();
    let mut row: Vec<(&str, Style)> = Vec::new();
    let mut used = 0;
    for grapheme in line.styled_graphemes(PLAIN) {
        let needed = grapheme.symbol.width();
        while used + needed > width && !row.is_empty() {
            // Chinese and Japanese may break after any character.
            let last_gap = row.iter().rposition(|(symbol, _)| *symbol == " " || symbol.width() > 1);
            let follows_text = |gap: &usize| row[..*gap].iter().any(|(symbol, _)| *symbol != " ");
            let gap = last_gap.filter(|gap| how == Break::AfterWords && follows_text(gap));
            let end = gap.map_or(row.len(), |gap| gap + 1);
            lines.push(joined(row.drain(..end)));
            if lines.len() >= limit {
                return lines;
            }
            used = row.iter().map(|(symbol, _)| symbol.width()).sum();
        }
        row.push((grapheme.symbol, grapheme.style));
        used += needed;
    }
    lines.push(joined(row.drain(..)));
    lines
}

fn joined<'a>(graphemes: impl Iterator<Item = (&'a str, Style)>) -> Line<'static> {
    let mut spans: Vec<Span> = Vec::new();
    for (symbol, style) in graphemes {
        match spans.last_mut() {
            Some(last) if last.style == style => last.content.to_mut().push_str(symbol),
            _ => spans.push(Span::styled(symbol.to_owned(), style)),
        }
    }
    spans.into()
}

pub fn wrap_words(line: &Line, width: usize) -> Vec<Line<'static>> {
    wrap(line, width, Break::AfterWords, usize::MAX)
}

/// One line of exactly `width` columns, which ends in `…` if it was cut.
pub fn fit<'a>(line: impl Into<Line<'a>>, width: usize) -> Line<'static> {
    let line = line.into();
    let is_cut = line.width() > width;
    let room = width.saturating_sub(is_cut.into());
    let mut fitted = wrap(&line, room, Break::Anywhere, 1).remove(0);
    if fitted.width() > room {
        fitted = Line::default();
    }
    if is_cut && width > 0 {
        fitted.push_span(Span::styled("…", DIM));
    }
    fitted.push_span(" ".repeat(width.saturating_sub(fitted.width())));
    fitted
}

/// `left` and `right` at the two ends of `width` columns. It is `left` that gets cut.
pub fn spread<'a>(
    left: impl Into<Line<'a>>,
    right: impl Into<Line<'static>>,
    width: usize,
) -> Line<'static> {
    let right = right.into();
    let gap = usize::from(right.width() > 0);
    let mut line = fit(left, width.saturating_sub(right.width() + gap));
    line.push_span(" ".repeat(gap));
    line.spans.extend(right.spans);
    line
}

pub fn after(prefix: impl Into<Line<'static>>, rest: Line<'static>) -> Line<'static> {
    let mut line = prefix.into();
    line.spans.extend(rest.spans);
    line
}

/// Anyone's text, made harmless.
pub fn prose(prose: &str, style: Style) -> Vec<Line<'static>> {
    let lines = prose.lines().map(|line| text::harmless(line).replace('\t', TAB));
    lines.map(|line| Span::styled(line, style).into()).collect()
}

/// The first line of anyone's text, made harmless.
pub fn brief(prose: &str, style: Style) -> Span<'static> {
    Span::styled(text::summary(prose, 400), style)
}

/// Always three columns wide.
pub fn age(time: Timestamp) -> Span<'static> {
    let age = match time.duration_until(Timestamp::now()).as_mins() {
        ..1 => "now".into(),
        minutes @ ..60 => format!("{minutes}m"),
        minutes @ ..2880 => format!("{}h", minutes / 60),
        minutes => format!("{}d", (minutes / 1440).min(99)),
    };
    Span::styled(format!("{age:>3}"), DIM)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wrapped(text: &str, width: usize) -> Vec<String> {
        wrap_words(&text.into(), width).iter().map(Line::to_string).collect()
    }

    #[test]
    fn wrapping_keeps_words_and_wide_characters_whole() {
        assert_eq!(wrapped("one two three", 8), ["one two ", "three"]);
        assert_eq!(wrapped("abcdefghij", 4), ["abcd", "efgh", "ij"]);
        assert_eq!(wrapped("a 日本語です", 5), ["a 日", "本語", "です"]);
        assert_eq!(wrapped("👩\u{200d}💻👩\u{200d}💻", 3), ["👩\u{200d}💻", "👩\u{200d}💻"]);
    }

    #[test]
    fn a_fitted_line_has_exactly_its_width() {
        assert_eq!(fit("日本語です", 6).to_string(), "日本… ");
        for width in 0..12 {
            assert_eq!(fit("日本語です", width).width(), width);
        }
    }
}
