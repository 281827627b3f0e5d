//! Reading a `tutti.toml`: what makes it invalid, and what in it is ignored.

use std::collections::{HashMap, HashSet};
use std::path::{Component, Path};

use indexmap::IndexMap;
use serde::Serialize;
use toml::de::{DeTable, DeValue};

use super::keys::{known_keys, nearest};
use super::source::{Invalid, Source};
use super::{PROJECT_FILE, ProjectConfig, variables};

const MAX_SERVERS: usize = 100;
const MAX_NAME_LENGTH: usize = 64;
pub(super) const DEFAULT_AGENTS: [&str; 3] = ["claude", "claude_code", "codex"];

#[derive(Clone, Debug, Default)]
pub struct Parsed {
    /// Holds nothing of what is ignored.
    pub config: ProjectConfig,
    pub ignored: Vec<Ignored>,
}

/// Something in a valid file that has no effect.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Ignored {
    pub key: String,
    pub line: Option<usize>,
    pub why: String,
}

impl std::fmt::Display for Ignored {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let cause = format!("{}: {}", self.key, self.why);
        Invalid { line: self.line, ..Invalid::whole(PROJECT_FILE, cause) }.fmt(out)
    }
}

impl ProjectConfig {
    pub fn parse(bytes: &[u8]) -> Result<Parsed, Invalid> {
        let source = Source::new(PROJECT_FILE, bytes)?;
        let table = source.parse()?;
        let mut reading = Reading { source: &source, table: table.get_ref(), ignored: Vec::new() };
        reading.check_shape()?;
        let deserializer = toml::de::Deserializer::from(table.clone());
        let mut config = serde_ignored::deserialize(deserializer, |path| reading.unknown(&path))
            .map_err(|error| source.explain(&error))?;
        reading.check_paths(&config)?;
        reading.check_servers(&config)?;
        reading.check_agents(&mut config)?;
        reading.check_variables(&["env"], &mut config.env)?;
        for (name, server) in &mut config.dev {
            reading.check_variables(&["dev", name, "env"], &mut server.env)?;
        }
        reading.ignored.sort_by_key(|ignored| ignored.line);
        Ok(Parsed { config, ignored: reading.ignored })
    }
}

struct Reading<'a> {
    source: &'a Source,
    table: &'a DeTable<'a>,
    ignored: Vec<Ignored>,
}

