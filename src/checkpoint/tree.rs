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

pub fn is_dot_git(name: &[u8]) -> bool {
    if cfg!(target_os = "macos") { name.eq_ignore_ascii_case(b".git") } else { name == b".git" }
}
