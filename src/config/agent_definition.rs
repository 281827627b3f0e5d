//! An `[agents.NAME]` table in the user's own config.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AgentDefinition {
    /// The program and its first arguments.
    pub command: Vec<String>,
}
