//! Which two states of a session a diff compares.

use std::sync::Arc;

use anyhow::Result;
use gix::ObjectId;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::authorship::foundations;
use super::base::{base_tree, heads};
use super::memo::Memo;
use super::three_way::ThreeWay;
use crate::base::object_id::Id;
use crate::base::text;
use crate::checkpoint::{GitTree, History, Skipped, Snapshot};
use crate::refuse;
use crate::review::{Comments, Diff, Seen};
use crate::session::Session;
use crate::store::Store;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Range {
    /// All of the session's work, committed or not.
    #[default]
    Base,
    /// What is new since each file was last seen.
    Unseen,
    Uncommitted,
    /// Counted from 1, or back from the latest, which is -1.
    Turn(i32),
    /// Against the checkpoint before it.
    Checkpoint(u32),
    /// From a checkpoint to another, or to the files as they are now.
    Between(u32, Option<u32>),
}

/// The files at one moment, and the commits that the session was on.
struct Moment {
    tree: GitTree,
    heads: Vec<ObjectId>,
}

pub fn diff(session: &Session, range: Range) -> Result<Diff> {
    diff_with(session, range, &|| session.snapshot())
}

/// Gives the files as they are now.
pub type Now<'a> = &'a dyn Fn() -> Result<Snapshot>;

pub fn diff_with(session: &Session, range: Range, now: Now) -> Result<Diff> {
    let store = Arc::new(session.store()?);
    let _kept = store.keep_objects()?;
    let at = |checkpoint| Moment::at(session, &store, checkpoint, now);
    let (old, new) = match range {
        Range::Base | Range::Unseen | Range::Checkpoint(1) => {
            let new = at((range == Range::Checkpoint(1)).then_some(1))?;
            (base_tree(session, &store, &new.heads)?, new)
        }
        Range::Uncommitted => {
            let head = super::branch::tip(session)?;
            (store.objects.commit(head)?.0, at(None)?)
        }
        Range::Between(from, to) => (at(Some(from))?.tree.id, at(to)?),
        Range::Checkpoint(id) => {
            let new = at(Some(id))?;
            (at(Some(id - 1))?.tree.id, new)
        }
        Range::Turn(number) => {
            let (from, to) = turn(session, number)?;
            let new = at(to)?;
            (at(Some(from))?.on_base_of(&new, session, &store)?, new)
        }
    };
    // A diff reads its files late, and may stay on a screen for hours.
    store.objects.hold_open()?;
    let mut diff = Diff::between(&session.project, store, old, new.tree.id)?;
    diff.left_out = new.tree.left_out.into_iter().collect();
    if range == Range::Unseen {
        seen(session).leave_unseen(&mut diff)?;
    }
    Ok(diff)
}

pub fn seen(session: &Session) -> Seen {
    Seen::load(session.private())
}

pub fn comments(session: &Session) -> Result<Comments> {
    Ok(Comments::new(session.store()?, &session.record.id))
}

/// `snapshot` as git would store it, with the files that it skipped among those left out.
pub(super) fn git_tree(session: &Session, store: &Store, snapshot: &Snapshot) -> Result<GitTree> {
    let memo = Memo::new(session, "git-tree", git_tree_key(session, store, snapshot)?);
    if let Some(tree) = memo.recall() {
        return Ok(tree);
    }
    let batch = store.batch()?;
    let mut tree = session.as_git(store, &batch, snapshot)?;
    let skipped = snapshot.skipped.iter().filter(|(_, why)| **why != Skipped::Special);
    tree.left_out.extend(skipped.map(|(path, _)| path.clone()));
    // Mostly nothing is converted, and then nothing has to be written.
    if tree.id != snapshot.files {
        batch.finish()?;
        memo.keep(&tree)?;
    }
    Ok(tree)
}

/// Changes with anything that [`git_tree`] depends on.
pub(super) fn git_tree_key(
    session: &Session,
    store: &Store,
    snapshot: &Snapshot,
) -> Result<String> {
    let project = &session.project;
    let attributes = [
        project.git_user_file("core.attributesfile", "attributes")?,
        project.common_dir.join("info/attributes"),
    ];
    let attributes = attributes.map(|file| fs_err::read(file).ok());
    let config: Vec<_> = project.git_config()?.all().collect();
    let inputs = (snapshot, session.head().map(Id), store.generation()?, attributes, config);
    Ok(hex::encode(Sha256::digest(serde_json::to_vec(&inputs)?)))
}

/// The checkpoints at the start and, unless it is still going, at the end of a turn.
fn turn(session: &Session, number: i32) -> Result<(u32, Option<u32>)> {
    let turns = session.turns()?;
    let steps = number.unsigned_abs() as usize;
    let index = if number < 0 { turns.len().checked_sub(steps) } else { steps.checked_sub(1) };
    match index.and_then(|index| turns.get(index)) {
        Some(turn) => Ok((turn.from, turn.to)),
        None => {
            refuse!("session {} has had {}, so it has no turn {number}", session.name(), text::count(turns.len(), "turn");
            "to compare checkpoints, list them with `git tutti checkpoints` and use --from")
        }
    }
}

impl Moment {
    /// A checkpoint, or now.
    fn at(session: &Session, store: &Store, checkpoint: Option<u32>, now: Now) -> Result<Self> {
        let (snapshot, heads) = match checkpoint {
            None => (now()?, heads(session)),
            Some(id) => {
                let history = History::new(store, &session.record.id);
                let checkpoint = history.get(id)?;
                let head = checkpoint.note.head.map_or(session.record.base, |head| head.0);
                (history.snapshot(&checkpoint)?, vec![head])
            }
        };
        Ok(Self { tree: git_tree(session, store, &snapshot)?, heads })
    }

    /// These files, with what the session took in from its base branch by the time of `later`.
    fn on_base_of(self, later: &Self, session: &Session, store: &Store) -> Result<ObjectId> {
        if self.heads == later.heads {
            return Ok(self.tree.id);
        }
        // The base branch may have taken in the session's commits since, and they stay the turn's.
        let base_of = |heads| base_tree(session, store, &foundations(session, store, heads)?);
        let (base, theirs) = (base_of(&self.heads)?, base_of(&later.heads)?);
        if base == theirs {
            return Ok(self.tree.id);
        }
        let trees = ThreeWay { base, ours: self.tree.id, theirs };
        trees.merge_into_store(&session.project, store)
    }
}
