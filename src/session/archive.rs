//! Putting a session away without losing any of it, and bringing it back.

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};

use super::commands::Job;
use super::{Console, Phase, Session, SetupState};
use crate::base::bytes::Bytes;
use crate::base::folder::Folder;
use crate::base::{files, processes, progress, text};
use crate::checkpoint::{Kind, Leftovers};
use crate::refuse;
use crate::trust::Approved;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnLoss {
    Refuse,
    Discard,
}

#[derive(Debug, Default)]
pub struct Archived {
    /// The ignored folders, which were not kept.
    pub dropped: Vec<Bytes>,
    /// What could not be saved, and was given up as asked.
    pub discarded: Vec<Bytes>,
}

impl Session {
    /// Stops the session, saves its files, runs the teardown of `approved` and removes the worktree.
    pub fn archive(
        &mut self,
        approved: Option<&Approved>,
        on_loss: OnLoss,
        console: &Console,
    ) -> Result<Archived> {
        let _lock = self.lock_lifecycle()?;
        let teardown = approved.filter(|approved| !approved.config().teardown.run.is_empty());
        if self.record.phase != Phase::Open {
            self.require_worktree()?;
        }
        self.stop()?;
        if !self.has_worktree() {
            // Teardown and the last commits need a place to run from.
            self.unpack()?;
        }
        let mut checkpointer = self.checkpointer();
        let mut save = |label| {
            let leftovers =
                progress::during("saving the files", || checkpointer.take_for_archive(label))?;
            self.refuse_loss(&leftovers, on_loss).map(|()| leftovers)
        };
        let mut leftovers = save(if teardown.is_some() { "before teardown" } else { "archived" })?;
        if let Some(approved) = teardown {
            (console.notify)("running teardown");
            let ended = self.run(approved, Job::Teardown, console.output)?;
            if ended.code != 0 {
                let fix = format!(
                    "the session is kept; to archive it anyway, run `git tutti archive -s {} --no-teardown`",
                    self.name()
                );
                return Err(ended.problem("teardown", &fix).into());
            }
            leftovers = save("archived")?;
        }
        self.publish_branch()?;

        let trash = self.trash();
        files::create_private_folder(&trash)?;
        let bin = tempfile::tempdir_in(trash)?.keep();
        // Cut off after this, the session is missing: both archive and unarchive go on from there.
        fs_err::rename(self.worktree(), bin.join("worktree"))?;
        self.unregister()?;
        self.update(|record| {
            record.phase = Phase::Archived;
            record.ports.clear();
        })?;
        for (cache, name) in [(self.sandbox_folder(), "sandbox"), (self.subject().scratch, "scan")]
        {
            files::if_exists(fs_err::rename(cache, bin.join(name)))?;
        }
        delete_in_background(&bin)?;
        Ok(Archived {
            dropped: leftovers.ignored_folders,
            discarded: leftovers.unsavable.into_keys().collect(),
        })
    }

    /// Makes the worktree again from the last checkpoint, for an archived or missing session, and
    /// runs setup to bring back the ignored folders.
    pub fn unarchive(&mut self, approved: Option<&Approved>, console: &Console) -> Result<()> {
        let _lock = self.lock_lifecycle()?;
        if self.has_worktree() || self.record.phase == Phase::Creating {
            self.require_worktree()?;
            refuse!("session {} is not archived", self.name(); "go on with it by `git tutti resume -s {}`", self.name());
        }
        if self.record.phase == Phase::Deleting {
            refuse!("session {} is partly deleted", self.name(); "finish that with `git tutti prune -s {}`", self.name());
        }
        self.stop()?;
        self.unpack()?;
        self.revive_branch()?;
        let set_up = approved.map_or(Ok(()), |approved| self.run_setup(approved, console));
        self.checkpoint(Kind::Start, Some("unarchived".into()))?;
        set_up
    }

    /// The worktree appears whole or not at all, and last: until then the session is only missing.
    fn unpack(&mut self) -> Result<()> {
        if self.worktree().symlink_metadata().is_ok() {
            refuse!("{} is in the way", text::path(self.worktree()); "move it elsewhere, and try again");
        }
        let draft = self.trash().join("unpacking");
        files::remove_all(&draft)?;
        files::create_private_folder(&self.subject().scratch)?;
        fs_err::create_dir_all(&draft)?;
        let into = Folder::open(&draft)?;
        progress::during("writing the files", || self.checkpointer().unpack_latest(&into))?;
        self.create_git_link(&draft)?;
        self.project.claim_worktree(self.worktree(), self.name())?;
        self.update(|record| (record.phase, record.setup) = (Phase::Open, SetupState::Skipped))?;
        self.register()?;
        fs_err::rename(draft, self.worktree())?;
        self.mend_submodule_links()?;
        self.copy_hook_runners()
    }

    fn refuse_loss(&self, leftovers: &Leftovers, on_loss: OnLoss) -> Result<()> {
        if on_loss == OnLoss::Refuse && !leftovers.unsavable.is_empty() {
            let lines = leftovers
                .unsavable
                .iter()
                .map(|(path, why)| format!("\n  {}: {why}", text::visible(path)));
            refuse!("session {} was not archived, because this would be lost:{}", self.name(), lines.collect::<String>();
                "move it out of {}, or give it up with `git tutti archive -s {} --discard`", text::path(self.worktree()), self.name());
        }
        Ok(())
    }

    pub(super) fn trash(&self) -> std::path::PathBuf {
        self.private().join("trash")
    }
}

/// A large tree takes seconds to delete. If this is cut off, `prune` finishes it.
fn delete_in_background(folder: &Path) -> Result<()> {
    let script = r#"rm -rf -- "$1" || { chmod -R u+rwX -- "$1"; rm -rf -- "$1"; }"#;
    let mut command = Command::new("/bin/sh");
    command.args(["-c", script, "sh"]).arg(folder).current_dir("/");
    processes::in_background(&mut command, Stdio::null()).context("cannot run rm")
}
