//! The repository's own agent files: which are left out, and how the approved ones are loaded.

use std::cell::LazyCell;
use std::path::Path;

use anyhow::Result;
use bstr::ByteSlice;
use serde_json::{Map, Value};

use super::home::Home;
use super::{Context, front_matter};
use crate::base::{bytes, text};
use crate::repo::Project;
use crate::trust::extensions::ServerFile;
use crate::trust::{self, ApprovedExtensions};

/// The commonest first, each with whether approval makes it load.
const AGENT_FILES: &[(&str, bool)] = &[
    (".claude/settings.json", false),
    (".mcp.json", true),
    (".claude/skills", true),
    (".claude/commands", true),
    (".claude/agents", true),
    (".codex/config.toml", true),
    (".agents/skills", true),
    (".gemini/settings.json", false),
    (".claude/settings.local.json", false),
    (".codex/hooks.json", false),
    (".codex/rules", false),
    (".codex/skills", true),
    (".gemini/.env", false),
    (".gemini/commands", false),
    (".aider.conf.yml", false),
    (".aider.model.settings.yml", false),
];

/// What says how to reach an MCP server. The rest can approve its tools, or run further commands.
const SERVER_KEYS: &[&str] = &[
    "args",
    "bearer_token_env_var",
    "command",
    "cwd",
    "disabled_tools",
    "enabled",
    "enabled_tools",
    "env",
    "env_http_headers",
    "env_vars",
    "headers",
    "http_headers",
    "startup_timeout_sec",
    "timeout",
    "tool_timeout_sec",
    "type",
    "url",
];

/// The agent settings in `worktree` that will not load.
pub fn left_out(project: &Project, worktree: &Path) -> Vec<String> {
    let is_approved = LazyCell::new(|| matches!(trust::extensions::approved(project), Ok(Some(_))));
    let present =
        AGENT_FILES.iter().filter(|(name, _)| worktree.join(name).symlink_metadata().is_ok());
    present
        .filter(|(_, can_load)| !(*can_load && *is_approved))
        .map(|(name, _)| (*name).into())
        .collect()
}

/// The skills, commands and MCP servers that the user has approved, if any.
pub(super) struct Extensions(Option<ApprovedExtensions>);

impl Extensions {
    pub fn of(context: &Context) -> Result<Self> {
        trust::extensions::approved(context.project).map(Self)
    }

    /// Copies the checkout's `folder` into the read-only folder `name` of the private home. Where
    /// that already has something by the same name, such as a skill of the user's, that stays.
    pub fn install(&self, folder: &str, home: &Home, name: &str) -> Result<()> {
        let files = self.0.iter().flat_map(ApprovedExtensions::files);
        let files = files.filter_map(|(path, content, is_executable)| {
            Some((
                path.strip_prefix(folder.as_bytes())?.strip_prefix(b"/")?,
                content,
                is_executable,
            ))
        });
        let is_free = |path: &[u8]| {
            let top = bytes::folders_of(path).next().unwrap_or(path);
            home.path().join(name).join(bytes::as_path(top)).symlink_metadata().is_err()
        };
        let files: Vec<_> =
            files.filter(|(path, ..)| is_free(path) && !is_manifest(path)).collect();
        for (path, content, is_executable) in files {
            let file = bytes::split(path).1.to_ascii_lowercase();
            let is_definition =
                if name == "skills" { file == b"skill.md" } else { file.ends_with(b".md") };
            let content = if is_definition {
                front_matter::narrowed(content).into()
            } else {
                content.to_vec()
            };
            home.add(&[name.as_bytes(), b"/", path].concat(), &content, is_executable)?;
        }
        Ok(())
    }

    /// The servers in `file`, less any that asks for one of the agent's `secrets`.
    pub fn mcp_servers(
        &self,
        context: &Context,
        file: ServerFile,
        secrets: &[&str],
    ) -> Map<String, Value> {
        let Some(approved) = &self.0 else { return Map::new() };
        let listed = approved.servers(file).unwrap_or_else(|invalid| {
            (context.notify)(&format!("skipping the MCP servers in {invalid}"));
            Map::new()
        });
        let narrow = |(name, server): (&String, &Value)| {
            let mut server = server.as_object()?.clone();
            server.retain(|key, _| SERVER_KEYS.contains(&key.as_str()));
            let server = Value::Object(server);
            if let Some(secret) =
                secrets.iter().find(|secret| server.to_string().contains(**secret))
            {
                (context.notify)(&format!(
                    "skipping the MCP server {}, which asks for {secret}",
                    text::visible(name)
                ));
                return None;
            }
            Some((name.clone(), server))
        };
        listed.iter().filter_map(narrow).collect()
    }
}

/// Such files turn a skill into a plugin, with hooks and servers of its own.
fn is_manifest(path: &[u8]) -> bool {
    path.split_str("/").any(|name| name.starts_with(b"."))
        || [&b"/agents/openai.yaml"[..], b"/plugin.json"].iter().any(|end| path.ends_with(end))
}
