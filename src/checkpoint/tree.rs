//! What the last scan saw, folder by folder.

use gix::ObjectId;
use gix::objs::tree::EntryKind;
use serde::{Deserialize, Serialize};

use super::Skipped;
use crate::base::bytes::Bytes;
use crate::base::folder::Stamp;
use crate::base::object_id::{self, Id};

/// A stamp of `None` was too new to be trusted, and matches nothing.
#[derive(Default, Serialize, Deserialize)]
pub struct Listing {
    pub stamp: Option<Stamp>,
    pub mode: u32,
    /// The stamps of its `.gitignore` and, in a nested repository, of its index.
    pub rule_sources: Vec<Option<Stamp>>,
    /// An ignored folder is still scanned if it holds tracked files.
    pub ignored: bool,
    /// `None` when it holds nothing but what checkpoints leave out.
    pub tree: Option<Id>,
    /// Sorted by name.
    pub entries: Vec<(Bytes, Node)>,
    pub extent: Extent,
    /// Whether nothing below it is skipped or has an unusual mode.
    pub is_plain: bool,
}

/// How much there is below a folder. An ignored folder is one entry.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Extent {
    pub entries: u64,
    pub bytes: u64,
}

impl Extent {
    pub fn of(entries: &[(Bytes, Node)]) -> Self {
        let mut extent = Self { entries: entries.len() as u64, bytes: 0 };
        for (_, node) in entries {
            match node {
                Node::File { stamp: Some(stamp), .. } => extent.bytes += stamp.size,
                Node::Folder(listing) => {
                    extent.entries += listing.extent.entries;
                    extent.bytes += listing.extent.bytes;
                }
                _ => {}
            }
        }
        extent
    }
}

#[derive(Serialize, Deserialize)]
pub enum Node {
    File {
        stamp: Option<Stamp>,
        mode: u32,
        #[serde(with = "object_id")]
        id: ObjectId,
    },
    Link {
        stamp: Option<Stamp>,
        #[serde(with = "object_id")]
        id: ObjectId,
    },
    Folder(Box<Listing>),
    Ignored {
        is_folder: bool,
    },
    Skipped(Skipped),
    /// A `.git` file or folder.
    Git,
}

impl Node {
    /// What it adds to its folder's tree.
    pub fn recorded(&self) -> Option<(EntryKind, ObjectId)> {
        match self {
            Self::File { mode, id, .. } if mode & 0o100 == 0 => Some((EntryKind::Blob, *id)),
            Self::File { id, .. } => Some((EntryKind::BlobExecutable, *id)),
            Self::Link { id, .. } => Some((EntryKind::Link, *id)),
            Self::Folder(listing) => listing.tree.map(|tree| (EntryKind::Tree, tree.0)),
            Self::Ignored { .. } | Self::Skipped(_) | Self::Git => None,
        }
    }

    /// Its mode, if a tree and the umask do not give that.
    pub fn unusual_mode(&self, umask: u32) -> Option<u32> {
        let mode = match self {
            Self::File { mode, .. } => *mode,
            Self::Folder(listing) => listing.mode,
            _ => return None,
        };
        (mode != usual_mode(self.recorded()?.0, umask)).then_some(mode)
    }

    pub fn is_plain(&self, umask: u32) -> bool {
        match self {
            Self::Skipped(_) => false,
            Self::Folder(listing) if !listing.is_plain => false,
            _ => self.unusual_mode(umask).is_none(),
        }
    }
}

impl Listing {
    pub fn find(&self, path: &[u8]) -> Option<&Node> {
        let mut names = path.splitn(2, |byte| *byte == b'/');
        let name = names.next()?;
        let (_, node) =
            &self.entries[self.entries.binary_search_by(|(known, _)| (**known).cmp(name)).ok()?];
        match (names.next(), node) {
            (None, _) => Some(node),
            (Some(rest), Node::Folder(listing)) => listing.find(rest),
            (Some(_), _) => None,
        }
    }

    /// Calls `visit` with the folder, name and node of everything below this listing of `folder`.
    pub fn walk(&self, folder: &Bytes, visit: &mut impl FnMut(&Bytes, &[u8], &Node)) {
        for (name, node) in &self.entries {
            visit(folder, name, node);
            if let Node::Folder(listing) = node {
                listing.walk(&folder.join(name), visit);
            }
        }
    }
}

pub fn usual_mode(kind: EntryKind, umask: u32) -> u32 {
    !umask & if kind == EntryKind::Blob { 0o666 } else { 0o777 }
}

pub fn is_dot_git(name: &[u8]) -> bool {
    if cfg!(target_os = "macos") { name.eq_ignore_ascii_case(b".git") } else { name == b".git" }
}
