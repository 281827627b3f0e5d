//! The paths at which two trees differ, reading only the folders that do.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use gix::ObjectId;
use gix::objs::TreeRef;
use gix::objs::tree::{EntryKind, EntryRef};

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
    if old == new && also.is_empty() {
        return Ok(found);
    }
    let mut pending = vec![(Bytes::default(), Some(old), Some(new))];
    while let Some((folder, old, new)) = pending.pop() {
        let mut pairs: BTreeMap<Bytes, [Option<TreeEntry>; 2]> = BTreeMap::new();
        let read = |tree: Option<ObjectId>| match tree.filter(|tree| !tree.is_empty_tree()) {
            Some(tree) => objects.read(tree),
            None => Ok(Vec::new()),
        };
        let (old, new) = (read(old)?, read(new)?);
        let parse = |tree| {
            TreeRef::from_bytes(tree, objects.hash).map(|tree| tree.entries.into_iter().peekable())
        };
        let (mut old, mut new) = (parse(&old)?, parse(&new)?);
        // Both are in git's order, so equal entries meet. Most are equal, and are not even copied.
        loop {
            let pair = match (old.peek(), new.peek()) {
                (None, None) => break,
                (Some(a), Some(b)) if a.filename == b.filename => [old.next(), new.next()],
                (Some(a), b) if b.is_none_or(|b| a < b) => [old.next(), None],
                _ => [None, new.next()],
            };
            let is_listed =
                |entry: EntryRef| !also.is_empty() && also.contains(&*folder.join(entry.filename));
            if pair[0] == pair[1] && !pair[0].is_some_and(is_listed) {
                continue;
            }
            for (side, entry) in pair.into_iter().enumerate() {
                if let Some(entry) = entry.map(TreeEntry::from) {
                    let slots = pairs.entry(entry.name.clone()).or_default();
                    slots[side] = Some(entry);
                }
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
