//! Deleting archived sessions for good.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use rayon::prelude::*;

use super::{LIFECYCLE, Phase, Session, record};
use crate::base::files::{self, Lock};
use crate::refuse;
use crate::repo::Project;

/// A command may wait this long for a passphrase with its temporary folder in use.
const ABANDONED_AFTER: Duration = Duration::from_secs(60 * 60);

/// A session that `prune` can delete, with its checkpoints, comments and conversation.
pub struct Prunable {
    pub session: Session,
    pub checkpoints: usize,
    /// The space that its folders take, and its checkpoints where no other session shares them.
    pub bytes: u64,
    /// How many commits only its branch has. Such a branch is kept.
    pub unmerged_commits: usize,
    /// Its other branches, its stash and its submodules, where they have commits that nothing else has.
    pub lost_commits: Vec<String>,
}

/// The archived sessions, and those whose start was cut off.
pub fn prunable(project: &Project) -> Result<Vec<Prunable>> {
    let mut sessions = Session::all(project)?;
    sessions.retain(|session| session.record.phase != Phase::Open && !session.is_being_changed());
    let Some(first) = sessions.first() else { return Ok(Vec::new()) };
    let stored = first.store()?.sizes_by_owner()?;
    let describe = |session: Session| {
        Ok(Prunable {
            checkpoints: session.checkpoints()?.len(),
            bytes: session.disk_use() + stored.get(&session.record.id).unwrap_or(&0),
            unmerged_commits: session.unmerged_commits()?,
            lost_commits: session.commits_only_here()?,
            session,
        })
    };
    sessions.into_iter().map(describe).collect()
}

/// Deletes them, and gives the space that this freed.
pub fn prune(project: &Project, doomed: Vec<Prunable>) -> Result<u64> {
    let store = crate::store::Store::open_or_create(project)?;
    let (mut freed, store_before) = (0, disk_use(store.path()));
    for Prunable { mut session, .. } in doomed {
        let _lock = session.lock_lifecycle()?;
        if session.record.phase == Phase::Open {
            refuse!("session {} has just been brought back, so it was not deleted", session.name(); "run `git tutti prune` again");
        }
        if session.record.phase == Phase::Archived {
            session.update(|record| record.phase = Phase::Deleting)?;
        }
        freed += session.disk_use();
        session.delete()?;
    }
    store.drop_unreachable()?;
    Ok(freed + store_before.saturating_sub(disk_use(store.path())))
}

/// Removes the temporary files of commands that were cut off. None of it is anyone's work.
pub fn sweep(project: &Project) -> Result<()> {
    for session in Session::all(project)? {
        if let Some(_lock) = Lock::if_free(&session.lock_path(LIFECYCLE))? {
            // The last archive may still be deleting in there.
            let _ = files::remove_all(&session.trash());
        }
    }
    let folder = project.tutti_dir();
    for folder in [folder.join("store"), record::records_folder(project), folder] {
        for entry in files::if_exists(fs_err::read_dir(folder))?.into_iter().flatten() {
            let entry = entry?;
            let age = || entry.metadata().ok()?.modified().ok()?.elapsed().ok();
            if entry.file_name().as_encoded_bytes().starts_with(b".tmp")
                && age().is_some_and(|age| age > ABANDONED_AFTER)
            {
                files::remove_all(&entry.path())?;
            }
        }
    }
    Ok(())
}

impl Session {
    /// The record goes last, so that a deletion that is cut off can be done again.
    pub(super) fn delete(&self) -> Result<()> {
        self.unregister()?;
        if self.record.phase == Phase::Creating {
            files::remove_all(self.worktree())?;
        }
        self.store()?.delete_journals_of(&self.record.id)?;
        // Without its pin, the session never made the branch.
        if self.project.commit(&self.pin())?.is_some() {
            let branch = self.record.name.branch_ref();
            let is_spare =
                self.unmerged_commits()? == 0 && !self.project.has_checked_out(&branch)?;
            // One at a time: git can be killed between two, and the pin must go last.
            for name in is_spare.then_some(branch).into_iter().chain([self.pin()]) {
                self.project.quiet_git(["update-ref", "-d", &name]).run()?;
            }
        }
        files::remove_all(self.private())?;
        self.project.release_worktree(self.worktree())?;
        for extension in record::COMPANIONS.iter().chain([&record::EXTENSION]) {
            files::remove_all(&self.file(extension))?;
        }
        Ok(())
    }

    fn disk_use(&self) -> u64 {
        disk_use(&self.git_dir()) + disk_use(self.private())
    }

    fn unmerged_commits(&self) -> Result<usize> {
        let (branch, exclude) =
            (self.record.name.branch_ref(), format!("--exclude={}", self.branch()));
        let count = self.project.git([
            "rev-list",
            "--count",
            "--ignore-missing",
            &branch,
            "--not",
            &exclude,
        ]);
        let count = count
            .args(["--branches", "--remotes", "--tags", &self.record.base.to_string(), "--"])
            .line()?;
        Ok(str::from_utf8(&count)?.parse()?)
    }
}

pub fn disk_use(path: &Path) -> u64 {
    let Ok(metadata) = path.symlink_metadata() else { return 0 };
    let entries = metadata.is_dir().then(|| std::fs::read_dir(path).ok()).flatten();
    let paths: Vec<_> = entries.into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    metadata.blocks() * 512 + paths.par_iter().map(|path| disk_use(path)).sum::<u64>()
}
