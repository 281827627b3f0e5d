//! Bringing the session's commits to the project's `tutti/NAME`.

use std::io::Seek;
use std::os::unix::fs::FileExt;

use anyhow::{Context, Result};
use gix::ObjectId;

use crate::base::files::{self, Lock};
use crate::base::progress;
use crate::repo::plain_refs;
use crate::session::Session;

const PUBLISHED: &str = "published";
/// As in a fetch, fewer objects than this are stored loose, so that packs do not pile up.
const UNPACK_LIMIT: u32 = 100;

impl Session {
    /// Brings the project's `tutti/NAME` to where the session has it, if it has moved.
    pub fn publish_branch(&self) -> Result<()> {
        let branch = self.record.name.branch_ref();
        let unpublished = || {
            let published = fs_err::read(self.file(PUBLISHED)).ok();
            let published = published.and_then(|id| ObjectId::from_hex(&id).ok());
            plain_refs::target(&self.git_dir(), branch.as_bytes())
                .filter(|tip| Some(*tip) != published)
        };
        if !self.has_worktree() || unpublished().is_none() {
            return Ok(());
        }
        progress::during("copying the commits to the project", || {
            let _lock = Lock::exclusive(&self.lock_path("branch"))?;
            let Some(tip) = unpublished() else { return Ok(()) };
            // The branch outlives the session, and is of no use without them.
            self.project.import_lfs_objects(&self.git_dir())?;
            let update = self.project.quiet_git(["update-ref", "-m", "tutti: publish", &branch]);
            self.export_objects(tip, self.project.commit(&branch)?)
                .and_then(|()| update.arg(tip.to_string()).run())
                .with_context(|| {
                    format!("cannot bring the session's commits to {}", self.branch())
                })?;
            self.remember_published(tip)
        })
    }

    /// Publishes the branch again if the project's has been deleted.
    pub(in crate::session) fn revive_branch(&self) -> Result<()> {
        if self.project.commit(&self.record.name.branch_ref())?.is_none() {
            files::remove_all(&self.file(PUBLISHED))?;
        }
        self.publish_branch()
    }

    pub(super) fn remember_published(&self, tip: ObjectId) -> Result<()> {
        files::replace(&self.file(PUBLISHED), tip.to_string().as_bytes(), 0o600)
    }

    /// What `git fetch` does, without its walks over every ref. The pack is made in the sandbox,
    /// and the project takes it only if each object is sound and all that they point at is there.
    fn export_objects(&self, tip: ObjectId, published: Option<ObjectId>) -> Result<()> {
        let mut pack = tempfile::tempfile_in(self.private())?;
        let known = published.unwrap_or(self.record.base);
        let flags = ["--revs", "--local", "--missing=allow-any", "--delta-base-offset", "--quiet"];
        let make = self.git(["pack-objects", "--stdout"])?.args(flags);
        make.input(format!("{tip}\n^{known}\n")).output_to(pack.try_clone()?).run()?;

        // It follows the signature and the version.
        let mut count = [0; 4];
        pack.read_exact_at(&mut count, 8)?;
        pack.rewind()?;
        let take = match u32::from_be_bytes(count) {
            0..UNPACK_LIMIT => ["unpack-objects", "-q"],
            _ => ["index-pack", "--stdin"],
        };
        self.project.git(take).arg("--strict").input_from(pack).run()
    }
}