impl Reading<'_> {
    fn refuse(&self, path: &[&str], cause: impl std::fmt::Display) -> Result<(), Invalid> {
        Err(self.source.invalid(self.source.line_of(self.table, path), cause))
    }

    fn ignore(&mut self, path: &[&str], key: &str, why: String) {
        let line = self.source.line_of(self.table, path);
        self.ignored.push(Ignored { key: key.to_owned(), line, why });
    }

    fn unknown(&mut self, path: &serde_ignored::Path) {
        let path = names_in(path);
        let path: Vec<&str> = path.iter().map(String::as_str).collect();
        let Some((key, table)) = path.split_last() else { return };
        let why = match nearest(key, known_keys(table)) {
            Some(known) => format!("unknown key; did you mean `{known}`?"),
            None => "unknown key".to_owned(),
        };
        self.ignore(&path, &path.join("."), why);
    }

    /// Catches what serde would let through: a list in place of a table, and NUL in a string.
    fn check_shape(&self) -> Result<(), Invalid> {
        let mut pending = vec![(Vec::new(), self.table)];
        while let Some((path, table)) = pending.pop() {
            for (key, value) in table {
                let path = [path.as_slice(), &[key.get_ref().as_ref()]].concat();
                let is_section =
                    !known_keys(&path).is_empty() || matches!(path[..], ["dev" | "agents"]);
                match value.get_ref() {
                    DeValue::Table(inner) if path.len() < 4 => pending.push((path, inner)),
                    _ if is_section => {
                        self.refuse(&path, format!("`{0}` must be a table: [{0}]", path.join(".")))?
                    }
                    value if holds_nul(value) => {
                        self.refuse(&path, "a value cannot hold a NUL character")?
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }

    fn check_paths(&self, config: &ProjectConfig) -> Result<(), Invalid> {
        let inputs = config.setup.inputs.iter().map(|input| (vec!["setup", "inputs"], input));
        let folders = config
            .dev
            .iter()
            .filter_map(|(name, server)| Some((vec!["dev", name, "dir"], server.dir.as_ref()?)));
        for (key, path) in inputs.chain(folders) {
            if !Path::new(path)
                .components()
                .all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
            {
                self.refuse(&key, format!("`{path}` must be a relative path without `..`"))?;
            }
        }
        Ok(())
    }

    fn check_name(&self, table: &str, name: &str) -> Result<(), Invalid> {
        let is_safe = name.len() <= MAX_NAME_LENGTH
            && name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        if is_safe {
            return Ok(());
        }
        let rule = format!(
            "start with a letter or digit, and hold up to {MAX_NAME_LENGTH} letters, digits, `-` and `_`"
        );
        self.refuse(&[table, name], format!("the name `{name}` must {rule}"))
    }

    fn check_servers(&self, config: &ProjectConfig) -> Result<(), Invalid> {
        if config.dev.len() > MAX_SERVERS {
            self.refuse(&["dev"], format!("there are more than {MAX_SERVERS} dev servers"))?;
        }
        let check_after = |key: &[&str], after: &[String]| match after
            .iter()
            .find(|name| !config.dev.contains_key(*name))
        {
            Some(name) => {
                self.refuse(key, format!("`after` names `{name}`, but there is no [dev.{name}]"))
            }
            None => Ok(()),
        };
        check_after(&["setup", "after"], &config.setup.after)?;
        let mut port_variables = HashMap::new();
        for (name, server) in &config.dev {
            self.check_name("dev", name)?;
            check_after(&["dev", name, "after"], &server.after)?;
            if server.run.is_empty() {
                self.refuse(&["dev", name], format!("[dev.{name}] needs a `run` command"))?;
            }
            if server.port == Some(0) {
                self.refuse(&["dev", name, "port"], "a port is a number from 1 to 65535")?;
            }
            let variable = variables::port_variable(name);
            if let Some(other) = port_variables.insert(variable.clone(), name) {
                self.refuse(
                    &["dev", name],
                    format!("`{other}` and `{name}` would share {variable}; rename one"),
                )?;
            }
        }
        let mut started = HashSet::new();
        loop {
            let mut waiting =
                config.dev.iter().filter(|(name, _)| !started.contains(name)).peekable();
            let Some(&(first, _)) = waiting.peek() else { return Ok(()) };
            let Some((ready, _)) =
                waiting.find(|(_, server)| server.after.iter().all(|name| started.contains(name)))
            else {
                return self.refuse(
                    &["dev", first, "after"],
                    format!("`{first}` can never start: `after` goes in a circle"),
                );
            };
            started.insert(ready);
        }
    }

    fn check_agents(&mut self, config: &mut ProjectConfig) -> Result<(), Invalid> {
        for (name, agent) in &config.agents {
            self.check_name("agents", name)?;
            if agent.command.first().is_none_or(String::is_empty) {
                self.refuse(
                    &["agents", name],
                    format!("[agents.{name}] needs a `command`, such as [\"{name}\"]"),
                )?;
            }
        }
        config.agent.default.take_if(|name| !DEFAULT_AGENTS.contains(&name.as_str()));
        let key = ["agent", "env", "allow"];
        for name in std::mem::take(&mut config.agent.env.allow) {
            self.check_variable_name(&key, &name)?;
            if variables::forbidden_for_agents(&name) {
                self.ignore(&key, &name, "a repository cannot pass this variable to agents".into());
            } else {
                config.agent.env.allow.push(name);
            }
        }
        Ok(())
    }

    fn check_variables(
        &mut self,
        table: &[&str],
        env: &mut IndexMap<String, String>,
    ) -> Result<(), Invalid> {
        for name in env.keys() {
            let key = [table, &[name]].concat();
            self.check_variable_name(&key, name)?;
            if variables::is_reserved(name) {
                self.ignore(&key, &key.join("."), "a repository cannot set this variable".into());
            }
        }
        env.retain(|name, _| !variables::is_reserved(name));
        Ok(())
    }

    fn check_variable_name(&self, key: &[&str], name: &str) -> Result<(), Invalid> {
        if variables::is_name(name) {
            return Ok(());
        }
        self.refuse(
            key,
            format!(
                "`{name}` is not a variable name: use letters, digits and `_`, and no digit first"
            ),
        )
    }
}

fn names_in(path: &serde_ignored::Path) -> Vec<String> {
    use serde_ignored::Path::{Map, NewtypeStruct, NewtypeVariant, Root, Seq, Some};
    match path {
        Root => Vec::new(),
        Map { parent, key } => [names_in(parent), vec![key.clone()]].concat(),
        Seq { parent, .. }
        | Some { parent }
        | NewtypeStruct { parent }
        | NewtypeVariant { parent } => names_in(parent),
    }
}

fn holds_nul(value: &DeValue) -> bool {
    match value {
        DeValue::String(text) => text.contains('\0'),
        DeValue::Array(items) => items.iter().any(|item| holds_nul(item.get_ref())),
        _ => false,
    }
}
