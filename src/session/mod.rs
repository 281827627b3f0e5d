//! A session: a worktree with a git directory of its own, and the programs that run in it.

mod archive;
mod base;
mod checkpoints;
mod commands;
mod control;
mod export;
mod health;
pub mod inside;
mod lifecycle;
mod log;
mod messages;
mod name;
mod ports;
mod prune;
mod pump;
mod record;
mod seam;
mod servers;
mod setup;
mod start;
mod state;
mod supervisor;
mod terminal;
mod turns;
mod watch;
mod wire;
mod worktree;

use std::path::{Path, PathBuf};

use anyhow::Result;
use gix::ObjectId;

pub use archive::{Archived, OnLoss};
pub use base::Base;
pub use checkpoints::{Restore, RestoreTarget};
pub use commands::{Ended, Output};
pub use health::Ailment;
pub use lifecycle::{Launching, Screens};
pub use log::LogReader;
pub use messages::{Delivery, MAX_MESSAGE_SIZE, Message};
pub use name::Name;
pub use prune::{Prunable, disk_use, prunable, prune, sweep};
pub use record::{Phase, Record, SetupState, records_folder};
pub use start::{Console, NameChoice, StartOptions, start};
pub use state::{Server, ServerState, State, Status};
pub use supervisor::{Event, Observer, OnEvent, supervise};
pub use terminal::Parting;
pub use turns::Turn;
pub use watch::Watch;
pub use worktree::Spare;

use crate::base::files::{self, Lock};
use crate::base::text;
use crate::config::UserConfig;
use crate::refuse;
use crate::repo::{Project, plain_refs};
use crate::store::Store;
use servers::ServerAction;

#[derive(Clone, Debug)]
pub struct Session {
    pub project: Project,
    pub user: UserConfig,
    pub record: Record,
}

impl Session {
    /// Every session, archived ones too, oldest first.
    pub fn all(project: &Project) -> Result<Vec<Self>> {
        let user = UserConfig::load(project)?;
        Store::require_known_format(project)?;
        let mut sessions = Vec::new();
        for name in record::names(project)? {
            sessions.extend(Self::load(project, &user, &name)?);
        }
        sessions.sort_by(|a, b| (a.record.created, a.name()).cmp(&(b.record.created, b.name())));
        Ok(sessions)
    }

    pub fn named(project: &Project, name: &str) -> Result<Self> {
        let user = UserConfig::load(project)?;
        Store::require_known_format(project)?;
        let wanted = Name::new(name.strip_prefix(name::BRANCH_PREFIX).unwrap_or(name));
        if let Ok(name) = wanted
            && let Some(session) = Self::load(project, &user, &name)?
        {
            return Ok(session);
        }
        let (name, known) = (text::visible(name), Self::names(project)?);
        if known.is_empty() {
            refuse!("there is no session called {name}"; "start one with `git tutti start`");
        }
        refuse!("there is no session called {name}"; "the sessions are {}", text::some_of(&known))
    }

    /// The names alone, which costs one folder listing.
    pub fn names(project: &Project) -> Result<Vec<String>> {
        Ok(record::names(project)?.iter().map(Name::to_string).collect())
    }

    fn load(project: &Project, user: &UserConfig, name: &Name) -> Result<Option<Self>> {
        let Some(record) = Record::read(project, name)? else { return Ok(None) };
        let mut session = Self { project: project.clone(), user: user.clone(), record };
        session.follow_project()?;
        Ok(Some(session))
    }

    pub fn name(&self) -> &str {
        &self.record.name
    }

    /// `tutti/NAME`.
    pub fn branch(&self) -> String {
        self.record.name.branch()
    }

    pub fn worktree(&self) -> &Path {
        self.record.worktree.path()
    }

    pub fn git_dir(&self) -> PathBuf {
        self.file("git")
    }

    /// A folder beside the worktree that agents cannot reach. It lasts until `prune`.
    pub fn private(&self) -> &Path {
        self.record.private.path()
    }

    /// The commit that is checked out.
    pub fn head(&self) -> Option<ObjectId> {
        plain_refs::head(&self.git_dir())
    }

    pub fn is_archived(&self) -> bool {
        matches!(self.record.phase, Phase::Archived | Phase::Deleting)
    }

    pub fn has_worktree(&self) -> bool {
        !self.is_archived() && self.worktree().is_dir()
    }

    /// Refuses unless the session's files are there to be worked on.
    pub fn require_worktree(&self) -> Result<()> {
        let name = self.name();
        if self.is_archived() {
            refuse!("session {name} is archived"; "bring it back with `git tutti unarchive -s {name}`");
        }
        if !self.has_worktree() {
            refuse!("the worktree of session {name} is missing from {}", text::path(self.worktree());
                "make it again from the last checkpoint with `git tutti unarchive -s {name}`");
        }
        if self.record.phase == Phase::Creating {
            refuse!("session {name} is still being created"; "try again in a moment");
        }
        Ok(())
    }

    pub fn store(&self) -> Result<Store> {
        Store::open_or_create(&self.project)
    }

    /// One of the session's files in the records folder.
    fn file(&self, extension: &str) -> PathBuf {
        record::file(&self.project, &self.record.name, extension)
    }

    /// What the agent may read besides its worktree: its socket and the servers' logs.
    fn shared(&self) -> PathBuf {
        self.private().join("shared")
    }

    fn lock_path(&self, purpose: &str) -> PathBuf {
        record::lock_path(&self.project, &self.record.name, purpose)
    }

    /// Held while the session is created, set up, launched, archived or deleted. The record is
    /// read again, since whoever held the lock before may have changed it.
    fn lock_lifecycle(&mut self) -> Result<Lock> {
        let lock = Lock::exclusive(&self.lock_path(LIFECYCLE))?;
        self.reload()?;
        Ok(lock)
    }

    fn is_being_changed(&self) -> bool {
        Lock::is_taken(&self.lock_path(LIFECYCLE))
    }

    pub fn reload(&mut self) -> Result<()> {
        match Record::read(&self.project, &self.record.name)? {
            Some(record) if record.id == self.record.id => self.record = record,
            _ => refuse!("session {} has been deleted", self.name(); "see `git tutti list`"),
        }
        Ok(())
    }

    /// Changes the record on disk and here.
    pub fn update(&mut self, change: impl FnOnce(&mut Record)) -> Result<()> {
        let _lock = Lock::exclusive(&self.lock_path("record"))?;
        self.reload()?;
        change(&mut self.record);
        files::write_json(&self.file(record::EXTENSION), &self.record)
    }
}

const LIFECYCLE: &str = "lifecycle";
