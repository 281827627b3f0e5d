//! Making Claude Code's "don't ask again" work.
//!
//! It saves the rule in the worktree's local settings, which it is told not to load. We move the
//! rule to its read-only settings, which it watches. An agent can write in the worktree too, so a
//! rule counts only if a dialog offered it and it appeared when the user answered.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use rustix::fs::{Mode, OFlags};
use serde_json::{Value, json};

use super::home;
use crate::base::folder::Folder;

const FOLDER: &[u8] = b".claude";
const FILE: &[u8] = b"settings.local.json";

#[derive(Clone)]
pub(super) struct SavedRules {
    worktree: PathBuf,
    path: PathBuf,
    settings: Value,
    /// The rules that git tutti gives it besides.
    ours: Vec<String>,
    /// What the open dialog offers, less what was saved before it opened.
    offered: Vec<String>,
}

impl SavedRules {
    /// `settings` is the content of the file at `path`.
    pub fn new(worktree: PathBuf, path: PathBuf, settings: Value, ours: Vec<String>) -> Self {
        Self { worktree, path, settings, ours, offered: Vec::new() }
    }

    /// Whether `command` holds the plain text that some rule for commands begins with.
    pub fn mention(&self, command: &str) -> bool {
        let own = self.settings["permissions"]["allow"].as_array().into_iter().flatten();
        let rules = own.filter_map(Value::as_str).chain(self.ours.iter().map(String::as_str));
        let mut patterns = rules.filter_map(|rule| rule.strip_prefix("Bash"));
        patterns.any(|pattern| {
            let start = pattern.trim_start_matches('(').split(['*', ':', '\\', ')']).next();
            command.contains(start.unwrap_or_default().trim())
        })
    }

    pub fn offer(&mut self, rules: Vec<String>) {
        // Claude Code misses a change that comes before its watcher has started.
        if rules.iter().any(|rule| holds(&self.settings, rule)) {
            let _ = self.write_settings();
        }
        let before =
            if rules.is_empty() { Value::Null } else { self.read_saved().unwrap_or_default() };
        self.offered = rules.into_iter().filter(|rule| !holds(&before, rule)).collect();
    }

    /// Call this only after the user has pressed a key in the dialog.
    pub fn take_over(&mut self) -> Result<()> {
        if self.offered.is_empty() {
            return Ok(());
        }
        let saved = self.read_saved()?;
        let chosen: Vec<_> = self.offered.extract_if(.., |rule| holds(&saved, rule)).collect();
        if chosen.is_empty() {
            return Ok(());
        }
        let mut permissions = self.settings["permissions"].as_object().cloned().unwrap_or_default();
        let mut allow =
            self.settings["permissions"]["allow"].as_array().cloned().unwrap_or_default();
        allow.extend(chosen.iter().map(|rule| rule.as_str().into()));
        permissions.insert("allow".into(), allow.into());
        self.settings["permissions"] = permissions.into();
        self.write_settings()?;
        if saved == json!({"permissions": {"allow": chosen}}) {
            // Claude Code does not save a rule twice, so the user could not choose it after a resume.
            Folder::open(&self.worktree)?.child(FOLDER)?.remove_file(FILE)?;
        }
        Ok(())
    }

    /// In place, because a new file would not be read-only in the running sandbox. It is never
    /// empty meanwhile, since an agent's report can cause this and must not hide a deny rule.
    fn write_settings(&self) -> Result<()> {
        let flags = OFlags::WRONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let mut file = std::fs::File::from(rustix::fs::open(&self.path, flags, Mode::empty())?);
        let content = serde_json::to_vec_pretty(&self.settings)?;
        file.write_all(&content)?;
        Ok(file.set_len(content.len() as u64)?)
    }

    fn read_saved(&self) -> Result<Value> {
        let (content, _) = home::read_in(&Folder::open(&self.worktree)?.child(FOLDER)?, FILE)?;
        Ok(serde_json::from_slice(&content)?)
    }
}

fn holds(settings: &Value, rule: &str) -> bool {
    settings["permissions"]["allow"]
        .as_array()
        .is_some_and(|rules| rules.iter().any(|it| it == rule))
}

/// A rule as Claude Code's settings spell it.
pub(super) fn rule(tool: &str, content: Option<&str>) -> String {
    let escaped = |text: &str| text.replace('\\', r"\\").replace('(', r"\(").replace(')', r"\)");
    content.map_or_else(|| tool.into(), |content| format!("{tool}({})", escaped(content)))
}
