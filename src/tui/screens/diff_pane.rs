//! The pane with a diff in it, which Changes and Checkpoints share.

use anyhow::Result;
use ratatui::layout::Rect;

use super::Press;
use crate::base::Problem;
use crate::ship::Range;
use crate::tui::data::{Data, DiffKey, LoadedDiff};
use crate::tui::diff::{DiffView, Marks};
use crate::tui::keys::{Action, Motion};
use crate::tui::widgets::{Canvas, Spot};

#[derive(Default)]
pub struct DiffPane {
    loaded: Option<(DiffKey, Result<DiffView, Problem>)>,
    is_split: bool,
}

fn is_wanted((name, range): &DiffKey, wanted: Option<Range>, data: &Data) -> bool {
    data.selected.as_ref() == Some(name) && wanted == Some(*range)
}

impl DiffPane {
    pub const ACTIONS: [Action; 5] = [
        Action::Layout,
        Action::NextFile,
        Action::PreviousFile,
        Action::NextHunk,
        Action::PreviousHunk,
    ];

    /// Only if it is of this range of the selected session.
    pub fn view(&self, range: Option<Range>, data: &Data) -> Option<&DiffView> {
        self.loaded.as_ref().filter(|(key, _)| is_wanted(key, range, data))?.1.as_ref().ok()
    }

    pub fn view_mut(&mut self, range: Option<Range>, data: &Data) -> Option<&mut DiffView> {
        self.loaded.as_mut().filter(|(key, _)| is_wanted(key, range, data))?.1.as_mut().ok()
    }

    pub fn receive(&mut self, key: DiffKey, loaded: Result<LoadedDiff>, seen: Vec<bool>) {
        let shown =
            self.loaded.take().filter(|(shown, _)| *shown == key).and_then(|(_, view)| view.ok());
        let view =
            loaded.map_err(|error| Problem::of(&error)).map(|LoadedDiff { document, comments }| {
                let marks = Marks { comments, seen };
                match shown {
                    Some(mut view) => {
                        view.update(document, marks, self.is_split);
                        view
                    }
                    None => DiffView::new(document, marks, self.is_split),
                }
            });
        self.loaded = Some((key, view));
    }

    pub fn act(&mut self, action: Action) {
        let Some((_, Ok(view))) = &mut self.loaded else { return };
        match action {
            Action::Layout => {
                self.is_split = !view.is_split();
                view.set_split(self.is_split);
            }
            Action::NextFile => view.step_through_files(Motion::Down, 0),
            Action::PreviousFile => view.step_through_files(Motion::Up, 0),
            Action::NextHunk => view.step_through_hunks(Motion::Down),
            Action::PreviousHunk => view.step_through_hunks(Motion::Up),
            _ => {}
        }
    }

    pub fn click(&mut self, spot: Spot, press: Press) {
        if let (Some((_, Ok(view))), Some(row), Press::Down | Press::Drag) =
            (&mut self.loaded, spot.row, press)
        {
            view.point_at(row, spot.side, press == Press::Drag);
        }
    }

    /// `if_empty` is the headline and the advice for a diff with no files.
    pub fn draw(
        &mut self,
        canvas: &mut Canvas,
        inside: Rect,
        (range, data): (Option<Range>, &Data),
        shows_cursor: bool,
        if_empty: (&str, &str),
    ) {
        match self
            .loaded
            .as_mut()
            .filter(|(key, _)| is_wanted(key, range, data))
            .map(|it| &mut it.1)
        {
            None => canvas.advice(inside, "", "Reading…", &[]),
            Some(Ok(view)) if view.document.files.is_empty() => {
                canvas.advice(inside, if_empty.0, if_empty.1, &[])
            }
            Some(Ok(view)) => view.draw(canvas, inside, shows_cursor),
            Some(Err(problem)) => {
                let advice =
                    format!("{}\n{}", problem.what, problem.fix.as_deref().unwrap_or_default());
                canvas.advice(inside, "The diff cannot be read", &advice, &[]);
            }
        }
    }
}
