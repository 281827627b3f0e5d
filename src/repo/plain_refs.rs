//! Reading a session's refs as plain data. Its git directory always keeps them in files, and an
//! agent can write there, so nothing in it is opened as a repository with the user's rights.

use std::path::Path;

use bstr::ByteSlice;
use gix::ObjectId;

use crate::base::{bytes, files};

const LOOSE_LIMIT: u64 = 4096;
const PACKED_LIMIT: u64 = 256 << 20;

/// The full name of the branch that is checked out, unless `HEAD` is detached.
pub fn head_ref(git_dir: &Path) -> Option<Vec<u8>> {
    let head = files::read_regular(&git_dir.join("HEAD"), LOOSE_LIMIT).ok()?;
    Some(head.strip_prefix(b"ref:")?.trim().to_vec())
}

pub fn head(git_dir: &Path) -> Option<ObjectId> {
    target(git_dir, &head_ref(git_dir).unwrap_or_else(|| b"HEAD".into()))
}

/// What the ref with this full name points at.
pub fn target(git_dir: &Path, name: &[u8]) -> Option<ObjectId> {
    gix::validate::reference::name(name.as_bstr()).ok()?;
    if let Ok(loose) = files::read_regular(&git_dir.join(bytes::as_path(name)), LOOSE_LIMIT) {
        return ObjectId::from_hex(loose.trim()).ok();
    }
    let packed = files::read_regular(&git_dir.join("packed-refs"), PACKED_LIMIT).ok()?;
    let id = packed.lines().find_map(|line| line.strip_suffix(name)?.strip_suffix(b" "))?;
    ObjectId::from_hex(id).ok()
}
