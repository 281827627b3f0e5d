//! The review of a repository's skills, commands and MCP servers.

use serde_json::Value;

use super::{Line, Section};
use crate::base::bytes;
use crate::trust::bundle::Bundle;
use crate::trust::extensions::ServerFile;

pub(super) fn sections(bundle: &Bundle) -> Vec<Section> {
    let files_in = |folders: &[&str]| -> Vec<Line> {
        let is_wanted =
            |path: &[u8]| folders.iter().any(|folder| bytes::is_within(path, folder.as_bytes()));
        bundle.files.values().filter(|file| is_wanted(&file.path)).map(Line::file).collect()
    };
    let server_files = files_in(&[ServerFile::CLAUDE.path, ServerFile::CODEX.path]);
    let server_files = server_files.into_iter().map(|line| line.note("only its MCP servers load"));
    vec![
        Section::new("MCP servers for Claude Code", servers(bundle, ServerFile::CLAUDE)),
        Section::new("MCP servers for Codex", servers(bundle, ServerFile::CODEX)),
        Section::new("Skills", files_in(&[".claude/skills", ".codex/skills", ".agents/skills"])),
        Section::new("Commands", files_in(&[".claude/commands"])),
        Section::new("Subagents", files_in(&[".claude/agents"])),
        Section::new("Other files", server_files),
    ]
}

fn servers(bundle: &Bundle, file: ServerFile) -> Vec<Line> {
    match file.read(bundle) {
        Ok(servers) => servers.iter().map(|(name, settings)| server(name, settings)).collect(),
        Err(invalid) => vec![Line::single("", &invalid.to_string()).note("none of them will load")],
    }
}

/// Shows every setting, since the agents keep adding ones that run commands or send secrets.
fn server(name: &str, server: &Value) -> Line {
    let words =
        [&server["command"]].into_iter().chain(server["args"].as_array().into_iter().flatten());
    let command =
        shlex::try_join(words.filter_map(Value::as_str)).unwrap_or_else(|_| server.to_string());
    let mut shown = format!("{name}: {command}");
    for (key, value) in server.as_object().into_iter().flatten() {
        if !["command", "args"].contains(&key.as_str()) {
            shown.push_str(&format!("\n{key} = {value}"));
        }
    }
    let line = Line::item("server", name).showing(&shown).hiding(server.to_string());
    if server.get("url").is_some() {
        line.warning("gets whatever the agent sends to it")
    } else {
        line.warning("starts unasked with the agent, in its sandbox")
    }
}
