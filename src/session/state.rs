//! What a session is doing, from its record and from what its supervisor last wrote down.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Phase, Session, SetupState};
use crate::agent::Activity;
use crate::base::files;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    Starting,
    Working,
    NeedsYou,
    Idle,
    Stopped,
    Failed,
    Missing,
    Archived,
}

impl State {
    pub fn is_in_turn(self) -> bool {
        matches!(self, Self::Working | Self::NeedsYou)
    }

    /// In a turn, or on the way to its first.
    pub fn is_at_work(self) -> bool {
        self.is_in_turn() || self == Self::Starting
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ServerState {
    /// Its port does not answer yet, or it waits for another server.
    Starting,
    Running,
    Stopped,
    Failed,
}

#[derive(Clone, Debug, Serialize)]
pub struct Server {
    pub name: String,
    pub port: u16,
    pub state: ServerState,
    pub url: String,
    /// Why it failed, with the last lines of its log.
    pub failure: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Status {
    pub state: State,
    /// Why it needs the user, or has failed.
    pub reason: Option<String>,
    /// When the agent last began or stopped working or waiting.
    pub since: Timestamp,
    pub agent_running: bool,
    pub last_prompt: Option<String>,
    pub last_message: Option<String>,
    /// How many messages wait for the agent.
    pub queued: usize,
    pub servers: Vec<Server>,
    /// What went wrong in the background since the agent was launched.
    pub warnings: Vec<String>,
    pub supervisor_pid: Option<u32>,
}

/// The supervisor's account of the session. It outlives the supervisor, in `NAME.state`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Live {
    pub pid: u32,
    /// `None` while no agent runs.
    pub activity: Option<Activity>,
    /// The agent is between turns, and its last one has its checkpoint.
    pub at_rest: bool,
    /// Nor is any message waiting for it.
    pub settled: bool,
    pub since: Option<Timestamp>,
    pub reason: Option<String>,
    /// How the agent ended, unless the user stopped it.
    pub exit_code: Option<i32>,
    pub last_prompt: Option<String>,
    pub last_message: Option<String>,
    pub queued: Vec<u64>,
    /// They wait for the user to send or clear what they have typed.
    pub waits_for_draft: bool,
    /// The messages that the agent could not be given, and why.
    pub undeliverable: BTreeMap<u64, String>,
    pub servers: BTreeMap<String, (ServerState, Option<String>)>,
    pub warnings: Vec<String>,
}

impl Session {
    pub fn status(&self) -> Result<Status> {
        let is_supervised = self.is_supervised();
        let live = self.live();
        let activity = live.activity.filter(|_| is_supervised);
        let (state, reason) = self.state(activity, &live);
        let server = |(name, &port): (&String, &u16)| {
            let (state, failure) = match live.servers.get(name) {
                Some(known) if is_supervised || known.0 == ServerState::Failed => known.clone(),
                _ => (ServerState::Stopped, None),
            };
            let url = format!("http://localhost:{port}");
            Server { name: name.clone(), port, state, url, failure }
        };
        Ok(Status {
            state,
            // Agents name files in full, which buries the part that matters.
            reason: reason.map(|why| why.replace(&format!("{}/", self.worktree().display()), "")),
            since: live.since.unwrap_or(self.record.created),
            agent_running: activity.is_some(),
            queued: self.queued_messages()?.len(),
            servers: self.record.ports.iter().map(server).collect(),
            supervisor_pid: is_supervised.then_some(live.pid),
            last_prompt: live.last_prompt.or_else(|| self.record.prompt.clone()),
            last_message: live.last_message,
            warnings: live.warnings,
        })
    }

    fn state(&self, activity: Option<Activity>, live: &Live) -> (State, Option<String>) {
        let failed = |why: String| (State::Failed, Some(why));
        let is_unready =
            self.record.phase == Phase::Creating || self.record.setup == SetupState::Unfinished;
        let state = match activity {
            _ if self.is_archived() => State::Archived,
            None if (is_unready || !self.record.tainted) && self.is_being_changed() => {
                State::Starting
            }
            _ if self.record.phase == Phase::Creating => {
                return failed("its start was cut off; `git tutti prune` removes it".into());
            }
            _ if !self.has_worktree() => State::Missing,
            Some(Activity::Starting) => State::Starting,
            Some(Activity::Working) => State::Working,
            Some(Activity::Idle) => State::Idle,
            Some(Activity::NeedsYou) => return (State::NeedsYou, live.reason.clone()),
            Some(Activity::Failed) => return (State::Failed, live.reason.clone()),
            None if is_unready => {
                return failed("its setup failed; `git tutti setup` retries it".into());
            }
            None => match live.exit_code {
                None | Some(0) => State::Stopped,
                Some(code) => return failed(format!("the agent exited with code {code}")),
            },
        };
        (state, None)
    }

    /// Nothing that the user stored is in there, so a damaged file counts as none.
    pub(super) fn live(&self) -> Live {
        files::read_json(&self.file(EXTENSION)).ok().flatten().unwrap_or_default()
    }

    pub(super) fn save_live(&self, live: &Live) -> Result<()> {
        files::replace(&self.file(EXTENSION), &serde_json::to_vec(live)?, 0o600)
    }
}

pub(super) const EXTENSION: &str = "state";

impl fmt::Display for State {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(out)
    }
}

impl fmt::Display for ServerState {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(out)
    }
}
