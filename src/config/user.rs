//! The user's own config: everything that a repository must not decide.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use bytesize::ByteSize;
use serde::{Deserialize, Serialize};

use super::AgentDefinition;
use crate::base::files;
use crate::repo::Project;

/// How much an agent may do without asking.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub enum Access {
    /// Ask before every edit and command
    #[default]
    Ask,
    /// Edit files freely, and ask before commands
    Edit,
    /// Never ask
    Full,
}

/// The settings in force for one project.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct UserConfig {
    pub access: Access,
    pub agent: AgentSettings,
    pub agents: BTreeMap<String, AgentDefinition>,
    pub sandbox: SandboxSettings,
    pub session: SessionSettings,
    pub checkpoints: CheckpointSettings,
    pub paths: PathSettings,
    pub pr: PullRequestSettings,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AgentSettings {
    pub default: Option<String>,
    /// Commands that an agent may run without asking, with any further arguments.
    pub allow_commands: Vec<String>,
    pub env: PassedVariables,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PassedVariables {
    /// Variables of the user's that every agent gets.
    pub allow: Vec<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SandboxSettings {
    pub enabled: bool,
    /// Hidden paths to show, read-only.
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
    pub hide: Vec<PathBuf>,
    /// Variables of the user's that every sandboxed command gets.
    pub env: Vec<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SessionSettings {
    /// `ctrl-` and one character.
    pub detach_key: String,
    /// Whether to ring and notify when a session needs the user or has finished.
    pub notify: bool,
    /// Each log keeps up to twice this much.
    pub max_log_size: ByteSize,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CheckpointSettings {
    /// Untracked files larger than this are skipped.
    pub max_file_size: ByteSize,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PathSettings {
    /// Where new sessions go, instead of `$XDG_DATA_HOME/git-tutti`.
    pub worktrees: Option<PathBuf>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PullRequestSettings {
    pub draft: bool,
}

impl Default for SandboxSettings {
    fn default() -> Self {
        Self {
            enabled: true,
            read: Vec::new(),
            write: Vec::new(),
            hide: Vec::new(),
            env: Vec::new(),
        }
    }
}

impl Default for SessionSettings {
    fn default() -> Self {
        Self { detach_key: "ctrl-\\".into(), notify: true, max_log_size: ByteSize::mib(4) }
    }
}

impl Default for CheckpointSettings {
    fn default() -> Self {
        Self { max_file_size: ByteSize::mib(100) }
    }
}

impl UserConfig {
    pub fn load(project: &Project) -> Result<Self> {
        let text =
            files::if_exists(fs_err::read_to_string(project.user.config.join("config.toml")))?;
        Ok(toml::from_str(&text.unwrap_or_default())?)
    }
}
