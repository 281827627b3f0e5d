//! Reaching a session's supervisor, and starting one when it is needed.

use std::io::Read;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Session;
use super::state::Live;
use super::wire::{self, Reply, Request};
use crate::base::files::{self, Lock};
use crate::base::{Problem, text};
use crate::refuse;

/// The supervisor holds this lock for as long as it lives.
pub(super) const SUPERVISOR: &str = "supervisor";

pub(super) struct Connection(pub UnixStream);

impl Connection {
    /// The answer, or `None` if the supervisor ended first.
    pub fn ask<T: DeserializeOwned>(&self, request: &impl Serialize) -> Result<Option<T>> {
        // If this fails, there is no answer either.
        let _ = wire::send(&self.0, request);
        self.answer()
    }

    pub fn answer<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        Ok(wire::receive::<Reply<T>>(&self.0)?.transpose()?)
    }
}

impl Session {
    pub(super) fn control_socket(&self) -> PathBuf {
        self.private().join("control")
    }

    pub(super) fn agent_socket(&self) -> PathBuf {
        self.shared().join("socket")
    }

    pub(super) fn supervisor_log(&self) -> PathBuf {
        self.private().join("supervisor.log")
    }

    pub(super) fn connect(&self) -> Option<Connection> {
        wire::connect(&self.control_socket()).ok().map(Connection)
    }

    /// A connection on which the supervisor has taken `request` on, if there is a supervisor.
    pub(super) fn open(&self, request: &Request) -> Result<Option<Connection>> {
        let Some(connection) = self.connect() else { return Ok(None) };
        Ok(connection.ask::<()>(request)?.map(|()| connection))
    }

    pub(super) fn is_supervised(&self) -> bool {
        self.connect().is_some()
    }

    /// The supervisor's answer, or `None` if there is no supervisor.
    pub(super) fn ask<T: DeserializeOwned>(&self, request: &Request) -> Result<Option<T>> {
        let Some(connection) = self.open(request)? else { return Ok(None) };
        Ok(Some(connection.answer()?.ok_or_else(|| self.supervisor_ended())?))
    }

    /// Makes sure of a supervisor for as long as the result is kept.
    pub(super) fn hold_supervisor(&self) -> Result<Connection> {
        let _lock = Lock::exclusive(&self.lock_path("spawn"))?;
        if let Some(connection) = self.open(&Request::Hold)? {
            return Ok(connection);
        }
        self.spawn_supervisor()?;
        self.open(&Request::Hold)?.ok_or_else(|| self.supervisor_ended().into())
    }

    pub(super) fn supervisor_ended(&self) -> Problem {
        Problem::new(format!("the supervisor of session {} ended unexpectedly", self.name())).fix(
            format!(
                "run `git tutti resume -s {}`; its log is {}",
                self.name(),
                text::path(self.supervisor_log())
            ),
        )
    }

    /// Waits until the supervisor's account of the session satisfies `is_enough`, is its last, or
    /// `limit` has passed.
    pub(super) fn follow(
        &self,
        limit: Option<Duration>,
        mut is_enough: impl FnMut(&Live) -> bool,
    ) -> Result<Live> {
        let began = Instant::now();
        if let Some(connection) = self.open(&Request::Follow)? {
            while let Some(live) = connection.answer()? {
                let left = limit.map(|limit| limit.saturating_sub(began.elapsed()));
                if is_enough(&live) || left == Some(Duration::ZERO) {
                    return Ok(live);
                }
                connection.0.set_read_timeout(left)?;
            }
        }
        let live = self.live();
        Ok(Live { activity: live.activity.filter(|_| self.is_supervised()), ..live })
    }

    fn spawn_supervisor(&self) -> Result<()> {
        files::create_private_folder(&self.shared())?;
        let log = fs_err::File::create(self.supervisor_log())?;
        let mut child = Command::new(crate::sandbox::this_program()?)
            .args(["supervise", self.name()])
            .current_dir(&self.project.root)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(log.into_file())
            .spawn()
            .context("cannot start the supervisor")?;
        // It writes one byte once it listens.
        let is_ready = child.stdout.take().is_some_and(|mut out| out.read_exact(&mut [0]).is_ok());
        if is_ready {
            std::thread::spawn(move || child.wait());
            return Ok(());
        }
        child.wait()?;
        let said = text::harmless(fs_err::read(self.supervisor_log())?);
        refuse!("the supervisor of session {} could not start:\n{}", self.name(), said.trim();
            "once that is fixed, run `git tutti resume -s {}`", self.name())
    }
}
