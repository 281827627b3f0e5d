//! Changes: review a session's work, and ship it.

use anyhow::Result;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line, Span};

use super::diff_pane::DiffPane;
use super::{Press, Screen, draw_welcome, those};
use crate::base::{bytes, text};
use crate::board::Column;
use crate::session::Session;
use crate::ship::{self, Range};
use crate::tui::data::{Data, DiffKey, LoadedDiff};
use crate::tui::dialog::Dialog;
use crate::tui::diff::DiffView;
use crate::tui::effect::Effect;
use crate::tui::jobs::{cards, sessions, shipping};
use crate::tui::keys::{Action, Motion};
use crate::tui::search::Search;
use crate::tui::theme::{self, ATTENTION, DIM, GOOD, PLAIN};
use crate::tui::widgets::text::{fit, spread};
use crate::tui::widgets::{Canvas, List, Pane, Spot};

const RANGE: Option<Range> = Some(Range::Base);

#[derive(Default)]
pub struct Changes {
    files: List,
    pane: DiffPane,
    is_in_files: bool,
}

impl Screen for Changes {
    fn draw(&mut self, canvas: &mut Canvas, mut area: Rect, data: &Data) {
        let Some(entry) = data.current() else { return draw_welcome(canvas, area, data) };
        let view = self.pane.view(RANGE, data);
        if let Some(left_out) =
            view.map(|view| &view.document.diff.left_out).filter(|it| !it.is_empty())
        {
            let [rest, last] = Layout::vertical([Constraint::Fill(1), 1.into()]).areas(area);
            let note = format!(" ! Changed too, but not in this diff: {}", text::some_of(left_out));
            canvas.lines(last, [fit(Span::styled(note, ATTENTION), last.width.into())]);
            area = rest;
        }
        let mut remark = Line::from(theme::state(entry.status.state));
        if let Some(view) = view.filter(|view| !view.document.files.is_empty()) {
            let (files, total) = (view.document.files.len(), view.document.total());
            let [list, detail] = canvas.split(area, files);
            let seen = view.marks.seen.iter().filter(|is_seen| **is_seen).count();
            let mut summary = Line::from(Span::styled(format!("{seen}/{files} seen  "), DIM));
            summary.extend(theme::counts(total.added, total.removed));
            let inside = canvas.panel(list, Pane::List, "Files", summary, self.is_in_files);
            self.files.draw(canvas, (inside, Pane::List), files, view.file(), |at, width| {
                vec![file(view, at, width)]
            });
            if view.marks.unsent() > 0 {
                let unsent = format!("{} to send  ", text::count(view.marks.unsent(), "comment"));
                remark.spans.insert(0, Span::styled(unsent, ATTENTION));
            }
            area = detail;
        }
        let inside = canvas.panel(
            area,
            Pane::Detail,
            text::visible(entry.session.name()),
            remark,
            !self.is_in_files,
        );
        let if_empty = (
            "No changes yet",
            "What the agent edits shows up here as it works. [ and ] go to the other sessions.",
        );
        self.pane.draw(canvas, inside, (RANGE, data), true, if_empty);
    }

    fn actions(&self, data: &Data) -> Vec<Action> {
        let Some(entry) = data.current() else { return vec![Action::NewSession] };
        let view = self.pane.view(RANGE, data).filter(|view| view.file().is_some());
        let (has_files, is_open) = (view.is_some(), entry.session.has_worktree());
        let is_on_comment = view.is_some_and(|view| view.comment().is_some());
        let is_in_review =
            data.card_of(&entry.session).is_some_and(|it| it.card.column == Column::Review);
        let mut actions = those([
            (Action::OpenFile, has_files && self.is_in_files),
            (Action::Comment, has_files && !is_on_comment),
            (Action::EditComment, is_on_comment),
            (Action::DeleteComment, is_on_comment),
            (Action::MarkSeen, has_files),
            (Action::SendComments, is_open),
            (Action::ApproveCard, is_in_review),
            (Action::Commit, is_open && has_files),
            (Action::Push, is_open && has_files),
            (Action::PullRequest, is_open && has_files),
            (Action::ReturnCard, is_in_review),
            (Action::Select, has_files),
        ]);
        actions.extend(DiffPane::ACTIONS.into_iter().filter(|_| has_files));
        actions
    }

    fn act(&mut self, action: Action, data: &Data) -> Option<Effect> {
        let Some(session) = data.current().map(|entry| &entry.session) else {
            return Some(sessions::new(data));
        };
        let view = self.pane.view_mut(RANGE, data);
        match action {
            Action::Comment => return Some(comment(session, view?)),
            Action::EditComment => return Some(shipping::edit_comment(session, view?.comment()?)),
            Action::DeleteComment => {
                return Some(shipping::delete_comment(session, view?.comment()?));
            }
            Action::SendComments => {
                return Some(sessions::send_comments(
                    session,
                    view.map_or(0, |it| it.marks.unsent()),
                ));
            }
            Action::Commit => return Some(shipping::commit(session)),
            Action::Push => return Some(shipping::push(session)),
            Action::PullRequest => return Some(shipping::pull_request(session)),
            Action::ApproveCard => return Some(cards::approve(&data.card_of(session)?.card, data)),
            Action::ReturnCard => {
                return Some(cards::send_back(&data.card_of(session)?.card, data));
            }
            Action::MarkSeen => {
                return toggle_seen(session, view?)
                    .err()
                    .map(|error| Dialog::failure("Marking", &error).into());
            }
            Action::Select => view?.toggle_selection(),
            Action::OpenFile => self.is_in_files = false,
            _ => self.pane.act(action),
        }
        None
    }

