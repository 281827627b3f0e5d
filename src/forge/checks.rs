//! A pull request's checks, and their logs.

use std::collections::BTreeMap;

use anyhow::Result;
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::GitHub;

/// Of a log, the agent gets this many lines up to the last error.
const EXCERPT_LINES: usize = 150;
const EXCERPT_LINE_LENGTH: usize = 400;

/// Ordered so that the greatest of several checks' states is the state of them all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ChecksState {
    None,
    Passing,
    Running,
    Failing,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Check {
    pub name: String,
    pub state: ChecksState,
    pub url: String,
}

/// A `CheckRun` or, with the aliased names, a `StatusContext`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Reported {
    #[serde(alias = "context")]
    name: String,
    workflow_name: String,
    /// Empty while a check run is under way.
    #[serde(alias = "state")]
    conclusion: String,
    #[serde(alias = "targetUrl")]
    details_url: String,
    started_at: String,
}

impl ChecksState {
    pub fn describe(self) -> &'static str {
        match self {
            Self::None => "no checks",
            Self::Passing => "passing",
            Self::Running => "running",
            Self::Failing => "failing",
        }
    }
}

/// GitHub also reports the runs that a later run of the same check replaced.
pub(super) fn latest(mut reported: Vec<Reported>) -> Vec<Check> {
    // A run that is still queued has the zero time, and is the newest.
    reported.sort_by_key(|run| (run.started_at.starts_with("0001"), run.started_at.clone()));
    let by_name: BTreeMap<_, _> = reported.into_iter().map(|run| (run.full_name(), run)).collect();
    let check = |(name, run): (String, Reported)| {
        let state = match run.conclusion.as_str() {
            "SUCCESS" | "NEUTRAL" | "SKIPPED" => ChecksState::Passing,
            "" | "PENDING" | "EXPECTED" | "STALE" => ChecksState::Running,
            _ => ChecksState::Failing,
        };
        Check { name, state, url: run.details_url }
    };
    by_name.into_iter().map(check).collect()
}

impl Reported {
    fn full_name(&self) -> String {
        match self.workflow_name.as_str() {
            "" => self.name.clone(),
            workflow => format!("{workflow} / {}", self.name),
        }
    }
}

impl GitHub {
    /// The part of a check's log that leads up to its failure. Only GitHub Actions has logs here.
    pub fn failure_log(&self, check: &Check) -> Result<Option<String>> {
        let Some(job) = actions_job(&check.url) else { return Ok(None) };
        let path = format!("repos/{}/actions/jobs/{job}/logs", self.repository);
        // Newer releases of gh print a coloured log only with a flag that older ones reject.
        const FLAG: &str = "--allow-escape-sequences";
        let log = match self.api(&[&path]) {
            Err(error) if error.to_string().contains(FLAG) => self.api(&[&path, FLAG]),
            log => log,
        };
        Ok(Some(excerpt(&log?.to_str_lossy())))
    }
}

/// The job in `.../actions/runs/RUN/job/JOB`.
fn actions_job(url: &str) -> Option<u64> {
    let mut words = url.split_once("/actions/runs/")?.1.split(['/', '?', '#']).skip(1);
    words.next().filter(|word| ["job", "jobs"].contains(word))?;
    words.next()?.parse().ok()
}

fn excerpt(log: &str) -> String {
    let lines: Vec<&str> = log.trim_start_matches('\u{feff}').lines().collect();
    // What follows the last error is the runner cleaning up.
    let end =
        lines.iter().rposition(|line| line.contains("##[error]")).map_or(lines.len(), |at| at + 1);
    let start = end.saturating_sub(EXCERPT_LINES);
    let shown = lines[start..end].iter().map(|line| {
        let untimed =
            line.split_once(' ').filter(|(time, _)| time.parse::<jiff::Timestamp>().is_ok());
        let plain = anstream::adapter::strip_str(untimed.map_or(line, |(_, rest)| rest));
        plain.flat_map(str::chars).take(EXCERPT_LINE_LENGTH).collect()
    });
    let omitted = (start > 0).then(|| format!("[{start} earlier lines left out]"));
    omitted.into_iter().chain(shown).collect::<Vec<String>>().join("\n")
}
