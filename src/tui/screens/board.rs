//! The board: four columns of cards, and the selected card below them.

use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::Span;

use super::{Press, Screen, card, those};
use crate::base::text;
use crate::board::{Column, Listed};
use crate::session::State;
use crate::tui::Tab;
use crate::tui::data::Data;
use crate::tui::dialog::Dialog;
use crate::tui::effect::Effect;
use crate::tui::jobs::{cards, sessions};
use crate::tui::keys::{Action, Motion};
use crate::tui::search::Search;
use crate::tui::theme::DIM;
use crate::tui::widgets::text::wrap_words;
use crate::tui::widgets::{Canvas, List, Pager, Pane, Spot};

const TITLES: [&str; 4] = ["To do", "Doing", "Review", "Done"];

#[derive(Default)]
pub struct Board {
    columns: [List; 4],
    /// The selection follows its card from column to column.
    picked: Option<u32>,
    detail: Pager,
    /// The highest id when the user began to add a card, so that the new one gets selected.
    adding_after: Option<u32>,
}

fn column(data: &Data, index: usize) -> Vec<&Listed> {
    let column = Column::ALL[index];
    let mut cards: Vec<_> =
        data.listing.cards.iter().filter(|it| it.card.column == column).collect();
    cards.sort_by_key(|it| {
        let approved = it.card.approval.as_ref().map(|approval| approval.time);
        (it.state != Some(State::NeedsYou), std::cmp::Reverse(approved))
    });
    cards
}

impl Board {
    /// Until the user picks one, it is the card that most wants a look.
    fn current<'a>(&self, data: &'a Data) -> Option<&'a Listed> {
        let picked = data.listing.cards.iter().find(|it| Some(it.card.id) == self.picked);
        picked.or_else(|| {
            [2, 1, 0, 3].into_iter().find_map(|index| column(data, index).first().copied())
        })
    }

    fn place(&self, data: &Data) -> Option<(usize, usize)> {
        let card = &self.current(data)?.card;
        let index = card.column as usize;
        Some((index, column(data, index).iter().position(|it| it.card.id == card.id)?))
    }

    /// The other screens turn to the card's session too.
    fn pick(&mut self, listed: Option<&Listed>, data: &Data) -> Effect {
        let Some(card) = listed.map(|listed| &listed.card) else { return Effect::Nothing };
        if self.picked.replace(card.id) != Some(card.id) {
            self.detail = Pager::default();
        }
        let session = card.session.clone().filter(|name| data.entry(name).is_some());
        session.map(Effect::Select).unwrap_or_default()
    }

    fn card_actions(listed: &Listed) -> Vec<Action> {
        let column = listed.card.column;
        let is_gone = matches!(listed.state, Some(State::Archived | State::Missing));
        let is_open = listed.card.session.is_some() && !is_gone;
        let is_busy = listed.state.is_some_and(State::is_at_work);
        let is_asking = listed.state == Some(State::NeedsYou);
        those([
            (Action::AttachToCard, is_asking),
            (Action::StartCard, column == Column::Todo || (column == Column::Doing && is_gone)),
            (Action::ApproveCard, column == Column::Review),
            (Action::ReturnCard, is_open),
            (Action::ShowChanges, is_open || listed.state == Some(State::Archived)),
            (Action::AttachToCard, is_open && !is_asking),
            (
                Action::FinishCard,
                is_open && !is_busy && !listed.card.checking && column != Column::Done,
            ),
        ])
    }

    fn card_effect(action: Action, listed: &Listed, data: &Data) -> Option<Effect> {
        let card = &listed.card;
        Some(match action {
            Action::StartCard => cards::start(card, data),
            Action::ApproveCard => cards::approve(card, data),
            Action::ReturnCard => cards::send_back(card, data),
            Action::FinishCard => cards::finish(card, data),
            Action::RemoveCard => cards::remove(card, data),
            Action::ShowChanges => {
                Effect::Select(card.session.clone()?).and(Effect::Open(Tab::Changes))
            }
            Action::AttachToCard => sessions::attach(&data.entry(card.session.as_ref()?)?.session),
            Action::OpenCard => {
                let mut dialog = Dialog::new(title(listed), card::in_full(listed));
                for action in Self::card_actions(listed) {
                    dialog = dialog.choice(
                        action,
                        Self::card_effect(action, listed, data).unwrap_or_default(),
                    );
                }
                dialog.closable().into()
            }
            _ => return None,
        })
    }
}

fn title(listed: &Listed) -> String {
    format!("#{} {}", listed.card.id, text::summary(&listed.card.title, 400))
}

