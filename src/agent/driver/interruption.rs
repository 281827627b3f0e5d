//! Stopping a turn: press the agent's key until it rests, then end what it left running.

use std::time::{Duration, Instant};

use super::{CONVINCING, Driver, QUIET, STEADY};
use crate::agent::adapter::Sight;
use crate::agent::{Activity, Step, TurnEvent, View};
use crate::base::processes::Family;

#[derive(Default)]
pub(super) struct Interruption {
    pub pressed: Option<Instant>,
    /// Whether the input was empty. An agent may put the interrupted prompt back there.
    had_no_draft: bool,
}

impl Driver {
    pub(super) fn go_on_interrupting(
        &mut self,
        view: &View,
        sight: Sight,
        shown_for: Duration,
    ) -> Option<Step> {
        let is_at_rest = self.is_at_rest();
        let interruption = self.interruption.as_mut()?;
        let waited =
            interruption.pressed.map(|pressed| view.now.saturating_duration_since(pressed));
        let must_press = if self.abilities.is_built_in {
            // At rest, two presses of Esc would open a menu.
            let is_running = sight == Sight::Busy
                || self.is_in_turn && matches!(sight, Sight::Question | Sight::Other);
            is_running && waited.is_none_or(|waited| waited >= CONVINCING)
        } else {
            waited.is_none()
        };
        if must_press {
            if waited.is_none() {
                interruption.had_no_draft = !self.mailbox.has_draft();
            }
            interruption.pressed = Some(view.now);
            return Some(Step::Type(self.adapter.interrupt_keys().into()));
        }
        if !self.abilities.is_built_in {
            let is_quiet = view.now.saturating_duration_since(view.last_output) >= QUIET;
            let is_over = is_at_rest || is_quiet && waited.is_some_and(|waited| waited >= QUIET);
            self.interruption.take_if(|_| is_over)?;
            return (!is_at_rest).then(|| self.enter(TurnEvent::Interrupted));
        }
        let waits_at_start = self.activity == Activity::NeedsYou && !self.is_in_turn;
        if !(is_at_rest || waits_at_start) || sight == Sight::Busy || shown_for < STEADY {
            return None;
        }
        if self.commands.as_ref().is_some_and(Family::kill) {
            return None;
        }
        let must_clear =
            sight == Sight::Draft && interruption.had_no_draft && !self.mailbox.has_draft();
        self.interruption = None;
        must_clear.then(|| Step::Type(b"\x03".into()))
    }
}
