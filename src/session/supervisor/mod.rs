//! The process that owns a running session's agent, servers and file watcher.
//!
//! It has the user's rights and stays outside the sandbox. It lives while anything holds a
//! [`Busy`]: the agent, a server, a command that is connected, or an event not yet observed.

mod agent;
mod alert;
mod files;
mod requests;
mod servers;
mod turns;
mod upkeep;

use std::io::Write;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::Result;
use parking_lot::{Condvar, Mutex};
use serde_json::Value;
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::control::SUPERVISOR;
use super::state::Live;
use super::wire::{self, Client};
use super::{Phase, Session};
use crate::agent::TurnEvent;
use crate::base::files::{self as disk, Lock};
use crate::base::processes::{self, Family};
use crate::checkpoint::{Checkpointer, Snapshot};

/// How long the command that started the supervisor has to connect.
const FIRST_CONTACT: Duration = Duration::from_secs(60);
/// How long a stop waits for the last output and events to go out.
const LAST_WORDS: Duration = Duration::from_secs(3);
const MAX_WARNINGS: usize = 20;

/// What happens in a session, for the modules above this one.
#[derive(Clone, Debug)]
pub enum Event {
    /// Comes after the turn's checkpoint.
    Turn(TurnEvent),
    Delivered {
        receipt: Option<String>,
    },
    Checkpoint(u32),
    Exited(i32),
}

pub type OnEvent = fn(&Session, &Event) -> Result<()>;
/// Gets a query, and the way to the files as they are now.
type OnDiff = fn(&Session, Value, &dyn Fn() -> Result<Snapshot>) -> Result<Value>;

#[derive(Clone, Copy)]
pub struct Observer {
    /// Each hears of every event, in order, on a thread that the agent does not wait for. Only
    /// [`Event::Delivered`] comes at once, before the message leaves the queue.
    pub events: &'static [OnEvent],
    /// These answer the user's and the agent's `git tutti diff`.
    pub diff: OnDiff,
    pub agents_diff: OnDiff,
}

struct Supervisor {
    session: Mutex<Session>,
    observer: Observer,
    checkpointer: Mutex<Checkpointer>,
    live: Mutex<Live>,
    live_changed: Condvar,
    agent: Mutex<Option<Arc<agent::Running>>>,
    servers: servers::Servers,
    /// The terminal from which the agent was last launched or attached.
    last_client: Mutex<Option<Client>>,
    events: mpsc::Sender<(Event, Option<Busy>)>,
    chores: mpsc::Sender<upkeep::Chore>,
    /// How many hold a [`Busy`], or `None` once that has been nobody.
    busy: Mutex<Option<usize>>,
    /// Stands in for the command that started the supervisor, until that connects.
    first_hold: Mutex<Option<Busy>>,
    /// Closing this ends the main thread.
    signals: signal_hook::iterator::Handle,
}

