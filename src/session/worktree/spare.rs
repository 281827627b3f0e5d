//! One checkout kept ready in a large project, so that the next session only has to rename it.
//!
//! It is made as a session's is, but for the files that a filter converts: a filter may depend on
//! anything, so each session checks those out itself.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use gix::ObjectId;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::branches::COPIED;
use super::verbatim::outer_attributes;
use super::{ProjectRefs, homes};
use crate::base::files::{self, Lock};
use crate::base::{bytes, object_id, processes};
use crate::checkpoint::{Checkpointer, Extent, Snapshot, Subject, differences};
use crate::config::UserConfig;
use crate::repo::Project;
use crate::session::{LIFECYCLE, Name, Record, Session, record};

const FOLDER: &str = "spare";
/// With fewer files and folders than this, a checkout takes only a moment.
const LARGE: u64 = 2_000;
/// A spare is made only on a disk with room for this many checkouts.
const ROOM: u64 = 5;
/// The session's own agent starts first.
const HEAD_START: Duration = Duration::from_secs(1);
/// The sections of git's config that can change what a checkout writes.
const DECISIVE: [&str; 5] = ["core.", "attr.", "extensions.", "feature.", "index."];

/// The folder of a project's spare checkout, which may not exist.
pub struct Spare {
    folder: PathBuf,
    /// Holds its index. The project may be on another file system than the sessions.
    git_dir: PathBuf,
    lock: PathBuf,
}

/// Written last, and removed first.
#[derive(Serialize, Deserialize)]
struct Ready {
    #[serde(with = "object_id")]
    commit: ObjectId,
    begun: SystemTime,
    /// A digest of all that decides a checkout's files, besides the commit.
    settings: String,
    is_verbatim: bool,
    lacks_files: bool,
    snapshot: Snapshot,
    extent: Extent,
}

/// A spare that fits a new session, and has just been seen to be as it was made.
pub struct Claimed {
    ready: Ready,
    /// It knows the files already.
    checkpointer: Checkpointer,
    _lock: Lock,
}

impl Spare {
    pub fn of(project: &Project, user: &UserConfig) -> Result<Self> {
        let name = Name::spare();
        let folder = homes(project, user, &name, FOLDER)?.1;
        let git_dir = record::file(project, &name, "git");
        Ok(Self { folder, git_dir, lock: record::lock_path(project, &name, LIFECYCLE) })
    }

    pub fn path(&self) -> &Path {
        &self.folder
    }

    /// Waits if it is being made.
    pub fn remove(&self) -> Result<()> {
        let _lock = Lock::exclusive(&self.lock)?;
        self.clear()
    }

    fn clear(&self) -> Result<()> {
        files::remove_all(&self.ready_file())?;
        files::remove_all(&self.git_dir)?;
        files::remove_all(&self.folder)
    }

    fn ready_file(&self) -> PathBuf {
        self.folder.join("ready.json")
    }

    fn subject(&self, session: &Session, base: ObjectId) -> Subject {
        Subject {
            worktree: self.folder.join("worktree"),
            git_dir: self.git_dir.clone(),
            scratch: self.folder.join("scan"),
            base,
            provided: Vec::new(),
            provided_files: Vec::new(),
            ..session.subject()
        }
    }

    /// Its description, if changing the files that differ would give what `session` would check out.
    fn fitting(&self, session: &Session) -> Result<Option<Ready>> {
        let Some(ready) = files::read_json::<Ready>(&self.ready_file())? else { return Ok(None) };
        let objects = session.store()?.objects;
        let (old, new) = (objects.commit(ready.commit)?.0, objects.commit(session.record.base)?.0);
        let changes_attributes = (differences(&objects, old, new, &HashSet::new())?.iter())
            .any(|one| bytes::split(&one.path).1.eq_ignore_ascii_case(b".gitattributes"));
        Ok((!changes_attributes && ready.settings == session.checkout_settings()?).then_some(ready))
    }
}

impl Session {
    pub(in crate::session) fn claim_spare(&self) -> Result<Option<Claimed>> {
        let spare = Spare::of(&self.project, &self.user)?;
        if !self.user.session.spare_checkout || !spare.ready_file().exists() {
            return Ok(None);
        }
        let Some(_lock) = Lock::if_free(&spare.lock)? else { return Ok(None) };
        // Whatever is wrong with a spare, a fresh checkout does as well.
        let Ok(Some(ready)) = spare.fitting(self) else { return Ok(None) };
        files::remove_all(&spare.ready_file())?;
        let subject = spare.subject(self, ready.commit);
        let mut checkpointer = Checkpointer::new(self.project.clone(), subject);
        let is_untouched = checkpointer.snapshot().is_ok_and(|now| now == ready.snapshot)
            && checkpointer.extent().entries == ready.extent.entries;
        Ok(is_untouched.then_some(Claimed { ready, checkpointer, _lock }))
    }

