//! Reading a session's refs as plain data. Its git directory always keeps them in files, and an
//! agent can write there, so nothing in it is opened as a repository with the user's rights.

use std::collections::BTreeMap;
use std::path::Path;

use bstr::ByteSlice;
use gix::ObjectId;

use crate::base::bytes::{self, Bytes};
use crate::base::files;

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

/// Every ref that points straight at an object, by its full name.
pub fn all(git_dir: &Path) -> BTreeMap<Bytes, ObjectId> {
    let mut refs = listed_in(&git_dir.join("packed-refs"));
    let mut pending = vec![Bytes::from("refs")];
    while let Some(name) = pending.pop() {
        let path = git_dir.join(name.path());
        if path.symlink_metadata().is_ok_and(|about| about.is_dir()) {
            let entries = std::fs::read_dir(path).into_iter().flatten().flatten();
            pending.extend(entries.map(|entry| name.join(entry.file_name().as_encoded_bytes())));
        } else if let Some(id) = target(git_dir, &name) {
            refs.insert(name, id);
        }
    }
    refs
}

/// The refs in a file with the format of `packed-refs`.
pub fn listed_in(file: &Path) -> BTreeMap<Bytes, ObjectId> {
    let packed = files::read_regular(file, PACKED_LIMIT).unwrap_or_default();
    let pairs = packed.lines().filter_map(|line| line.split_once_str(" "));
    pairs.filter_map(|(id, name)| Some((name.into(), ObjectId::from_hex(id).ok()?))).collect()
}
