//! Review setup commands: what the repository asks to run, and the decision.

use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::{Screen, those};
use crate::trust::review::{self, Mark, Review, Section};
use crate::trust::{State, Subject};
use crate::tui::Tab;
use crate::tui::data::{Data, Request};
use crate::tui::effect::Effect;
use crate::tui::jobs::setup as jobs;
use crate::tui::keys::{Action, Motion};
use crate::tui::search::Search;
use crate::tui::theme::{ATTENTION, BAD, BOLD, DIM, GOOD, PLAIN};
use crate::tui::widgets::text::{after, fit, wrap_words};
use crate::tui::widgets::{Canvas, Pager, Pane};

#[derive(Default)]
pub struct Setup {
    /// Which of the requests is shown.
    index: usize,
    summary: Pager,
    files: Option<Pager>,
    /// The digest of what was last drawn.
    shown: Option<String>,
    /// It changed while it was on screen, so a key that was on its way must not approve it.
    has_changed: bool,
}

impl Setup {
    fn request<'a>(&self, data: &'a Data) -> Option<&'a Request> {
        data.setup.requests.get(self.index).or(data.setup.requests.first())
    }

    fn pager(&mut self) -> &mut Pager {
        self.files.as_mut().unwrap_or(&mut self.summary)
    }

    fn approve(&mut self, request: &Request, data: &Data) -> Option<Effect> {
        if std::mem::take(&mut self.has_changed) {
            return Some(Effect::say(
                "It has changed since you first saw it. Read it, then press a again.",
            ));
        }
        if !self.summary.has_shown_all() {
            self.files = None;
            self.summary.read_on();
            return Some(Effect::say("There was more. Read on, then press a again."));
        }
        Some(jobs::approve(&data.listing.project, request.consent.subject(), self.shown.clone()?))
    }
}

impl Screen for Setup {
    fn draw(&mut self, canvas: &mut Canvas, area: Rect, data: &Data) {
        let request = self.request(data);
        let state = match request.map(|request| request.consent.state()) {
            Some(State::Approved) => Span::styled("✓ approved", GOOD),
            Some(State::Unapproved | State::Changed) => Span::styled("▲ not approved", ATTENTION),
            _ => Span::default(),
        };
        let title = match request.map(|request| request.consent.subject()) {
            Some(Subject::Config) | None => "Review setup commands",
            Some(_) => "Review skills and MCP servers",
        };
        let inside = canvas.panel(area, Pane::Detail, title, state, true);
        let Some(request) = request else { return };
        let digest = request.consent.digest();
        if self.shown != digest {
            *self = Self {
                index: self.index,
                has_changed: self.shown.is_some(),
                shown: digest,
                ..Self::default()
            };
        }
        let width = Pager::width(inside);
        match (&request.review, request.consent.problem()) {
            (_, Some(problem)) => {
                canvas.advice(inside, "It is invalid, so it is ignored", &problem, &[])
            }
            (Some(_), _) if self.files.is_some() => {
                self.pager().draw(canvas, inside, files(&request.files, width))
            }
            (Some(review), _) => self.summary.draw(canvas, inside, summary(review, width)),
            (None, None) => {
                let advice = "A tutti.toml gives each session its setup, dev servers and check. \
                    `git tutti init` writes a first one.";
                canvas.advice(inside, "This project has no setup commands", advice, &[]);
            }
        }
    }

    fn actions(&self, data: &Data) -> Vec<Action> {
        let Some(request) = self.request(data) else { return Vec::new() };
        those([
            (Action::ApproveSetup, request.consent.is_due()),
            (Action::NotNow, request.consent.is_due()),
            (Action::ViewFiles, request.review.is_some()),
            (Action::Revoke, request.consent.state() == State::Approved),
            (Action::OtherRequest, data.setup.requests.len() > 1),
        ])
    }

    fn act(&mut self, action: Action, data: &Data) -> Option<Effect> {
        let request = self.request(data)?;
        match action {
            Action::ApproveSetup => return self.approve(request, data),
            Action::NotNow => return Some(Effect::Open(Tab::Sessions)),
            Action::Revoke => {
                return Some(jobs::revoke(&data.listing.project, request.consent.subject()));
            }
            Action::ViewFiles => self.files = self.files.is_none().then(Pager::default),
            Action::OtherRequest => {
                *self =
                    Self { index: (self.index + 1) % data.setup.requests.len(), ..Self::default() }
            }
            _ => {}
        }
        None
    }

    fn go(&mut self, motion: Motion, _: &Data) -> Effect {
        self.pager().scroll(motion);
        Effect::Nothing
    }

    fn find(&mut self, search: &Search, _: &Data) -> Option<Effect> {
        self.pager().find(search).then(Effect::default)
    }
}

fn plain(text: &str, style: ratatui::style::Style, width: usize) -> Vec<Line<'static>> {
    wrap_words(&Span::styled(text, style).into(), width)
}

fn summary(review: &Review, width: usize) -> Vec<Line<'static>> {
    let mut lines = plain(&review.title, BOLD, width);
    lines.extend(review.remark.iter().flat_map(|remark| plain(remark, PLAIN, width)));
    let is_marked =
        review.sections.iter().flat_map(|it| &it.lines).any(|line| line.mark != Mark::Same);
    for section in &review.sections {
        lines.push(Line::default());
        lines.extend(plain(&section.title, BOLD, width));
        lines.extend(
            section.lines.iter().flat_map(|line| item(line, if is_marked { 10 } else { 2 }, width)),
        );
    }
    lines.push(Line::default());
    lines.extend(plain(&format!("Digest {}", review.digest), DIM, width));
    lines
}

/// Each row of the repository's text has a bar before it, so that none can pass for one of ours.
fn item(line: &review::Line, mark_width: usize, width: usize) -> Vec<Line<'static>> {
    let mark = match line.mark {
        Mark::Same => Span::default(),
        Mark::New => Span::styled("  new", GOOD),
        Mark::Changed => Span::styled("  changed", ATTENTION),
        Mark::Removed => Span::styled("  removed", BAD),
    };
    let mut start = after(fit(mark, mark_width), format!("{:8}", line.label).into());
    let indent = " ".repeat(start.width());
    let room = width.saturating_sub(indent.len() + 2);
    let rows = line.rows.iter().flat_map(|row| plain(row, PLAIN, room)).map(|row| ("│ ", row));
    let note = line
        .note
        .iter()
        .flat_map(|note| plain(note, if line.is_warning { ATTENTION } else { DIM }, room));
    let note = note.enumerate().map(|(nth, row)| (if nth == 0 { "└ " } else { "  " }, row));
    let rows = rows.chain(note).map(|(bar, row)| {
        after(
            std::mem::replace(&mut start, indent.clone().into()),
            after(Span::styled(bar, DIM), row),
        )
    });
    rows.collect()
}

fn files(sections: &[Section], width: usize) -> Vec<Line<'static>> {
    let mut lines = Vec::new();
    for section in sections {
        lines.extend(plain(&section.title, BOLD, width));
        for line in &section.lines {
            let (sign, style) = match line.mark {
                Mark::New => ("+ │ ", GOOD),
                Mark::Removed => ("- │ ", BAD),
                Mark::Same | Mark::Changed => ("  │ ", PLAIN),
            };
            let rows = plain(&line.rows.concat(), style, width.saturating_sub(4));
            lines.extend(rows.into_iter().map(|row| after(Span::styled(sign, style), row)));
        }
        lines.push(Line::default());
    }
    lines
}
