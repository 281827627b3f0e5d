//! The paths that a scan has to look at, as a tree.

use std::collections::BTreeMap;

use crate::base::bytes::Bytes;

#[derive(Clone, Debug, Default)]
pub struct Changes {
    /// Whether everything below this path is in doubt too.
    is_whole: bool,
    inside: BTreeMap<Bytes, Changes>,
}

impl Changes {
    /// Adds a file, or a folder without what it holds.
    pub fn add(&mut self, path: &[u8]) -> &mut Self {
        names(path).fold(self, |folder, name| folder.inside.entry(name.into()).or_default())
    }

    pub fn add_whole(&mut self, path: &[u8]) {
        self.add(path).is_whole = true;
    }

    /// What changed in this entry, if anything did.
    pub fn of(&self, name: &[u8]) -> Option<&Self> {
        if self.is_whole { Some(self) } else { self.inside.get(name) }
    }

    pub fn includes(&self, path: &[u8]) -> bool {
        names(path).try_fold(self, Self::of).is_some()
    }

    pub fn is_whole(&self) -> bool {
        self.is_whole
    }

    pub fn everything() -> Self {
        Self { is_whole: true, ..Self::default() }
    }
}

fn names(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    path.split(|byte| *byte == b'/').filter(|name| !name.is_empty())
}