    fn go(&mut self, motion: Motion, data: &Data) -> Effect {
        match self.pane.view_mut(RANGE, data) {
            Some(_) if self.is_in_files && motion == Motion::Right => self.is_in_files = false,
            Some(view) if self.is_in_files => view.step_through_files(motion, self.files.page),
            Some(view) => self.is_in_files = !view.go(motion),
            None => {}
        }
        Effect::Nothing
    }

    fn scroll(&mut self, pane: Pane, motion: Motion, data: &Data) -> Effect {
        match self.pane.view_mut(RANGE, data) {
            Some(view) if pane == Pane::List => view.step_through_files(motion, 0),
            Some(view) => view.scroll(motion),
            None => {}
        }
        Effect::Nothing
    }

    fn click(&mut self, spot: Spot, press: Press, data: &Data) -> Effect {
        if press == Press::Down {
            self.is_in_files = spot.pane == Pane::List;
        }
        if spot.pane == Pane::Detail && !self.is_in_files {
            self.pane.click(spot, press);
        }
        let (Some(entry), Some(view)) = (data.current(), self.pane.view_mut(RANGE, data)) else {
            return Effect::Nothing;
        };
        match (spot.pane, spot.row, press) {
            (Pane::List, Some(row), Press::Down) => view.go_to_file(row),
            (Pane::Detail, Some(_), Press::Up)
                if !self.is_in_files && view.selection().is_some() =>
            {
                return comment(&entry.session, view);
            }
            _ => {}
        }
        Effect::Nothing
    }

    fn find(&mut self, search: &Search, data: &Data) -> Option<Effect> {
        self.pane.view_mut(RANGE, data)?.find(search).then(Effect::default)
    }

    fn range(&self, _: &Data) -> Option<Range> {
        RANGE
    }

    fn receive(&mut self, key: DiffKey, loaded: Result<LoadedDiff>, data: &Data) {
        let Some(entry) = data.entry(&key.0).filter(|_| Some(key.1) == RANGE) else { return };
        // Read here, as a mark made while the diff was being read would else be lost from view.
        let seen = ship::seen(&entry.session);
        let files = loaded.iter().flat_map(|loaded| &loaded.document.files);
        let seen = files.map(|file| seen.is_seen(&file.change)).collect();
        self.pane.receive(key, loaded, seen);
    }

    fn diff(&self, data: &Data) -> Option<&DiffView> {
        self.pane.view(RANGE, data)
    }
}

fn comment(session: &Session, view: &mut DiffView) -> Effect {
    let Some(selection) = view.selection() else {
        return Effect::say("Move to a line of code to comment on it.");
    };
    view.end_selection();
    shipping::comment(session, view.document.clone(), selection)
}

/// Goes on to the next file that has not been seen.
fn toggle_seen(session: &Session, view: &mut DiffView) -> Result<()> {
    let Some(at) = view.file() else { return Ok(()) };
    let (mut seen, mut marks, document) =
        (ship::seen(session), view.marks.clone(), view.document.clone());
    marks.seen[at] ^= true;
    match marks.seen[at] {
        true => seen.mark(&document.files[at].change),
        false => seen.unmark(&document.files[at].change),
    }
    seen.save()?;
    let next = (at..document.files.len()).find(|file| !marks.is_seen(*file)).unwrap_or(at);
    view.update(document, marks, view.is_split());
    view.go_to_file(next);
    Ok(())
}

/// The name comes before its folder, so that it is the folder that gets cut.
fn file(view: &DiffView, at: usize, width: usize) -> Line<'static> {
    let (file, is_seen) = (&view.document.files[at], view.marks.is_seen(at));
    let (folder, name) = bytes::split(&file.change.path);
    let sign = if is_seen { Span::styled("✓", GOOD) } else { file.status() };
    let name =
        Span::styled(format!(" {} ", text::visible(name)), if is_seen { DIM } else { PLAIN });
    let comments =
        view.marks.comments.iter().filter(|it| !it.sent && it.path == file.change.path).count();
    let mut end =
        Line::from_iter((comments > 0).then(|| Span::styled(format!("┃{comments} "), ATTENTION)));
    end.extend(theme::counts(file.counts.added, file.counts.removed));
    spread(vec![sign, name, Span::styled(text::visible(folder), DIM)], end, width)
}
