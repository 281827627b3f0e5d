//! Consent. Only this module can make an [`Approved`] or an [`ApprovedExtensions`], and whatever
//! runs a repository's commands takes one of them.

mod approved;
mod bundle;
mod consent;
mod covered;
pub mod extensions;
mod ledger;
pub mod review;
mod saving;
mod words;

use serde::{Deserialize, Serialize};

pub use approved::Approved;
pub use bundle::Covered;
pub use consent::{Consent, State, check, examine, notice_change, notice_change_unless, revoke};
pub use extensions::ApprovedExtensions;
pub use ledger::{Event, Record, log};
pub use saving::Editing;

/// What a consent is about. Each has a review, a digest and a history of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Subject {
    /// `tutti.toml`, `.worktreeinclude` and the files that they cover.
    Config,
    /// The repository's skills, commands and MCP servers for agents.
    Extensions,
}

impl Subject {
    pub const ALL: [Self; 2] = [Self::Config, Self::Extensions];

    /// The command that reviews it.
    pub fn command(self) -> &'static str {
        match self {
            Self::Config => "git tutti trust",
            Self::Extensions => "git tutti trust --extensions",
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Config => "config",
            Self::Extensions => "extensions",
        }
    }
}
