//! The repository's `tutti.toml` and the user's own config.

mod agent_definition;
mod user;

pub use agent_definition::AgentDefinition;
pub use user::{Access, UserConfig};
