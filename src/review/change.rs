//! What happened to one file.

use anyhow::Result;
use gix::ObjectId;
use gix::objs::tree::{EntryKind, EntryMode};
use serde::{Deserialize, Serialize};

use crate::base::bytes::Bytes;
use crate::base::object_id;
use crate::checkpoint::differences;
use crate::store::{Objects, TreeEntry};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    Old,
    New,
}

/// A file, link or submodule as git stores it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Version {
    #[serde(with = "object_id")]
    pub id: ObjectId,
    /// Git's mode, such as `0o100644`.
    pub mode: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileChange {
    /// The new path, or the old one of a deleted file.
    pub path: Bytes,
    pub renamed: Option<Rename>,
    pub old: Option<Version>,
    pub new: Option<Version>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rename {
    pub from: Bytes,
    /// In percent.
    pub similarity: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Added,
    Deleted,
    Modified,
    Renamed,
    /// Between file, link and submodule.
    TypeChanged,
}

impl Status {
    pub fn letter(self) -> char {
        match self {
            Self::Added => 'A',
            Self::Deleted => 'D',
            Self::Modified => 'M',
            Self::Renamed => 'R',
            Self::TypeChanged => 'T',
        }
    }
}

impl Version {
    /// `None` for a folder.
    pub fn of(entry: TreeEntry) -> Option<Self> {
        let mode = EntryMode::from(entry.kind).value().into();
        (entry.kind != EntryKind::Tree).then_some(Self { id: entry.id, mode })
    }

    pub fn is_submodule(self) -> bool {
        self.file_type() == 0o160000
    }

    pub fn is_regular(self) -> bool {
        self.file_type() == 0o100000
    }

    pub(super) fn file_type(self) -> u32 {
        self.mode & 0o170000
    }
}

impl FileChange {
    pub fn status(&self) -> Status {
        match (self.old, self.new) {
            (None, _) => Status::Added,
            (_, None) => Status::Deleted,
            (Some(old), Some(new)) if old.file_type() != new.file_type() => Status::TypeChanged,
            _ if self.renamed.is_some() => Status::Renamed,
            _ => Status::Modified,
        }
    }

    pub fn old_path(&self) -> &Bytes {
        self.renamed.as_ref().map_or(&self.path, |rename| &rename.from)
    }

    /// The path, and the one that it was renamed from.
    pub fn paths(&self) -> impl Iterator<Item = &Bytes> {
        [&self.path].into_iter().chain(self.renamed.as_ref().map(|rename| &rename.from))
    }

    pub fn version(&self, side: Side) -> Option<Version> {
        match side {
            Side::Old => self.old,
            Side::New => self.new,
        }
    }
}

/// The files that differ between two trees, sorted by path. A rename counts as two.
pub fn changed_files(objects: &Objects, old: ObjectId, new: ObjectId) -> Result<Vec<FileChange>> {
    let changes = differences(objects, old, new, &Default::default())?.into_iter().map(|found| {
        let (old, new) = (found.old.and_then(Version::of), found.new.and_then(Version::of));
        FileChange { path: found.path, renamed: None, old, new }
    });
    let mut files: Vec<_> = changes.filter(|file| file.old != file.new).collect();
    files.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(files)
}
