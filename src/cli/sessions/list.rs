//! `git tutti list`

use anstyle::Style;
use anyhow::Result;
use serde::Serialize;

use crate::base::bytes::Bytes;
use crate::base::text;
use crate::cli::console;
use crate::repo::Place;
use crate::session::{Session, Status};

/// List the sessions
#[derive(clap::Args)]
pub struct Arguments {
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
pub struct Description {
    name: String,
    id: String,
    branch: String,
    path: Bytes,
    agent: String,
    #[serde(flatten)]
    status: Status,
}

pub fn describe(session: &Session) -> Result<Description> {
    Ok(Description {
        name: session.name().into(),
        id: session.record.id.clone(),
        branch: session.branch(),
        path: session.worktree().into(),
        agent: session.record.agent.name().into(),
        status: session.status()?,
    })
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let sessions = Session::all(&Place::here()?.project)?;
    let all = sessions.iter().map(describe).collect::<Result<Vec<_>>>()?;
    if arguments.json {
        return console::print_json(&all);
    }
    let row = |one: Description| {
        [one.name, one.status.state.to_string(), text::visible(one.agent)]
            .map(|cell| (Style::new(), cell))
    };
    console::print_table(["NAME", "STATE", "AGENT"], all.into_iter().map(row).collect())
}
