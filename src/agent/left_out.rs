//! The repository's own agent settings, which no agent loads.

use std::path::Path;

use crate::repo::Project;

const SETTINGS: &[&str] = &[
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".claude/skills",
    ".claude/commands",
    ".claude/agents",
    ".mcp.json",
    ".codex/config.toml",
    ".codex/hooks.json",
    ".codex/rules",
    ".codex/skills",
    ".agents/skills",
    ".gemini/settings.json",
    ".gemini/.env",
    ".gemini/commands",
    ".aider.conf.yml",
    ".aider.model.settings.yml",
];

/// The names of those that `worktree` has.
pub fn left_out(_project: &Project, worktree: &Path) -> Vec<String> {
    let is_there = |name: &&&str| worktree.join(name).symlink_metadata().is_ok();
    SETTINGS.iter().filter(is_there).map(|name| (*name).to_owned()).collect()
}
