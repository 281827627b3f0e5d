//! Which agent a session runs.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::adapter::Adapter;
use super::claude::Claude;
use super::codex::Codex;
use super::custom::{Custom, PRESETS, Plain};
use crate::base::bytes::{self, Bytes};
use crate::base::{Notify, shell, text};
use crate::config::{AgentDefinition, UserConfig};
use crate::refuse;
use crate::trust::Approved;

/// In the order in which they are tried.
const BUILT_IN: [&str; 2] = ["claude", "codex"];

/// What a session remembers. It holds nothing of a repository's but a name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Choice {
    name: String,
    /// What the user gave after `--`, or their shell.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    command: Option<Vec<Bytes>>,
}

pub struct Agent {
    name: String,
    /// Absolute, or else relative to the worktree.
    pub(super) program: PathBuf,
    pub(super) arguments: Vec<OsString>,
    /// The user's own definition. A repository's agent and a plain command have none.
    pub(super) definition: Option<AgentDefinition>,
    pub(super) adapter: Arc<dyn Adapter>,
}

/// The first of: `requested`, the approved default, the user's default, Claude Code, Codex, a shell.
pub fn choose(
    requested: Option<&str>,
    approved: Option<&Approved>,
    user: &UserConfig,
    notify: Notify,
) -> Result<Choice> {
    if let Some(name) = requested {
        let choice = Choice::named(name);
        return choice.resolve(approved, user).map(|_| choice);
    }
    let is_installed = |choice: &Choice| choice.resolve(None, user).is_ok();
    let projects = approved.and_then(|it| it.config().agent.default.as_deref()).map(Choice::named);
    if let Some(choice) = projects.filter(|it| BUILT_IN.contains(&it.name()) && is_installed(it)) {
        return Ok(choice);
    }
    if let Some(choice) = user.agent.default.as_deref().map(Choice::named) {
        match choice.resolve(None, user) {
            Ok(_) => return Ok(choice),
            Err(cause) => notify(&format!("skipping your default agent: {cause}")),
        }
    }
    Ok(BUILT_IN.map(Choice::named).into_iter().find(is_installed).unwrap_or_else(|| {
        notify("neither Claude Code nor Codex is installed, so this session opens your shell");
        Choice { name: "shell".into(), command: Some(vec![shell::of_user().into()]) }
    }))
}

/// Every name that `--agent` takes, installed or not.
pub fn known_agents(approved: Option<&Approved>, user: &UserConfig) -> Vec<String> {
    let mut names = Vec::from(BUILT_IN.map(String::from));
    let projects = approved.into_iter().flat_map(|approved| approved.config().agents.keys());
    for name in PRESETS.keys().chain(user.agents.keys()).chain(projects) {
        if !names.iter().any(|known| known == canonical(name)) {
            names.push(name.into());
        }
    }
    names
}

fn canonical(name: &str) -> &str {
    if matches!(name, "claude_code" | "claude-code") { "claude" } else { name }
}

impl Choice {
    pub fn command(words: Vec<Bytes>) -> Self {
        let name = words.first().map(|program| text::visible(bytes::split(program).1));
        Self { name: name.unwrap_or_default(), command: Some(words) }
    }

    fn named(name: &str) -> Self {
        Self { name: canonical(name).into(), command: None }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn resolve(&self, approved: Option<&Approved>, user: &UserConfig) -> Result<Agent> {
        if let Some(words) = &self.command {
            return self.agent(words, None, Arc::new(Plain));
        }
        let users =
            user.agents.iter().find(|(name, _)| canonical(name) == self.name).map(|(_, it)| it);
        if BUILT_IN.contains(&self.name()) {
            let base = AgentDefinition { command: vec![self.name.clone()], ..Default::default() };
            let definition = base.amended(users);
            let adapter: Arc<dyn Adapter> =
                if self.name == "claude" { Arc::new(Claude) } else { Arc::new(Codex) };
            return self.agent(&definition.words(), Some(definition), adapter);
        }
        let projects = approved.and_then(|approved| approved.config().agents.get(&self.name));
        let preset = PRESETS.get(&self.name).cloned();
        // An approved definition replaces a preset along with its login, unless the user has made
        // that preset theirs by changing it or by choosing it as their default.
        let is_default = preset.is_some() && user.agent.default.as_ref() == Some(&self.name);
        if let Some(custom) = projects.filter(|_| users.is_none() && !is_default) {
            let definition =
                AgentDefinition { command: custom.command.clone(), ..Default::default() };
            return self.agent(
                &definition.words(),
                None,
                Arc::new(Custom { definition, is_users: false }),
            );
        }
        if preset.is_none() && users.is_none() {
            refuse!("there is no agent named `{}`", text::visible(&self.name);
                "choose one of {}; an agent from tutti.toml needs `git tutti trust` first", text::some_of(known_agents(approved, user)));
        }
        let definition = preset.unwrap_or_default().amended(users);
        let adapter = Custom { definition: definition.clone(), is_users: true };
        self.agent(&definition.words(), Some(definition), Arc::new(adapter))
    }

    fn agent(
        &self,
        words: &[impl AsRef<OsStr>],
        definition: Option<AgentDefinition>,
        adapter: Arc<dyn Adapter>,
    ) -> Result<Agent> {
        let name = text::visible(&self.name);
        let [program, arguments @ ..] = words else {
            refuse!("the agent `{name}` has no command"; "set `command` in its [agents.{name}] table");
        };
        let program = Path::new(program);
        let Some(found) = locate(program) else {
            let fix = match self.name() {
                "claude" => "install it with `npm install -g @anthropic-ai/claude-code`",
                "codex" => "install it with `npm install -g @openai/codex`",
                _ => "install it",
            };
            refuse!("`{}` is not installed, or not on your PATH", text::path(program);
                "{fix}, or choose another agent with --agent");
        };
        let arguments = arguments.iter().map(|word| word.as_ref().to_owned()).collect();
        Ok(Agent { name: self.name.clone(), program: found, arguments, definition, adapter })
    }
}

fn locate(program: &Path) -> Option<PathBuf> {
    let program = match program.strip_prefix("~") {
        Ok(rest) => std::env::home_dir()?.join(rest),
        Err(_) => program.to_owned(),
    };
    if program.is_relative() && bytes::of_path(&program).contains(&b'/') {
        return Some(program);
    }
    // A relative entry in PATH would let a repository supply the agent.
    let path = std::env::var_os("PATH").unwrap_or_default();
    let path =
        std::env::join_paths(std::env::split_paths(&path).filter(|folder| folder.is_absolute()));
    which::which_in(program, path.ok(), "/").ok()
}

impl Agent {
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The installed program, or its path from the top of the worktree.
    pub fn program(&self) -> &Path {
        &self.program
    }

    /// Whether the access level means anything to it. One that cannot ask counts as `full`.
    pub fn can_ask(&self) -> bool {
        self.adapter.abilities().asks
    }

    pub fn can_answer(&self) -> bool {
        self.adapter.abilities().answers
    }

    pub fn takes_messages(&self) -> bool {
        self.adapter.abilities().takes_messages
    }

    pub fn reports_turns(&self) -> bool {
        self.adapter.abilities().reports_turns
    }
}
