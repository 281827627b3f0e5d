//! Which checkpoints lie around each turn. Their kinds do not say: a turn that changes nothing
//! has none of its own, and a named checkpoint can stand in for the one before or after it.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Session;
use crate::base::files;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Turn {
    pub from: u32,
    /// `None` while the turn goes on.
    pub to: Option<u32>,
}

impl Session {
    /// Oldest first.
    pub fn turns(&self) -> Result<Vec<Turn>> {
        Ok(files::read_json(&self.private().join(FILE)).ok().flatten().unwrap_or_default())
    }

    /// Notes that a turn begins or ends with the files of `checkpoint`.
    pub(super) fn note_turn_edge(&self, checkpoint: Option<u32>, begins: bool) -> Result<()> {
        let (Some(checkpoint), mut turns) = (checkpoint, self.turns()?) else { return Ok(()) };
        match turns.last_mut() {
            Some(open @ Turn { to: None, .. }) => open.to = Some(checkpoint),
            _ if begins => {}
            // An agent may report only the ends of its turns.
            last => {
                let from = last.and_then(|last| last.to).unwrap_or(1);
                turns.extend((from != checkpoint).then_some(Turn { from, to: Some(checkpoint) }));
            }
        }
        turns.extend(begins.then_some(Turn { from: checkpoint, to: None }));
        files::replace(&self.private().join(FILE), &serde_json::to_vec(&turns)?, 0o600)
    }
}

const FILE: &str = "turns.json";
