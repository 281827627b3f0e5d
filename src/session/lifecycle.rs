//! Launching the agent, looking in on it, and stopping everything that a session runs.

use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::control::{Connection, SUPERVISOR};
use super::seam::WORKTREE_VARIABLE;
use super::terminal::{self, Parting, Size};
use super::wire::{Client, Request};
use super::{Session, SetupState};
use crate::agent::Agent;
use crate::base::files::Lock;
use crate::base::processes::{self, Family};
use crate::base::{Notify, Problem, text};
use crate::config::Access;
use crate::sandbox::Role;
use crate::{refuse, trust};

/// How long a stop waits for a supervisor that does not answer.
const SILENCE: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Launching {
    /// In this terminal, until the agent ends or the user detaches.
    Attached,
    Detached,
}

pub(super) fn no_full_access() -> Problem {
    Problem::new("work that came from a tracker never runs with full access")
        .fix("use `--access ask` or `--access edit`")
}

/// An agent that cannot be made to ask counts as one with full access.
pub(super) fn refuse_unless_it_asks(agent: &Agent, from_tracker: bool) -> Result<()> {
    if from_tracker && !agent.can_ask() {
        refuse!("work that came from a tracker never runs with full access, and {} cannot be made to ask", text::visible(agent.name());
            "use `--agent claude` or `--agent codex`, or give your own agent `access.ask` in your config");
    }
    Ok(())
}

impl Session {
    /// Starts the dev servers and the agent, which goes on with its conversation if it has one.
    pub fn launch(&mut self, how: Launching, notify: Notify) -> Result<Parting> {
        let lock = self.lock_lifecycle()?;
        self.require_worktree()?;
        if let Some(approved) = trust::check(&self.project)?.approved() {
            self.assign_ports(approved)?.iter().for_each(|notice| notify(notice));
        }
        self.taint()?;
        let attach = how == Launching::Attached;
        let hold = self.hold_supervisor()?;
        let connection = self.open(&Request::Launch { client: Client::here(), attach })?;
        let connection = connection.ok_or_else(|| self.supervisor_ended())?;
        let notices: Vec<String> = connection.answer()?.ok_or_else(|| self.supervisor_ended())?;
        drop((lock, hold));
        notices.iter().for_each(|notice| notify(notice));
        if attach { self.take_over_terminal(connection) } else { Ok(Parting::Detached) }
    }

    /// Chooses the access level for the launches to come.
    pub fn set_access(&mut self, access: Access) -> Result<()> {
        if self.record.from_tracker && access == Access::Full {
            return Err(no_full_access().into());
        }
        self.update(|record| record.access = Some(access))
    }

    pub fn access(&self) -> Access {
        let highest = if self.record.from_tracker { Access::Edit } else { Access::Full };
        self.record.access.unwrap_or(self.user.access).min(highest)
    }

    /// Shows the running agent in this terminal.
    pub fn attach(&self) -> Result<Parting> {
        self.require_worktree()?;
        match self.open(&Request::Attach(Client::here()))? {
            Some(connection) if connection.answer()? == Some(true) => {
                self.take_over_terminal(connection)
            }
            _ => refuse!("the agent of session {} is not running", self.name();
                "start it again with `git tutti resume -s {}`", self.name()),
        }
    }

    fn take_over_terminal(&self, connection: Connection) -> Result<Parting> {
        match terminal::attach(connection.0, Some(self.user.session.detach_byte()))? {
            Parting::Displaced if self.open(&Request::Hold)?.is_none() => {
                Err(self.supervisor_ended().into())
            }
            parting => Ok(parting),
        }
    }

    /// The agent's screen, now and after each change, until the agent ends.
    pub fn screens(&self) -> Result<Screens> {
        self.open(&Request::Screens).map(Screens)
    }

    /// Runs `command` in the sandbox, on a terminal of its own if we have one, and gives its exit code.
    pub fn run_in_terminal(&mut self, mut command: Command) -> Result<i32> {
        let lock = self.lock_lifecycle()?;
        self.require_worktree()?;
        self.taint()?;
        drop(lock);
        if let Some(approved) = trust::check(&self.project)?.approved() {
            command.envs(self.project_env(approved)?);
        }
        let (command, mut policy) =
            (self.furnish(Role::Command, command)?, self.policy(Role::Command)?);
        let code = match Client::here().is_interactive {
            true => terminal::run(policy.in_terminal().wrap(command)?)?,
            false => processes::exit_code(policy.wrap(command)?.status()?),
        };
        self.publish_branch()?;
        Ok(code)
    }

    /// From now on the session's files never meet the user's rights.
    fn taint(&mut self) -> Result<()> {
        if self.record.tainted {
            return Ok(());
        }
        if self.record.setup == SetupState::Unfinished {
            self.clean_up_after_full_rights()?;
        }
        self.update(|record| record.tainted = true)
    }

    /// Ends the agent, the servers and all that they started. Says whether anything was running.
    pub fn stop(&self) -> Result<bool> {
        let (lock, began) = (self.lock_path(SUPERVISOR), Instant::now());
        // One that is just starting or ending answers no request, but still writes in the session.
        let was_supervised = loop {
            if self.open(&Request::Stop)?.is_some() {
                drop(Lock::exclusive(&lock)?);
                break true;
            }
            if Lock::if_free(&lock)?.is_some() || began.elapsed() > SILENCE {
                break false;
            }
            std::thread::sleep(Duration::from_millis(2));
        };
        let strays = Family::marked(WORKTREE_VARIABLE, self.worktree().as_os_str()).end();
        Ok(was_supervised || strays > 0)
    }
}

pub struct Screens(Option<Connection>);

impl Screens {
    /// Gives a function that ends the iteration from another thread.
    pub fn closer(&self) -> Result<impl FnOnce() + Send + use<>> {
        let stream = self.0.as_ref().map(|connection| connection.0.try_clone()).transpose()?;
        Ok(move || drop(stream.map(|stream| stream.shutdown(std::net::Shutdown::Both))))
    }
}

impl Iterator for Screens {
    type Item = vt100::Screen;

    fn next(&mut self) -> Option<vt100::Screen> {
        let (size, drawing): (Size, String) = self.0.as_ref()?.answer().ok()??;
        let mut parser = vt100::Parser::new(size.rows, size.columns, 0);
        parser.process(drawing.as_bytes());
        Some(parser.screen().clone())
    }
}
