//! The user's own config: everything that a repository must not decide.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bytesize::ByteSize;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::source::{Invalid, SIZE_LIMIT, Source};
use super::{AgentDefinition, variables};
use crate::base::{Problem, files, text};
use crate::refuse;
use crate::repo::{Project, UserFolders};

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

impl UserConfig {
    pub fn path(user: &UserFolders) -> PathBuf {
        user.config.join("config.toml")
    }

    /// The general settings, with those of this project's section laid over them.
    pub fn load(project: &Project) -> Result<Self> {
        Self::load_for(&project.user, Some(&project.root))
    }

    /// Like [`Self::load`], for the checkout at `root` or for none.
    pub fn load_for(user: &UserFolders, root: Option<&Path>) -> Result<Self> {
        let bytes = Self::read(user)?.unwrap_or_default();
        Self::parse(&bytes, user, root).map_err(|invalid| {
            Problem::new(invalid.to_string())
                .fix("correct it with `git tutti config edit --user`")
                .into()
        })
    }

    /// The file's bytes. It may be a link, as it is for people who keep their dotfiles in git.
    pub fn read(user: &UserFolders) -> Result<Option<Vec<u8>>> {
        let path = Self::path(user);
        let bytes =
            fs_err::canonicalize(&path).and_then(|path| files::read_regular(&path, SIZE_LIMIT));
        files::if_exists(bytes).with_context(|| format!("cannot read {}", text::path(&path)))
    }

    /// Replaces the file, unless it has changed since it held `before`. A link stays a link.
    pub fn save(user: &UserFolders, before: &[u8], after: &[u8]) -> Result<()> {
        let path = Self::path(user);
        if Self::read(user)?.unwrap_or_default() != before {
            refuse!("{} changed meanwhile, so nothing was saved", text::path(path); "make your change again");
        }
        files::create_private_folder(&user.config)?;
        let path = path.canonicalize().unwrap_or(path);
        let mode = path.metadata().map_or(0o600, |metadata| metadata.permissions().mode());
        files::write_durably(&path, after, mode)
    }

    /// Checks every section, not only those that apply to `root`.
    pub fn parse(bytes: &[u8], user: &UserFolders, root: Option<&Path>) -> Result<Self, Invalid> {
        let source = Source::new(&text::path(Self::path(user)), bytes)?;
        let settings = |table: Spanned<DeTable>| {
            Self::deserialize(toml::de::Deserializer::from(table))
                .map_err(|error| source.explain(&error))
        };
        let refuse = |at: usize| {
            source.invalid(Some(source.line_at(at)), "a project's section is [projects.\"PATH\"], with a full path or one that starts with ~")
        };
        let mut general = source.parse()?;
        let sections =
            match general.get_mut().remove("projects").map(|all| (all.span(), all.into_inner())) {
                Some((_, DeValue::Table(sections))) => sections,
                Some((span, _)) => return Err(refuse(span.start)),
                None => DeTable::new(),
            };
        settings(general.clone())?;
        for (path, section) in sections {
            let folder = user.expand(path.get_ref().as_ref());
            let (DeValue::Table(section), true) = (section.into_inner(), folder.is_absolute())
            else {
                return Err(refuse(path.span().start));
            };
            settings(Spanned::new(path.span(), section.clone()))?;
            if root.is_some_and(|root| folder.canonicalize().is_ok_and(|folder| folder == root)) {
                overlay(general.get_mut(), section);
            }
        }
        settings(general)
    }
}

/// Lists add up, so that a project's section cannot drop a hidden path by accident. A command is
/// one value, and is replaced.
fn overlay<'a>(general: &mut DeTable<'a>, section: DeTable<'a>) {
    for (key, value) in section {
        let span = value.span();
        match (general.get_mut(&key).map(Spanned::get_mut), value.into_inner()) {
            (Some(DeValue::Table(general)), DeValue::Table(section)) => overlay(general, section),
            (Some(DeValue::Array(list)), DeValue::Array(more)) if key.get_ref() != "command" => {
                more.into_iter().for_each(|item| list.push(item));
            }
            (_, value) => drop(general.insert(key, Spanned::new(span, value))),
        }
    }
}
