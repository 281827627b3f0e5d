//! Sessions: who needs the user, and what each agent has on its screen.

use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::{Press, Screen, draw_welcome, session, those};
use crate::base::text;
use crate::session::State;
use crate::tui::Tab;
use crate::tui::data::{Data, Entry};
use crate::tui::effect::Effect;
use crate::tui::jobs::sessions as jobs;
use crate::tui::keys::{Action, Motion};
use crate::tui::search::Search;
use crate::tui::theme::{self, DIM};
use crate::tui::widgets::text::{after, age, brief, fit, spread};
use crate::tui::widgets::{Canvas, List, Pane, Spot};

#[derive(Default)]
pub struct Sessions {
    list: List,
    shows_archived: bool,
}

/// The sessions in the list, and which of them is selected.
fn listed(data: &Data, with_archived: bool) -> (Vec<&Entry>, Option<usize>) {
    let is_selected = |entry: &Entry| data.selected.as_deref() == Some(entry.session.name());
    let is_listed =
        |entry: &&Entry| with_archived || !entry.session.is_archived() || is_selected(entry);
    let entries: Vec<_> = data.listing.sessions.iter().filter(is_listed).collect();
    let selected = entries.iter().position(|entry| is_selected(entry));
    (entries, selected)
}

fn select(entry: Option<&&Entry>) -> Effect {
    entry.map(|entry| Effect::Select(entry.session.name().into())).unwrap_or_default()
}

pub fn step_through_sessions(
    motion: Motion,
    page: usize,
    with_archived: bool,
    data: &Data,
) -> Effect {
    let (entries, selected) = listed(data, with_archived);
    select(entries.get(selected.map_or(0, |at| motion.apply(at, entries.len(), page))))
}

impl Screen for Sessions {
    fn draw(&mut self, canvas: &mut Canvas, area: Rect, data: &Data) {
        let (entries, selected) = listed(data, self.shows_archived);
        if entries.is_empty() {
            return draw_welcome(canvas, area, data);
        }
        let [list, detail] = canvas.split(area, entries.len());
        let remark = match data.listing.sessions.len() - entries.len() {
            0 => String::new(),
            hidden => format!("z shows {hidden} archived"),
        };
        let inside = canvas.panel(list, Pane::List, "Sessions", Span::styled(remark, DIM), true);
        let names = entries.iter().map(|entry| Span::raw(entry.session.name()).width());
        let name_width = (!canvas.is_wide()).then(|| names.max().unwrap_or(0).min(26));
        self.list.draw(canvas, (inside, Pane::List), entries.len(), selected, |index, width| {
            row(entries[index], data, name_width, width)
        });
        if let Some(entry) = data.current() {
            session::draw(canvas, detail, entry, data);
        }
    }

    fn actions(&self, data: &Data) -> Vec<Action> {
        let state = data.current().map(|entry| entry.status.state);
        let is_open = state.is_some_and(|state| !matches!(state, State::Archived | State::Missing));
        those([
            (Action::Attach, is_open),
            (Action::Unarchive, state.is_some() && !is_open),
            (Action::NewSession, true),
            (Action::ShowChanges, state.is_some()),
            (Action::Send, is_open),
            (Action::Interrupt, state.is_some_and(State::is_in_turn)),
            (Action::Archive, state.is_some_and(|state| state != State::Archived)),
            (
                Action::Stop,
                data.current().is_some_and(|entry| entry.status.supervisor_pid.is_some()),
            ),
            (Action::ShowArchived, true),
        ])
    }

    fn act(&mut self, action: Action, data: &Data) -> Option<Effect> {
        let session = data.current().map(|entry| &entry.session);
        Some(match action {
            Action::NewSession => jobs::new(data),
            Action::Attach => jobs::attach(session?),
            Action::Send => jobs::message(session?),
            Action::Interrupt => jobs::interrupt(session?),
            Action::Stop => jobs::stop(session?),
            Action::Archive => jobs::archive(session?, data),
            Action::Unarchive => jobs::unarchive(session?, data),
            Action::ShowChanges => Effect::Open(Tab::Changes),
            Action::ShowArchived => {
                self.shows_archived ^= true;
                self.go(Motion::Left, data)
            }
            _ => return None,
        })
    }

    fn go(&mut self, motion: Motion, data: &Data) -> Effect {
        step_through_sessions(motion, self.list.page, self.shows_archived, data)
    }

    fn scroll(&mut self, pane: Pane, motion: Motion, data: &Data) -> Effect {
        if pane == Pane::List { self.go(motion, data) } else { Effect::Nothing }
    }

    fn click(&mut self, spot: Spot, press: Press, data: &Data) -> Effect {
        let row = spot.row.filter(|_| press == Press::Down);
        row.map(|row| select(listed(data, self.shows_archived).0.get(row))).unwrap_or_default()
    }

    fn find(&mut self, search: &Search, data: &Data) -> Option<Effect> {
        let (entries, selected) = listed(data, self.shows_archived);
        let matches = |at: usize| {
            search.matches(entries[at].session.name()) || search.matches(topic(entries[at], data))
        };
        Some(select(entries.get(search.from(selected.unwrap_or(0), entries.len(), matches)?)))
    }
}

fn topic<'a>(entry: &'a Entry, data: &'a Data) -> &'a str {
    let title = data.card_of(&entry.session).map(|listed| &listed.card.title);
    title.or(entry.status.last_prompt.as_ref()).map_or("", String::as_str)
}

/// One line if it is given a width for the name, and else two and a gap.
fn row(entry: &Entry, data: &Data, name_width: Option<usize>, width: usize) -> Vec<Line<'static>> {
    let (name, state) = (text::visible(entry.session.name()), theme::state(entry.status.state));
    let overview = data.overviews.get(entry.session.name());
    let mut figures = Line::default();
    if let Some(request) = overview.and_then(|it| it.pull_request.as_ref()) {
        figures.extend([
            format!("#{} ", request.number).into(),
            session::checks_sign(request),
            " ".into(),
        ]);
    }
    let work = overview.and_then(|it| it.work.as_ref()).filter(|work| work.files > 0);
    figures.extend(work.into_iter().flat_map(|work| theme::counts(work.added, work.removed)));
    let (topic, age) = (brief(topic(entry, data), DIM), age(entry.status.since));
    let Some(name_width) = name_width else {
        let second = spread(vec![state, "  ".into(), topic], figures, width);
        return vec![spread(name, age, width), second, Line::default()];
    };
    figures.extend([" ".into(), age]);
    let start = after(fit(name, name_width + 2), after(fit(state, 13), topic.into()));
    vec![spread(start, figures, width)]
}
