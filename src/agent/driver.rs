//! Follows one running agent through its hooks and its screen, and types for it.
//!
//! Hooks say most of what happens. The screen fills the gaps: Claude Code reports no interrupt,
//! Codex no API error, and neither says when a dialog has been answered.

mod approvals;
mod draft;
mod follow;
mod interruption;
mod mailbox;
mod suspension;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::adapter::{Abilities, Adapter, Sight};
use super::hooks::{self, Kind, Report};
use super::{Activity, Agent, Launch, Step, TurnEvent, View};
use crate::base::processes::Family;
use approvals::Approvals;
use interruption::Interruption;
use mailbox::Mailbox;
use suspension::Suspension;

/// How long an agent that reports nothing must be silent for its turn to count as over.
const QUIET: Duration = Duration::from_secs(2);
/// How long a screen must stay the same to be believed where a hook said otherwise.
const CONVINCING: Duration = Duration::from_millis(1500);
/// How long a screen must stay the same for it not to be half drawn.
const STEADY: Duration = Duration::from_millis(300);

pub struct Driver {
    adapter: Arc<dyn Adapter>,
    abilities: Abilities,
    activity: Activity,
    /// Whether a turn has begun and not ended.
    is_in_turn: bool,
    /// The last sight, and when it first showed. Each event forgets it.
    seen: Option<(Sight, Instant)>,
    /// Whether the question that the agent reported has shown on the screen.
    has_shown_question: bool,
    /// The first tick after the last event.
    last_event: Option<Instant>,
    interruption: Option<Interruption>,
    /// From an interrupt to the next prompt, the agent may not wake itself.
    is_halted: bool,
    suspension: Suspension,
    mailbox: Mailbox,
    given_prompt: Option<String>,
    conversation: Option<String>,
    approvals: Approvals,
    commands: Option<Family>,
}

impl Driver {
    pub fn new(agent: &Agent, launch: &Launch) -> Self {
        let abilities = agent.adapter.abilities();
        let mut mailbox = Mailbox::new(abilities);
        if let Some(prompt) = launch.prompt_to_type.clone() {
            mailbox.add(None, prompt);
        }
        Self {
            adapter: agent.adapter.clone(),
            abilities,
            activity: Activity::Starting,
            is_in_turn: false,
            seen: None,
            has_shown_question: false,
            last_event: None,
            interruption: None,
            is_halted: false,
            suspension: Suspension::default(),
            mailbox,
            given_prompt: launch.given_prompt.clone(),
            conversation: launch.conversation.clone(),
            approvals: Approvals::new(launch),
            commands: launch.commands.clone(),
        }
    }

    pub fn activity(&self) -> Activity {
        self.activity
    }

    /// Whether the agent is at rest and will stay so: no turn, message or interrupt is under way.
    pub fn is_settled(&self) -> bool {
        self.is_at_rest() && self.interruption.is_none() && !self.mailbox.has_work()
    }

    /// Whether a message waits behind text that the user has not sent yet.
    pub fn waits_for_draft(&self) -> bool {
        let is_drafting = match self.seen {
            Some((Sight::Unknown, _)) => self.mailbox.has_draft(),
            seen => matches!(seen, Some((Sight::Draft, _))),
        };
        is_drafting && self.mailbox.has_work() && !self.mailbox.is_delivering()
    }

    pub fn wants_ticks(&self) -> bool {
        match self.activity {
            _ if self.suspension.is_possible() => true,
            Activity::NeedsYou if self.interruption.is_none() => {
                self.abilities.is_built_in
                    && !matches!(self.seen, Some((Sight::Other | Sight::Question, _)))
            }
            _ => !self.is_settled() || !self.abilities.reports_turns && self.last_event.is_none(),
        }
    }

    /// Keeps queued messages back, so that files can be restored before the next turn starts.
    /// They go on once each hold has been let go.
    pub fn hold_messages(&mut self, hold: bool) {
        self.mailbox.holds = self.mailbox.holds.saturating_add_signed(if hold { 1 } else { -1 });
    }

    /// Has the agent read `text` along with its next prompt, whoever sends that.
    pub fn tell_with_next_prompt(&mut self, text: impl Into<String>) {
        self.mailbox.notes.push(text.into());
    }

    pub fn send(&mut self, id: u64, text: String) -> Vec<Step> {
        let refusal = if !self.abilities.takes_messages {
            "this session runs a plain command, which takes no messages"
        } else if text.trim().is_empty() {
            "the message is empty"
        } else {
            self.mailbox.add(Some(id), text);
            return Vec::new();
        };
        vec![Step::Undeliverable(id, refusal.into())]
    }

    pub fn interrupt(&mut self) {
        self.is_halted = true;
        self.interruption.get_or_insert_default();
    }

    pub fn user_typed(&mut self, keys: &[u8]) -> Vec<Step> {
        self.approvals.user_typed();
        if self.abilities.takes_messages {
            self.suspension.take_keys(keys);
        }
        let is_ready = matches!(self.seen, Some((Sight::Ready, _)));
        let entered = self.mailbox.user_typed(keys, is_ready);
        if let Some(prompt) = entered.filter(|_| !self.abilities.reports_turns) {
            return vec![self.enter(TurnEvent::Prompt(prompt))];
        }
        if self.activity == Activity::NeedsYou
            && !self.abilities.is_built_in
            && keys.contains(&b'\r')
        {
            self.activity = Activity::Working;
        }
        Vec::new()
    }