impl Screen for Board {
    fn draw(&mut self, canvas: &mut Canvas, area: Rect, data: &Data) {
        let newest = data.listing.cards.last().map(|listed| listed.card.id);
        if self.adding_after.take_if(|before| newest > Some(*before)).is_some() {
            self.picked = newest;
        }
        let (Some(current), Some(place)) = (self.current(data), self.place(data)) else {
            let inside = canvas.panel(area, Pane::Detail, "Board", "", false);
            let advice = "A card is a piece of work for an agent. When the agent has finished, the \
                project's check runs and the card comes back to you for review.";
            return canvas.advice(
                inside,
                "No cards yet",
                advice,
                &[Action::NewCard, Action::ImportCards],
            );
        };
        self.picked = Some(current.card.id);
        let [top, bottom] =
            Layout::vertical([Constraint::Fill(3), Constraint::Fill(2)]).areas(area);
        let areas: [Rect; 4] = Layout::horizontal([Constraint::Fill(1); 4]).areas(top);
        for (index, (list, area)) in self.columns.iter_mut().zip(areas).enumerate() {
            let (cards, pane) = (column(data, index), Pane::Column(index));
            let count = Span::styled(cards.len().to_string(), DIM);
            let inside = canvas.panel(area, pane, TITLES[index], count, index == place.0);
            let selected = (index == place.0).then_some(place.1);
            list.draw(canvas, (inside, pane), cards.len(), selected, |at, width| {
                card::tile(cards[at], width)
            });
        }
        let inside = canvas.panel(bottom, Pane::Detail, title(current), "", false);
        let lines = card::in_full(current)
            .iter()
            .flat_map(|line| wrap_words(line, Pager::width(inside)))
            .collect();
        self.detail.draw(canvas, inside, lines);
    }

    fn actions(&self, data: &Data) -> Vec<Action> {
        let Some(current) = self.current(data) else {
            return vec![Action::NewCard, Action::ImportCards];
        };
        let mut actions = Self::card_actions(current);
        let at = actions.len().min(3);
        actions.splice(at..at, [Action::OpenCard, Action::NewCard]);
        actions.extend([Action::ImportCards, Action::RemoveCard]);
        actions
    }

    fn act(&mut self, action: Action, data: &Data) -> Option<Effect> {
        match action {
            Action::NewCard => {
                self.adding_after =
                    Some(data.listing.cards.last().map_or(0, |listed| listed.card.id));
                Some(cards::new(data))
            }
            Action::ImportCards => Some(cards::import(data)),
            _ => Self::card_effect(action, self.current(data)?, data),
        }
    }

    fn go(&mut self, motion: Motion, data: &Data) -> Effect {
        let Some((index, row)) = self.place(data) else { return Effect::Nothing };
        let has_cards = |index: &usize| !column(data, *index).is_empty();
        let next = match motion {
            Motion::Left => (0..index).rev().find(has_cards),
            Motion::Right => (index + 1..4).find(has_cards),
            _ => None,
        };
        let cards = column(data, next.unwrap_or(index));
        self.pick(
            cards.get(motion.apply(row, cards.len(), self.columns[index].page)).copied(),
            data,
        )
    }

    fn scroll(&mut self, pane: Pane, motion: Motion, data: &Data) -> Effect {
        match pane {
            Pane::Column(index) if self.place(data).is_some_and(|it| it.0 == index) => {
                self.go(motion, data)
            }
            Pane::Column(index) => self.pick(column(data, index).first().copied(), data),
            _ => {
                self.detail.scroll(motion);
                Effect::Nothing
            }
        }
    }

    /// A click on the selected card opens it.
    fn click(&mut self, spot: Spot, press: Press, data: &Data) -> Effect {
        let (Pane::Column(index), Some(row), Press::Down) = (spot.pane, spot.row, press) else {
            return Effect::Nothing;
        };
        match self.place(data) == Some((index, row)) {
            true => self.act(Action::OpenCard, data).unwrap_or_default(),
            false => self.pick(column(data, index).get(row).copied(), data),
        }
    }

    fn find(&mut self, search: &Search, data: &Data) -> Option<Effect> {
        let all: Vec<_> = (0..4).flat_map(|index| column(data, index)).collect();
        let at = all.iter().position(|it| Some(it.card.id) == self.picked).unwrap_or(0);
        let matches =
            |at: usize| search.matches(title(all[at])) || search.matches(&all[at].card.body);
        Some(self.pick(Some(all[search.from(at, all.len(), matches)?]), data))
    }
}
