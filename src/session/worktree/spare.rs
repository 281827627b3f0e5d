//! One checkout kept ready in a large project, so that the next session only has to rename it.
//!
//! It is made as a session's is, but for the files that a filter converts: a filter may depend on
//! anything, so each session checks those out itself.

use std::collections::HashSet;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use gix::ObjectId;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{ProjectRefs, homes};
use crate::base::files::{self, Lock};
use crate::base::{bytes, object_id};
use crate::checkpoint::{Checkpointer, Extent, Snapshot, Subject, differences};
use crate::config::UserConfig;
use crate::repo::Project;
use crate::session::{Name, Record, Session, record};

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
    lacks_files: bool,
    snapshot: Snapshot,
    extent: Extent,
}

/// A spare that has become a session's worktree.
pub struct Adopted {
    /// It knows the files already.
    pub checkpointer: Checkpointer,
    /// Whether it has all of the base commit's files.
    pub is_complete: bool,
    pub begun: SystemTime,
}

impl Spare {
    pub fn of(project: &Project, user: &UserConfig) -> Result<Self> {
        let name = Name::spare();
        let folder = homes(project, user, &name, "spare")?.1;
        Ok(Self { folder, lock: record::lock_path(project, &name, "lifecycle") })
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
        files::remove_all(&self.folder)
    }

    fn ready_file(&self) -> PathBuf {
        self.folder.join("ready.json")
    }

    fn subject(&self, session: &Session, base: ObjectId) -> Subject {
        Subject {
            worktree: self.folder.join("worktree"),
            git_dir: self.folder.clone(),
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
    /// Moves the spare into this session's empty worktree, if there is one that fits.
    pub(in crate::session) fn adopt_spare(&self) -> Result<Option<Adopted>> {
        let spare = Spare::of(&self.project, &self.user)?;
        if !self.user.session.spare_checkout || !spare.ready_file().exists() {
            return Ok(None);
        }
        let Some(_lock) = Lock::if_free(&spare.lock)? else { return Ok(None) };
        // Whatever is wrong with a spare, a fresh checkout does as well.
        let Ok(Some(ready)) = spare.fitting(self) else { return Ok(None) };
        files::remove_all(&spare.ready_file())?;
        let (from, to) = (spare.subject(self, ready.commit), self.subject());
        let mut checkpointer = Checkpointer::new(self.project.clone(), from.clone());
        let is_untouched = checkpointer.snapshot().is_ok_and(|now| now == ready.snapshot)
            && checkpointer.extent().entries == ready.extent.entries;
        if !is_untouched {
            return Ok(None);
        }
        self.create_git_link(&from.worktree)?;
        fs_err::remove_file(to.worktree.join(".git"))?;
        fs_err::rename(from.worktree, &to.worktree)?;
        fs_err::rename(from.git_dir.join("index"), to.git_dir.join("index"))?;
        fs_err::rename(from.scratch, &to.scratch)?;
        checkpointer.subject = to;
        let is_complete = ready.commit == self.record.base && !ready.lacks_files;
        Ok(Some(Adopted { checkpointer, is_complete, begun: ready.begun }))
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
            command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(log.into_file());
            let mut child = command.process_group(0).spawn()?;
            std::thread::spawn(move || child.wait());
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
        stand_in.remove_companions()?;
        let ready = stand_in.fill_spare(subject);
        stand_in.remove_companions()?;
        match ready {
            Ok(ready) => files::write_json(&spare.ready_file(), &ready),
            Err(error) => spare.clear().and(Err(error)),
        }
    }

    fn fill_spare(&self, subject: Subject) -> Result<Ready> {
        let (begun, settings) = (SystemTime::now(), self.checkout_settings()?);
        files::create_private_folder(self.private())?;
        fs_err::create_dir(self.worktree())?;
        self.create_git_dir(&ProjectRefs::default())?;
        let lacks_files = self.check_out_unconverted()?;
        fs_err::rename(self.git_dir().join("index"), subject.git_dir.join("index"))?;
        // Nothing reads these files again, so a power cut must not be able to damage them.
        rustix::fs::sync();
        let mut checkpointer = Checkpointer::new(self.project.clone(), subject);
        let snapshot = checkpointer.learn_checkout(&[])?;
        checkpointer.remember()?;
        let (commit, extent) = (self.record.base, checkpointer.extent());
        Ok(Ready { commit, begun, settings, lacks_files, snapshot, extent })
    }

    fn checkout_settings(&self) -> Result<String> {
        let project = &self.project;
        let config = project.git_config()?.all();
        let config: Vec<_> = config
            .filter(|(key, _)| DECISIVE.iter().any(|section| key.starts_with(section.as_bytes())))
            .collect();
        let attributes = [
            project.common_dir.join("info/attributes"),
            project.git_user_file("core.attributesfile", "attributes")?,
            "/etc/gitattributes".into(),
        ];
        let attributes = attributes.map(|file| fs_err::read(file).ok());
        let all = postcard::to_stdvec(&(config, attributes, self.record.umask))?;
        Ok(hex::encode(Sha256::digest(all)))
    }
}
