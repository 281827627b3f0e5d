//! `git tutti list`

use std::collections::{BTreeMap, BTreeSet};

use anstyle::Style;
use anyhow::Result;
use serde::Serialize;

use super::pull_request;
use crate::base::bytes::Bytes;
use crate::base::{progress, text};
use crate::cli::console::{self, ATTENTION, BAD, BOLD, DIM, GOOD};
use crate::forge::{ChecksState, PullRequest};
use crate::repo::{Place, Project};
use crate::session::{ServerState, Session, State, Status};
use crate::ship::{self, Overlap, Overview, Work};

const PROMPT_WIDTH: usize = 40;

/// List the sessions, with what each is doing and has changed
#[derive(clap::Args)]
pub struct Arguments {
    /// Include archived sessions, as --json does
    #[arg(short, long)]
    all: bool,
    /// Print them as JSON
    #[arg(long)]
    json: bool,
}

/// A session in the JSON of `list`, `status` and `start`.
#[derive(Serialize)]
pub struct Description {
    pub(super) name: String,
    id: String,
    pub(super) branch: String,
    pub(super) path: Bytes,
    pub(super) agent: String,
    #[serde(flatten)]
    pub(super) status: Status,
    #[serde(flatten)]
    pub(super) work: Option<Work>,
    pub(super) overlaps: Vec<Overlap>,
    #[serde(serialize_with = "pull_request::serialize")]
    pub(super) pull_request: Option<PullRequest>,
}

/// Without the figures, which a session that has just started does not need.
pub fn describe(session: &Session) -> Result<Description> {
    Description::new(session, Overview::default())
}

pub(super) fn describe_all(project: &Project, sessions: &[Session]) -> Result<Vec<Description>> {
    let overviews =
        progress::during("looking at the sessions", || ship::overview(project, sessions));
    sessions
        .iter()
        .zip(overviews)
        .map(|(session, overview)| Description::new(session, overview))
        .collect()
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let project = Place::here()?.project;
    // Read now, each session's copy of the project has it.
    project.git_config()?;
    let sessions = Session::all(&project)?;
    ship::refresh_pull_requests_soon(&sessions);
    let mut all = describe_all(&project, &sessions)?;
    if arguments.json {
        return console::print_json(&all);
    }
    all.retain(|one| arguments.all || one.status.state != State::Archived);
    if all.is_empty() {
        console::notice("no sessions; start one with `git tutti start`");
    } else {
        let heading = ["NAME", "STATE", "AGENT", "LINES", "COMMITS", "PR", "SERVERS", "PROMPT"];
        console::print_table(heading, all.iter().map(Description::row).collect())?;
    }
    for one in &all {
        one.conflict()
            .iter()
            .chain(&one.status.warnings)
            .for_each(|warning| console::notice(&format!("{}: {warning}", one.name)));
    }
    shared_files(&all).for_each(|warning| console::notice(&warning));
    if sessions.len() > all.len() {
        console::notice(&format!(
            "--all also lists {}",
            text::count(sessions.len() - all.len(), "archived session")
        ));
    }
    Ok(())
}

/// A sentence for each group of sessions that change the same files.
fn shared_files(all: &[Description]) -> impl Iterator<Item = String> {
    let mut by_path: BTreeMap<&Bytes, BTreeSet<&str>> = BTreeMap::new();
    for Overlap { session, paths } in all.iter().flat_map(|one| &one.overlaps) {
        for path in paths {
            by_path.entry(path).or_default().insert(session);
        }
    }
    let mut by_group: BTreeMap<BTreeSet<&str>, Vec<&Bytes>> = BTreeMap::new();
    for (path, group) in by_path {
        by_group.entry(group).or_default().push(path);
    }
    by_group.into_iter().map(|(mut group, paths)| {
        let (last, each) =
            (group.pop_last().unwrap_or_default(), if group.len() == 1 { "both" } else { "all" });
        format!(
            "{} and {last} {each} change {}",
            Vec::from_iter(group).join(", "),
            text::some_of(paths)
        )
    })
}

impl Description {
    fn new(session: &Session, overview: Overview) -> Result<Self> {
        let mut status = session.status()?;
        status.warnings.extend(overview.problem);
        Ok(Self {
            name: session.name().into(),
            id: session.record.id.clone(),
            branch: session.branch(),
            path: session.worktree().into(),
            agent: session.record.agent.name().into(),
            status,
            work: overview.work,
            overlaps: overview.overlaps,
            pull_request: overview.pull_request,
        })
    }

    pub(super) fn conflict(&self) -> Option<String> {
        let work = self.work.as_ref().filter(|work| !work.conflicts.is_empty())?;
        let (base, paths) = (text::visible(work.base.as_ref()?), text::some_of(&work.conflicts));
        Some(format!(
            "would conflict with {base} in {paths}; `git tutti sync -s {} --agent` has the agent resolve that",
            self.name
        ))
    }

    fn row(&self) -> [(Style, String); 8] {
        let (status, plain) = (&self.status, Style::new());
        let work = self.work.clone().unwrap_or_default();
        let lines = if work.files > 0 {
            format!("+{} -{}", work.added, work.removed)
        } else {
            String::new()
        };
        let commits =
            [("↑", work.ahead), ("↓", work.behind)].into_iter().filter(|(_, count)| *count > 0);
        let commits: Vec<_> = commits.map(|(arrow, count)| format!("{arrow}{count}")).collect();
        let servers = status.servers.iter().filter_map(|server| match server.state {
            ServerState::Running | ServerState::Starting => Some(server.url.clone()),
            ServerState::Failed => Some(format!("{} failed", text::visible(&server.name))),
            ServerState::Stopped => None,
        });
        let has_failed = status.servers.iter().any(|server| server.state == ServerState::Failed);
        [
            (BOLD, self.name.clone()),
            (state_style(status.state), status.state.to_string()),
            (plain, text::visible(&self.agent)),
            (plain, lines),
            (if work.conflicts.is_empty() { plain } else { ATTENTION }, commits.join(" ")),
            self.pull_request.as_ref().map(pull_request_cell).unwrap_or_default(),
            (if has_failed { BAD } else { plain }, servers.collect::<Vec<_>>().join(" ")),
            (DIM, text::summary(status.last_prompt.as_deref().unwrap_or_default(), PROMPT_WIDTH)),
        ]
    }
}

pub(super) fn state_style(state: State) -> Style {
    match state {
        State::NeedsYou => ATTENTION,
        State::Failed | State::Missing => BAD,
        State::Idle => GOOD,
        State::Starting | State::Working => Style::new(),
        State::Stopped | State::Archived => DIM,
    }
}

pub(super) fn checks_style(state: ChecksState) -> Style {
    match state {
        ChecksState::Passing => GOOD,
        ChecksState::Failing => BAD,
        ChecksState::Running | ChecksState::None => Style::new(),
    }
}

fn pull_request_cell(pull_request: &PullRequest) -> (Style, String) {
    let (number, checks) = (pull_request.number, pull_request.checks_state());
    if !pull_request.is_open() {
        return (DIM, format!("#{number} {}", pull_request.standing()));
    }
    let draft = if pull_request.draft { "draft, " } else { "" };
    (checks_style(checks), format!("#{number} {draft}{}", checks.describe()))
}
