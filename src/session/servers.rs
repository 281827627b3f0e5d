//! Asking the supervisor to start and stop dev servers.

use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::state::Live;
use super::wire::Request;
use super::{ServerState, Session};
use crate::base::{Notify, text};
use crate::refuse;
use crate::trust::Approved;

/// Long enough for a database's image to be pulled.
const SETUP_PATIENCE: Duration = Duration::from_secs(300);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ServerAction {
    Start,
    Stop,
    Restart,
}

impl Session {
    /// Starts these servers, or all if none are named, with those that they come after.
    pub fn start_servers(
        &mut self,
        approved: &Approved,
        names: &[String],
        restart: bool,
        notify: Notify,
    ) -> Result<()> {
        let _lock = self.lock_lifecycle()?;
        self.require_worktree()?;
        let known = &approved.config().dev;
        if known.is_empty() {
            refuse!("tutti.toml has no dev servers"; "add one with `git tutti config set dev.web.run COMMAND`");
        }
        check_names(names, known.keys())?;
        self.assign_ports(approved)?.iter().for_each(|notice| notify(notice));
        self.request_servers(
            if restart { ServerAction::Restart } else { ServerAction::Start },
            names,
        )
    }

    /// Stops these servers, or all. That needs no consent.
    pub fn stop_servers(&self, names: &[String]) -> Result<()> {
        check_names(names, self.record.ports.keys())?;
        self.ask::<()>(&Request::Servers(ServerAction::Stop, names.into())).map(drop)
    }

    /// Waits up to `patience` while any of these servers, or of all, is starting. One that has
    /// failed is an error. Gives those whose ports do not answer.
    pub fn wait_for_servers(&self, names: &[String], patience: Duration) -> Result<Vec<String>> {
        let with_state = |live: &Live, wanted: ServerState| -> Vec<(String, Option<String>)> {
            let meant =
                live.servers.iter().filter(|(name, _)| names.is_empty() || names.contains(name));
            meant
                .filter(|(_, server)| server.0 == wanted)
                .map(|(name, server)| (name.clone(), server.1.clone()))
                .collect()
        };
        let live =
            self.follow(Some(patience), |live| with_state(live, ServerState::Starting).is_empty())?;
        if let Some((name, why)) = with_state(&live, ServerState::Failed).pop() {
            refuse!("{}", why.unwrap_or_default(); "once that is fixed, run `git tutti dev start {name} -s {}`", self.name());
        }
        Ok(with_state(&live, ServerState::Starting).into_iter().map(|(name, _)| name).collect())
    }

    pub(super) fn start_servers_and_wait(&self, names: &[String]) -> Result<()> {
        self.request_servers(ServerAction::Start, names)?;
        if let [name, ..] = self.wait_for_servers(names, SETUP_PATIENCE)?.as_slice() {
            refuse!("setup waits for the server {name}, whose port has not answered in {} s", SETUP_PATIENCE.as_secs();
                "make it listen on $PORT, then run `git tutti setup -s {}`", self.name());
        }
        Ok(())
    }

    fn request_servers(&self, action: ServerAction, names: &[String]) -> Result<()> {
        let _hold = self.hold_supervisor()?;
        self.ask(&Request::Servers(action, names.into()))?
            .ok_or_else(|| self.supervisor_ended().into())
    }
}

fn check_names<'a>(names: &[String], known: impl Iterator<Item = &'a String>) -> Result<()> {
    let known: Vec<_> = known.collect();
    match names.iter().find(|name| !known.contains(name)) {
        Some(name) if known.is_empty() => {
            refuse!("there is no server called {}", text::visible(name); "this session has none")
        }
        Some(name) => {
            refuse!("there is no server called {}", text::visible(name); "the servers are {}", text::some_of(&known))
        }
        None => Ok(()),
    }
}
