//! Noticing that the store's files are not as they were written.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use gix::odb::pack::Bundle;
use gix::progress::Discard;

use super::Store;
use super::packs::Packs;
use crate::base::{Problem, text};

/// The error for a part of the store that cannot be read.
pub(super) fn damaged(what: impl std::fmt::Display) -> Problem {
    Problem::new(format!("{what} is damaged")).fix("run `git tutti doctor --fix`")
}

impl Store {
    /// Refuses if one is cut short. The objects that it held may be needed by whatever comes next.
    pub(super) fn whole_packs(&self) -> Result<Arc<Packs>> {
        let packs = self.objects.current_packs()?;
        match packs.damaged.first() {
            Some(pack) => Err(damaged(text::path(pack)).into()),
            None => Ok(packs),
        }
    }

    /// Reads all of the store, and refuses if a pack or a journal is damaged.
    pub fn verify(&self) -> Result<()> {
        if let Some(pack) = self.damaged_packs()?.first() {
            return Err(damaged(text::path(pack)).into());
        }
        self.journal_names()?.iter().try_for_each(|name| self.verify_journal(name))
    }

    pub(super) fn verify_journal(&self, name: &str) -> Result<()> {
        let journal = self.journal::<serde_json::Value>(name);
        journal.verify_earlier_notes()?;
        journal.newest_first()?.try_for_each(|entry| entry.map(drop))
    }

    /// Checks every byte of every pack and index.
    pub(super) fn damaged_packs(&self) -> Result<Vec<PathBuf>> {
        let packs = self.objects.current_packs()?;
        let is_damaged = |Bundle { pack, index }: &&Bundle| {
            pack.verify_checksum(&mut Discard, &|| false).is_err()
                || index.verify_checksum(&mut Discard, &|| false).is_err()
        };
        let flawed = packs.all().filter(is_damaged).map(|bundle| bundle.pack.path().to_owned());
        Ok(packs.damaged.iter().cloned().chain(flawed).collect())
    }
}
