//! Works out what a restore will change, and saves all of it, by looking at the files themselves.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use anyhow::{Context, Result};
use gix::objs::tree::EntryKind;
use rayon::prelude::*;

use super::scan::MAX_DEPTH;
use super::snapshot::Item;
use super::tree::{self, Listing, Node};
use super::{Skipped, Snapshot, Subject};
use crate::base::bytes::{self, Bytes};
use crate::base::folder::{Folder, Stamp};
use crate::base::object_id::Id;
use crate::base::{files, text};
use crate::refuse;
use crate::store::Batch;

/// What should be at each path. A folder that should not be there stays while anything is in it.
pub type Wanted = BTreeMap<Bytes, Option<Item>>;

/// The steps by path, so that a folder comes before what it holds.
pub type Plan = BTreeMap<Bytes, Step>;

#[derive(Clone, Copy)]
pub struct Step {
    pub found: Option<Found>,
    pub wanted: Option<Item>,
}

#[derive(Clone, Copy)]
pub struct Found {
    pub item: Item,
    pub stamp: Stamp,
    /// Whether the snapshot's `files` holds exactly this.
    pub in_snapshot: bool,
}

pub const OWNER_MAY_WRITE: u32 = 0o700;

impl Found {
    fn is_closed_folder(self) -> bool {
        matches!(self.item, Item::Folder { mode } if mode & OWNER_MAY_WRITE != OWNER_MAY_WRITE)
    }
}

pub struct Planner<'a> {
    pub subject: &'a Subject,
    pub top: &'a Folder,
    pub scanned: &'a Listing,
    pub current: &'a Snapshot,
    pub batch: &'a Batch<'a>,
}

/// What is at a path, or why it cannot be saved.
type Sight = Result<Option<Found>, &'static str>;

impl Planner<'_> {
    pub fn plan(&self, mut wanted: Wanted) -> Result<Plan> {
        drop_what_lies_in_files(&mut wanted);
        self.want_folders_for(&mut wanted);
        let mut plan = Plan::new();
        let mut unsavable = BTreeMap::new();
        // Each round looks into the folders that the round before found in a file's way.
        while !wanted.is_empty() {
            let look = |(path, wanted): (Bytes, Option<Item>)| {
                let sight = self
                    .look(&path)
                    .with_context(|| format!("cannot save {}", text::visible(&path)))?;
                Ok((path, wanted, sight))
            };
            let sights: Vec<_> =
                std::mem::take(&mut wanted).into_par_iter().map(look).collect::<Result<_>>()?;
            for (path, item, sight) in sights {
                let found = match sight {
                    Ok(found) => found,
                    Err(why) => {
                        unsavable.insert(path, why);
                        continue;
                    }
                };
                let step = Step { found, wanted: item };
                let is_in_the_way = |step: &Step| step.wanted.is_some_and(|item| !item.is_folder());
                let must_go = is_in_the_way(&step)
                    || bytes::folders_of(&path)
                        .any(|folder| plan.get(folder).is_some_and(is_in_the_way));
                if must_go && found.is_some_and(|found| found.item.is_folder()) {
                    wanted.extend(
                        self.top
                            .descend(&path)?
                            .names()?
                            .iter()
                            .map(|name| (path.join(name), None)),
                    );
                }
                if found.map(|found| found.item) != item {
                    plan.insert(path, step);
                }
            }
            wanted.retain(|path, _| !plan.contains_key(path));
        }
        if !unsavable.is_empty() {
            let list: Vec<_> = unsavable
                .iter()
                .map(|(path, why)| format!("\n  {}: {why}", text::visible(path)))
                .collect();
            refuse!("nothing was restored, because this would be lost:{}", list.concat();
                "move it out of the worktree, or restore other paths with `git tutti restore ID -- PATH...`");
        }
        self.add_closed_folders(&mut plan)?;
        Ok(plan)
    }

    /// A read-only folder is opened while it is written to. As a step, its mode is saved first.
    fn add_closed_folders(&self, plan: &mut Plan) -> Result<()> {
        let folders: BTreeSet<Bytes> =
            plan.keys().map(|path| bytes::split(path).0.into()).collect();
        for path in folders {
            if !path.is_empty()
                && !plan.contains_key(&path)
                && let Ok(Some(found)) = self.look(&path)?
                && found.is_closed_folder()
            {
                plan.insert(path, Step { found: Some(found), wanted: Some(found.item) });
            }
        }
        Ok(())
    }

    /// Everything that is written needs real folders above it, whatever is there now.
    fn want_folders_for(&self, wanted: &mut Wanted) {
        let written = wanted.iter().filter(|(_, item)| item.is_some());
        let needed: BTreeSet<Bytes> =
            written.flat_map(|(path, _)| bytes::folders_of(path).map(Bytes::from)).collect();
        for folder in needed {
            if wanted.get(&folder).is_some_and(Option::is_some) {
                continue;
            }
            if self.top.descend(&folder).is_ok() {
                wanted.remove(&folder);
            } else {
                wanted.insert(
                    folder,
                    Some(Item::Folder { mode: self.current.usual_mode(EntryKind::Tree) }),
                );
            }
        }
    }

    fn look(&self, path: &[u8]) -> Result<Sight> {
        let (folder, name) = bytes::split(path);
        if bytes::folders_of(path).count() > MAX_DEPTH {
            return Ok(Err(Skipped::TooDeep.reason()));
        }
        let (status, folder) = match files::if_exists(
            self.top.descend(folder).and_then(|folder| Ok((folder.status(name)?, folder))),
        ) {
            Ok(Some(found)) => found,
            Ok(None) => return Ok(Ok(None)),
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                return Ok(Err(Skipped::Unreadable.reason()));
            }
            Err(error) => return Err(error.into()),
        };
        if tree::is_dot_git(name) {
            return Ok(Err("a nested repository"));
        }
        if status.is_folder() && folder.child(name).is_err() {
            return Ok(Err(Skipped::Unreadable.reason()));
        }
        let (scanned, stamp) = match self.scanned.find(path) {
            Some(&Node::File { stamp, mode, id }) => (Some(Item::File { id: Id(id), mode }), stamp),
            Some(&Node::Link { stamp, id }) => (Some(Item::Link { id: Id(id) }), stamp),
            Some(Node::Folder(listing)) if listing.tree.is_some() => {
                (Some(Item::Folder { mode: listing.mode }), None)
            }
            _ => (None, None),
        };
        let item = match scanned {
            Some(item) if stamp == Some(status.stamp) => Ok(item),
            Some(_) => Item::save(&folder, name, status, u64::MAX, self.batch)?,
            None => Item::save(&folder, name, status, self.subject.max_file_size, self.batch)?,
        };
        Ok(item
            .map(|item| {
                Some(Found { item, stamp: status.stamp, in_snapshot: scanned == Some(item) })
            })
            .map_err(Skipped::reason))
    }
}

/// The undo of two restores can ask for both a file and something below it. The file is the older.
fn drop_what_lies_in_files(wanted: &mut Wanted) {
    let is_file = |path| wanted.get(path).copied().flatten().is_some_and(|item| !item.is_folder());
    let below: Vec<Bytes> =
        wanted.keys().filter(|path| bytes::folders_of(path).any(is_file)).cloned().collect();
    wanted.extend(below.into_iter().map(|path| (path, None)));
}
