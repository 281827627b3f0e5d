//! The supervisor's checkpoints and restores.

use anyhow::Result;
use parking_lot::MutexGuard;
use serde_json::Value;

use super::turns::Input;
use super::upkeep::Chore;
use super::{Event, OnDiff, Supervisor};
use crate::agent::Activity;
use crate::checkpoint::{Checkpointer, Kind, Restored, Taken};
use crate::refuse;
use crate::session::{Restore, RestoreTarget, Session};

impl Supervisor {
    pub(super) fn files(&self) -> MutexGuard<'_, Checkpointer> {
        self.files_of(&self.session())
    }

    /// Setup may have copied more since the last use, and git's config may have changed.
    fn files_of(&self, session: &Session) -> MutexGuard<'_, Checkpointer> {
        let mut checkpointer = self.checkpointer.lock();
        (checkpointer.project, checkpointer.subject) = (session.project.clone(), session.subject());
        checkpointer
    }

    pub(super) fn diff(&self, answer: OnDiff, query: Value) -> Result<Value> {
        let session = self.session();
        let answer = answer(&session, query, &|| self.files_of(&session).glance());
        let _ = self.chores.send(Chore::Remember);
        answer
    }

    pub(super) fn checkpoint(&'static self, kind: Kind, label: Option<String>) -> Result<Taken> {
        let taken = self.files().take(kind, label.clone())?;
        taken.notices().for_each(|notice| self.warn(notice));
        if taken.created {
            self.emit(Event::Checkpoint(taken.id));
        }
        let _ = self.chores.send(Chore::Verify(kind, label));
        let _ = self.chores.send(Chore::Pack);
        Ok(taken)
    }

    /// A program that has printed and reported nothing only counts as working because it is new.
    fn is_mid_turn(&self, session: &Session) -> Result<bool> {
        let activity = self.live.lock().activity;
        Ok(match activity {
            Some(Activity::Working) => {
                self.running().is_some_and(|agent| agent.host.has_printed())
                    || session.turns()?.last().is_some_and(|turn| turn.to.is_none())
            }
            other => other == Some(Activity::NeedsYou),
        })
    }

    /// A turn that cannot be undone is something to hear of at once.
    pub(super) fn checkpoint_or_alert(
        &'static self,
        kind: Kind,
        label: Option<String>,
    ) -> Option<u32> {
        let taken = self.checkpoint(kind, label);
        if let Err(error) = &taken {
            let failure = format!("could not take a checkpoint: {error:#}");
            self.running().inspect(|agent| self.alert(&failure, &agent.host));
            self.warn(failure);
        }
        taken.ok().map(|taken| taken.id)
    }

    /// Calls `tell` as soon as the files are restored, and then checks that none was missed.
    pub(super) fn restore(
        &'static self,
        restore: &Restore,
        tell: impl FnOnce(&Restored),
    ) -> Result<()> {
        self.between_turns(restore.interrupt, || {
            let mut session = self.session();
            if self.is_mid_turn(&session)? {
                refuse!("the agent of session {} is in the middle of a turn, so nothing was restored", session.name();
                    "wait for it with `git tutti wait -s {}`, or add --interrupt", session.name());
            }
            let mut files = self.files_of(&session);
            let (restored, news) = restore.target.carry_out(&mut files)?;
            tell(&restored);
            self.or_warn(session.remember_news(news.clone()));
            if let RestoreTarget::Checkpoint { id, paths } = &restore.target {
                self.or_warn(files.complete_restore(*id, paths, &restored));
            }
            // The agent's thread may be waiting for the files.
            drop(files);
            news.map(|news| self.tell_agent(Input::News(news)));
            self.emit(Event::Checkpoint(restored.saved_as));
            let _ = self.chores.send(Chore::Pack);
            Ok(())
        })
    }
}
