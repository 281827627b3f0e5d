//! `git tutti prune`

use anstyle::Style;
use anyhow::Result;
use bytesize::ByteSize;
use serde_json::json;

use super::Pick;
use crate::base::text;
use crate::cli::console;
use crate::refuse;
use crate::repo::Place;
use crate::session::{self, Prunable, Session};

/// Delete archived sessions for good, with their checkpoints
///
/// Shows what would go, and asks. A branch is kept if it has commits that no other branch has.
#[derive(clap::Args)]
#[command(mut_arg("session", |arg| arg.help("Only this session [default: all that are archived]")))]
pub struct Arguments {
    #[command(flatten)]
    pick: Pick,
    /// Delete without asking
    #[arg(short, long)]
    yes: bool,
    /// Only show what would go
    #[arg(short = 'n', long, conflicts_with = "yes")]
    dry_run: bool,
    /// Show it as JSON; deletes only with --yes
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let project = Place::here()?.project;
    if !arguments.dry_run {
        session::sweep(&project)?;
    }
    let mut doomed = session::prunable(&project)?;
    if let Some(name) = &arguments.pick.session {
        let session = Session::named(&project, name)?;
        doomed.retain(|other| other.session.name() == session.name());
        if doomed.is_empty() {
            refuse!("session {} is not archived, so it was not deleted", session.name(); "run `git tutti archive -s {}` first", session.name());
        }
    }
    if arguments.json {
        let describe = |one: &Prunable| json!({"name": one.session.name(), "checkpoints": one.checkpoints, "bytes": one.bytes, "keeps_branch": one.unmerged_commits > 0});
        console::print_json(&doomed.iter().map(describe).collect::<Vec<_>>())?;
    } else if doomed.is_empty() {
        return console::print("There is nothing to prune.");
    } else {
        console::print_table(
            ["SESSION", "CHECKPOINTS", "FREES", "BRANCH"],
            doomed.iter().map(row).collect(),
        )?;
    }
    if arguments.dry_run || (arguments.json && !arguments.yes) {
        return Ok(());
    }
    let count = text::count(doomed.len(), "session");
    if !arguments.yes && !console::confirm(&format!("Delete {count} for good?"))? {
        refuse!("nothing was deleted"; "to delete without being asked, run `git tutti prune --yes`");
    }
    let freed = session::prune(&project, doomed)?;
    console::notice(&format!("deleted {count}, which freed {}", ByteSize(freed)));
    Ok(())
}

fn row(one: &Prunable) -> [(Style, String); 4] {
    let branch = match one.unmerged_commits {
        0 => format!("{} is deleted", one.session.branch()),
        commits => format!(
            "{} stays, with {}",
            one.session.branch(),
            text::count(commits, "unmerged commit")
        ),
    };
    [
        one.session.name().into(),
        one.checkpoints.to_string(),
        ByteSize(one.bytes).to_string(),
        branch,
    ]
    .map(|cell| (Style::new(), cell))
}