struct Busy(&'static Supervisor);

/// Supervises `session` until nothing of it runs. Writes one byte to stdout once it listens.
pub fn supervise(mut session: Session, observer: Observer) -> Result<()> {
    rustix::process::setsid()?;
    processes::adopt_orphans()?;
    let mut signals = Signals::new([SIGCHLD, SIGHUP, SIGINT, SIGTERM])?;
    let _lock = Lock::exclusive(&session.lock_path(SUPERVISOR))?;
    session.reload()?;
    session.require_worktree()?;
    let sockets = [session.control_socket(), session.agent_socket()];
    let (control, agents) = (wire::listen(&sockets[0])?, wire::listen(&sockets[1])?);

    let ((events, to_observe), (chores, to_do)) = (mpsc::channel(), mpsc::channel());
    let mut checkpointer = session.checkpointer();
    checkpointer.watch();
    let mut live = Live {
        pid: std::process::id(),
        activity: None,
        servers: Default::default(),
        ..session.live()
    };
    live.last_prompt = live.last_prompt.or_else(|| session.record.prompt.clone());
    session.save_live(&live)?;
    let supervisor: &'static Supervisor = Box::leak(Box::new(Supervisor {
        session: Mutex::new(session),
        observer,
        checkpointer: Mutex::new(checkpointer),
        live: Mutex::new(live),
        live_changed: Condvar::new(),
        agent: Mutex::default(),
        servers: Default::default(),
        last_client: Mutex::default(),
        events,
        chores,
        busy: Mutex::new(Some(0)),
        first_hold: Mutex::default(),
        signals: signals.handle(),
    }));
    *supervisor.first_hold.lock() = supervisor.busy();
    std::thread::spawn(move || supervisor.serve_control(&control));
    std::thread::spawn(move || supervisor.serve_agents(&agents));
    std::thread::spawn(move || supervisor.observe(&to_observe));
    std::thread::spawn(move || supervisor.keep_up(&to_do));
    std::thread::spawn(move || {
        std::thread::sleep(FIRST_CONTACT);
        supervisor.first_hold.lock().take();
    });
    let mut stdout = std::io::stdout();
    let _ = stdout.write_all(b"\n").and_then(|()| stdout.flush());

    for signal in &mut signals {
        match signal {
            SIGCHLD => processes::reap_orphans(),
            _ => drop(std::thread::spawn(move || supervisor.stop())),
        }
    }
    sockets.iter().try_for_each(|socket| disk::remove_all(socket))?;
    supervisor.wind_up()
}

impl Supervisor {
    fn busy(&'static self) -> Option<Busy> {
        *self.busy.lock().as_mut()? += 1;
        Some(Busy(self))
    }

    /// The session, with the record as other commands have left it.
    fn session(&self) -> Session {
        let mut session = self.session.lock();
        if let Err(error) = session.reload() {
            eprintln!("{error:#}");
        }
        session.clone()
    }

    fn change_live<T>(&self, change: impl FnOnce(&mut Live) -> T) -> T {
        let mut live = self.live.lock();
        let before = live.clone();
        let result = change(&mut live);
        if *live != before {
            if live.activity != before.activity {
                live.since = Some(jiff::Timestamp::now());
            }
            if let Err(error) = self.session.lock().save_live(&live) {
                eprintln!("{error:#}");
            }
            self.live_changed.notify_all();
        }
        result
    }

    /// Keeps a failure that nobody is waiting for, for `status` to show.
    fn or_warn<T>(&self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.warn(format!("{error:#}"))).ok()
    }

    fn warn(&self, warning: String) {
        self.change_live(|live| {
            if !live.warnings.contains(&warning) && live.warnings.len() < MAX_WARNINGS {
                live.warnings.push(warning);
            }
        });
    }

    fn emit(&'static self, event: Event) {
        let _ = self.events.send((event, self.busy()));
    }

    fn observe(&self, events: &mpsc::Receiver<(Event, Option<Busy>)>) {
        for (event, _busy) in events {
            self.tell_observers(&event);
        }
    }

    fn tell_observers(&self, event: &Event) {
        let session = self.session();
        for observer in self.observer.events {
            self.or_warn(observer(&session, event));
        }
    }

    fn stop(&'static self) {
        self.first_hold.lock().take();
        self.stop_agent();
        self.stop_servers(&[]);
        std::thread::sleep(LAST_WORDS);
        self.signals.close();
    }

    fn wind_up(&self) -> Result<()> {
        // With this lock kept, no checkpoint is cut short and none begins.
        let mut checkpointer = self.checkpointer.lock();
        Family::below(std::process::id()).end();
        let session = self.session();
        if session.record.phase == Phase::Open {
            checkpointer.finish()?;
        }
        std::mem::forget(checkpointer);
        Ok(())
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        let mut busy = self.0.busy.lock();
        *busy = busy.map(|count| count - 1).filter(|count| *count > 0);
        if busy.is_none() {
            self.0.signals.close();
        }
    }
}