    /// Takes the JSON that one of our hooks read.
    pub fn report(&mut self, json: &[u8]) -> Vec<Step> {
        let Some(report) = Report::read(json) else { return Vec::new() };
        let mut steps = Vec::new();
        if report.conversation.is_some() && report.conversation != self.conversation {
            self.conversation.clone_from(&report.conversation);
            steps.extend(report.conversation.map(Step::Conversation));
        }
        match report.kind {
            Kind::Prompt(prompt) => {
                steps.extend(self.begin_turn(prompt));
                steps.extend(
                    self.mailbox.take_notes().map(|notes| Step::Reply(hooks::add_context(&notes))),
                );
            }
            Kind::Wakeup if self.is_halted => {
                steps.push(Step::Reply(hooks::block_prompt(
                    "`git tutti interrupt` ended this task.",
                )));
            }
            Kind::Wakeup if self.is_in_turn => {}
            Kind::Wakeup => {
                steps.push(self.enter(TurnEvent::Prompt("A background task ended".into())))
            }
            Kind::Command(command) => {
                steps.extend(self.approvals.must_ask(&command).then(|| Step::Reply(hooks::ask())));
            }
            Kind::Permission(request) => {
                steps.push(if self.approvals.cover(&*self.adapter, &request) {
                    Step::Reply(hooks::allow())
                } else {
                    self.enter(TurnEvent::NeedsYou(request.describe()))
                });
            }
            Kind::Done(message) => steps.push(self.enter(TurnEvent::Done(message))),
            Kind::Failed(cause) => steps.push(self.enter(TurnEvent::Failed(cause))),
            Kind::Interrupted if self.is_in_turn => steps.push(self.enter(TurnEvent::Interrupted)),
            Kind::Interrupted | Kind::Other => {}
        }
        steps
    }

    /// Takes an event that a custom agent reported.
    pub fn accept(&mut self, event: TurnEvent) -> Vec<Step> {
        let TurnEvent::Prompt(prompt) = event else { return vec![self.enter(event)] };
        // From here on its word counts, and not whether it prints.
        self.abilities.reports_turns = true;
        let mut steps = self.begin_turn(prompt);
        steps.extend(
            self.mailbox.take_notes().map(|notes| Step::Reply(format!("{notes}\n").into())),
        );
        steps
    }

    pub fn tick(&mut self, view: &View) -> Vec<Step> {
        let sight = self.adapter.look(view);
        let since =
            self.seen.filter(|(seen, _)| *seen == sight).map_or(view.now, |(_, since)| since);
        self.seen = Some((sight, since));
        let shown_for = view.now.saturating_duration_since(since);
        let mut steps =
            Vec::from_iter(self.suspension.is_time_to_wake(view.now).then_some(Step::Wake));
        if self.abilities.is_built_in {
            self.approvals.learn(&*self.adapter, view);
            steps.extend(self.follow_screen(view, sight, shown_for));
        } else {
            steps.extend(self.follow_output(view, sight));
        }
        if self.interruption.is_some() && !self.mailbox.is_delivering() {
            steps.extend(self.go_on_interrupting(view, sight, shown_for));
        } else {
            let is_open = self.is_at_rest() && (shown_for >= STEADY || sight == Sight::Unknown);
            let typing = self.mailbox.tick(view, sight, is_open);
            if let Some(prompt) = self.mailbox.take_unconfirmed(&mut steps) {
                // Before the Enter, so that the checkpoint from before the turn holds none of it.
                steps.push(self.enter(TurnEvent::Prompt(prompt)));
            }
            steps.extend(typing.map(|step| match step {
                Step::Event(event) => self.enter(event),
                step => step,
            }));
        }
        steps
    }

    fn is_at_rest(&self) -> bool {
        matches!(self.activity, Activity::Idle | Activity::Failed)
    }

    fn begin_turn(&mut self, heard: String) -> Vec<Step> {
        self.is_halted = self.interruption.is_some();
        let mut steps = Vec::new();
        let given = self.given_prompt.take().filter(|given| mailbox::is_echo(&heard, given));
        let prompt = self.mailbox.confirm(&heard, &mut steps).or(given).unwrap_or(heard);
        steps.insert(0, self.enter(TurnEvent::Prompt(prompt)));
        steps
    }

    fn enter(&mut self, event: TurnEvent) -> Step {
        if !matches!(event, TurnEvent::NeedsYou(_)) {
            self.approvals.close_dialog();
        }
        (self.activity, self.is_in_turn) = match event {
            TurnEvent::Prompt(_) => (Activity::Working, true),
            TurnEvent::NeedsYou(_) => (Activity::NeedsYou, self.is_in_turn),
            TurnEvent::Failed(_) => (Activity::Failed, false),
            TurnEvent::Done(_) | TurnEvent::Interrupted | TurnEvent::Quiet => {
                (Activity::Idle, false)
            }
        };
        self.seen = None;
        self.last_event = None;
        self.has_shown_question = false;
        Step::Event(event)
    }
}
