//! Which paths git tracks, since ignore rules and the size limit do not apply to those.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;
use gix::ObjectId;
use gix::objs::tree::EntryKind;
use serde::{Deserialize, Serialize};

use crate::base::bytes::{self, Bytes};
use crate::base::files;
use crate::base::folder::{Stamp, Status};
use crate::base::object_id::Id;
use crate::store::Objects;

/// How the session's index differs from its base commit.
#[derive(Default, Serialize, Deserialize)]
pub struct Staged {
    stamp: Option<Stamp>,
    /// The paths that the base lacks.
    pub added: Paths,
    /// Every submodule's commit.
    pub submodules: BTreeMap<Bytes, Id>,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct Paths(BTreeSet<Bytes>);

impl Paths {
    /// Whether `path`, or anything in it, is among them.
    pub fn reach(&self, path: &[u8]) -> bool {
        let inside = [path, b"/"].concat();
        let mut after =
            self.0.range::<[u8], _>((Bound::Included(inside.as_slice()), Bound::Unbounded));
        self.0.contains(path) || after.next().is_some_and(|next| next.starts_with(&inside))
    }

    /// All the paths in an index file.
    pub fn in_index(index: &Path, hash: gix::hash::Kind) -> Self {
        let index = read_index(index, hash);
        Self(
            index
                .iter()
                .flat_map(|index| {
                    index.entries().iter().map(|entry| entry.path(index).as_bytes().into())
                })
                .collect(),
        )
    }
}

impl Staged {
    /// Reads the index again if it has changed. `None` means that this is still right.
    pub fn refreshed(
        &self,
        git_dir: &Path,
        objects: &Objects,
        base_tree: ObjectId,
    ) -> Result<Option<Self>> {
        let path = git_dir.join("index");
        // Git never changes an index in place, and moving one is no change.
        let stamp = Status::at(&path).ok().map(|status| Stamp { changed: 0, ..status.stamp });
        if stamp == self.stamp {
            return Ok(None);
        }
        let mut staged = Self { stamp, ..Self::default() };
        if let Some(index) = read_index(&path, objects.hash) {
            let submodules = index.entries().iter().filter(|entry| entry.mode.is_submodule());
            staged.submodules = submodules
                .map(|entry| (entry.path(&index).as_bytes().into(), Id(entry.id)))
                .collect();
            let paths: Vec<&[u8]> =
                index.entries().iter().map(|entry| entry.path(&index).as_bytes()).collect();
            staged.note_added(objects, base_tree, &paths, 0, index.tree())?;
        }
        Ok(Some(staged))
    }

    /// Notes which of `paths` are not in `base`. They are in the index's order, and their first
    /// `depth` bytes name the folder. Folders that the index knows to be unchanged are passed over.
    fn note_added(
        &mut self,
        objects: &Objects,
        base: ObjectId,
        paths: &[&[u8]],
        depth: usize,
        known: Option<&gix::index::extension::Tree>,
    ) -> Result<()> {
        if known.is_some_and(|known| known.num_entries.is_some() && known.id == base) {
            return Ok(());
        }
        let entries = objects.tree(base)?;
        fn first_name(path: &[u8], depth: usize) -> (&[u8], bool) {
            path[depth..]
                .split_once_str("/")
                .map_or((&path[depth..], false), |(name, _)| (name, true))
        }
        for group in paths.chunk_by(|a, b| first_name(a, depth) == first_name(b, depth)) {
            let (name, is_folder) = first_name(group[0], depth);
            let entry = entries
                .binary_search_by(|entry| (*entry.name).cmp(name))
                .ok()
                .map(|found| &entries[found]);
            match entry.filter(|entry| (entry.kind == EntryKind::Tree) == is_folder) {
                Some(entry) if is_folder => {
                    let known = known
                        .and_then(|known| known.children.iter().find(|child| *child.name == *name));
                    self.note_added(objects, entry.id, group, depth + name.len() + 1, known)?;
                }
                Some(_) => {}
                None => self.added.0.extend(group.iter().map(|path| Bytes::from(*path))),
            }
        }
        Ok(())
    }
}

/// Where the nested repository or submodule at `top` keeps its git directory.
pub fn git_dir_of(top: &Path) -> PathBuf {
    let dot_git = top.join(".git");
    let pointer = files::read_regular(&dot_git, 1 << 16).ok();
    let target = pointer.as_ref().and_then(|pointer| pointer.strip_prefix(b"gitdir: "));
    target.map_or(dot_git, |target| {
        top.join(bytes::as_path(target.trim_end_with(|c| c == '\n' || c == '\r')))
    })
}

/// A damaged index must not stop checkpoints, so it counts as an empty one.
pub fn read_index(path: &Path, hash: gix::hash::Kind) -> Option<gix::index::File> {
    Status::at(path).ok().filter(|status| status.kind == rustix::fs::FileType::RegularFile)?;
    std::panic::catch_unwind(|| gix::index::File::at(path, hash, true, Default::default()).ok())
        .ok()?
}
