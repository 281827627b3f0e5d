//! What `git tutti diff` asks for, answered by the command itself or by the supervisor.

use anyhow::Result;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::bytes::Bytes;
use crate::base::text;
use crate::repo::GitConfig;
use crate::review::{Diff, FileChange, Look, Printer};
use crate::session::Session;
use crate::ship::{self, Now, Range};

/// Patches are made in parallel, this many at a time, so that the first screen does not wait.
const FILES_AT_ONCE: usize = 32;
/// A diff of more is left to the command, which shows it as it is made and then frees the memory.
const SMALL_FILES: usize = 200;
const SMALL_BYTES: u64 = 8 << 20;

#[derive(Serialize, Deserialize)]
pub(super) struct Query {
    pub range: Range,
    pub format: Format,
    pub paths: Vec<Bytes>,
    pub look: Look,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Format {
    Patch,
    Stat,
    NameStatus,
    NameOnly,
    Json,
}

/// A file's patch, or a summary of all the files.
#[derive(Serialize, Deserialize)]
pub(super) struct Part {
    pub text: Bytes,
    /// What counts as seen once `text` has been shown.
    pub file: Option<FileChange>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Answer {
    pub left_out: Vec<Bytes>,
    pub parts: Vec<Part>,
}

/// Answers `None` for a large diff, and for a command that was given other git settings.
pub fn answer_user(session: &Session, request: Value, now: Now) -> Result<Value> {
    let (query, config): (Query, GitConfig) = serde_json::from_value(request)?;
    if config != *session.project.git_config()? {
        return Ok(Value::Null);
    }
    let diff = query.diff(session, now)?;
    if diff.files.len() > SMALL_FILES || !diff.is_within(SMALL_BYTES) {
        return Ok(Value::Null);
    }
    let parts = query.parts(&diff).collect::<Result<_>>()?;
    Ok(serde_json::to_value(Answer { left_out: diff.left_out, parts })?)
}

/// What an agent looks at does not count as seen.
pub fn answer_agent(session: &Session, request: Value, now: Now) -> Result<Value> {
    let (query, mut text) = (serde_json::from_value::<Query>(request)?, Vec::new());
    for part in query.parts(&query.diff(session, now)?) {
        text.extend_from_slice(&part?.text);
    }
    Ok(serde_json::to_value(Bytes::from(text))?)
}

impl Query {
    /// The supervisor has the trees and the changed files in memory. Whatever fails there is met
    /// again, and reported, when the command does the work itself.
    pub fn ask_supervisor(&self, session: &Session) -> Option<Answer> {
        session.ask_for_diff(&(self, session.project.git_config().ok()?)).ok()??
    }

    pub fn diff(&self, session: &Session, now: Now) -> Result<Diff> {
        let mut diff = ship::diff_with(session, self.range, now)?;
        diff.limit_to(&self.paths)?;
        Ok(diff)
    }

    pub fn parts<'a>(&self, diff: &'a Diff) -> Box<dyn Iterator<Item = Result<Part>> + 'a> {
        let printer = Printer { diff, look: self.look };
        let summary = match self.format {
            Format::Json => json(&printer),
            _ if diff.files.is_empty() => return Box::new(std::iter::empty()),
            Format::Stat => printer.stat(),
            Format::NameStatus => Ok(printer.name_status()),
            Format::NameOnly => Ok(printer.name_only()),
            Format::Patch => return Box::new(patches(printer)),
        };
        let part = summary.map(|text| Part { text: text.into_bytes().into(), file: None });
        Box::new(std::iter::once(part))
    }
}

fn json(printer: &Printer) -> Result<String> {
    Ok(text::harmless_json(&serde_json::to_string_pretty(&printer.json()?)?) + "\n")
}

fn patches(printer: Printer) -> impl Iterator<Item = Result<Part>> {
    printer.diff.files.chunks(FILES_AT_ONCE).flat_map(move |files| {
        let part = |file| {
            let whole = printer.diff.whole(file).clone();
            Ok(Part { text: printer.patch(file)?.into(), file: Some(whole) })
        };
        files.par_iter().map(part).collect::<Vec<_>>()
    })
}
