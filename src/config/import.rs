//! Turning another tool's project file into a `tutti.toml`.

mod conductor;
mod simple;
mod worktrunk;

use std::path::Path;

use anyhow::{Context, Result};
use indexmap::IndexSet;
use serde_json::Value;

use super::{ProjectConfig, variables};
use crate::base::text;
use crate::refuse;
use crate::repo::Git;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Tool {
    Conductor,
    #[value(alias = "wt")]
    Worktrunk,
    Cursor,
    Workmux,
    Tyba,
}

/// A valid `tutti.toml`, and whatever the user should know about it.
#[derive(Clone, Debug)]
pub struct Draft {
    pub text: String,
    pub notes: Vec<String>,
}

impl Tool {
    pub const ALL: [Self; 5] =
        [Self::Conductor, Self::Worktrunk, Self::Cursor, Self::Workmux, Self::Tyba];

    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// The tool reads the first of these that exists.
    pub fn files(self) -> &'static [&'static str] {
        match self {
            Self::Conductor => &[".conductor/settings.toml", "conductor.json"],
            Self::Worktrunk => &[".config/wt.toml"],
            Self::Cursor => &[".cursor/worktrees.json"],
            Self::Workmux => &[".workmux.yaml", ".workmux.yml"],
            Self::Tyba => &[".tyba/config.toml"],
        }
    }

    pub fn file_in(self, root: &Path) -> Option<&'static str> {
        self.files().iter().copied().find(|file| root.join(file).is_file())
    }

    /// The tool's variables, and ours that mean the same.
    fn variables(self) -> &'static [(&'static str, Option<&'static str>)] {
        match self {
            Self::Conductor => &[
                ("CONDUCTOR_WORKSPACE_NAME", Some("TUTTI_SESSION")),
                ("CONDUCTOR_WORKSPACE_PATH", Some("TUTTI_WORKTREE")),
                ("CONDUCTOR_ROOT_PATH", Some("TUTTI_ROOT")),
                ("CONDUCTOR_PORT", Some("PORT")),
                ("CONDUCTOR_DEFAULT_BRANCH", None),
                ("CONDUCTOR_IS_LOCAL", None),
            ],
            Self::Cursor => &[("ROOT_WORKTREE_PATH", Some("TUTTI_ROOT"))],
            Self::Workmux => &[
                ("WM_HANDLE", Some("TUTTI_SESSION")),
                ("WM_WORKTREE_PATH", Some("TUTTI_WORKTREE")),
                ("WM_PROJECT_ROOT", Some("TUTTI_ROOT")),
                ("WM_CONFIG_DIR", Some("TUTTI_WORKTREE")),
            ],
            Self::Worktrunk | Self::Tyba => &[],
        }
    }

    pub fn import(self, root: &Path) -> Result<Draft> {
        let Some(file) = self.file_in(root) else {
            refuse!("there is no {} in {}", self.files().join(" or "), text::path(root); "run `git tutti init` to start from what the project holds");
        };
        let bytes = super::read(root, file)?.unwrap_or_default();
        self.translate(file, &bytes, &self.variables_in_scripts(root)?)
    }

    /// The tool's variables that the repository's other files use. Those files stay as they are.
    fn variables_in_scripts(self, root: &Path) -> Result<Vec<&'static str>> {
        if self.variables().is_empty() {
            return Ok(Vec::new());
        }
        let patterns = self.variables().iter().flat_map(|(name, _)| ["-e", name]);
        let skipped = self.files().iter().chain(&["*.md"]).map(|file| format!(":(exclude){file}"));
        let search = Git::at(root, ["grep", "-IFhow", "--no-color", "--untracked"])
            .args(patterns)
            .arg("--")
            .args(skipped);
        let found = String::from_utf8_lossy(&search.answer()?.unwrap_or_default()).into_owned();
        Ok(self
            .variables()
            .iter()
            .map(|(name, _)| *name)
            .filter(|name| found.contains(name))
            .collect())
    }

    /// `kept` are variables of the tool's that must go on working under their own names.
    pub fn translate(self, file: &str, bytes: &[u8], kept: &[&str]) -> Result<Draft> {
        let rest = super::document(file, bytes)?;
        if !rest.is_object() && !rest.is_null() {
            refuse!("{file} does not hold a table of settings"; "check that {} can read it", self.name());
        }
        let mut import = Import { rest, config: ProjectConfig::default(), notes: IndexSet::new() };
        match self {
            Self::Conductor => conductor::read(&mut import),
            Self::Worktrunk => worktrunk::read(&mut import),
            Self::Cursor => simple::cursor(&mut import),
            Self::Workmux => simple::workmux(&mut import),
            Self::Tyba => simple::tyba(&mut import),
        }
        import.rename_variables(self, kept);
        let rest = import.rest.take();
        import.name_leftovers("", &rest);
        let render = |config: &ProjectConfig| config.render(&[format!("Made from {file}.")]);
        let parsed = ProjectConfig::parse(render(&import.config).as_bytes())
            .with_context(|| format!("{file} gives an invalid config"))?;
        for ignored in parsed.ignored {
            import.leave_out(&ignored.key, &ignored.why);
        }
        Ok(Draft {
            text: render(&parsed.config),
            notes: import.notes.iter().map(text::visible).collect(),
        })
    }
}

