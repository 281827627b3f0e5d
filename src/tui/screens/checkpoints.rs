//! Checkpoints: a session's timeline, and what each step of it changed.

use anyhow::Result;
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::text::{Line, Span};

use super::diff_pane::DiffPane;
use super::{Press, Screen, draw_welcome, those};
use crate::base::text;
use crate::checkpoint::{Details, Kind};
use crate::ship::Range;
use crate::tui::data::{Data, DiffKey, LoadedDiff};
use crate::tui::diff::DiffView;
use crate::tui::effect::Effect;
use crate::tui::jobs::{checkpoints, sessions};
use crate::tui::keys::{Action, Motion};
use crate::tui::search::Search;
use crate::tui::theme::{self, ACCENT, ATTENTION, DIM, PLAIN};
use crate::tui::widgets::text::{after, age, brief, fit, prose, spread, wrap_words};
use crate::tui::widgets::{Canvas, List, Pane, Spot};

#[derive(Default)]
pub struct Checkpoints {
    list: List,
    /// A session's name and one of its checkpoints. Without one, the newest is selected.
    picked: Option<(String, u32)>,
    pane: DiffPane,
    is_in_diff: bool,
}

fn newest_first(data: &Data) -> Vec<&Details> {
    let all = data.selected.as_ref().and_then(|name| data.checkpoints.get(name));
    all.into_iter().flatten().rev().collect()
}

impl Checkpoints {
    fn selected(&self, data: &Data) -> usize {
        let picked = self.picked.as_ref().filter(|(name, _)| data.selected.as_ref() == Some(name));
        picked
            .and_then(|(_, id)| newest_first(data).iter().position(|it| it.id == *id))
            .unwrap_or(0)
    }

    fn current<'a>(&self, data: &'a Data) -> Option<&'a Details> {
        newest_first(data).get(self.selected(data)).copied()
    }

    fn pick(&mut self, at: usize, data: &Data) {
        let id = newest_first(data).get(at).filter(|_| at > 0).map(|checkpoint| checkpoint.id);
        self.picked = data.selected.clone().zip(id);
    }

    fn step(&mut self, motion: Motion, data: &Data) {
        self.pick(
            motion.apply(self.selected(data), newest_first(data).len(), self.list.page),
            data,
        );
    }

    fn view(&mut self, data: &Data) -> Option<&mut DiffView> {
        self.pane.view_mut(self.range(data), data)
    }
}

impl Screen for Checkpoints {
    fn draw(&mut self, canvas: &mut Canvas, area: Rect, data: &Data) {
        let Some(entry) = data.current() else { return draw_welcome(canvas, area, data) };
        let all = newest_first(data);
        let [list, detail] = canvas.split(area, all.len());
        let (name, state) = (text::visible(entry.session.name()), theme::state(entry.status.state));
        let inside = canvas.panel(list, Pane::List, name, state, !self.is_in_diff);
        let (selected, is_wide) = (self.selected(data), canvas.is_wide());
        self.list.draw(canvas, (inside, Pane::List), all.len(), Some(selected), |at, width| {
            row(all[at], is_wide, width)
        });
        let Some(checkpoint) = self.current(data) else {
            canvas.panel(detail, Pane::Detail, "Checkpoint", "", false);
            return;
        };
        let total = self.diff(data).map(|view| view.document.total());
        let counts =
            Line::from_iter(total.into_iter().flat_map(|it| theme::counts(it.added, it.removed)));
        let inside = canvas.panel(
            detail,
            Pane::Detail,
            format!("Checkpoint {}", checkpoint.id),
            counts,
            self.is_in_diff,
        );
        let mut about = prose(checkpoint.label.as_deref().unwrap_or_default(), PLAIN.italic());
        about.retain(|line| line.width() > 0);
        if !checkpoint.skipped.is_empty() {
            about.insert(
                0,
                Span::styled(
                    format!("! It skips {}", text::some_of(&checkpoint.skipped)),
                    ATTENTION,
                )
                .into(),
            );
        }
        let about =
            about.iter().flat_map(|line| wrap_words(line, inside.width.saturating_sub(4).into()));
        let about: Vec<_> = about
            .take(usize::from(inside.height / 4))
            .map(|it| after(Span::styled("│ ", ACCENT), it))
            .collect();
        let height = about.len() as u16 + u16::from(!about.is_empty());
        let [top, rest] = Layout::vertical([height.into(), Constraint::Fill(1)]).areas(inside);
        canvas.lines(top.inner(Margin::new(1, 0)), about);
        let if_empty = match checkpoint.kind {
            Kind::Start => {
                ("The session began here", "Restoring it takes back all that came later.")
            }
            _ => ("No files changed", "They are as in the checkpoint before."),
        };
        self.pane.draw(canvas, rest, (self.range(data), data), self.is_in_diff, if_empty);
    }

