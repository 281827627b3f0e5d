//! The bare repository that holds checkpoints, approvals, comments and cards.
//!
//! It reads the objects of pinned base commits from the project, and keeps every other object
//! itself. It has no alternates file: with one, git would drop objects that the project has today
//! and may lose tomorrow.

mod batch;
mod damage;
mod journal;
mod objects;
mod pack_file;
mod packing;
mod packs;
mod reach;
mod refs;
mod repair;
mod shelf;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use gix::hash::Kind;
use serde::{Deserialize, Serialize};

pub use batch::Batch;
pub use journal::{Entry, Journal, JournalWriter};
pub use objects::{Objects, TreeEntry};
pub use repair::repair;

use crate::base::files::{self, Lock};
use crate::base::text;
use crate::refuse;
use crate::repo::{Git, Project};

/// The version of everything under `<git common dir>/tutti`, described in `docs/storage.md`.
pub const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Format {
    version: u32,
    #[serde(default)]
    sha256: bool,
}

const FORMAT_FILE: &str = "tutti.json";

impl Format {
    fn current(project: &Project) -> Result<Self> {
        Ok(Self { version: FORMAT, sha256: project.object_format()? == Kind::Sha256 })
    }

    /// `None` if there is no store at `path`.
    fn read(path: &Path) -> Result<Option<Self>> {
        let file = path.join(FORMAT_FILE);
        let Some(json) = files::if_exists(fs_err::read(&file))? else { return Ok(None) };
        serde_json::from_slice(&json).with_context(|| damage::damaged(text::path(&file)))
    }

    fn known(path: &Path) -> Result<Option<Self>> {
        match Self::read(path)? {
            Some(Self { version, .. }) if version > FORMAT => {
                refuse!("the store at {} has format {version}, and this git tutti reads up to {FORMAT}", text::path(path);
                    "upgrade git tutti; the store was left untouched")
            }
            format => Ok(format),
        }
    }
}

fn location(project: &Project) -> PathBuf {
    project.tutti_dir().join("store")
}

/// For the traits through which gix reads and writes our objects.
fn in_gix_terms(error: anyhow::Error) -> gix::Error {
    gix::Error::from_error(std::io::Error::other(error))
}

pub struct Store {
    path: PathBuf,
    project_objects: PathBuf,
    refs: gix::refs::file::Store,
    pub objects: Objects,
}

impl Store {
    /// The project's store, if it has one yet.
    pub fn open(project: &Project) -> Result<Option<Self>> {
        let path = location(project);
        let Some(format) = Format::known(&path)? else { return Ok(None) };
        let hash = if format.sha256 { Kind::Sha256 } else { Kind::Sha1 };
        let mut refs = gix::refs::file::Store::at(path.clone(), hash);
        refs.write_reflog = gix::refs::store::WriteReflog::Disable;
        refs.sync_method = Some(Default::default());
        let project_objects = project.common_dir.join("objects");
        let objects = Objects::open(&path.join("objects"), &project_objects, hash);
        Ok(Some(Self { path, project_objects, refs, objects }))
    }

    /// The format covers the sessions' records too, so this comes before they are read.
    pub fn require_known_format(project: &Project) -> Result<()> {
        Format::known(&location(project)).map(drop)
    }

    pub fn open_or_create(project: &Project) -> Result<Self> {
        if let Some(store) = Self::open(project)? {
            return Ok(store);
        }
        create(project)?;
        Self::open(project)?.context("the store vanished as it was created")
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Waits for the lock called `name`, which may hold slashes.
    pub fn lock(&self, name: &str) -> Result<Lock> {
        Lock::exclusive(&self.lock_path(name))
    }

    fn lock_path(&self, name: &str) -> PathBuf {
        self.path.join("locks").join(name.replace('/', "."))
    }

    /// `git ARGS` on the store, able to read the project's objects and those in `more`.
    pub fn git(
        &self,
        more: &[&Path],
        args: impl IntoIterator<Item: AsRef<std::ffi::OsStr>>,
    ) -> Git {
        let borrowed = more.iter().copied().chain([self.project_objects.as_path()]);
        Git::at(&self.path, args).env("GIT_DIR", &self.path).borrowing(borrowed)
    }
}

/// Builds the store beside its place and moves it in, so that nobody sees half of one.
fn create(project: &Project) -> Result<()> {
    if !project.common_dir.join("HEAD").exists() {
        refuse!("the project is no longer at {}", text::path(&project.root);
            "run `git tutti list` in its new folder");
    }
    let (folder, store) = (project.tutti_dir(), location(project));
    files::create_private_folder(&folder)?;
    let draft = tempfile::tempdir_in(&folder)?;
    for name in ["objects/pack", "objects/info", "refs/notes", "refs/tutti"] {
        fs_err::create_dir_all(draft.path().join(name))?;
    }
    let format = Format::current(project)?;
    let config = format!(
        "[core]\n\trepositoryformatversion = 1\n\tbare = true\n[extensions]\n\tobjectformat = {}\n\
         \tpreciousObjects = true\n[gc]\n\tauto = 0\n",
        if format.sha256 { "sha256" } else { "sha1" }
    );
    files::write_durably(&draft.path().join("config"), config.as_bytes(), 0o600)?;
    files::write_durably(&draft.path().join("HEAD"), b"ref: refs/heads/none\n", 0o600)?;
    files::write_json(&draft.path().join(FORMAT_FILE), &format)?;
    match fs_err::rename(draft.path(), &store) {
        Ok(()) => files::sync_folder(&folder),
        Err(_) if store.join(FORMAT_FILE).exists() => Ok(()),
        Err(_) if store.exists() => Err(damage::damaged(text::path(store)).into()),
        Err(error) => Err(error.into()),
    }
}
