//! Proposing a first `tutti.toml` from what the checkout holds.

mod javascript;
mod languages;
mod services;

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::config::import::Draft;
use crate::config::{self, DevServer, ProjectConfig};
use crate::repo::Project;

/// Folders whose manifests are not the project's own.
const ASIDES: [&str; 12] = [
    "doc",
    "docs",
    "example",
    "examples",
    "fixtures",
    "node_modules",
    "test",
    "tests",
    "testdata",
    "third_party",
    "tools",
    "vendor",
];
/// A project with more parts than this needs a config written by someone who knows it.
const MAX_PARTS: usize = 12;

pub fn propose(project: &Project) -> Result<Draft> {
    let listing =
        project.git(["ls-files", "-z", "--cached", "--others", "--exclude-standard"]).fields()?;
    let files = listing.into_iter().filter_map(|path| String::from_utf8(path).ok());
    let files = files
        .filter(|path| path.matches('/').count() <= 3 && !path.contains(char::is_control))
        .collect();
    let mut stack =
        Stack { root: &project.root, files, config: ProjectConfig::default(), tips: Vec::new() };
    services::env_files(&mut stack);
    javascript::detect(&mut stack);
    languages::detect(&mut stack);
    services::procfile(&mut stack);
    services::databases(&mut stack);
    let text = stack.config.render(&stack.tips);
    ProjectConfig::parse(text.as_bytes())
        .context("cannot make a valid config from this project's files")?;
    Ok(Draft { text, notes: Vec::new() })
}

/// The checkout's files, and the config that is growing from them.
struct Stack<'a> {
    root: &'a Path,
    /// Those near the top that git does not ignore.
    files: BTreeSet<String>,
    config: ProjectConfig,
    tips: Vec<String>,
}

impl Stack<'_> {
    fn has(&self, folder: &str, name: &str) -> bool {
        self.files.contains(&join(folder, name))
    }

    /// Empty if the file is missing or cannot be read: a proposal is only a guess.
    fn text(&self, folder: &str, name: &str) -> String {
        let bytes = self
            .has(folder, name)
            .then(|| config::read(self.root, &join(folder, name)).ok())
            .flatten()
            .flatten();
        String::from_utf8_lossy(&bytes.unwrap_or_default())
            .trim_start_matches('\u{feff}')
            .replace('\0', "")
    }

    fn document(&self, folder: &str, name: &str) -> Value {
        config::document(name, self.text(folder, name).as_bytes()).unwrap_or_default()
    }

    /// Every folder that has one of these files. The top is the empty one.
    fn folders_with(&self, names: &[&str]) -> BTreeSet<String> {
        let split = self.files.iter().map(|path| path.rsplit_once('/').unwrap_or(("", path)));
        let is_aside = |folder: &str| {
            folder.split('/').any(|name| ASIDES.contains(&name) || name.starts_with(['.', '-']))
        };
        split
            .filter(|(folder, name)| names.contains(name) && !is_aside(folder))
            .map(|(folder, _)| folder.to_owned())
            .collect()
    }

    /// The top if it has one of these files, and else the folders just below that do.
    fn projects_with(&self, names: &[&str]) -> Vec<String> {
        let folders = self.folders_with(names);
        if folders.contains("") {
            return vec![String::new()];
        }
        folders.into_iter().filter(|folder| !folder.contains('/')).take(MAX_PARTS).collect()
    }

    fn setup(&mut self, folder: &str, command: &str) {
        self.config.setup.run.push(within(folder, command));
    }

    fn check(&mut self, folder: &str, command: &str) {
        self.config.check.run.push(within(folder, command));
    }

    /// The server is named after its folder, or `name` at the top.
    fn serve(&mut self, folder: &str, name: &str, command: String) {
        let name = folder.rsplit('/').next().filter(|name| !name.is_empty()).unwrap_or(name);
        self.config.add_server(name, DevServer::running(command, folder));
    }
}

fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
}

fn quote(word: &str) -> String {
    shlex::try_quote(word).unwrap_or_default().into_owned()
}

fn within(folder: &str, command: &str) -> String {
    if folder.is_empty() {
        command.to_owned()
    } else {
        format!("cd {} && {command}", quote(folder))
    }
}
