//! `git tutti status`

use std::time::Duration;

use anyhow::{Context, Result};

use super::list::{self, Description};
use super::pull_request;
use crate::base::{Problem, text};
use crate::cli::console::{self, ATTENTION, BAD, DIM};
use crate::cli::sessions::Pick;
use crate::forge::{ChecksState, PullRequest};
use crate::session::{Server, Session};
use crate::ship::{self, Work};

/// After this, the pull request is shown as it last was.
const PATIENCE: Duration = Duration::from_secs(5);
const LABEL_WIDTH: usize = 14;
const SUMMARY_WIDTH: usize = 200;

/// Show one session in full: its agent, changes, servers and pull request
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    pick: Pick,
    /// Print it as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let session = arguments.pick.session()?;
    if let Err(error) = ship::refresh_pull_request_within(&session, PATIENCE) {
        let Problem { what, fix, .. } = Problem::of(&error);
        let fix = fix.map(|fix| format!("; {fix}")).unwrap_or_default();
        console::notice(&format!("any pull request is shown as it last was: {what}{fix}"));
    }
    let all = list::describe_all(&session.project, &Session::all(&session.project)?)?;
    let one = all.into_iter().find(|one| one.name == session.name());
    let one = one.context("the session has just been deleted")?;
    if arguments.json {
        return console::print_json(&one);
    }
    let unsent = ship::comments(&session)?.count_unsent()?;
    for (label, value) in fields(&one, unsent).into_iter().filter(|(_, value)| !value.is_empty()) {
        let value = value.replace('\n', &format!("\n{:LABEL_WIDTH$}", ""));
        console::print(format!("{DIM}{label:LABEL_WIDTH$}{DIM:#}{value}"))?;
    }
    Ok(())
}

fn fields(one: &Description, unsent: usize) -> Vec<(&'static str, String)> {
    let status = &one.status;
    let (state, style) = (status.state, list::state_style(status.state));
    let reason = status.reason.as_ref().map(|reason| format!(": {}", text::harmless(reason)));
    let summary =
        |text: &Option<String>| text::summary(text.as_deref().unwrap_or_default(), SUMMARY_WIDTH);
    let if_any = |count, noun, rest| {
        if count == 0 { String::new() } else { text::count(count, noun) + rest }
    };
    let overlaps = one.overlaps.iter().map(|overlap| {
        format!("{} also changes {}", overlap.session, text::some_of(&overlap.paths))
    });
    let warnings = one
        .conflict()
        .into_iter()
        .chain(overlaps)
        .chain(status.warnings.iter().map(text::harmless));
    vec![
        ("Session", one.name.clone()),
        ("State", format!("{style}{state}{style:#}{}", reason.unwrap_or_default())),
        ("Agent", text::visible(&one.agent)),
        ("Worktree", text::visible(&one.path)),
        ("Branch", one.branch.clone() + &one.work.as_ref().map(standing).unwrap_or_default()),
        ("Changes", one.work.as_ref().map(changes).unwrap_or_default()),
        ("Last prompt", summary(&status.last_prompt)),
        ("Last answer", summary(&status.last_message)),
        ("Queued", if_any(status.queued, "message", "")),
        ("Comments", if_any(unsent, "comment", " not sent yet")),
        ("Servers", lines(status.servers.iter().map(server))),
        ("Pull request", one.pull_request.as_ref().map(pull_request).unwrap_or_default()),
        ("Warnings", lines(warnings.map(|warning| format!("{ATTENTION}{warning}{ATTENTION:#}")))),
    ]
}

fn lines(lines: impl Iterator<Item = String>) -> String {
    lines.collect::<Vec<_>>().join("\n")
}

fn standing(work: &Work) -> String {
    match &work.base {
        Some(base) => {
            format!(", {} ahead of and {} behind {}", work.ahead, work.behind, text::visible(base))
        }
        None => format!(", with {}", text::count(work.ahead, "commit")),
    }
}

fn changes(work: &Work) -> String {
    if work.files == 0 && !work.uncommitted {
        return "none".into();
    }
    let committed = if work.uncommitted { "not all committed" } else { "all committed" };
    format!("{}, +{} -{}, {committed}", text::count(work.files, "file"), work.added, work.removed)
}

fn server(server: &Server) -> String {
    let failure =
        server.failure.as_ref().map(|why| format!("\n{BAD}{}{BAD:#}", text::harmless(why.trim())));
    format!(
        "{}  {}  {}{}",
        text::visible(&server.name),
        server.url,
        server.state,
        failure.unwrap_or_default()
    )
}

fn pull_request(pull_request: &PullRequest) -> String {
    let head =
        format!("{} {}", pull_request::describe(pull_request), text::visible(&pull_request.title));
    let open = pull_request.checks.iter().filter(|check| check.state != ChecksState::Passing).map(
        |check| {
            let style = list::checks_style(check.state);
            format!("{style}{}{style:#}  {}", check.state.describe(), text::visible(&check.name))
        },
    );
    let is_failing = pull_request.checks_state() == ChecksState::Failing;
    let advice =
        is_failing.then(|| "`git tutti send --checks` gives the agent the logs".to_owned());
    lines([head, text::visible(&pull_request.url)].into_iter().chain(open).chain(advice))
}
