//! A file for each tab.

mod board;
mod card;
mod changes;
mod checkpoints;
mod diff_pane;
mod session;
mod sessions;
mod setup;

use anyhow::Result;
use ratatui::layout::Rect;

pub use sessions::step_through_sessions;

use super::data::{Data, DiffKey, LoadedDiff};
use super::diff::DiffView;
use super::effect::Effect;
use super::keys::{Action, Motion};
use super::search::Search;
use super::widgets::{Canvas, Pane, Spot};
use crate::ship::Range;

#[derive(Clone, Copy, PartialEq)]
pub enum Press {
    Down,
    Drag,
    Up,
}

pub trait Screen {
    fn draw(&mut self, canvas: &mut Canvas, area: Rect, data: &Data);

    /// What can be done now, the most useful first.
    fn actions(&self, data: &Data) -> Vec<Action>;

    /// `None` if there is nothing to do it to.
    fn act(&mut self, action: Action, data: &Data) -> Option<Effect>;

    fn go(&mut self, motion: Motion, data: &Data) -> Effect;

    /// The mouse wheel, over `pane`.
    fn scroll(&mut self, _pane: Pane, motion: Motion, data: &Data) -> Effect {
        self.go(motion, data)
    }

    fn click(&mut self, _spot: Spot, _press: Press, _data: &Data) -> Effect {
        Effect::Nothing
    }

    /// `None` if nothing matches.
    fn find(&mut self, search: &Search, data: &Data) -> Option<Effect>;

    /// The diff of the selected session that it wants to [`Self::receive`].
    fn range(&self, _data: &Data) -> Option<Range> {
        None
    }

    fn receive(&mut self, _key: DiffKey, _loaded: Result<LoadedDiff>, _data: &Data) {}

    fn diff(&self, _data: &Data) -> Option<&DiffView> {
        None
    }
}

/// In the order of the tabs.
pub fn all() -> [Box<dyn Screen>; 5] {
    [
        Box::<sessions::Sessions>::default(),
        Box::<changes::Changes>::default(),
        Box::<checkpoints::Checkpoints>::default(),
        Box::<board::Board>::default(),
        Box::<setup::Setup>::default(),
    ]
}

/// What a screen about sessions shows while there are none.
fn draw_welcome(canvas: &mut Canvas, area: Rect, data: &Data) {
    let inside = canvas.panel(area, Pane::Detail, "git tutti", "", false);
    let advice = "A session is a coding agent in a sandboxed worktree of its own, with a checkpoint \
        after every turn. Start one now, or line up work on the Board with 4.";
    let headline = match data.listing.sessions.len() {
        0 => "No sessions yet".into(),
        archived => format!("No open sessions; z on Sessions shows {archived} archived"),
    };
    canvas.advice(inside, &headline, advice, &[Action::NewSession]);
}

/// The actions whose condition holds.
fn those<const N: usize>(actions: [(Action, bool); N]) -> Vec<Action> {
    actions.into_iter().filter_map(|(action, holds)| holds.then_some(action)).collect()
}
