//! What is in a folder, read without any of the product's code.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use bstr::BString;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Entry {
    File { content: BString, mode: u32 },
    Link(PathBuf),
    Folder { mode: u32 },
    Special,
}

pub type Files = BTreeMap<PathBuf, Entry>;

/// A folder that only makes a project large.
pub const PADDING: &str = "padding";

/// Everything below `top` but its own `.git` and its padding.
pub fn read(top: &Path) -> Files {
    let (mut files, mut pending) = (Files::new(), vec![PathBuf::new()]);
    while let Some(folder) = pending.pop() {
        for found in fs_err::read_dir(top.join(&folder)).unwrap().map(Result::unwrap) {
            let (path, metadata) = (folder.join(found.file_name()), found.metadata().unwrap());
            let mode = metadata.permissions().mode() & 0o7777;
            let entry = if path == Path::new(".git") || path == Path::new(PADDING) {
                continue;
            } else if metadata.is_dir() {
                pending.push(path.clone());
                Entry::Folder { mode }
            } else if metadata.is_symlink() {
                Entry::Link(fs_err::read_link(found.path()).unwrap())
            } else if metadata.is_file() {
                Entry::File { content: fs_err::read(found.path()).unwrap().into(), mode }
            } else {
                Entry::Special
            };
            files.insert(path, entry);
        }
    }
    files
}

/// Like `assert_eq`, showing only the paths that differ.
#[track_caller]
pub fn assert_same(found: &Files, expected: &Files, when: &str) {
    let differences: BTreeMap<_, _> = (found.keys().chain(expected.keys()))
        .map(|path| (path, (found.get(path), expected.get(path))))
        .filter(|(_, (found, expected))| found != expected)
        .collect();
    let lines = differences.iter().map(|(path, (found, expected))| {
        format!("{path:?}\n     found {found:?}\n  expected {expected:?}\n")
    });
    assert!(differences.is_empty(), "{when}:\n{}", lines.collect::<String>());
}
