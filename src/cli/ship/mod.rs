//! Commands that show a session's work, give the agent feedback on it, and ship it.

mod comment;
mod commit;
mod diff;
pub mod diff_query;
pub mod list;
mod merge;
mod pager;
mod pull_request;
mod push;
mod send;
mod status;
mod sync;

use std::process::ExitCode;

use anyhow::Result;

use crate::repo::Place;
use crate::session::Session;
use crate::ship;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    List(list::Arguments),
    Status(status::Arguments),
    Diff(diff::Arguments),
    Comment(comment::Add),
    Comments(comment::Manage),
    Send(send::Arguments),
    Commit(commit::Arguments),
    Push(push::Arguments),
    Pr(pull_request::Arguments),
    Sync(sync::Arguments),
    Merge(merge::Arguments),
    #[command(hide = true, name = ship::REFRESH_COMMAND)]
    Refresh {
        sessions: Vec<String>,
    },
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Send(arguments) => return send::run(arguments),
            Self::Sync(arguments) => return sync::run(&arguments),
            Self::List(arguments) => list::run(&arguments),
            Self::Status(arguments) => status::run(&arguments),
            Self::Diff(arguments) => diff::run(&arguments),
            Self::Comment(arguments) => comment::add(&arguments),
            Self::Comments(arguments) => comment::manage(&arguments),
            Self::Commit(arguments) => commit::run(&arguments),
            Self::Push(arguments) => push::run(&arguments),
            Self::Pr(arguments) => pull_request::run(arguments),
            Self::Merge(arguments) => merge::run(arguments),
            Self::Refresh { sessions } => refresh(&sessions),
        }?;
        Ok(ExitCode::SUCCESS)
    }
}

/// One session's failure does not keep the others from their news.
fn refresh(names: &[String]) -> Result<()> {
    let project = Place::here()?.project;
    let refresh = |name: &String| ship::refresh_in_background(&Session::named(&project, name)?);
    names.iter().map(refresh).collect::<Vec<_>>().into_iter().collect()
}

fn short(commit: gix::ObjectId) -> String {
    commit.to_hex_with_len(7).to_string()
}
