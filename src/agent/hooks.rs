//! The hook protocol, which Claude Code and Codex share.

use anyhow::Result;
use serde_json::{Value, json};

use super::{Context, saved_rules};
use crate::base::{bytes, text};
use crate::refuse;

/// What a hook said. Anything in the sandbox can send one, so none of it is trusted.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Report {
    pub conversation: Option<String>,
    pub kind: Kind,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Prompt(String),
    /// The agent is about to wake itself, because a background task of its own has ended.
    Wakeup,
    /// Claude Code is about to decide whether this command needs the user.
    Command(String),
    Permission(Request),
    Done(String),
    Interrupted,
    Failed(String),
    Other,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Request {
    pub tool: String,
    /// The command, patch, path or address.
    pub input: String,
    /// The rules that "don't ask again" would save.
    pub offers: Vec<String>,
}

impl Request {
    fn read(hook: &Value) -> Self {
        let input =
            ["command", "file_path", "url"].iter().find_map(|key| hook["tool_input"][key].as_str());
        let suggestions = hook["permission_suggestions"].as_array().into_iter().flatten();
        let rules = suggestions.filter_map(|suggestion| suggestion["rules"].as_array()).flatten();
        let spell = |rule: &Value| {
            Some(saved_rules::rule(rule["toolName"].as_str()?, rule["ruleContent"].as_str()))
        };
        Self {
            tool: hook["tool_name"].as_str().unwrap_or_default().into(),
            input: input.unwrap_or_default().into(),
            offers: rules.filter_map(spell).collect(),
        }
    }

    pub fn describe(&self) -> String {
        let Self { tool, input, .. } = self;
        let edited =
            input.lines().find_map(|line| Some(line.strip_prefix("*** ")?.split_once("File: ")?.1));
        match edited.filter(|_| tool == "apply_patch").unwrap_or(input) {
            "" => format!("the agent asks to use {tool}"),
            input => format!("{tool}: {input}"),
        }
    }
}

impl Report {
    pub fn read(json: &[u8]) -> Option<Self> {
        let hook: Value = serde_json::from_slice(json).ok()?;
        let field = |name: &str| hook[name].as_str().unwrap_or_default().to_owned();
        let is_subagent = hook["agent_id"].is_string();
        let kind = match hook["hook_event_name"].as_str()? {
            "PermissionRequest" => Kind::Permission(Request::read(&hook)),
            "PreToolUse" => Kind::Command(Request::read(&hook).input),
            _ if is_subagent => Kind::Other,
            "UserPromptSubmit" => match field("prompt") {
                prompt if prompt.starts_with("<task-notification>") => Kind::Wakeup,
                prompt => Kind::Prompt(without_paste_marks(&prompt)),
            },
            "Stop" => Kind::Done(field("last_assistant_message")),
            "StopFailure" => Kind::Failed(match field("last_assistant_message") {
                message if message.is_empty() => field("error"),
                message => message,
            }),
            "Interrupt" => Kind::Interrupted,
            _ => Kind::Other,
        };
        let conversation = conversation_id(&field("session_id")).filter(|_| !is_subagent);
        Some(Self { conversation, kind })
    }
}

/// An id becomes an argument and a file name at the next launch, so only a UUID will do.
pub(super) fn conversation_id(text: &str) -> Option<String> {
    uuid::Uuid::try_parse(text).ok().map(|id| id.to_string())
}

fn without_paste_marks(prompt: &str) -> String {
    let is_mark =
        |line: &str| line.trim_start_matches(['<', '/']).starts_with("pasted_content id=");
    prompt.lines().filter(|line| !is_mark(line)).collect::<Vec<_>>().join("\n").trim().to_owned()
}

/// The shell command that every hook runs.
pub(super) fn command(context: &Context) -> Result<String> {
    let words = text::shell_words([bytes::of_path(context.executable), b"event", b"--native"])?;
    let Ok(command) = String::from_utf8(words) else {
        refuse!("an agent's settings cannot name {}, which is not UTF-8", text::path(context.executable);
            "install git tutti in another folder");
    };
    Ok(command)
}

pub(super) fn allow() -> Vec<u8> {
    specific(json!({"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}))
}

pub(super) fn ask() -> Vec<u8> {
    specific(json!({"hookEventName": "PreToolUse", "permissionDecision": "ask"}))
}

/// Adds `text` to what the model reads with the prompt.
pub(super) fn add_context(text: &str) -> Vec<u8> {
    specific(json!({"hookEventName": "UserPromptSubmit", "additionalContext": text}))
}

pub(super) fn block_prompt(reason: &str) -> Vec<u8> {
    json!({"decision": "block", "reason": reason}).to_string().into()
}

fn specific(output: Value) -> Vec<u8> {
    json!({"hookSpecificOutput": output}).to_string().into()
}
