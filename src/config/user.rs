//! The user's own config: everything that a repository must not decide.

use std::collections::BTreeMap;
use std::path::PathBuf;

use bytesize::ByteSize;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

use super::{AgentDefinition, variables};
use crate::repo::UserFolders;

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
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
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

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AgentSettings {
    pub default: Option<String>,
    /// Commands that an agent may run without asking, with any further arguments.
    pub allow_commands: Vec<String>,
    pub env: PassedVariables,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PassedVariables {
    /// Variables of the user's that every agent gets.
    #[serde(deserialize_with = "variable_names")]
    pub allow: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SandboxSettings {
    pub enabled: bool,
    /// Hidden paths to show, read-only.
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
    pub hide: Vec<PathBuf>,
    /// Variables of the user's that every sandboxed command gets.
    #[serde(deserialize_with = "variable_names")]
    pub env: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SessionSettings {
    /// `ctrl-` and one character.
    #[serde(deserialize_with = "detach_key")]
    pub detach_key: String,
    /// Whether to ring and notify when a session needs the user or has finished.
    pub notify: bool,
    /// Each log keeps up to twice this much.
    pub max_log_size: ByteSize,
    /// Whether to keep a checkout ready, so that the next session starts at once.
    pub spare_checkout: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CheckpointSettings {
    /// Untracked files larger than this are skipped.
    pub max_file_size: ByteSize,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PathSettings {
    /// Where new sessions go, instead of `$XDG_DATA_HOME/git-tutti`.
    pub worktrees: Option<PathBuf>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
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
        Self {
            detach_key: "ctrl-\\".into(),
            notify: true,
            max_log_size: ByteSize::mib(4),
            spare_checkout: true,
        }
    }
}

impl Default for CheckpointSettings {
    fn default() -> Self {
        Self { max_file_size: ByteSize::mib(100) }
    }
}

impl PathSettings {
    /// The folder that holds every project's new sessions.
    pub fn sessions(&self, user: &UserFolders) -> PathBuf {
        self.worktrees.as_ref().map_or(user.data.clone(), |path| user.home.join(user.expand(path)))
    }
}

impl SessionSettings {
    /// What a terminal sends for the detach key.
    pub fn detach_byte(&self) -> u8 {
        control_byte(&self.detach_key).unwrap_or(0x1c)
    }
}

fn control_byte(key: &str) -> Option<u8> {
    match key.to_ascii_uppercase().strip_prefix("CTRL-")?.as_bytes() {
        // These are what Tab, Enter and Esc send.
        [b'I' | b'J' | b'M' | b'['] => None,
        [key @ b'@'..=b'_'] => Some(key - b'@'),
        _ => None,
    }
}

fn detach_key<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let key = String::deserialize(deserializer)?;
    match control_byte(&key) {
        Some(_) => Ok(key),
        None => Err(D::Error::custom(
            "expected a key such as \"ctrl-]\" or \"ctrl-q\", other than ctrl-i, -j, -m and -[",
        )),
    }
}

fn variable_names<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let names = Vec::<String>::deserialize(deserializer)?;
    match names.iter().find(|name| !variables::is_name(name)) {
        Some(name) => Err(D::Error::custom(format!("`{name}` is not a variable name"))),
        None => Ok(names),
    }
}
