//! A worktree's files at one moment, and how the store holds that.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use gix::ObjectId;
use gix::objs::tree::EntryKind;
use rustix::fs::FileType;
use serde::{Deserialize, Serialize};

use super::Subject;
use super::cache::Cache;
use super::tracked::git_dir_of;
use super::tree::{self, Listing, Node};
use crate::base::bytes::{self, Bytes};
use crate::base::files;
use crate::base::folder::{Folder, Status};
use crate::base::object_id::{self, Id};
use crate::repo::plain_refs;
use crate::store::{Batch, Objects, TreeEntry};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    /// The tracked and untracked files, with empty trees for empty folders.
    #[serde(with = "object_id")]
    pub files: ObjectId,
    /// Gives the modes of all paths that `modes` does not name.
    pub(super) umask: u32,
    #[serde(with = "pairs")]
    pub(super) modes: BTreeMap<Bytes, u32>,
    /// Ignored files that are saved all the same. They are in no diff.
    #[serde(with = "pairs")]
    pub(super) ignored: BTreeMap<Bytes, Item>,
    #[serde(with = "pairs")]
    pub skipped: BTreeMap<Bytes, Skipped>,
    /// The commit that each submodule has checked out, or else that the index has for it.
    #[serde(with = "pairs")]
    pub(super) submodules: BTreeMap<Bytes, Id>,
}

/// What is at a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Item {
    File { id: Id, mode: u32 },
    Link { id: Id },
    Folder { mode: u32 },
}

/// Why a path is not in a checkpoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Skipped {
    TooLarge,
    Unreadable,
    TooDeep,
    Special,
}

impl Skipped {
    pub fn reason(self) -> &'static str {
        match self {
            Self::TooLarge => "larger than checkpoints.max_file_size",
            Self::Unreadable => "no permission to read it",
            Self::TooDeep => "nested too deeply",
            Self::Special => "a pipe, socket or device",
        }
    }
}

impl Item {
    pub fn blob(self) -> Option<ObjectId> {
        match self {
            Self::File { id, .. } | Self::Link { id } => Some(id.0),
            Self::Folder { .. } => None,
        }
    }

    pub fn is_folder(self) -> bool {
        matches!(self, Self::Folder { .. })
    }

    /// Stores what `status` found at `name`, unless it cannot be saved.
    pub fn save(
        folder: &Folder,
        name: &[u8],
        status: Status,
        limit: u64,
        batch: &Batch,
    ) -> Result<Result<Self, Skipped>> {
        Ok(Ok(match status.kind {
            FileType::Directory => Self::Folder { mode: status.mode },
            FileType::Symlink => Self::Link { id: Id(batch.blob(&folder.read_link(name)?)?) },
            FileType::RegularFile if status.stamp.size > limit => {
                return Ok(Err(Skipped::TooLarge));
            }
            FileType::RegularFile => match folder.open_file(name) {
                Ok((mut file, status)) => Self::File {
                    id: Id(batch.file(&mut file, status.stamp.size, None)?),
                    mode: status.mode,
                },
                Err(error) if error.kind() == std::io::ErrorKind::PermissionDenied => {
                    return Ok(Err(Skipped::Unreadable));
                }
                Err(error) => return Err(error.into()),
            },
            _ => return Ok(Err(Skipped::Special)),
        }))
    }
}

impl Snapshot {
    pub(super) fn of(cache: &Cache, subject: &Subject, batch: &Batch) -> Result<Self> {
        let mut snapshot = Self {
            files: cache.files(batch)?,
            submodules: cache.staged.submodules.clone(),
            ..Self::empty(subject, batch.objects)
        };
        for (path, commit) in &mut snapshot.submodules {
            let git_dir = git_dir_of(&subject.worktree.join(path.path()));
            *commit = plain_refs::head(&git_dir).map_or(*commit, Id);
        }
        snapshot.note_exceptions(&Bytes::default(), &cache.top);
        let is_left_out = |path: &&Bytes| cache.top.find(path).and_then(Node::recorded).is_none();
        snapshot.add_ignored(subject.provided_files.iter().filter(is_left_out), subject, batch)?;
        Ok(snapshot)
    }

    fn note_exceptions(&mut self, folder: &Bytes, listing: &Listing) {
        let umask = self.umask;
        for (name, node) in listing.entries.iter().filter(|(_, node)| !node.is_plain(umask)) {
            let path = folder.join(name);
            match node {
                Node::Folder(listing) => self.note_exceptions(&path, listing),
                Node::Skipped(why) => drop(self.skipped.insert(path.clone(), *why)),
                _ => {}
            }
            self.modes.extend(node.unusual_mode(umask).map(|mode| (path, mode)));
        }
    }

