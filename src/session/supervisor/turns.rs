//! The thread that feeds the agent's driver, and acts on the turns that it reports.

use std::collections::HashSet;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::Result;
use rustix::process::Signal;

use super::agent::Running;
use super::{Event, Supervisor};
use crate::agent::{Driver, Step, TurnEvent};
use crate::base::bytes::Bytes;
use crate::checkpoint::Kind;
use crate::refuse;

const TICK: Duration = Duration::from_millis(100);
const INTERRUPT_PATIENCE: Duration = Duration::from_secs(30);
/// Every `list` reads these.
const MAX_REMEMBERED: usize = 256 << 10;

pub(super) enum Input {
    Output,
    Typed(Vec<u8>),
    Native(Bytes),
    Event(TurnEvent),
    /// Look for new messages in the outbox.
    Deliver,
    Interrupt,
    /// Whether to keep messages back, so that no turn begins.
    Hold(bool),
    News(String),
    Exited,
}

/// An input, and where to answer once it has been acted on.
pub(super) type Letter = (Input, Option<mpsc::Sender<Vec<u8>>>);

struct Turns<'a> {
    supervisor: &'static Supervisor,
    agent: &'a Running,
    driver: Driver,
    /// The prompt of the turn that is under way.
    open_turn: Option<String>,
    /// The messages that the driver has been given.
    handed_over: HashSet<u64>,
    /// The agent's id for its conversation, which is worth resuming once it has had a prompt.
    conversation: Option<String>,
    has_had_prompt: bool,
}

impl Supervisor {
    /// Gives the driver's answer once it has been acted on, or `None` if there is no agent.
    pub(super) fn tell_agent(&self, input: Input) -> Option<Vec<u8>> {
        let (answer, answered) = mpsc::channel();
        self.running()?.inputs.send((input, Some(answer))).ok()?;
        answered.recv().ok()
    }

    /// Runs until the agent ends. Gives the prompt of any turn that was cut short by that.
    pub(super) fn drive(
        &'static self,
        agent: &Running,
        driver: Driver,
        conversation: Option<String>,
        letters: &mpsc::Receiver<Letter>,
    ) -> Option<String> {
        let mut turns = Turns {
            supervisor: self,
            agent,
            driver,
            open_turn: None,
            handed_over: HashSet::new(),
            conversation,
            has_had_prompt: false,
        };
        let mut next_tick = Some(Instant::now());
        loop {
            if next_tick.is_some_and(|time| time <= Instant::now()) {
                let steps = agent.host.look(|view| turns.driver.tick(view));
                turns.act(steps);
                next_tick = turns.driver.wants_ticks().then(|| Instant::now() + TICK);
            }
            let wait = next_tick
                .map_or(Duration::MAX, |time| time.saturating_duration_since(Instant::now()));
            match letters.recv_timeout(wait) {
                Err(RecvTimeoutError::Timeout) => continue,
                Err(RecvTimeoutError::Disconnected) | Ok((Input::Exited, _)) => {
                    return turns.open_turn;
                }
                Ok((Input::Output, _)) => {}
                Ok((input, answer)) => {
                    let steps = turns.take(input);
                    let reply = turns.act(steps);
                    answer.map(|answer| answer.send(reply));
                }
            }
            next_tick.get_or_insert_with(|| Instant::now() + TICK);
        }
    }

    /// Stops the turn, and waits until it has stopped. Says whether there was an agent.
    pub(super) fn interrupt(&self) -> Result<bool> {
        let was_running = self.running().is_some();
        self.between_turns(true, || Ok(was_running))
    }

    /// Does `work` while no queued message can begin a turn. With `interrupt`, the present one is
    /// stopped first.
    pub(super) fn between_turns<T>(
        &self,
        interrupt: bool,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        self.tell_agent(Input::Hold(true));
        let result = if interrupt { self.end_turn() } else { Ok(()) }.and_then(|()| work());
        self.tell_agent(Input::Hold(false));
        result
    }

    fn end_turn(&self) -> Result<()> {
        self.tell_agent(Input::Interrupt);
        let is_busy =
            |live: &mut crate::session::state::Live| live.activity.is_some() && !live.at_rest;
        if self
            .live_changed
            .wait_while_for(&mut self.live.lock(), is_busy, INTERRUPT_PATIENCE)
            .timed_out()
        {
            refuse!("the agent has not stopped its turn in {} s", INTERRUPT_PATIENCE.as_secs();
                "end it with `git tutti stop -s {}`", self.session().name());
        }
        Ok(())
    }
}

