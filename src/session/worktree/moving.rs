//! Following a project that has been moved or copied. Its worktrees lie elsewhere, and stay there.

use anyhow::Result;

use super::homes;
use crate::base::bytes;
use crate::base::files::{self, Lock};
use crate::base::folder::Folder;
use crate::session::{Phase, Record, Session, record};

impl Session {
    /// Mends the links between the session and its project, which `git worktree repair` breaks too.
    /// Until the record is changed, this can be cut off and done again.
    pub(in crate::session) fn follow_project(&mut self) -> Result<()> {
        if self.is_in_place() {
            return if self.record.phase == Phase::Open { self.mend_git_link() } else { Ok(()) };
        }
        let _lock = Lock::exclusive(&self.lock_path("place"))?;
        self.reload()?;
        if self.is_in_place() {
            return Ok(());
        }
        if self.is_a_copy()? {
            // The files are the original's. Here the session is missing until it is unarchived.
            let Record { name, id, .. } = &self.record;
            let (worktree, private) = homes(&self.project, &self.user, name, id)?;
            (self.record.worktree, self.record.private) = (worktree.into(), private.into());
        } else {
            self.stop_for_move()?;
            self.discard_spare_of_old_place()?;
        }
        self.project.claim_worktree(self.worktree(), self.name())?;
        if matches!(self.record.phase, Phase::Open | Phase::Archived) {
            self.point_git_dir_at_project()?;
        }
        if self.record.phase == Phase::Open {
            self.mend_git_link()?;
            self.register()?;
        }
        if self.has_worktree() {
            self.point_links_at_project()?;
        }
        let Self { project, record: Record { worktree, private, .. }, .. } = self.clone();
        self.update(|record| {
            (record.root, record.common_dir) = (project.root.into(), project.common_dir.into());
            (record.worktree, record.private) = (worktree, private);
        })?;
        if self.has_worktree() { self.mend_submodule_links() } else { Ok(()) }
    }

    /// Its sandbox and its supervisor know only the old paths.
    fn stop_for_move(&self) -> Result<()> {
        if !self.is_supervised() {
            return Ok(());
        }
        self.stop()?;
        let mut live = self.live();
        live.warnings = vec!["it was stopped because the project moved".into()];
        (live.activity, live.exit_code) = (None, None);
        self.save_live(&live)
    }

    fn is_in_place(&self) -> bool {
        self.record.common_dir.path() == self.project.common_dir
            && self.record.root.path() == self.project.root
    }

    /// Whether another project has a better claim to the worktree: one that is still where the
    /// record says, or that has followed it elsewhere.
    fn is_a_copy(&self) -> Result<bool> {
        let here = &self.project.common_dir;
        let before = self.record.common_dir.path();
        // A link may have been left in the old place.
        if fs_err::canonicalize(before).is_ok_and(|before| before == *here) {
            return Ok(false);
        }
        let twin = before.join(self.file(record::EXTENSION).strip_prefix(here)?);
        let has_twin = files::read_json::<Record>(&twin)
            .is_ok_and(|twin| twin.is_some_and(|twin| twin.id == self.record.id));
        let owner = self.project.worktree_owner(self.worktree())?;
        Ok(has_twin || owner.is_none_or(|owner| owner != before && owner != *here))
    }

    /// The links that setup made, unless they have been changed since.
    fn point_links_at_project(&self) -> Result<()> {
        let top = Folder::open(self.worktree())?;
        for path in &self.record.linked {
            let (folder, name) = bytes::split(path);
            let old = self.record.root.path().join(path.path());
            if let Ok(folder) = top.descend(folder)
                && folder.read_link(name).is_ok_and(|target| target == bytes::of_path(&old))
            {
                folder.remove_file(name)?;
                folder.create_link(name, bytes::of_path(&self.project.root.join(path.path())))?;
            }
        }
        Ok(())
    }
}