    /// Moves the spare into the place of this session's empty worktree. Also says whether that
    /// now has all of the base commit's files.
    pub(in crate::session) fn adopt(&mut self, spare: Claimed) -> Result<(Checkpointer, bool)> {
        let Claimed { ready, mut checkpointer, _lock } = spare;
        let from = std::mem::replace(&mut checkpointer.subject, self.subject());
        self.create_git_link(&from.worktree)?;
        fs_err::remove_file(self.worktree().join(".git"))?;
        fs_err::rename(from.worktree, self.worktree())?;
        fs_err::rename(from.scratch, &checkpointer.subject.scratch)?;
        fs_err::rename(from.git_dir.join("index"), self.git_dir().join("index"))?;
        self.record.spare_made = Some(ready.begun);
        let is_complete = match ready.commit == self.record.base {
            true => !ready.lacks_files,
            false => ready.is_verbatim && self.advance_verbatim(ready.commit)?,
        };
        Ok((checkpointer, is_complete))
    }

    /// A project that has moved keeps its spare elsewhere, and would never find the one beside this
    /// session again.
    pub(super) fn discard_spare_of_old_place(&self) -> Result<()> {
        let spare = Spare::of(&self.project, &self.user)?;
        let old = self.private().with_file_name(FOLDER);
        if old == spare.folder || !old.exists() {
            return Ok(());
        }
        let _lock = Lock::exclusive(&spare.lock)?;
        files::remove_all(&old)
    }

    /// Has [`Self::renew_spare`] run in the background, if a checkout of this size calls for it.
    pub(in crate::session) fn order_spare(&self, extent: Extent) -> Result<()> {
        let disk = rustix::fs::statvfs(self.worktree())?;
        let is_due = match self.user.session.spare_checkout {
            true => extent.entries >= LARGE && disk.f_bavail * disk.f_frsize > extent.bytes * ROOM,
            false => Spare::of(&self.project, &self.user)?.folder.exists(),
        };
        if is_due {
            let mut command = Command::new(crate::sandbox::this_program()?);
            command.args(["renew-spare", self.name()]).current_dir(&self.project.root);
            let log = fs_err::File::create(self.private().join("spare.log"))?;
            processes::in_background(&mut command, log.into_file())?;
        }
        Ok(())
    }

    /// Makes a spare of this session's base commit, unless one fits. With spares off, removes it.
    pub fn renew_spare(&self) -> Result<()> {
        rustix::process::setpriority_process(None, 19)?;
        let spare = Spare::of(&self.project, &self.user)?;
        let Some(_lock) = Lock::if_free(&spare.lock)? else { return Ok(()) };
        if !self.user.session.spare_checkout {
            return spare.clear();
        }
        if let Ok(Some(_)) = spare.fitting(self) {
            return Ok(());
        }
        std::thread::sleep(HEAD_START);
        spare.clear()?;
        let subject = spare.subject(self, self.record.base);
        let record = Record {
            name: Name::spare(),
            worktree: subject.worktree.as_path().into(),
            private: spare.folder.as_path().into(),
            linked: Vec::new(),
            ..self.record.clone()
        };
        let stand_in = Self { record, ..self.clone() };
        match stand_in.fill_spare(subject) {
            Ok(ready) => files::write_json(&spare.ready_file(), &ready),
            Err(error) => spare.clear().and(Err(error)),
        }
    }

    fn fill_spare(&self, subject: Subject) -> Result<Ready> {
        let (begun, settings) = (SystemTime::now(), self.checkout_settings()?);
        files::create_private_folder(self.private())?;
        fs_err::create_dir(self.worktree())?;
        self.create_git_dir(&ProjectRefs::default())?;
        files::remove_all(&self.file(COPIED))?;
        let is_verbatim = self.check_out_verbatim()?;
        let lacks_files = !is_verbatim && self.check_out_unconverted()?;
        // Nothing reads these files again, so a power cut must not be able to damage them.
        rustix::fs::sync();
        // Git reads again every file that was written in the same second as the index.
        std::thread::sleep(Duration::from_secs(1));
        fs_err::File::open(self.git_dir().join("index"))?.file().set_modified(SystemTime::now())?;
        let mut checkpointer = Checkpointer::new(self.project.clone(), subject);
        let snapshot = checkpointer.learn_checkout(&[])?;
        checkpointer.remember()?;
        let (commit, extent) = (self.record.base, checkpointer.extent());
        Ok(Ready { commit, begun, settings, is_verbatim, lacks_files, snapshot, extent })
    }

    fn checkout_settings(&self) -> Result<String> {
        let project = &self.project;
        let config = project.git_config()?.all();
        let config: Vec<_> = config
            .filter(|(key, _)| DECISIVE.iter().any(|section| key.starts_with(section.as_bytes())))
            .collect();
        let attributes = outer_attributes(project)?.map(|file| fs_err::read(file).ok());
        let all = postcard::to_vec(&(config, attributes, self.record.umask))?;
        Ok(hex::encode(Sha256::digest(all)))
    }
}