impl Turns<'_> {
    fn take(&mut self, input: Input) -> Vec<Step> {
        let driver = &mut self.driver;
        match input {
            Input::Typed(keys) => return driver.user_typed(&keys),
            Input::Native(event) => return driver.report(&event),
            Input::Event(event) => return driver.accept(event),
            Input::Interrupt => driver.interrupt(),
            Input::Deliver => return self.hand_over_messages(),
            Input::Hold(hold) => driver.hold_messages(hold),
            Input::News(news) => driver.tell_with_next_prompt(news),
            Input::Output | Input::Exited => {}
        }
        Vec::new()
    }

    fn hand_over_messages(&mut self) -> Vec<Step> {
        let supervisor = self.supervisor;
        let outbox = supervisor.or_warn(supervisor.session().queued_messages()).unwrap_or_default();
        let waiting = outbox.iter().map(|message| message.id).collect();
        supervisor.change_live(|live| (live.queued, live.settled) = (waiting, false));
        let new = outbox.into_iter().filter(|message| self.handed_over.insert(message.id));
        new.flat_map(|message| self.driver.send(message.id, message.text)).collect()
    }

    /// Gives what the command that reported the event should print.
    fn act(&mut self, steps: Vec<Step>) -> Vec<u8> {
        let (supervisor, mut reply, mut alert) = (self.supervisor, Vec::new(), None);
        for step in steps {
            match step {
                Step::Type(bytes) => drop(self.agent.host.type_in(bytes)),
                Step::Wake => self.agent.host.signal(Signal::CONT),
                Step::Reply(bytes) => reply.extend(bytes),
                Step::Event(event) => alert = self.on_event(event).or(alert),
                Step::Delivered(id) => self.settle_message(id, None),
                Step::Undeliverable(id, why) => self.settle_message(id, Some(why)),
                Step::Conversation(id) => {
                    self.conversation = Some(id);
                    self.remember_conversation();
                }
            }
        }
        let (activity, at_rest) = (Some(self.driver.activity()), self.driver.is_settled());
        supervisor.change_live(|live| {
            live.waits_for_draft = self.driver.waits_for_draft();
            (live.activity, live.at_rest, live.settled) =
                (activity, at_rest, at_rest && live.queued.is_empty());
        });
        alert.inspect(|alert| supervisor.alert(alert, &self.agent.host));
        reply
    }

    /// Gives what to alert the user to.
    fn on_event(&mut self, event: TurnEvent) -> Option<String> {
        let supervisor = self.supervisor;
        let kept = |text: &str| Some(text[..text.floor_char_boundary(MAX_REMEMBERED)].to_owned());
        match &event {
            TurnEvent::Prompt(prompt) => {
                self.begin_turn(kept(prompt));
                supervisor.change_live(|live| {
                    (live.last_prompt, live.last_message, live.reason) = (kept(prompt), None, None)
                });
            }
            TurnEvent::NeedsYou(what) => supervisor.change_live(|live| live.reason = kept(what)),
            TurnEvent::Done(message) => {
                self.end_turn();
                supervisor.change_live(|live| live.last_message = kept(message));
            }
            TurnEvent::Failed(why) => {
                self.end_turn();
                supervisor.change_live(|live| live.reason = kept(why));
            }
            TurnEvent::Interrupted | TurnEvent::Quiet => self.end_turn(),
        }
        let alert = match &event {
            TurnEvent::NeedsYou(what) => Some(format!("needs you: {what}")),
            TurnEvent::Done(_) => Some("has finished its turn".into()),
            TurnEvent::Failed(why) => Some(format!("has failed: {why}")),
            _ => None,
        };
        supervisor.emit(Event::Turn(event));
        alert
    }

    fn begin_turn(&mut self, prompt: Option<String>) {
        let supervisor = self.supervisor;
        let unfinished = std::mem::replace(&mut self.open_turn, prompt);
        let kind = if unfinished.is_some() { Kind::Turn } else { Kind::BeforeTurn };
        let checkpoint = supervisor.checkpoint_or_alert(kind, unfinished);
        let mut session = supervisor.session();
        supervisor.or_warn(session.note_turn_edge(checkpoint, true));
        supervisor.or_warn(session.mend_git_link().and_then(|()| session.refresh_branches()));
        if !session.record.prompted || !session.record.news.is_empty() {
            supervisor.or_warn(session.update(|record| {
                record.prompt = record.prompt.take().or(self.open_turn.clone());
                (record.prompted, record.news) = (true, Vec::new());
            }));
        }
        self.has_had_prompt = true;
        self.remember_conversation();
    }

    fn end_turn(&mut self) {
        let supervisor = self.supervisor;
        // An agent that reports no prompts may still have had its first one.
        let label = self.open_turn.take().or_else(|| supervisor.live.lock().last_prompt.clone());
        let checkpoint = supervisor.checkpoint_or_alert(Kind::Turn, label);
        supervisor.or_warn(supervisor.session().note_turn_edge(checkpoint, false));
        supervisor.or_warn(supervisor.session().publish_branch());
    }

    fn remember_conversation(&mut self) {
        let mut session = self.supervisor.session();
        if self.has_had_prompt
            && self.conversation.is_some()
            && session.record.conversation != self.conversation
        {
            self.supervisor
                .or_warn(session.update(|record| record.conversation = self.conversation.clone()));
        }
    }

    fn settle_message(&mut self, id: u64, failure: Option<String>) {
        let supervisor = self.supervisor;
        let session = supervisor.session();
        let queued = supervisor.or_warn(session.queued_messages()).unwrap_or_default();
        match (queued.into_iter().find(|message| message.id == id), &failure) {
            // While it is still queued, or its comments would look unsent in between.
            (Some(message), None) => {
                supervisor.tell_observers(&Event::Delivered { receipt: message.receipt });
            }
            (Some(message), Some(why)) => {
                supervisor
                    .warn(format!("the agent did not get this message ({why}): {}", message.text));
            }
            (None, _) => {}
        }
        supervisor
            .or_warn(session.change_outbox(|outbox| outbox.retain(|message| message.id != id)));
        supervisor.change_live(|live| {
            live.queued.retain(|queued| *queued != id);
            live.undeliverable.extend(failure.map(|why| (id, why)));
        });
    }
}
