//! The store's refs, which a killed writer never leaves locked.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use gix::ObjectId;
use gix::lock::acquire::Fail;
use gix::refs::transaction::{Change, LogChange, PreviousValue, RefEdit, RefLog};

use super::Store;
use super::damage::damaged;
use crate::base::{files, text};

impl Store {
    /// Read from the refs' file names, so that a damaged ref counts too.
    pub(super) fn journal_names(&self) -> Result<BTreeSet<String>> {
        let mut names = BTreeSet::new();
        for top in ["refs/tutti", "refs/notes"].map(|top| self.path.join(top)) {
            let mut pending = vec![top.clone()];
            while let Some(folder) = pending.pop() {
                for entry in files::if_exists(fs_err::read_dir(folder))?.into_iter().flatten() {
                    let path = entry?.path();
                    if path.is_dir() {
                        pending.push(path);
                    } else if path.extension().is_none_or(|extension| extension != "lock") {
                        names.extend(path.strip_prefix(&top)?.to_str().map(str::to_owned));
                    }
                }
            }
        }
        // Someone may have run `git pack-refs` here.
        for reference in self.refs.iter()?.all()?.flatten() {
            names.extend(reference.name.to_string().splitn(3, '/').nth(2).map(str::to_owned));
        }
        Ok(names)
    }

    /// What every ref points at.
    pub(super) fn tips(&self) -> Result<Vec<(String, ObjectId)>> {
        let mut tips = Vec::new();
        for reference in self.refs.iter()?.all()? {
            let reference = reference.with_context(|| damaged("a ref in the store"))?;
            tips.extend(
                reference.target.try_id().map(|id| (reference.name.to_string(), id.into())),
            );
        }
        Ok(tips)
    }

    pub(super) fn target(&self, name: &str) -> Result<Option<ObjectId>> {
        let found =
            self.refs.try_find(name).with_context(|| damaged(text::path(self.path.join(name))))?;
        Ok(found.and_then(|reference| reference.target.try_id().map(ToOwned::to_owned)))
    }

    /// Moves or deletes a ref. The caller holds the journal's lock.
    pub(super) fn set_target(&self, name: &str, target: Option<ObjectId>) -> Result<()> {
        // So a lock file here was left by a process that was killed.
        files::remove_all(&self.path.join(format!("{name}.lock")))?;
        // A deletion also makes this one, for which every other change then waits.
        let shared = self.path.join("packed-refs.lock");
        let alone =
            (target.is_none() || shared.exists()).then(|| self.lock("packed-refs")).transpose()?;
        if alone.is_some() {
            files::remove_all(&shared)?;
        }
        if self.target(name).is_err() {
            files::remove_all(&self.path.join(name))?;
        }
        let expected = PreviousValue::Any;
        let change = match target {
            Some(id) => Change::Update { log: LogChange::default(), expected, new: id.into() },
            None => Change::Delete { expected, log: RefLog::AndReference },
        };
        let edit = RefEdit { change, name: name.try_into()?, deref: false };
        let patience = Fail::AfterDurationWithBackoff(std::time::Duration::from_secs(5));
        self.refs.transaction().prepare([edit], Fail::Immediately, patience)?.commit(None)?;
        let folder =
            self.path.join(name).parent().filter(|_| target.is_some()).map(ToOwned::to_owned);
        folder.map_or(Ok(()), |folder| files::sync_folder(&folder))
    }
}