    fn actions(&self, data: &Data) -> Vec<Action> {
        let Some(entry) = data.current() else { return vec![Action::NewSession] };
        let is_open = entry.session.has_worktree();
        let has_files = self.diff(data).is_some_and(|view| view.file().is_some());
        let mut actions = those([
            (Action::Restore, is_open),
            (
                Action::Undo,
                is_open && newest_first(data).iter().any(|it| it.kind == Kind::BeforeRestore),
            ),
            (Action::TakeCheckpoint, is_open),
            (Action::OpenFile, has_files && !self.is_in_diff),
        ]);
        actions.extend(DiffPane::ACTIONS.into_iter().filter(|_| has_files));
        actions
    }

    fn act(&mut self, action: Action, data: &Data) -> Option<Effect> {
        let Some(entry) = data.current() else { return Some(sessions::new(data)) };
        match action {
            Action::Restore => {
                return Some(checkpoints::restore(entry, Some(self.current(data)?.id)));
            }
            Action::Undo => return Some(checkpoints::restore(entry, None)),
            Action::TakeCheckpoint => return Some(checkpoints::take(&entry.session)),
            Action::OpenFile => self.is_in_diff = true,
            _ => self.pane.act(action),
        }
        None
    }

    fn go(&mut self, motion: Motion, data: &Data) -> Effect {
        match self.is_in_diff {
            true => self.is_in_diff = self.view(data).is_some_and(|view| view.go(motion)),
            false if motion == Motion::Right => self.is_in_diff = true,
            false => self.step(motion, data),
        }
        Effect::Nothing
    }

    fn scroll(&mut self, pane: Pane, motion: Motion, data: &Data) -> Effect {
        match pane {
            Pane::List => self.step(motion, data),
            _ => self.view(data).into_iter().for_each(|view| view.scroll(motion)),
        }
        Effect::Nothing
    }

    fn click(&mut self, spot: Spot, press: Press, data: &Data) -> Effect {
        if press == Press::Down {
            self.is_in_diff = spot.pane == Pane::Detail;
            match spot.row {
                Some(row) if !self.is_in_diff => self.pick(row, data),
                _ => self.pane.click(spot, press),
            }
        }
        Effect::Nothing
    }

    fn find(&mut self, search: &Search, data: &Data) -> Option<Effect> {
        if self.is_in_diff {
            return self.view(data)?.find(search).then(Effect::default);
        }
        let all = newest_first(data);
        let matches = |at: usize| search.matches(all[at].label.as_deref().unwrap_or_default());
        self.pick(search.from(self.selected(data), all.len(), matches)?, data);
        Some(Effect::Nothing)
    }

    fn range(&self, data: &Data) -> Option<Range> {
        self.current(data).map(|checkpoint| Range::Checkpoint(checkpoint.id))
    }

    fn receive(&mut self, key: DiffKey, loaded: Result<LoadedDiff>, _: &Data) {
        self.pane.receive(key, loaded, Vec::new());
    }

    fn diff(&self, data: &Data) -> Option<&DiffView> {
        self.pane.view(self.range(data), data)
    }
}

fn row(checkpoint: &Details, is_wide: bool, width: usize) -> Vec<Line<'static>> {
    let (dot, style) = match checkpoint.kind {
        Kind::Turn => ("●", ACCENT),
        Kind::Manual => ("◆", ATTENTION.not_bold()),
        _ => ("○", DIM),
    };
    let kind = checkpoint.kind.to_string().replace('-', " ");
    let start = Line::from(vec![
        Span::styled(dot, style),
        format!(" {:<2} ", checkpoint.id).into(),
        Span::styled(kind, style),
    ]);
    let (label, age) =
        (brief(checkpoint.label.as_deref().unwrap_or_default(), PLAIN), age(checkpoint.time));
    if !is_wide {
        return vec![spread(after(fit(start, 20), label.into()), age, width)];
    }
    let thread = Span::styled(if checkpoint.id > 1 { "│    " } else { "     " }, DIM);
    vec![spread(start, age, width), fit(vec![thread, label], width)]
}
