//! What surrounds every screen: tabs, the banner, notices, the key bar and the help.

use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::text::{Line, Span};

use super::Tab;
use super::app::App;
use super::dialog::Dialog;
use super::keys::{self, Action};
use super::search::{Direction, Search};
use super::theme::{ACCENT, ATTENTION, BAD, BOLD, DIM, KEY, PLAIN};
use super::widgets::text::{brief, fit, prose, spread, wrap_words};
use super::widgets::{Canvas, Target};
use crate::base::text;
use crate::board::Column;
use crate::session::State;
use crate::trust::Subject;

const SMALLEST: (u16, u16) = (40, 12);

impl App {
    pub fn draw(&mut self, canvas: &mut Canvas) {
        let whole = canvas.buffer.area;
        if whole.width < SMALLEST.0 || whole.height < SMALLEST.1 {
            let advice = format!("This needs {} by {} at least. q quits.", SMALLEST.0, SMALLEST.1);
            return canvas.lines(whole, wrap_words(&advice.into(), whole.width.into()));
        }
        let banner = self.banner(whole.width.into());
        let mut status = self.status(whole.width.saturating_sub(2).into());
        status.drain(..status.len().saturating_sub(usize::from(whole.height / 4)));
        let heights = [1, u16::from(banner.is_some())].map(Constraint::Length);
        let heights =
            [heights[0], heights[1], Constraint::Fill(1), (status.len() as u16).into(), 1.into()];
        let [top, below_top, body, above_bar, bar] = Layout::vertical(heights).areas(whole);
        self.tabs(canvas, top);
        canvas.lines(below_top, banner);
        canvas.targets.push((below_top, Target::Tab(Tab::Setup)));
        self.screens[self.tab as usize].draw(canvas, body, &self.data);
        if let Some(query) = &self.query {
            Search::new(query.text(), Direction::Here).highlight(canvas.buffer, body);
        }
        canvas.lines(above_bar.inner(Margin::new(1, 0)), status);
        match self.dialogs.front_mut() {
            Some(dialog) => dialog.draw(canvas, whole),
            None => self.key_bar(canvas, bar.inner(Margin::new(1, 0))),
        }
        (self.targets, self.needs_layout) = (std::mem::take(&mut canvas.targets), false);
    }

    fn tabs(&self, canvas: &mut Canvas, area: Rect) {
        let listing = &self.data.listing;
        let mut line = Line::default();
        for (number, tab) in (1..).zip(Tab::ALL) {
            let waiting = match tab {
                Tab::Sessions => {
                    listing.sessions.iter().filter(|it| it.status.state == State::NeedsYou).count()
                }
                Tab::Board => {
                    listing.cards.iter().filter(|it| it.card.column == Column::Review).count()
                }
                _ => 0,
            };
            let start = line.width() as u16;
            let styles =
                if tab == self.tab { [KEY.reversed(); 3] } else { [ACCENT, PLAIN, ATTENTION] };
            let name = if area.width >= 72 || tab == self.tab {
                format!("{tab:?} ")
            } else {
                String::new()
            };
            let badge = if waiting > 0 { format!("▲{waiting} ") } else { String::new() };
            line.extend(
                [format!(" {number} "), name, badge]
                    .into_iter()
                    .zip(styles)
                    .map(|(text, style)| Span::styled(text, style)),
            );
            let width = line.width() as u16 - start;
            canvas.targets.push((Rect { x: area.x + start, width, ..area }, Target::Tab(tab)));
        }
        let room = usize::from(area.width).saturating_sub(line.width() + 3);
        let name =
            Span::styled(text::path(listing.project.root.file_name().unwrap_or_default()), BOLD);
        let mut name = fit(name.clone(), name.width().min(room));
        name.push_span(" ");
        canvas.lines(area, [spread(line, name, area.width.into())]);
    }

    fn banner(&self, width: usize) -> Option<Line<'static>> {
        let requests = self.data.setup.requests.iter().filter(|_| self.tab != Tab::Setup);
        let config = requests.map(|it| &it.consent).find(|it| it.subject() == Subject::Config)?;
        let news = match config.problem() {
            Some(_) => "is invalid, so it is ignored. Press 5 to see why.",
            None if config.is_due() => {
                "has setup commands that you have not approved. Press 5 to review."
            }
            None => return None,
        };
        Some(fit(format!(" {} {news}", config.title()), width).patch_style(ATTENTION.reversed()))
    }

    fn status(&self, width: usize) -> Vec<Line<'static>> {
        let trouble = self.trouble.iter().flatten().take(1).flat_map(|why| prose(why, BAD));
        let notices = self.notices.iter().flat_map(|notice| prose(notice, BOLD));
        let mut lines: Vec<_> =
            trouble.chain(notices).flat_map(|line| wrap_words(&line, width)).collect();
        lines.extend(self.running.values().map(|job| {
            fit(
                vec![
                    brief(&format!("◌ {}…", job.doing), ACCENT),
                    " ".into(),
                    brief(&job.progress, DIM),
                ],
                width,
            )
        }));
        lines
    }

    fn key_bar(&self, canvas: &mut Canvas, area: Rect) {
        if let Some(query) = self.query.as_ref().filter(|_| self.is_typing_query) {
            canvas.lines(area, [Span::styled("/", KEY).into()]);
            return query.draw(canvas, Rect { x: area.x + 1, width: area.width - 1, ..area });
        }
        let [left, _, right] =
            Layout::horizontal([Constraint::Fill(1), 2.into(), 14.into()]).areas(area);
        canvas.keys(left, &[&self.actions()[..], &[Action::Search]].concat());
        canvas.keys(right, &[Action::Help, Action::Quit]);
    }
}

pub fn help(tab: Tab, actions: &[Action]) -> Dialog {
    let entry = |keys: &str, help: &'static str| {
        Line::from(vec![Span::styled(format!("{keys:15}"), KEY), help.into()])
    };
    let describe = |action: &Action| entry(&action.binding().keys.join(" "), action.binding().help);
    let heading = |title: &'static str| [Line::default(), Span::styled(title, BOLD).into()];
    let mut lines: Vec<_> = actions.iter().map(describe).collect();
    lines.extend(heading("Moving"));
    lines.extend(keys::MOTION_HELP.map(|(keys, help)| entry(keys, help)));
    lines.extend(heading("Everywhere"));
    lines.extend(keys::EVERYWHERE.iter().map(describe));
    Dialog::new(format!("Keys: {tab:?}"), lines).closable()
}
