//! Talking to the agent. A message waits on disk until the agent has it, so a crash loses none.

use std::time::{Duration, Instant};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::state::Live;
use super::wire::Request;
use super::{Launching, Session, Status};
use crate::agent::Activity;
use crate::base::files::{self, Lock};
use crate::base::{Notify, text};
use crate::{refuse, trust};

pub const MAX_MESSAGE_SIZE: usize = 1 << 20;
const OUTBOX: &str = "outbox";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Message {
    pub id: u64,
    pub text: String,
    /// Comes back in [`super::Event::Delivered`].
    pub receipt: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Delivery {
    Delivered,
    /// The agent gets it once it is free.
    Queued,
}

impl Session {
    /// Makes `text` the agent's next message, and resumes the agent if it is stopped.
    pub fn send(&self, text: String, receipt: Option<String>, notify: Notify) -> Result<Delivery> {
        self.require_worktree()?;
        if text.trim().is_empty() {
            refuse!("the message is empty"; "give it as an argument, or `-` for standard input");
        }
        if text.len() > MAX_MESSAGE_SIZE {
            refuse!("the message is larger than 1 MiB"; "put it in a file in the worktree, and send its name");
        }
        self.require_messages()?;
        let id = getrandom::u64()? >> 11;
        self.change_outbox(|outbox| outbox.push(Message { id, text, receipt }))?;
        if self.ask::<bool>(&Request::Deliver)? != Some(true)
            && let Err(error) = self.clone().launch(Launching::Detached, notify)
            && self.ask::<bool>(&Request::Deliver)? != Some(true)
        {
            self.change_outbox(|outbox| outbox.retain(|message| message.id != id))?;
            return Err(error);
        }
        let is_busy = |live: &Live| {
            matches!(live.activity, None | Some(Activity::Working | Activity::NeedsYou))
        };
        let live = self.follow(Some(Duration::from_secs(30)), |live| {
            is_busy(live) || live.waits_for_draft || !live.queued.contains(&id)
        })?;
        if let Some(why) = live.undeliverable.get(&id) {
            refuse!("the agent did not get the message: {why}"; "look at it with `git tutti attach -s {}`", self.name());
        }
        let is_queued = self.queued_messages()?.iter().any(|message| message.id == id);
        Ok(if is_queued { Delivery::Queued } else { Delivery::Delivered })
    }

    /// Refuses if the agent is one that cannot be given a message.
    pub fn require_messages(&self) -> Result<()> {
        let (is_running, consent) = (self.status()?.agent_running, trust::check(&self.project)?);
        let takes_messages = match self.record.agent.resolve(consent.approved(), &self.user) {
            // It goes on as it was launched, whatever has become of its definition.
            Err(_) if is_running => true,
            agent => agent?.takes_messages(),
        };
        if !takes_messages {
            let fix = if is_running {
                "type to it with `git tutti attach"
            } else {
                "run it again with `git tutti resume"
            };
            refuse!("{} takes no messages", text::visible(self.record.agent.name()); "{fix} -s {}`", self.name());
        }
        Ok(())
    }

    /// Waits until the agent has ended, or its turn has and no message is left for it. With
    /// `or_needs_you`, a question to the user ends the wait too. `None` means that time ran out.
    pub fn wait(
        &self,
        limit: Option<Duration>,
        or_needs_you: bool,
        notify: Notify,
    ) -> Result<Option<Status>> {
        // A session that is being started has no supervisor to ask yet.
        let (mut session, began) = (self.clone(), Instant::now());
        while session.is_being_changed() {
            if limit.is_some_and(|limit| began.elapsed() >= limit) {
                return Ok(None);
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        session.reload()?;
        let limit = limit.map(|limit| limit.saturating_sub(began.elapsed()));
        let mut was_asking = false;
        let is_asking = |live: &Live| live.activity == Some(Activity::NeedsYou);
        let is_over = |live: &Live| {
            live.activity.is_none() || live.settled || (or_needs_you && is_asking(live))
        };
        let live = session.follow(limit, |live| {
            if is_asking(live) && !was_asking && !or_needs_you {
                notify(&format!("{0} needs you: `git tutti attach -s {0}`", self.name()));
            }
            was_asking = is_asking(live);
            is_over(live)
        })?;
        is_over(&live).then(|| session.status()).transpose()
    }

    /// Stops the agent's turn and the commands that it left running. Says whether there was an agent.
    pub fn interrupt(&self) -> Result<bool> {
        Ok(self.ask(&Request::Interrupt)?.unwrap_or(false))
    }

    pub fn queued_messages(&self) -> Result<Vec<Message>> {
        Ok(files::read_json(&self.file(OUTBOX))?.unwrap_or_default())
    }

    pub(super) fn change_outbox<T>(
        &self,
        change: impl FnOnce(&mut Vec<Message>) -> T,
    ) -> Result<T> {
        let _lock = Lock::exclusive(&self.lock_path(OUTBOX))?;
        let mut outbox = self.queued_messages()?;
        let result = change(&mut outbox);
        files::write_json(&self.file(OUTBOX), &outbox)?;
        Ok(result)
    }
}
