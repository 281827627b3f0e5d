//! The paths at which two trees differ, reading only the folders that do.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use gix::ObjectId;
use gix::objs::tree::EntryKind;

use crate::base::bytes::Bytes;
use crate::store::{Objects, TreeEntry};

pub struct Difference {
    pub path: Bytes,
    pub old: Option<TreeEntry>,
    pub new: Option<TreeEntry>,
}

/// Folders are listed too, each before what it holds. The paths in `also` are listed even where
/// they are equal; it must hold their folders as well.
pub fn differences(
    objects: &Objects,
    old: ObjectId,
    new: ObjectId,
    also: &HashSet<&[u8]>,
) -> Result<Vec<Difference>> {
    let mut found = Vec::new();
    let mut pending = vec![(Bytes::default(), Some(old), Some(new))];
    while let Some((folder, old, new)) = pending.pop() {
        let mut pairs: BTreeMap<Bytes, [Option<TreeEntry>; 2]> = BTreeMap::new();
        for (side, tree) in [old, new].into_iter().enumerate() {
            for entry in tree.map(|tree| objects.tree(tree)).transpose()?.unwrap_or_default() {
                let pair = pairs.entry(entry.name.clone()).or_default();
                pair[side] = Some(entry);
            }
        }
        for (name, [old, new]) in pairs {
            let path = folder.join(&name);
            if old == new && !also.contains(&*path) {
                continue;
            }
            let subtrees = [&old, &new].map(|entry| {
                entry.as_ref().filter(|entry| entry.kind == EntryKind::Tree).map(|entry| entry.id)
            });
            if subtrees != [None, None] {
                pending.push((path.clone(), subtrees[0], subtrees[1]));
            }
            found.push(Difference { path, old, new });
        }
    }
    Ok(found)
}
