//! The session as its agent sees it: one socket, and the servers' logs beside it.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;

use super::LogReader;
use super::control::Connection;
use super::wire::{self, AgentRequest};
use crate::agent::TurnEvent;
use crate::base::bytes::Bytes;
use crate::checkpoint::{Details, Taken};

pub use super::wire::MAX_AGENT_REQUEST as MAX_EVENT_SIZE;

pub(super) const SOCKET_VARIABLE: &str = "TUTTI_SOCKET";

pub struct Inside {
    socket: PathBuf,
}

impl Inside {
    /// The session whose agent started this process, if one did.
    pub fn here() -> Option<Self> {
        std::env::var_os(SOCKET_VARIABLE).map(|socket| Self { socket: socket.into() })
    }

    /// Like [`Self::here`], unless `name` is that of another session.
    pub fn meant_by(name: Option<&str>) -> Option<Self> {
        let is_ours = |name| std::env::var_os("TUTTI_SESSION").is_some_and(|ours| ours == name);
        Self::here().filter(|_| name.is_none_or(is_ours))
    }

    /// Passes on what the agent gave a hook, and gives what the hook should print.
    pub fn report_native(&self, event: Vec<u8>) -> Result<Bytes> {
        self.ask(&AgentRequest::NativeEvent(event.into()))
    }

    pub fn report(&self, event: TurnEvent) -> Result<Bytes> {
        self.ask(&AgentRequest::Event(event))
    }

    pub fn checkpoint(&self, label: Option<String>) -> Result<Taken> {
        self.ask(&AgentRequest::Checkpoint(label))
    }

    pub fn checkpoints(&self) -> Result<Vec<Details>> {
        self.ask(&AgentRequest::Checkpoints)
    }

    /// Hands `query` to the supervisor's [`super::Observer::agents_diff`].
    pub fn diff(&self, query: &impl serde::Serialize) -> Result<Bytes> {
        self.ask(&AgentRequest::Diff(serde_json::to_value(query)?))
    }

    pub fn logs(&self) -> Result<Vec<LogReader>> {
        LogReader::all_in(&self.socket.with_file_name(super::log::FOLDER))
    }

    fn ask<T: DeserializeOwned>(&self, request: &AgentRequest) -> Result<T> {
        const GONE: &str = "the session's supervisor does not answer";
        Connection(wire::connect(&self.socket).context(GONE)?).ask(request)?.context(GONE)
    }
}
