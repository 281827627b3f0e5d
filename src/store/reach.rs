//! Which journals keep each of the store's objects alive.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use anyhow::Result;
use gix::ObjectId;
use gix::objs::tree::EntryKind;
use gix::odb::pack::Bundle;

use super::Store;
use super::damage::damaged;

/// For each object that a ref needs: the one owner whose journals do, or `None` if several do.
type Owners<'a> = HashMap<ObjectId, Option<&'a str>>;

impl Store {
    /// The space that deleting each owner's journals would free.
    pub fn sizes_by_owner(&self) -> Result<HashMap<String, u64>> {
        let _packing = self.lock(super::packing::PACKING_LOCK)?;
        // The refs come first, so that the packs hold all that they name.
        let (tips, sizes) = (self.tips()?, self.object_sizes()?);
        let mut totals = HashMap::new();
        for (id, owner) in self.owners(&tips, &sizes)? {
            if let Some(owner) = owner {
                *totals.entry(owner.to_owned()).or_default() += sizes[&id];
            }
        }
        Ok(totals)
    }

    /// Every object that the store itself holds, with the room that it takes.
    pub(super) fn object_sizes(&self) -> Result<HashMap<ObjectId, u64>> {
        let mut sizes = HashMap::new();
        for Bundle { pack, index } in self.whole_packs()?.all() {
            let mut entries = index.iter().collect::<Result<Vec<_>, _>>()?;
            entries.sort_by_key(|entry| entry.pack_offset);
            let mut end = pack.data_len() as u64;
            for entry in entries.iter().rev() {
                *sizes.entry(entry.oid).or_default() += end.saturating_sub(entry.pack_offset);
                end = entry.pack_offset;
            }
        }
        Ok(sizes)
    }

    /// A ref's owner is the last part of its name.
    pub(super) fn owners<'a>(
        &self,
        tips: &'a [(String, ObjectId)],
        held: &HashMap<ObjectId, u64>,
    ) -> Result<Owners<'a>> {
        let mut owners = Owners::new();
        for (name, tip) in tips {
            let (owner, mut pending) = (name.rsplit('/').next(), vec![(EntryKind::Commit, *tip)]);
            while let Some((kind, id)) = pending.pop() {
                if !held.contains_key(&id) {
                    if kind == EntryKind::Commit {
                        return Err(damaged(name).into());
                    }
                    // It is a base commit's, and so is all below it.
                    continue;
                }
                match owners.entry(id) {
                    Entry::Vacant(new) => drop(new.insert(owner)),
                    Entry::Occupied(seen) if [None, owner].contains(seen.get()) => continue,
                    Entry::Occupied(mut shared) => drop(shared.insert(None)),
                }
                if kind == EntryKind::Commit {
                    let (tree, parent) = self.objects.commit(id)?;
                    pending.push((EntryKind::Tree, tree));
                    pending.extend(parent.map(|parent| (EntryKind::Commit, parent)));
                } else if kind == EntryKind::Tree {
                    let entries = self.objects.tree(id)?;
                    pending.extend(entries.iter().map(|entry| (entry.kind, entry.id)));
                }
            }
        }
        Ok(owners)
    }
}
