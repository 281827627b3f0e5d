//! Results that are kept in a session's private folder while their key stays the same.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Serialize, de::DeserializeOwned};

use crate::base::files;
use crate::session::Session;

pub(super) struct Memo {
    file: PathBuf,
    key: String,
}

impl Memo {
    pub fn new(session: &Session, name: &str, key: String) -> Self {
        Self { file: session.private().join(format!("{name}.json")), key }
    }

    pub fn recall<T: DeserializeOwned>(&self) -> Option<T> {
        let (key, value): (String, T) = files::read_json(&self.file).ok()??;
        (key == self.key).then_some(value)
    }

    pub fn keep(&self, value: &impl Serialize) -> Result<()> {
        files::write_cache(&self.file, &serde_json::to_vec(&(&self.key, value))?);
        Ok(())
    }
}

/// The result of `work`, which is not done again while `key` stays the same.
pub(super) fn remembered<T: Serialize + DeserializeOwned>(
    session: &Session,
    name: &str,
    key: String,
    work: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let memo = Memo::new(session, name, key);
    if let Some(value) = memo.recall() {
        return Ok(value);
    }
    let value = work()?;
    memo.keep(&value)?;
    Ok(value)
}
