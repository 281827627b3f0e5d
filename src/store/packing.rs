//! Keeping the store small and quick: merging packs, and dropping what no ref needs.
//!
//! `git gc` cannot do this, because it would look for the base commits' objects here.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use gix::ObjectId;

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

struct Pack {
    index: PathBuf,
    size: u64,
}

impl Store {
    pub(super) fn pack_folder(&self) -> PathBuf {
        self.path.join("objects/pack")
    }

    /// Merges the smallest packs once there are many. Each object is rewritten only a few times in
    /// its life, because a pack is left alone while it outweighs all smaller ones together.
    pub fn pack_if_due(&self) -> Result<()> {
        let Some(_packing) = Lock::if_free(&self.lock_path(PACKING_LOCK))? else { return Ok(()) };
        let mut packs = self.packs()?;
        if packs.len() <= MAX_PACKS {
            return Ok(());
        }
        packs.sort_by_key(|pack| pack.size);
        while let [smaller @ .., largest] = packs.as_slice()
            && smaller.len() >= MAX_PACKS / 2
            && largest.size > smaller.iter().map(|pack| pack.size).sum()
        {
            packs.pop();
        }
        self.rewrite(&packs, self.ids_in(&packs)?)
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
        self.rewrite(&self.packs()?, needed)
    }

    /// Changes whenever objects are deleted.
    pub fn generation(&self) -> Result<u64> {
        generation(&self.path)
    }

    pub(super) fn begin_generation(&self) -> Result<()> {
        files::write_json(&self.path.join(GENERATION), &getrandom::u64()?)
    }

    fn packs(&self) -> Result<Vec<Pack>> {
        let mut packs = Vec::new();
        for entry in fs_err::read_dir(self.pack_folder())? {
            let path = entry?.path();
            if path.extension().is_some_and(|extension| extension == "idx") {
                packs.push(Pack {
                    size: fs_err::metadata(path.with_extension("pack"))?.len(),
                    index: path,
                });
            } else if is_abandoned(&path) {
                files::remove_all(&path)?;
            }
        }
        Ok(packs)
    }

    fn ids_in(&self, packs: &[Pack]) -> Result<HashSet<ObjectId>> {
        let mut ids = HashSet::new();
        for pack in packs {
            for entry in gix::odb::pack::index::File::at(&pack.index, self.objects.hash)?.iter() {
                ids.insert(entry?.oid);
            }
        }
        Ok(ids)
    }

    /// Replaces `packs` with one that holds `ids`.
    fn rewrite(&self, packs: &[Pack], ids: HashSet<ObjectId>) -> Result<()> {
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
        for pack in packs.iter().filter(|pack| !pack.index.ends_with(format!("pack-{name}.idx"))) {
            for extension in ["idx", "pack", "rev"] {
                files::remove_all(&pack.index.with_extension(extension))?;
            }
        }
        Ok(())
    }
}

/// Any content will do, so a damaged file is only one more generation.
pub(super) fn generation(store: &Path) -> Result<u64> {
    let content = files::if_exists(fs_err::read(store.join(GENERATION)))?;
    Ok(content.map_or(0, |content| u64::from(crc32fast::hash(&content)) + 1))
}

fn is_abandoned(path: &Path) -> bool {
    let age = || path.metadata().ok()?.modified().ok()?.elapsed().ok();
    path.file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(TEMPORARY_PREFIX.as_bytes()))
        && age().is_some_and(|age| age > ABANDONED_AFTER)
}
