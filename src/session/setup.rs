//! Setup: copy, link, then run.

use anyhow::Result;

use super::commands::Job;
use super::worktree::break_hard_links;
use super::{Console, Session, SetupState};
use crate::base::text;
use crate::checkpoint::Kind;
use crate::trust::Approved;

impl Session {
    /// Runs setup, and starts the dev servers if the agent is running.
    pub fn catch_up(&mut self, approved: &Approved, console: &Console) -> Result<()> {
        self.set_up(approved, console)?;
        if self.status()?.agent_running && !approved.config().dev.is_empty() {
            self.start_servers(approved, &[], false, console.notify)?;
        }
        Ok(())
    }

    /// Whether there is anything to copy, link, run or serve.
    pub fn has_setup(approved: &Approved) -> bool {
        let (setup, servers) = (&approved.config().setup, &approved.config().dev);
        let lists = [&setup.run, &setup.copy, &setup.link];
        lists.iter().any(|list| !list.is_empty())
            || !servers.is_empty()
            || approved.worktree_include().is_some()
    }

    /// Runs setup again, or for the first time if it was skipped.
    pub fn set_up(&mut self, approved: &Approved, console: &Console) -> Result<()> {
        let _lock = self.lock_lifecycle()?;
        self.require_worktree()?;
        // Setup may overwrite files, and that can be undone like anything else.
        self.checkpoint(Kind::BeforeTurn, None)?;
        self.run_setup(approved, console)
    }

    /// The caller holds the lifecycle lock, so no agent can start meanwhile.
    pub(super) fn run_setup(&mut self, approved: &Approved, console: &Console) -> Result<()> {
        self.assign_ports(approved)?.iter().for_each(|notice| (console.notify)(notice));
        self.update(|record| record.setup = SetupState::Unfinished)?;
        self.provide(approved, console.notify)?;
        if !approved.config().setup.run.is_empty() {
            // They may leave a secret in the checkout, which the agent's probe must then find.
            self.forget_probe()?;
            let ran = self.run_setup_commands(approved, console);
            // The servers that it waited for are of no use without an agent.
            if ran.is_err() && !self.status()?.agent_running {
                self.stop()?;
            }
            ran?;
        }
        self.update(|record| record.setup = SetupState::Done)
    }

    fn run_setup_commands(&mut self, approved: &Approved, console: &Console) -> Result<()> {
        let notify = console.notify;
        let needed = &approved.config().setup.after;
        if !needed.is_empty() {
            notify(&format!("waiting for {}", needed.join(", ")));
            self.start_servers_and_wait(needed)?;
        }
        let has_full_rights = self.setup_has_full_rights(approved);
        let is_confined = !has_full_rights && self.is_sandboxed();
        notify(if is_confined { "running setup in the sandbox" } else { "running setup" });
        let ended = self.run(approved, Job::Setup, console.output)?;
        if ended.leftovers > 0 {
            notify(&format!(
                "ended {} that setup left running; a [dev.NAME] table in tutti.toml keeps a server alive",
                text::count(ended.leftovers, "program")
            ));
        }
        if has_full_rights {
            self.clean_up_after_full_rights()?;
        }
        let name = self.name();
        let retry = format!(
            "retry it with `git tutti setup -s {name}`; the session is kept, and `git tutti logs -s {name} setup` has the whole log"
        );
        if ended.code == 0 { Ok(()) } else { Err(ended.problem("setup", &retry).into()) }
    }

    /// Leaves nothing by which an agent could reach the user's rights or files.
    pub(super) fn clean_up_after_full_rights(&self) -> Result<()> {
        self.family(Job::Setup).end();
        break_hard_links(self.worktree())?;
        break_hard_links(&self.git_dir())
    }
}
