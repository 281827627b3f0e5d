//! The project, its folders, and the one place that builds git commands.

mod folders;
mod git;
mod git_config;
mod lfs;
pub mod plain_refs;
mod project;

pub use folders::UserFolders;
pub use git::Git;
pub use git_config::GitConfig;
pub use project::{Place, Project};
