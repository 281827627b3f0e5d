//! Codex runs a hook only if it trusts that hook's hash.

use std::ffi::OsString;
use std::io::{BufRead, BufReader, Write};
use std::time::Duration;

use anyhow::{Context as _, Result};
use serde_json::json;
use toml::{Table, Value};

use crate::agent::{Context, Launch, hooks};
use crate::base::text;
use crate::refuse;

const EVENTS: &[&str] = &["UserPromptSubmit", "PermissionRequest", "Stop", "Interrupt"];

/// The flags that define our hooks and trust them, and no others, for this launch.
pub(super) fn flags(context: &Context, launch: &Launch) -> Result<Vec<OsString>> {
    let command = Value::from(hooks::command(context)?);
    let define =
        |event| format!(r#"hooks.{event}=[{{hooks=[{{type="command",command={command}}}]}}]"#);
    let mut flags: Vec<OsString> =
        EVENTS.iter().flat_map(|event| ["-c".into(), define(event).into()]).collect();
    let listed =
        list_hooks(context, launch, &flags).unwrap_or_else(|cause| json!(format!("{cause:#}")));
    let hooks = listed["result"]["data"][0]["hooks"].as_array().into_iter().flatten();
    let trust = |hook: &serde_json::Value| {
        let hash = ("trusted_hash".to_owned(), hook["currentHash"].as_str()?.into());
        Some((hook["key"].as_str()?.to_owned(), Table::from_iter([hash]).into()))
    };
    let state: Table =
        hooks.filter(|hook| hook["source"] == "sessionFlags").filter_map(trust).collect();
    if state.len() != EVENTS.len() {
        refuse!("Codex did not take the hooks that report its turns: {}", text::summary(&listed.to_string(), 400);
            "run `codex update`, and check that `codex` starts on its own");
    }
    flags.extend(["-c".into(), format!("hooks.state={}", Value::from(state)).into()]);
    Ok(flags)
}

/// Asks Codex for its hooks, since only it knows how it hashes them.
fn list_hooks(context: &Context, launch: &Launch, flags: &[OsString]) -> Result<serde_json::Value> {
    let mut command = launch.confined(context, &[&["app-server".into()], flags].concat())?;
    let mut server = command.spawn()?;
    let (mut input, output) = server.stdin.take().zip(server.stdout.take()).context("no pipes")?;
    let client = json!({"clientInfo": {"name": "git-tutti", "version": env!("CARGO_PKG_VERSION")}});
    let requests = [
        json!({"id": 1, "method": "initialize", "params": client}),
        json!({"method": "initialized"}),
        json!({"id": 2, "method": "hooks/list", "params": {"cwds": [context.worktree.to_string_lossy()]}}),
    ];
    let (send, answers) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        let lines = BufReader::new(output).lines().map_while(Result::ok);
        let mut messages =
            lines.filter_map(|line| serde_json::from_str::<serde_json::Value>(&line).ok());
        messages.find(|message| message["id"] == 2).map(|answer| send.send(answer))
    });
    // If Codex has already ended, the missing answer says so.
    let _ = requests.iter().try_for_each(|request| writeln!(input, "{request}"));
    let answer = answers.recv_timeout(Duration::from_secs(60));
    drop(input);
    if answer.is_err() {
        server.kill()?;
    }
    server.wait()?;
    answer.ok().context("`codex app-server` gave no answer")
}
