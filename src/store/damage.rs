//! Noticing that the store's files are not as they were written.

use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use gix::hash::Kind;

use super::Store;
use crate::base::{Problem, files, text};

/// The error for a part of the store that cannot be read.
pub(super) fn damaged(what: impl std::fmt::Display) -> Problem {
    Problem::new(format!("{what} is damaged")).fix("run `git tutti doctor --fix`")
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Depth {
    /// Finds a file that was cut short.
    Ends,
    EveryByte,
}

impl Store {
    /// An index that outlives its pack would make a batch skip objects that are lost.
    pub(super) fn require_whole_packs(&self) -> Result<()> {
        let found = self.damaged_packs(Depth::Ends)?;
        found.first().map_or(Ok(()), |pack| Err(damaged(text::path(pack)).into()))
    }

    /// Reads all of the store, and refuses if a pack or a journal is damaged.
    pub fn verify(&self) -> Result<()> {
        if let Some(pack) = self.damaged_packs(Depth::EveryByte)?.first() {
            return Err(damaged(text::path(pack)).into());
        }
        self.journal_names()?.iter().try_for_each(|name| self.verify_journal(name))
    }

    pub(super) fn verify_journal(&self, name: &str) -> Result<()> {
        let journal = self.journal::<serde_json::Value>(name);
        journal.newest_first()?.try_for_each(|entry| entry.map(drop))
    }

    pub(super) fn damaged_packs(&self, depth: Depth) -> Result<Vec<PathBuf>> {
        let mut found = Vec::new();
        for index in self.pack_files("idx")? {
            let pack = index.with_extension("pack");
            let check = |file, from_end| {
                is_whole(file, from_end, self.objects.hash, depth)
                    .with_context(|| format!("cannot read {}", text::path(file)))
            };
            // Packing removes the index first.
            if !(check(&pack, 1)? && check(&index, 2)?) && index.exists() {
                found.push(pack);
            }
        }
        Ok(found)
    }

    pub(super) fn pack_files(&self, extension: &str) -> Result<Vec<PathBuf>> {
        let entries = fs_err::read_dir(self.pack_folder())?;
        let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
        paths.retain(|path| path.extension().is_some_and(|found| found == extension));
        Ok(paths)
    }
}

/// A pack is named after its checksum, which is the last hash in it and the last but one in its
/// index. Both files end with the hash of all that comes before.
fn is_whole(path: &Path, hashes_from_end: u64, hash: Kind, depth: Depth) -> Result<bool> {
    let Some(file) = files::if_exists(std::fs::File::open(path))? else { return Ok(false) };
    let (size, width) = (file.metadata()?.len(), hash.len_in_bytes() as u64);
    let Some(start) = size.checked_sub(width * hashes_from_end) else { return Ok(false) };
    let mut end = vec![0; usize::try_from(size - start)?];
    file.read_exact_at(&mut end, start)?;
    let name = format!("pack-{}", hex::encode(&end[..hash.len_in_bytes()]));
    let is_named_so = path.file_stem().is_some_and(|stem| *stem == *name);
    if !is_named_so || depth == Depth::Ends {
        return Ok(is_named_so);
    }
    let mut hashing = gix::hash::io::Write::new(io::sink(), hash);
    io::copy(&mut file.take(size - width), &mut hashing)?;
    Ok(end.ends_with(hashing.hash.try_finalize()?.as_bytes()))
}
