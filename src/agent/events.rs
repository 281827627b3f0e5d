//! What passes between a [`super::Driver`] and the supervisor that feeds it.

use std::time::Instant;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Activity {
    Starting,
    Working,
    NeedsYou,
    Idle,
    Failed,
}

/// The texts come from the agent, so they must be made harmless before they are shown.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TurnEvent {
    Prompt(String),
    /// Says what the agent is waiting for.
    NeedsYou(String),
    /// Holds the agent's last message.
    Done(String),
    Interrupted,
    Failed(String),
    /// An agent that does not report its turns has stopped printing.
    Quiet,
}

/// Something for the supervisor to do, in the order given.
#[derive(Debug)]
pub enum Step {
    /// Write these bytes to the agent's terminal.
    Type(Vec<u8>),
    /// Send SIGCONT to the agent.
    Wake,
    Event(TurnEvent),
    Delivered(u64),
    /// The message with this id was not taken, for this reason.
    Undeliverable(u64, String),
    /// Resume this conversation next time.
    Conversation(String),
    /// The command that reported the event prints this.
    Reply(Vec<u8>),
}

/// The agent's terminal at one moment.
pub struct View<'a> {
    pub screen: &'a vt100::Screen,
    pub title: &'a str,
    pub last_output: Instant,
    pub now: Instant,
}