/// A translation under way. Whatever is not taken from `rest` is reported as left out.
struct Import {
    rest: Value,
    config: ProjectConfig,
    notes: IndexSet<String>,
}

impl Import {
    /// Takes the value at a JSON pointer, such as `/scripts/setup`.
    fn take(&mut self, pointer: &str) -> Value {
        self.rest.pointer_mut(pointer).map(Value::take).unwrap_or_default()
    }

    /// Takes a string, or the strings of a list.
    fn take_strings(&mut self, pointer: &str) -> Vec<String> {
        match self.rest.pointer_mut(pointer) {
            Some(Value::Array(items)) => items.iter_mut().filter_map(take_string).collect(),
            value => value.and_then(take_string).into_iter().collect(),
        }
    }

    fn leave_out(&mut self, what: &str, why: &str) {
        self.notes.insert(format!("left out {what}: {why}"));
    }

    fn caution(&mut self, what: &str, why: &str) {
        self.notes.insert(format!("check {what}: {why}"));
    }

    fn name_leftovers(&mut self, path: &str, value: &Value) {
        match value {
            Value::Null => {}
            Value::Array(items) => items.iter().for_each(|item| self.name_leftovers(path, item)),
            Value::Object(table) => {
                for (key, value) in table.iter().filter(|(key, _)| *key != "$schema") {
                    let key: String = key.chars().take(80).collect();
                    self.name_leftovers(format!("{path}.{key}").trim_start_matches('.'), value);
                }
            }
            _ => self.leave_out(path, "tutti.toml has nothing like it"),
        }
    }

    fn rename_variables(&mut self, tool: Tool, kept: &[&str]) {
        let mut config = std::mem::take(&mut self.config);
        // Outside a server there is no $PORT.
        let first_port = config.dev.keys().next().map(|name| variables::port_variable(name));
        for &(theirs, ours) in tool.variables() {
            let outside = if ours == Some("PORT") { first_port.as_deref() } else { ours };
            let mut is_lost = false;
            let mut rename = |text: &mut String, ours: Option<&str>| {
                let renamed = rename_word(text, theirs, ours.unwrap_or_default());
                match ours {
                    Some(_) => *text = renamed,
                    None => is_lost |= renamed != *text,
                }
            };
            config
                .dev
                .values_mut()
                .flat_map(|server| &mut server.run)
                .for_each(|command| rename(command, ours));
            let lists = [&mut config.setup.run, &mut config.check.run, &mut config.teardown.run];
            lists
                .into_iter()
                .flatten()
                .chain(config.env.values_mut())
                .for_each(|text| rename(text, outside));
            match outside {
                Some(ours) if kept.contains(&theirs) => {
                    drop(config.env.insert(theirs.into(), format!("${{{ours}}}")))
                }
                _ if is_lost || kept.contains(&theirs) => self.caution(
                    &format!("${theirs}"),
                    "git tutti does not set it; give it a value under [env]",
                ),
                _ => {}
            }
        }
        self.config = config;
    }
}

fn take_string(value: &mut Value) -> Option<String> {
    let text = value.as_str()?.to_owned();
    value.take();
    Some(text).filter(|text| !text.trim().is_empty())
}

fn rename_word(text: &str, from: &str, to: &str) -> String {
    let is_boundary = |c: char| !c.is_ascii_alphanumeric() && c != '_';
    let renamed = text.split_inclusive(is_boundary).flat_map(|piece| {
        let (word, end) = piece.split_at(piece.trim_end_matches(is_boundary).len());
        [if word == from { to } else { word }, end]
    });
    renamed.collect()
}
