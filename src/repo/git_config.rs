//! A project's git config, as git itself reads it.

use anyhow::Result;
use bstr::ByteSlice;

use super::Git;

/// Every setting in the order git gives them, so that the last one wins.
#[derive(Clone, Debug)]
pub struct GitConfig(Vec<(Vec<u8>, Vec<u8>)>);

impl GitConfig {
    pub(super) fn read(root: &std::path::Path) -> Result<Self> {
        let settings =
            Git::at(root, ["config", "--list", "-z"]).fields()?.into_iter().map(|setting| {
                let (key, value) = setting.split_once_str("\n").unwrap_or((&setting, b"true"));
                (key.to_vec(), value.to_vec())
            });
        Ok(Self(settings.collect()))
    }

    /// `key` must be spelled as git prints it: section and name in lower case.
    pub fn get(&self, key: &str) -> Option<&[u8]> {
        self.all().rfind(|(known, _)| *known == key.as_bytes()).map(|(_, value)| value)
    }

    pub fn is_on(&self, key: &str) -> bool {
        let parse = |value: &[u8]| gix::config::Boolean::try_from(value.as_bstr()).ok();
        self.get(key).and_then(parse).is_some_and(|value| value.0)
    }

    pub fn all(&self) -> impl DoubleEndedIterator<Item = (&[u8], &[u8])> {
        self.0.iter().map(|(key, value)| (key.as_slice(), value.as_slice()))
    }
}
