//! Keeps a scan's result between processes, so that the next scan reads only the files that changed.

use std::path::PathBuf;

use anyhow::Result;
use gix::ObjectId;
use serde::{Deserialize, Serialize};

use super::Subject;
use super::tracked::Staged;
use super::tree::Listing;
use crate::base::files;
use crate::store::Batch;

/// A cache with another layout is dropped, which costs one slow scan.
const LAYOUT: &str = "scan-cache-2";
/// Saving one entry takes about as long as hashing this many bytes.
const COST_OF_SAVING: u64 = 16;

#[derive(Default, Serialize, Deserialize)]
pub struct Cache {
    /// The store's generation, in which all the ids here exist.
    pub generation: u64,
    /// A digest of the ignore rules from outside the worktree.
    pub outer_rules: Vec<u8>,
    pub staged: Staged,
    pub top: Listing,
    /// The work that a process would have to repeat with the saved cache, in bytes hashed.
    #[serde(skip)]
    pub unsaved: u64,
}

impl Cache {
    pub fn load(subject: &Subject) -> Option<Self> {
        let bytes = fs_err::read(path(subject)).ok()?;
        let (content, checksum) = bytes.split_last_chunk()?;
        (crc32fast::hash(content).to_le_bytes() == *checksum)
            .then(|| postcard::from_bytes(content).ok())?
    }

    /// An older cache is as right as this one, so it stays until saving is the cheaper.
    pub fn save_if_due(&mut self, subject: &Subject) -> Result<()> {
        if self.unsaved > self.top.extent.entries * COST_OF_SAVING {
            self.unsaved = 0;
            let mut bytes = postcard::to_vec(self)?;
            bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
            files::write_cache(&path(subject), &bytes);
        }
        Ok(())
    }

    /// The tree of all the files.
    pub fn files(&self, batch: &Batch) -> Result<ObjectId> {
        self.top.tree.map_or_else(|| batch.tree([], None), |tree| Ok(tree.0))
    }
}

fn path(subject: &Subject) -> PathBuf {
    subject.scratch.join(LAYOUT)
}
