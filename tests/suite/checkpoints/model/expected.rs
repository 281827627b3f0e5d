//! The model: what the manual says a checkpoint holds, and what restore and archive leave.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::checkpoints::files::{Entry, Files, PADDING};
use crate::checkpoints::session::Session;

/// The files of the base commit, besides `README.md`.
pub const BASE: [&str; 4] = [".gitignore", "a/b", "a/cache/x.log", "b"];

pub struct Moment {
    pub files: Files,
    /// The lines of `.gitignore`, each `NAME`, `NAME/`, `*.log` or `!x.log`.
    rules: Vec<String>,
    tracked: Vec<PathBuf>,
    /// What a checkpoint taken now holds.
    held: BTreeSet<PathBuf>,
}

fn is_folder(entry: &Entry) -> bool {
    matches!(entry, Entry::Folder { .. })
}

fn has_anything_in(files: &Files, folder: &Path) -> bool {
    files.keys().any(|path| path.parent() == Some(folder))
}

impl Moment {
    pub fn of(session: &Session) -> Self {
        let files = session.files();
        let rules = match files.get(Path::new(".gitignore")) {
            Some(Entry::File { content, .. }) => {
                content.to_str().unwrap().lines().map(String::from).collect()
            }
            _ => Vec::new(),
        };
        let index = session.sh(&format!("git ls-files ':!{PADDING}'"));
        let tracked = index.lines().chain(BASE).map(PathBuf::from).collect();
        let mut moment = Self { files, rules, tracked, held: BTreeSet::new() };
        for (path, entry) in moment.files.iter().rev() {
            let is_held = if is_folder(entry) && has_anything_in(&moment.files, path) {
                moment.held.iter().any(|held| held.starts_with(path))
            } else {
                !moment.is_ignored(path) || (!is_folder(entry) && moment.tracks(path))
            };
            if is_held && !path.starts_with("nested/.git") {
                moment.held.insert(path.clone());
            }
        }
        moment
    }

    /// The files after restoring `target`, or `None` if that must be refused.
    pub fn restored_to(&self, target: &Self) -> Option<Files> {
        let wanted = |path: &Path| target.files.get(path).filter(|_| target.held.contains(path));
        let mut files: Files =
            target.held.iter().map(|path| (path.clone(), target.files[path].clone())).collect();
        for (path, entry) in self.files.iter().rev().filter(|(path, _)| wanted(path).is_none()) {
            let is_in_the_way = path.ancestors().filter_map(wanted).any(|above| !is_folder(above));
            if is_in_the_way && path.starts_with("nested/.git") {
                return None;
            }
            let matches = |moment: &Self| moment.rules_match(path, is_folder(entry));
            let was_ignored_then = matches(target) && !matches(self);
            let is_left_alone = !self.held.contains(path) || was_ignored_then;
            if !is_in_the_way && (is_left_alone || has_anything_in(&files, path)) {
                files.insert(path.clone(), entry.clone());
            }
        }
        Some(files)
    }

    /// The files without the ignored folders.
    pub fn archived(&self) -> Files {
        let is_dropped = |path: &Path| {
            self.files.get(path).is_some_and(is_folder)
                && self.is_ignored(path)
                && !self.tracks(path)
        };
        let mut files = self.files.clone();
        files.retain(|path, _| !path.ancestors().any(is_dropped));
        files
    }

    fn tracks(&self, path: &Path) -> bool {
        self.tracked.iter().any(|tracked| tracked.starts_with(path))
    }

    /// A nested repository has rules of its own, and here they are empty.
    fn is_ignored(&self, path: &Path) -> bool {
        let is_nested =
            path.starts_with("nested") && self.files.contains_key(Path::new("nested/.git"));
        !is_nested && self.rules_match(path, is_folder(&self.files[path]))
    }

    fn rules_match(&self, path: &Path, is_folder: bool) -> bool {
        path.ancestors().filter_map(|part| Some((part, part.file_name()?.to_str()?))).any(
            |(part, name)| {
                let verdict = |rule: &String| match rule.as_str() {
                    "*.log" => name.ends_with(".log").then_some(true),
                    "!x.log" => (name == "x.log").then_some(false),
                    rule if rule == name => Some(true),
                    rule => {
                        (rule == format!("{name}/") && (is_folder || part != path)).then_some(true)
                    }
                };
                self.rules.iter().rev().find_map(verdict).unwrap_or(false)
            },
        )
    }
}
