//! Looking at one entry of a folder.

use std::io::{self, Seek};
use std::sync::atomic::Ordering;

use anyhow::{Context, Result};
use rustix::fs::FileType;

use super::level::Level;
use super::{COST_OF_OPENING, Doubt, MAX_DEPTH, Scanner, Scope};
use crate::base::folder::Status;
use crate::base::text;
use crate::checkpoint::Skipped;
use crate::checkpoint::tree::{self, Listing, Node};

impl Scanner<'_> {
    /// What is at `name` now: `None` if it has just gone.
    pub(super) fn node(
        &self,
        level: &Level,
        name: &[u8],
        known: Option<Node>,
        doubt: Doubt,
    ) -> Result<Option<Node>> {
        if tree::is_dot_git(name) {
            return Ok(Some(Node::Git));
        }
        self.examine(level, name, known, doubt).map(Some).or_else(|error| {
            match error.downcast_ref::<Unavailable>() {
                Some(Unavailable(None)) => Ok(None),
                Some(Unavailable(Some(why))) => Ok(Some(Node::Skipped(*why))),
                None => Err(error),
            }
        })
    }

    fn examine(
        &self,
        level: &Level,
        name: &[u8],
        known: Option<Node>,
        doubt: Doubt,
    ) -> Result<Node> {
        let status = self.reach(level, name, level.folder.status(name))?;
        let is_folder = status.is_folder();
        let ignored = match &known {
            Some(Node::Folder(listing)) if is_folder && !doubt.rules => listing.ignored,
            Some(Node::File { .. } | Node::Link { .. }) if !is_folder && !doubt.rules => false,
            _ if !level.ignores(self, name, is_folder) => false,
            _ if level.tracks(self, name)? => true,
            _ => return Ok(Node::Ignored { is_folder }),
        };
        if let Some(watcher) = self.watcher.filter(|_| !is_folder && status.links > 1)
            && watcher.distrust(level.path.join(name))
        {
            self.found_hard_link.store(true, Ordering::Relaxed);
        }
        match (status.kind, known) {
            (FileType::Directory, known) => self.subfolder(level, name, known, ignored, doubt),
            (_, Some(node @ (Node::File { stamp, .. } | Node::Link { stamp, .. })))
                if stamp == Some(status.stamp) =>
            {
                Ok(node)
            }
            (FileType::RegularFile, _) => self.file(level, name, status),
            (FileType::Symlink, _) => {
                self.count_work(COST_OF_OPENING);
                let target = self.reach(level, name, level.folder.read_link(name))?;
                let id = self.batch.object(
                    gix::objs::Kind::Blob,
                    &target,
                    level.base_blob(self, name)?,
                )?;
                Ok(Node::Link { stamp: self.trusted(status.stamp), id })
            }
            _ => Ok(Node::Skipped(Skipped::Special)),
        }
    }

    fn subfolder(
        &self,
        level: &Level,
        name: &[u8],
        known: Option<Node>,
        ignored: bool,
        doubt: Doubt,
    ) -> Result<Node> {
        let known = match known {
            Some(Node::Folder(listing)) => *listing,
            _ => Listing::default(),
        };
        if level.depth >= MAX_DEPTH {
            return Ok(Node::Skipped(Skipped::TooDeep));
        }
        let folder = self.reach(level, name, level.folder.child(name))?;
        match self.listing(level.child(folder, level.path.join(name), ignored), known, doubt) {
            // Listing a folder that has just been removed fails too.
            Err(_) if level.folder.status(name).is_err() => Err(Unavailable(None).into()),
            listing => Ok(Node::Folder(Box::new(listing?))),
        }
    }

    fn file(&self, level: &Level, name: &[u8], status: Status) -> Result<Node> {
        if status.stamp.size > self.subject.max_file_size && !level.tracks(self, name)? {
            return Ok(Node::Skipped(Skipped::TooLarge));
        }
        self.count_work(COST_OF_OPENING + status.stamp.size);
        let node = |status: Status, id| Node::File {
            stamp: self.trusted(status.stamp),
            mode: status.mode,
            id,
        };
        let pinned = level.base_blob(self, name)?;
        // Line endings are the only conversion left to rule out, and they change the size.
        if let (Scope::Checkout(converted), Some(id)) = (self.scope, pinned)
            && !converted.contains(&*level.path.join(name))
            && self.batch.objects.size(id) == Some(status.stamp.size)
        {
            return Ok(node(status, id));
        }
        let (mut file, mut status) = self.reach(level, name, level.folder.open_file(name))?;
        loop {
            let stored = self.batch.file(&mut file, status.stamp.size, pinned);
            let cause = stored.as_ref().err().and_then(|error| error.downcast_ref::<io::Error>());
            let now = Status::of(&file)?;
            if cause.is_none_or(|cause| cause.kind() != io::ErrorKind::UnexpectedEof)
                || now == status
            {
                let failure = || format!("cannot save {}", text::visible(level.path.join(name)));
                return Ok(node(status, stored.with_context(failure)?));
            }
            // It shrank as it was read, though it may have grown again since.
            status = now;
            file.rewind()?;
        }
    }

    /// Tells the failures that concern one path from those that must stop the scan.
    fn reach<T>(&self, level: &Level, name: &[u8], result: io::Result<T>) -> Result<T> {
        use io::ErrorKind::{InvalidInput, NotADirectory, NotFound, PermissionDenied};
        result.map_err(|error| match error.kind() {
            NotFound | NotADirectory | InvalidInput => Unavailable(None).into(),
            PermissionDenied => Unavailable(Some(Skipped::Unreadable)).into(),
            _ => anyhow::Error::new(error)
                .context(format!("cannot read {}", text::visible(level.path.join(name)))),
        })
    }
}

/// A path has gone, or cannot be saved for this reason.
#[derive(Debug)]
struct Unavailable(Option<Skipped>);

impl std::fmt::Display for Unavailable {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("a file is unavailable")
    }
}

impl std::error::Error for Unavailable {}
