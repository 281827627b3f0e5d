//! Paths and arguments as bytes, also in JSON, where they are text whenever they can be.

use std::borrow::Borrow;
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::ops::Deref;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use serde::de::{self, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use tinyvec::TinyVec;

/// A byte string. JSON holds it as a string if it is UTF-8, and as an array of numbers otherwise.
/// Most file names fit without an allocation, and a scan holds one for every file.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Bytes(TinyVec<[u8; 30]>);

impl Bytes {
    pub fn path(&self) -> &Path {
        as_path(self)
    }

    /// The relative path of `name` in this folder. The empty path is the top.
    pub fn join(&self, name: &[u8]) -> Self {
        if self.is_empty() { name.into() } else { [self, b"/".as_slice(), name].concat().into() }
    }
}

pub fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

pub fn of_path(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}

/// Splits a relative path into its folder, which may be empty, and its last name.
pub fn split(path: &[u8]) -> (&[u8], &[u8]) {
    path.rsplit_once_str("/").unwrap_or((b"", path))
}

/// The folders that hold a relative path, outermost first and without the top.
pub fn folders_of(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    path.find_iter("/").map(|end| &path[..end])
}

/// Whether a relative path is `folder` or lies in it.
pub fn is_within(path: &[u8], folder: &[u8]) -> bool {
    folder.is_empty()
        || path.strip_prefix(folder).is_some_and(|rest| matches!(rest, [] | [b'/', ..]))
}

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.to_str() {
            Ok(text) => serializer.serialize_str(text),
            Err(_) => serializer.serialize_bytes(self),
        }
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_bytes(AnyBytes)
    }
}

struct AnyBytes;

impl<'de> Visitor<'de> for AnyBytes {
    type Value = Bytes;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a string or an array of bytes")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Bytes, E> {
        Ok(bytes.into())
    }

    fn visit_str<E>(self, text: &str) -> Result<Bytes, E> {
        Ok(text.into())
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, array: A) -> Result<Bytes, A::Error> {
        Vec::deserialize(de::value::SeqAccessDeserializer::new(array)).map(Bytes::from)
    }
}

impl fmt::Debug for Bytes {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.as_bstr().fmt(out)
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl Borrow<[u8]> for Bytes {
    fn borrow(&self) -> &[u8] {
        self
    }
}

impl AsRef<[u8]> for Bytes {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl AsRef<OsStr> for Bytes {
    fn as_ref(&self) -> &OsStr {
        OsStr::from_bytes(self)
    }
}

impl From<Vec<u8>> for Bytes {
    fn from(bytes: Vec<u8>) -> Self {
        Self(TinyVec::Heap(bytes))
    }
}

impl From<&[u8]> for Bytes {
    fn from(bytes: &[u8]) -> Self {
        Self(bytes.into())
    }
}

impl From<&str> for Bytes {
    fn from(text: &str) -> Self {
        text.as_bytes().into()
    }
}

impl From<OsString> for Bytes {
    fn from(text: OsString) -> Self {
        text.into_vec().into()
    }
}

impl From<PathBuf> for Bytes {
    fn from(path: PathBuf) -> Self {
        path.into_os_string().into()
    }
}

impl From<&Path> for Bytes {
    fn from(path: &Path) -> Self {
        of_path(path).into()
    }
}
