//! `git tutti sandbox`

use std::path::Path;

use anyhow::Result;

use crate::base::bytes::Bytes;
use crate::base::text;
use crate::cli::console::{self, ATTENTION, BOLD, DIM};
use crate::cli::sessions::Pick;
use crate::sandbox::Role;

/// Show what a session's programs can see and write
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    pick: Pick,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let session = arguments.pick.session()?;
    session.require_worktree()?;
    let rules = session.policy(Role::Command)?.describe();
    if arguments.json {
        return console::print_json(&rules);
    }
    if !rules.enabled {
        let name = session.name();
        return console::print(format!(
            "{ATTENTION}Session {name} has no sandbox.{ATTENTION:#} Its programs have all your rights."
        ));
    }
    let sections = [
        ("Writable", "and the agent's private home", &rules.writable),
        ("Private", "writable, but your own copy never changes", &rules.private),
        ("Read-only", "and everything not listed", &rules.read_only),
        ("Redacted", "readable without the credentials in them", &rules.redacted),
        ("Hidden", "and other processes and their sockets", &rules.hidden),
    ];
    for (title, note, paths) in sections.into_iter().filter(|(_, _, paths)| !paths.is_empty()) {
        console::print(format!("{BOLD}{title}{BOLD:#} {DIM}({note}){DIM:#}"))?;
        for path in paths {
            console::print(format!("  {}", from_home(path, &session.project.user.home)))?;
        }
        console::print("")?;
    }
    console::print(
        "The network is open. To change these rules, set sandbox.read, sandbox.write,\n\
         sandbox.hide or sandbox.env with `git tutti config edit --user`.",
    )
}

fn from_home(path: &Bytes, home: &Path) -> String {
    let short = path.path().strip_prefix(home).map(|rest| Path::new("~").join(rest));
    text::path(short.as_deref().unwrap_or(path.path()))
}
