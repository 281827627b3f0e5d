//! The repository's `tutti.toml` and the user's own config.

mod agent_definition;
pub mod edit;
pub mod import;
mod keys;
pub mod project;
mod render;
mod source;
mod user;
mod user_file;
mod validate;
pub mod variables;

pub use agent_definition::AgentDefinition;
pub use project::{DevServer, ProjectConfig, RunIn};
pub use source::{Invalid, SIZE_LIMIT, document, keeping_encoding, read};
pub use user::{Access, UserConfig};
pub use validate::{Ignored, Parsed};

/// The repository's config, at the top of the main checkout.
pub const PROJECT_FILE: &str = "tutti.toml";
/// Names ignored files to copy into each session. Other worktree tools read it too.
pub const WORKTREE_INCLUDE: &str = ".worktreeinclude";
