//! What the supervisor does unasked: publishing commits, checking the watcher, and noticing that
//! the worktree has gone. It sleeps until the system reports something.

use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::Result;
use notify::{RecommendedWatcher, RecursiveMode, Watcher};

use super::Supervisor;
use crate::agent::Activity;
use crate::checkpoint::Kind;

/// A commit changes several files, one after another.
const SETTLE: Duration = Duration::from_millis(50);
/// A full scan waits for a pause, so that it holds up no checkpoint.
const PAUSE: Duration = Duration::from_secs(1);

pub(super) enum Chore {
    /// The git directory has changed, or the folder that holds the worktree.
    Look,
    /// A checkpoint has been taken on the watcher's word.
    Verify(Kind, Option<String>),
    /// A diff has left new objects in memory.
    Remember,
    /// The store has another pack.
    Pack,
}

impl Supervisor {
    pub(super) fn keep_up(&'static self, chores: &Receiver<Chore>) {
        let _watcher = self.or_warn(self.watch_folders());
        // This first scan sets the watches, so that the first checkpoint is as quick as the rest.
        self.or_warn(self.files().snapshot());
        let (mut look, mut pause_end, mut unverified) = (Some(Instant::now()), None, None);
        loop {
            let now = Instant::now();
            if look.take_if(|time| *time <= now).is_some() {
                self.look();
            }
            if pause_end.take_if(|time| *time <= now).is_some() {
                self.or_warn(self.use_pause(unverified.take()));
            }
            let next = look.into_iter().chain(pause_end).min();
            match chores.recv_timeout(
                next.map_or(Duration::MAX, |time| time.saturating_duration_since(now)),
            ) {
                Ok(Chore::Look) => look = look.or(Some(Instant::now() + SETTLE)),
                Ok(Chore::Verify(kind, label)) => {
                    (pause_end, unverified) = (Some(Instant::now() + PAUSE), Some((kind, label)));
                }
                Ok(Chore::Remember) => pause_end = pause_end.or(Some(Instant::now() + PAUSE)),
                Ok(Chore::Pack) => drop(self.or_warn(self.pack())),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return,
            }
        }
    }

    fn watch_folders(&self) -> Result<RecommendedWatcher> {
        let (session, chores) = (self.session(), self.chores.clone());
        let mut watcher =
            notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
                if !event.is_ok_and(|event| event.kind.is_access()) {
                    let _ = chores.send(Chore::Look);
                }
            })?;
        // Git locks `HEAD` whenever it moves the branch that is checked out.
        for folder in
            [&session.git_dir(), session.worktree().parent().unwrap_or(session.worktree())]
        {
            watcher.watch(folder, RecursiveMode::NonRecursive)?;
        }
        Ok(watcher)
    }

    fn look(&'static self) {
        let session = self.session();
        if session.has_worktree() && session.git_dir().is_dir() {
            let _busy = self.busy();
            self.or_warn(session.publish_branch());
        } else {
            self.stop();
        }
    }

    fn use_pause(&'static self, unverified: Option<(Kind, Option<String>)>) -> Result<()> {
        let Some(_busy) = self.busy().filter(|_| self.session().has_worktree()) else {
            return Ok(());
        };
        if let Some((kind, label)) = unverified {
            let has_missed = !self.files().missed_by_watcher()?.is_empty();
            // During a turn, the next checkpoint has it soon enough.
            if has_missed && self.live.lock().activity != Some(Activity::Working) {
                self.checkpoint(kind, label)?;
            }
        }
        self.files().remember()?;
        self.pack()
    }

    fn pack(&'static self) -> Result<()> {
        let Some(_busy) = self.busy() else { return Ok(()) };
        self.session().store()?.pack_if_due()
    }
}
