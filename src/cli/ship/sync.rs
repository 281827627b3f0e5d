//! `git tutti sync`

use std::process::ExitCode;

use anyhow::Result;

use crate::base::text;
use crate::cli::console;
use crate::cli::sessions::Pick;
use crate::repo::Place;
use crate::session::Session;
use crate::ship::{self, Method, OnConflict, SyncRequest, Synced};

/// Fetch, and bring a session up to date with its base branch
///
/// A checkpoint is taken first, and uncommitted changes stay uncommitted. A session that would
/// conflict is left as it was, unless you say who resolves the conflicts.
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    pick: Pick,
    /// Every session that has a worktree and a base branch
    #[arg(long, conflicts_with = "session")]
    all: bool,
    /// Rebase the session's commits [default: until they are pushed]
    #[arg(long, conflicts_with = "merge")]
    rebase: bool,
    /// Merge the base branch in
    #[arg(long)]
    merge: bool,
    /// Hand any conflicts to the agent
    #[arg(long, conflicts_with = "keep_conflicts")]
    agent: bool,
    /// Leave any conflicts in the worktree for you
    #[arg(long)]
    keep_conflicts: bool,
    /// Use the branches that you have already
    #[arg(long)]
    no_fetch: bool,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let project = Place::here()?.project;
    let mut sessions =
        if arguments.all { Session::all(&project)? } else { vec![arguments.pick.session()?] };
    sessions.retain(|session| {
        !arguments.all || (session.has_worktree() && session.record.base_branch.is_some())
    });
    if sessions.is_empty() {
        console::notice("there is no session to bring up to date");
    }
    if !arguments.no_fetch {
        ship::fetch_bases(&project, &sessions)?;
    }
    let mut code = ExitCode::SUCCESS;
    for session in &sessions {
        match sync(session, arguments) {
            Ok(true) => {}
            Ok(false) => code = ExitCode::FAILURE,
            Err(error) => code = console::report(&error),
        }
    }
    Ok(code)
}

/// Says whether the user has nothing left to do.
fn sync(session: &Session, arguments: &Arguments) -> Result<bool> {
    let request = SyncRequest {
        method: arguments
            .rebase
            .then_some(Method::Rebase)
            .or(arguments.merge.then_some(Method::Merge)),
        on_conflict: match (arguments.agent, arguments.keep_conflicts) {
            (true, _) => OnConflict::Agent,
            (_, true) => OnConflict::Keep,
            _ => OnConflict::Stop,
        },
        fetches: !arguments.no_fetch,
    };
    let mut is_settled = true;
    for step in ship::sync(session, request, &console::notice)? {
        let news = match step {
            Synced::UpToDate { with } => format!("up to date with {with}."),
            Synced::Updated { with, method, checkpoint } => {
                let verb = if method == Method::Rebase { "rebased onto" } else { "merged in" };
                format!("{verb} {with}. Checkpoint {checkpoint} has the files from before.")
            }
            Synced::Conflicted { with, paths, checkpoint, conclusion } => {
                is_settled = arguments.agent;
                let next = match arguments.agent {
                    true => "The agent has been asked to resolve them".into(),
                    false => format!("Resolve them in its worktree, then {conclusion}"),
                };
                format!(
                    "conflicts with {with} in {}. {next}. Checkpoint {checkpoint} has the files from before.",
                    text::some_of(paths)
                )
            }
        };
        console::print(format!("{}: {}", session.name(), text::harmless(news)))?;
    }
    Ok(is_settled)
}