    pub(super) fn empty(subject: &Subject, objects: &Objects) -> Self {
        let (modes, ignored, skipped, submodules) = Default::default();
        Self {
            files: ObjectId::empty_tree(objects.hash),
            umask: subject.umask,
            modes,
            ignored,
            skipped,
            submodules,
        }
    }

    /// Saves these ignored files too, or notes why not.
    pub(super) fn add_ignored<'a>(
        &mut self,
        paths: impl Iterator<Item = &'a Bytes>,
        subject: &Subject,
        batch: &Batch,
    ) -> Result<()> {
        let top = Folder::open(&subject.worktree)?;
        for path in paths {
            let (folder, name) = bytes::split(path);
            let saved = match files::if_exists(
                top.descend(folder).and_then(|folder| Ok((folder.status(name)?, folder))),
            ) {
                Ok(Some((status, folder))) if !status.is_folder() => {
                    Item::save(&folder, name, status, subject.max_file_size, batch)?
                }
                Ok(_) => continue,
                Err(_) => Err(Skipped::Unreadable),
            };
            match saved {
                Ok(item) => drop(self.ignored.insert(path.clone(), item)),
                Err(why) => drop(self.skipped.insert(path.clone(), why)),
            }
        }
        Ok(())
    }

    /// The item that an entry of `files` stands for.
    pub(super) fn item(&self, path: &[u8], entry: &TreeEntry) -> Item {
        let mode = self.modes.get(path).copied().unwrap_or(self.usual_mode(entry.kind));
        match entry.kind {
            EntryKind::Tree | EntryKind::Commit => Item::Folder { mode },
            EntryKind::Link => Item::Link { id: Id(entry.id) },
            EntryKind::Blob | EntryKind::BlobExecutable => Item::File { id: Id(entry.id), mode },
        }
    }

    pub(super) fn usual_mode(&self, kind: EntryKind) -> u32 {
        tree::usual_mode(kind, self.umask)
    }

    /// Whether `path` is, or lies in, something that was skipped.
    pub(super) fn skips(&self, path: &[u8]) -> bool {
        bytes::folders_of(path).chain([path]).any(|path| self.skipped.contains_key(path))
    }

    /// Writes the tree of a checkpoint's commit. `undo` is for one taken before a restore.
    pub(super) fn write(&self, undo: Option<&Undo>, batch: &Batch) -> Result<ObjectId> {
        let entry = |name: &str, kind, id| TreeEntry { name: name.into(), kind, id };
        let blobs: std::collections::BTreeSet<_> =
            self.ignored.values().filter_map(|item| item.blob()).collect();
        let ignored = batch
            .tree(blobs.into_iter().map(|id| entry(&id.to_string(), EntryKind::Blob, id)), None)?;
        let mut entries = vec![
            entry("files", EntryKind::Tree, self.files),
            entry("ignored", EntryKind::Tree, ignored),
            entry(MANIFEST, EntryKind::Blob, batch.blob(&serde_json::to_vec(self)?)?),
        ];
        if let Some(undo) = undo {
            entries.push(entry(UNDO, EntryKind::Blob, batch.blob(&serde_json::to_vec(undo)?)?));
        }
        batch.tree(entries, None)
    }

    pub(super) fn read(tree: ObjectId, objects: &Objects) -> Result<Self> {
        read_json(tree, MANIFEST, objects)
    }
}

/// What was at each path that a restore changed. Its blobs are in this checkpoint or an earlier one.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Undo(#[serde(with = "pairs")] pub BTreeMap<Bytes, Option<Item>>);

impl Undo {
    pub fn read(tree: ObjectId, objects: &Objects) -> Result<Self> {
        read_json(tree, UNDO, objects)
    }
}

const MANIFEST: &str = "manifest.json";
const UNDO: &str = "undo.json";

fn read_json<T: serde::de::DeserializeOwned>(
    tree: ObjectId,
    name: &str,
    objects: &Objects,
) -> Result<T> {
    let entry = objects
        .entry(tree, name.as_bytes())?
        .with_context(|| format!("checkpoint tree {tree} has no {name}"))?;
    Ok(serde_json::from_slice(&objects.read(entry.id)?)?)
}

/// A map as a list of pairs, since a JSON key cannot hold every path.
mod pairs {
    use super::{BTreeMap, Bytes, Deserialize, Serialize};

    pub fn serialize<S: serde::Serializer, T: Serialize>(
        map: &BTreeMap<Bytes, T>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(map)
    }

    pub fn deserialize<'de, D: serde::Deserializer<'de>, T: Deserialize<'de>>(
        deserializer: D,
    ) -> Result<BTreeMap<Bytes, T>, D::Error> {
        Ok(Vec::deserialize(deserializer)?.into_iter().collect())
    }
}
