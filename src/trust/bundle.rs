//! The exact bytes that one approval is about, and their digest.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};

use crate::base::bytes::Bytes;
use crate::base::{files, text};
use crate::config::PROJECT_FILE;

/// The most that the files of one approval may hold together.
const SIZE_LIMIT: u64 = 64 << 20;

/// A regular file, as it was read for the review.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Covered {
    /// Relative to the top of the checkout.
    pub path: Bytes,
    pub content: Vec<u8>,
    pub executable: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Bundle {
    pub files: BTreeMap<Bytes, Covered>,
    /// The symbolic links on the way to those files, with their targets.
    pub links: BTreeMap<Bytes, Bytes>,
    size: u64,
}

impl Bundle {
    pub fn add(&mut self, path: Bytes, content: Vec<u8>, executable: bool) {
        self.size += content.len() as u64;
        self.files.insert(path.clone(), Covered { path, content, executable });
    }

    /// Adds the regular file `source` as `path`, unless that has been read already.
    pub fn read(&mut self, path: Bytes, source: &Path) -> Result<()> {
        if self.files.contains_key(&path) {
            return Ok(());
        }
        let metadata = fs_err::symlink_metadata(source)?;
        let room = SIZE_LIMIT.saturating_sub(self.size);
        ensure!(
            metadata.len() <= room,
            "with {}, the files to approve are larger than 64 MiB",
            text::visible(&path)
        );
        let content = files::read_regular(source, room)
            .with_context(|| format!("cannot read {}", text::visible(&path)))?;
        self.add(path, content, metadata.permissions().mode() & 0o100 != 0);
        Ok(())
    }

    pub fn content(&self, path: &str) -> Option<&[u8]> {
        self.files.get(path.as_bytes()).map(|file| file.content.as_slice())
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.links.is_empty()
    }

    pub fn paths(&self) -> BTreeSet<Bytes> {
        self.files.keys().chain(self.links.keys()).cloned().collect()
    }

    /// The paths that only one of the two has, or that differ.
    pub fn differences(&self, other: &Self) -> Vec<Bytes> {
        let differs = |path: &Bytes| {
            self.files.get(path) != other.files.get(path)
                || self.links.get(path) != other.links.get(path)
        };
        self.paths().union(&other.paths()).filter(|path| differs(path)).cloned().collect()
    }

    /// `sha256sum tutti.toml` if that is all there is. Otherwise the hash of a listing that starts
    /// with NUL, which no valid `tutti.toml` can imitate.
    pub fn digest(&self) -> String {
        if let (Some(config), 1, 0) =
            (self.content(PROJECT_FILE), self.files.len(), self.links.len())
        {
            return hex::encode(Sha256::digest(config));
        }
        let files = self
            .files
            .values()
            .map(|file| (if file.executable { b"x" } else { b"f" }, &file.path, &*file.content));
        let links = self.links.iter().map(|(path, target)| (b"l", path, &**target));
        let mut listing = Sha256::new_with_prefix(b"\0git tutti approval 1\0");
        for (kind, path, content) in files.chain(links) {
            listing.update([kind.as_slice(), path, b"\0", &Sha256::digest(content)].concat());
        }
        hex::encode(listing.finalize())
    }
}
