//! How a card looks: small in its column, and in full.

use ratatui::text::{Line, Span};

use crate::base::text;
use crate::board::{Check, Column, Listed, Origin};
use crate::tui::theme::{self, ACCENT, ATTENTION, BAD, BOLD, DIM, GOOD, PLAIN};
use crate::tui::widgets::text::{Break, brief, fit, prose, spread, wrap};

pub fn tile(listed: &Listed, width: usize) -> Vec<Line<'static>> {
    let card = &listed.card;
    let title =
        Line::from(vec![Span::styled(format!("#{} ", card.id), DIM), brief(&card.title, PLAIN)]);
    let mut lines = wrap(&title, width, Break::AfterWords, 3);
    if let [_, second, third] = &mut lines[..] {
        second.spans.append(&mut third.spans);
        *second = fit(second.clone(), width);
        lines.pop();
    }
    let outcome = card.outcome.as_ref().filter(|_| card.column != Column::Doing);
    let signed = |sign: &str, style| Span::styled(format!("{sign} {}", listed.progress()), style);
    let progress = match (card.column, outcome, listed.state) {
        (Column::Doing, ..) if card.checking => Some(signed("●", ACCENT)),
        (.., state) if listed.is_with_agent() => state.map(theme::state),
        (Column::Done, ..) => Some(signed("✓", GOOD)),
        (_, Some(outcome), _) => Some(match outcome.check {
            _ if outcome.outdated => signed("!", ATTENTION),
            Check::Passed => signed("✓", GOOD),
            Check::Failed { .. } => signed("✗", BAD),
            Check::NotRun { .. } => signed("·", DIM),
        }),
        _ => (card.origin == Origin::Tracker).then(|| Span::styled("from a tracker", DIM)),
    };
    let counts =
        Line::from_iter(outcome.into_iter().flat_map(|it| theme::counts(it.added, it.removed)));
    lines.extend(progress.map(|progress| match progress.width() + counts.width() < width {
        true => spread(progress, counts, width),
        false => fit(progress, width),
    }));
    lines.push(Line::default());
    lines
}

/// What a reviewer wants first comes first.
pub fn in_full(listed: &Listed) -> Vec<Line<'static>> {
    let fact = |(label, value): (&str, String)| {
        Line::from(vec![
            Span::styled(format!("{label:9}"), DIM),
            text::summary(&value, 2000).into(),
        ])
    };
    let mut lines: Vec<_> = listed.facts().into_iter().map(fact).collect();
    for (heading, text) in listed.card.texts() {
        lines.extend((!lines.is_empty()).then(Line::default));
        lines.push(Span::styled(heading, BOLD).into());
        lines.extend(prose(text, PLAIN));
    }
    if lines.is_empty() {
        lines = prose(&listed.card.title, PLAIN);
    }
    lines
}
