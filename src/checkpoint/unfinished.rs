//! A restore that was cut off. Its mark lets the next one carry on as if the two were one.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::plan::Plan;
use super::snapshot::Undo;
use super::{Checkpoint, History, Kind, Subject};
use crate::base::files;
use crate::store::Store;

#[derive(Serialize, Deserialize)]
pub struct Mark {
    pub is_undo: bool,
    /// What each path was to become.
    pub goal: Undo,
}

impl Mark {
    /// Comes before checkpoint `saved_as`, so that no such checkpoint is ever seen without it.
    pub fn leave(subject: &Subject, saved_as: u32, is_undo: bool, plan: &Plan) -> Result<()> {
        let goal = Undo(plan.iter().map(|(path, step)| (path.clone(), step.wanted)).collect());
        files::create_private_folder(&folder(subject))?;
        let mark = serde_json::to_vec(&Self { is_undo, goal })?;
        files::replace(&folder(subject).join(saved_as.to_string()), &mark, 0o600)
    }

    pub fn remove_all(subject: &Subject) -> Result<()> {
        files::remove_all(&folder(subject))
    }
}

pub struct Unfinished {
    /// The checkpoint that it took first.
    pub saved: Checkpoint,
    pub mark: Mark,
}

impl Unfinished {
    /// The last restore or undo, if it has not ended.
    pub fn find(subject: &Subject, store: &Store) -> Result<Option<Self>> {
        if !folder(subject).exists() {
            return Ok(None);
        }
        let history = History::new(store, &subject.id);
        let saved = history.latest_where(|details| details.kind == Kind::BeforeRestore)?;
        Ok(saved.and_then(|saved| {
            // It is not synced. Without it, undo takes back each of the two restores by itself.
            let mark =
                files::read_json(&folder(subject).join(saved.note.id.to_string())).ok()??;
            Some(Self { saved, mark })
        }))
    }

    /// Makes `undo` lead back to the files from before this restore, but for those edited since.
    pub fn extend(&self, undo: &mut Undo, store: &Store) -> Result<()> {
        for (path, original) in Undo::read(self.saved.tree, &store.objects)?.0 {
            let now = undo.0.get(&path).copied().flatten().filter(|item| !item.is_folder());
            if now.is_none() || self.mark.goal.0.get(&path) == Some(&now) {
                undo.0.insert(path, original);
            }
        }
        Ok(())
    }
}

fn folder(subject: &Subject) -> PathBuf {
    subject.scratch.join("restoring")
}
