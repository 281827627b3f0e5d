//! Keeping the store small and quick: merging packs, and dropping what no ref needs.
//!
//! `git gc` cannot do this, because it would look for the base commits' objects here.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use gix::ObjectId;
use gix::odb::pack::Bundle;

use super::Store;
use super::pack_file::TEMPORARY_PREFIX;
use crate::base::files::{self, Lock};
use crate::repo::Git;

pub(super) const OBJECTS_LOCK: &str = "objects";
pub(super) const PACKING_LOCK: &str = "packing";
const GENERATION: &str = "generation";
/// Every pack is one more index to search.
const MAX_PACKS: usize = 32;
const ABANDONED_AFTER: Duration = Duration::from_secs(24 * 60 * 60);

impl Store {
    pub(super) fn pack_folder(&self) -> PathBuf {
        self.objects.shelf.pack_folder.clone()
    }

    /// Merges the smallest packs once there are many. Each object is rewritten only a few times in
    /// its life, because a pack is left alone while it outweighs all smaller ones together.
    pub fn pack_if_due(&self) -> Result<()> {
        let Some(_packing) = Lock::if_free(&self.lock_path(PACKING_LOCK))? else { return Ok(()) };
        let all = self.whole_packs()?;
        let mut packs: Vec<_> = all.all().collect();
        if packs.len() <= MAX_PACKS {
            return Ok(());
        }
        let size = |bundle: &&Bundle| bundle.pack.data_len();
        packs.sort_by_key(size);
        while let [smaller @ .., largest] = packs.as_slice()
            && smaller.len() >= MAX_PACKS / 2
            && size(largest) > smaller.iter().map(size).sum()
        {
            packs.pop();
        }
        let entries = packs.iter().flat_map(|bundle| bundle.index.iter());
        self.rewrite(&packs, entries.map(|entry| Ok(entry?.oid)).collect::<Result<_>>()?)
    }

    /// Deletes the objects that no ref needs. Caches of object ids must check [`Self::generation`].
    pub fn drop_unreachable(&self) -> Result<()> {
        let _no_writers = self.lock(OBJECTS_LOCK)?;
        let _packing = self.lock(PACKING_LOCK)?;
        let (tips, held) = (self.tips()?, self.object_sizes()?);
        let needed: HashSet<_> = self.owners(&tips, &held)?.into_keys().collect();
        if needed.len() == held.len() {
            return Ok(());
        }
        self.begin_generation()?;
        self.rewrite(&self.whole_packs()?.all().collect::<Vec<_>>(), needed)
    }

    /// Keeps [`Self::drop_unreachable`] waiting. No ref needs a snapshot that is not a checkpoint,
    /// so whoever takes one to read it holds this first.
    pub fn keep_objects(&self) -> Result<Lock> {
        Lock::shared(&self.lock_path(OBJECTS_LOCK))
    }

    /// Changes whenever objects are deleted.
    pub fn generation(&self) -> Result<u64> {
        // Any content will do, so a damaged file is only one more generation.
        let content = files::if_exists(fs_err::read(self.path.join(GENERATION)))?;
        Ok(content.map_or(0, |content| u64::from(crc32fast::hash(&content)) + 1))
    }

    pub(super) fn begin_generation(&self) -> Result<()> {
        files::write_json(&self.path.join(GENERATION), &getrandom::u64()?)
    }

    /// Replaces `packs` with one that holds `ids`.
    fn rewrite(&self, packs: &[&Bundle], ids: HashSet<ObjectId>) -> Result<()> {
        let settings = [
            "-c",
            "core.fsync=objects,pack-metadata",
            "-c",
            "pack.packSizeLimit=0",
            // Looking for deltas among large files takes seconds.
            "-c",
            "core.bigFileThreshold=16m",
            "-c",
            "pack.writeReverseIndex=false",
        ];
        let name = Git::at(&self.path, settings)
            .args(["pack-objects", "--quiet", "--delta-base-offset", "objects/pack/pack"])
            .env("GIT_DIR", &self.path)
            .input(ids.iter().map(|id| format!("{id}\n")).collect::<String>())
            .id()?;
        files::sync_folder(&self.pack_folder())?;
        let indexes = packs.iter().map(|bundle| bundle.index.path());
        for index in indexes.filter(|index| !index.ends_with(format!("pack-{name}.idx"))) {
            for extension in ["idx", "pack", "rev"] {
                files::remove_all(&index.with_extension(extension))?;
            }
        }
        for entry in fs_err::read_dir(self.pack_folder())? {
            let path = entry?.path();
            if is_abandoned(&path) {
                files::remove_all(&path)?;
            }
        }
        Ok(())
    }
}

fn is_abandoned(path: &Path) -> bool {
    let age = || path.metadata().ok()?.modified().ok()?.elapsed().ok();
    path.file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(TEMPORARY_PREFIX.as_bytes()))
        && age().is_some_and(|age| age > ABANDONED_AFTER)
}
