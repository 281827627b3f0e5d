//! What an agent is doing, as far as its terminal shows.

use std::time::Duration;

use super::{CONVINCING, Driver, QUIET, STEADY};
use crate::agent::adapter::Sight;
use crate::agent::{Activity, Step, TurnEvent, View};

/// How long an agent may show an empty input before it takes up its first prompt.
const SLOWEST_START: Duration = Duration::from_secs(30);

impl Driver {
    /// Corrects the state of a built-in agent from what it shows.
    pub(super) fn follow_screen(
        &mut self,
        view: &View,
        sight: Sight,
        shown_for: Duration,
    ) -> Option<Step> {
        use Activity::{Failed, Idle, NeedsYou, Starting, Working};
        let is_still = view.now.saturating_duration_since(view.last_output) >= CONVINCING;
        match (self.activity, sight) {
            (Idle | Failed, _) => None,
            (NeedsYou, Sight::Question | Sight::Other) => {
                self.has_shown_question = true;
                None
            }
            (Starting | NeedsYou, Sight::Formality) if shown_for >= STEADY && !self.is_in_turn => {
                self.seen = None;
                Some(Step::Type(b"\r".into()))
            }
            (Starting | Working, Sight::Question | Sight::Other) => {
                let is_drawn = !view.screen.contents().trim().is_empty();
                let waits =
                    shown_for >= CONVINCING && (sight == Sight::Question || is_still && is_drawn);
                waits.then(|| {
                    self.enter(TurnEvent::NeedsYou("the agent is asking something".into()))
                })
            }
            // The hook comes before the dialog, so a busy screen may still be the one from before.
            (NeedsYou, Sight::Busy) if self.has_shown_question || shown_for >= 2 * CONVINCING => {
                self.activity = if self.is_in_turn { Working } else { Starting };
                None
            }
            (_, Sight::Ready | Sight::Draft) if self.is_in_turn => {
                let was_asked_for =
                    self.interruption.as_ref().is_some_and(|it| it.pressed.is_some());
                if was_asked_for && shown_for >= STEADY {
                    return Some(self.enter(TurnEvent::Interrupted));
                }
                (shown_for >= CONVINCING).then(|| self.enter(self.adapter.unreported_end(view)))
            }
            (_, Sight::Ready | Sight::Draft) => {
                let patience = match (self.activity, &self.given_prompt) {
                    (_, Some(_)) => SLOWEST_START,
                    (NeedsYou, _) if !self.has_shown_question => CONVINCING,
                    _ => STEADY,
                };
                if shown_for >= patience {
                    self.activity = Idle;
                    self.given_prompt = None;
                }
                None
            }
            _ => None,
        }
    }

    /// For any other agent: it works while it prints, unless it reports its turns.
    pub(super) fn follow_output(&mut self, view: &View, sight: Sight) -> Option<Step> {
        let last_event = *self.last_event.get_or_insert(view.now);
        let is_quiet = view.now >= last_event.max(view.last_output) + QUIET;
        if self.abilities.reports_turns {
            if self.activity == Activity::Starting && is_quiet {
                self.activity = Activity::Idle;
            }
            return None;
        }
        match (self.activity, sight) {
            (Activity::Starting, _) if self.given_prompt.is_some() => {
                self.given_prompt.take().map(|prompt| self.enter(TurnEvent::Prompt(prompt)))
            }
            (Activity::Starting, _) => {
                self.activity = Activity::Working;
                None
            }
            (Activity::Working, Sight::Question) if is_quiet => {
                Some(self.enter(TurnEvent::NeedsYou("the agent is asking something".into())))
            }
            (Activity::Working, Sight::Busy) => None,
            (Activity::Working, _) if is_quiet => {
                // This event comes from the screen, so what the screen showed still holds.
                let seen = self.seen;
                let step = self.enter(TurnEvent::Quiet);
                (self.seen, self.last_event) = (seen, Some(last_event));
                Some(step)
            }
            (Activity::NeedsYou, Sight::Question | Sight::Unknown) => None,
            // What an agent prints just after it has reported the end of a turn is part of it.
            _ if !is_quiet && view.last_output > last_event + STEADY => {
                self.activity = Activity::Working;
                None
            }
            _ => None,
        }
    }
}
