//! The dev servers. Each has a thread that starts it, waits for its port and sees it end.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use parking_lot::Mutex;

use super::Supervisor;
use crate::base::Problem;
use crate::session::commands::Job;
use crate::session::state::Live;
use crate::session::{ServerAction, ServerState, ports};
use crate::trust::{self, Approved};

const SLOWEST_PROBE: Duration = Duration::from_secs(5);

/// The servers that have a thread, each with whether it has been asked to stop.
pub(super) type Servers = Mutex<BTreeMap<String, Arc<AtomicBool>>>;

impl Supervisor {
    /// No names means all of them.
    pub(super) fn change_servers(
        &'static self,
        action: ServerAction,
        names: &[String],
    ) -> Result<()> {
        if action == ServerAction::Stop {
            self.stop_servers(names);
            return Ok(());
        }
        // Checked first, so that a restart without consent leaves the server running.
        let approved = self.approved()?;
        if action == ServerAction::Restart {
            self.stop_servers(names);
        }
        let mut servers = self.servers.lock();
        let mut wanted = with_predecessors(&approved, names);
        wanted.retain(|name| !servers.contains_key(name));
        self.change_live(|live| {
            live.servers
                .extend(wanted.iter().map(|name| (name.clone(), (ServerState::Starting, None))))
        });
        for name in wanted {
            let (is_stopping, busy) = (Arc::new(AtomicBool::new(false)), self.busy());
            servers.insert(name.clone(), is_stopping.clone());
            let after = approved.config().dev[&name].after.clone();
            std::thread::spawn(move || {
                let ended = self.run_server(&name, &after, &is_stopping);
                let state = match ended.err().filter(|_| !is_stopping.load(Ordering::SeqCst)) {
                    Some(error) => (ServerState::Failed, Some(explained(&error))),
                    None => (ServerState::Stopped, None),
                };
                let mut servers = self.servers.lock();
                servers.remove(&name);
                self.change_live(|live| live.servers.insert(name, state));
                drop((servers, busy));
            });
        }
        Ok(())
    }

    pub(super) fn stop_servers(&self, names: &[String]) {
        let mut stopping = self.servers.lock().clone();
        stopping.retain(|name, _| names.is_empty() || names.contains(name));
        stopping.values().for_each(|is_stopping| is_stopping.store(true, Ordering::SeqCst));
        self.live_changed.notify_all();
        let session = self.session();
        std::thread::scope(|scope| {
            for (name, flag) in &stopping {
                let family = session.family(Job::Server(name));
                scope.spawn(move || {
                    // One that is only just starting has no processes to find yet.
                    while self
                        .servers
                        .lock()
                        .get(name)
                        .is_some_and(|known| Arc::ptr_eq(known, flag))
                    {
                        family.end();
                        self.live_changed.notify_all();
                        self.live_changed
                            .wait_for(&mut self.live.lock(), Duration::from_millis(20));
                    }
                });
            }
        });
    }

    fn approved(&self) -> Result<Approved> {
        let consent = trust::check(&self.session().project)?;
        consent.require()?;
        consent.into_approved().context("there is no tutti.toml")
    }

    fn run_server(&self, name: &str, after: &[String], is_stopping: &AtomicBool) -> Result<()> {
        for earlier in after {
            let state = |live: &Live| live.servers.get(earlier).map(|(state, _)| *state);
            let mut live = self.live.lock();
            self.live_changed.wait_while(&mut live, |live| {
                state(live) == Some(ServerState::Starting) && !is_stopping.load(Ordering::SeqCst)
            });
            if state(&live) != Some(ServerState::Running) {
                bail!("the server {name} did not start, because {earlier} is not running");
            }
        }
        // Consent may have ended during the wait.
        let (approved, session, job) = (self.approved()?, self.session(), Job::Server(name));
        let port = *session
            .record
            .ports
            .get(name)
            .with_context(|| format!("the server {name} has no port yet"))?;
        // What a supervisor that was killed left behind.
        session.family(job).end();
        if !ports::is_free(port) {
            bail!(
                "the server {name} did not start, because another program has its port, {port}; `git tutti stop` and `resume` give it a new one"
            );
        }
        let (running, has_ended) = mpsc::channel::<()>();
        let ended = std::thread::scope(|scope| {
            scope.spawn(move || self.wait_for_port(name, port, &has_ended));
            let _running = running;
            session.run(&approved, job, &|_| {})
        })?;
        if ended.code == 0 {
            Ok(())
        } else {
            Err(ended
                .problem(&format!("the server {name}"), &format!("see `git tutti logs {name}`"))
                .into())
        }
    }

    fn wait_for_port(&self, name: &str, port: u16, has_ended: &mpsc::Receiver<()>) {
        let mut pause = Duration::from_millis(10);
        while has_ended.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
            if ports::answers(port) {
                self.change_live(|live| {
                    live.servers.insert(name.into(), (ServerState::Running, None))
                });
                return;
            }
            pause = pause.mul_f32(1.1).min(SLOWEST_PROBE);
        }
    }
}

fn explained(error: &anyhow::Error) -> String {
    let Problem { what, fix, .. } = Problem::of(error);
    [Some(what), fix].into_iter().flatten().collect::<Vec<_>>().join("\n")
}

/// These servers, or all, and those that they come after.
fn with_predecessors(approved: &Approved, names: &[String]) -> BTreeSet<String> {
    let all = &approved.config().dev;
    let mut pending: Vec<&String> =
        if names.is_empty() { all.keys().collect() } else { names.iter().collect() };
    let mut found = BTreeSet::new();
    while let Some(name) = pending.pop() {
        if let Some(server) = all.get(name)
            && found.insert(name.clone())
        {
            pending.extend(&server.after);
        }
    }
    found
}
