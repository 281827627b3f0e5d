//! `git tutti prune`

use anstyle::Style;
use anyhow::Result;
use bytesize::ByteSize;
use serde_json::json;

use super::Pick;
use crate::base::{progress, text};
use crate::cli::console;
use crate::config::UserConfig;
use crate::refuse;
use crate::repo::Place;
use crate::session::{self, Prunable, Session, Spare};

/// Delete archived sessions for good, with their checkpoints
///
/// Shows what would go, and asks. A branch is kept if it has commits that no other branch has.
/// The spare checkout that a large project keeps for its next session goes too.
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
    let spare = Spare::of(&project, &UserConfig::load(&project)?)?;
    let spare = (arguments.pick.session.is_none() && spare.path().exists()).then_some(spare);
    let spare_size = spare.as_ref().map(|spare| session::disk_use(spare.path()));
    if arguments.json {
        let describe = |one: &Prunable| json!({"name": one.session.name(), "checkpoints": one.checkpoints, "bytes": one.bytes, "keeps_branch": one.unmerged_commits > 0, "loses_commits_in": one.lost_commits});
        console::print_json(&doomed.iter().map(describe).collect::<Vec<_>>())?;
    } else if doomed.is_empty() && spare.is_none() {
        return console::print("There is nothing to prune.");
    } else {
        console::print_table(
            ["SESSION", "CHECKPOINTS", "FREES", "BRANCH", "LOSES COMMITS IN"],
            doomed.iter().map(row).chain(spare_size.map(spare_row)).collect(),
        )?;
    }
    if arguments.dry_run || (arguments.json && !arguments.yes) {
        return Ok(());
    }
    let count = match (doomed.len(), &spare) {
        (0, Some(_)) => "the spare checkout".to_owned(),
        (count, Some(_)) => format!("{} and the spare checkout", text::count(count, "session")),
        (count, None) => text::count(count, "session"),
    };
    if !arguments.yes && !console::confirm(&format!("Delete {count} for good?"))? {
        refuse!("nothing was deleted"; "to delete without being asked, run `git tutti prune --yes`");
    }
    let freed = progress::during("deleting", || {
        spare.as_ref().map_or(Ok(()), Spare::remove)?;
        session::prune(&project, doomed)
    })? + spare_size.unwrap_or(0);
    console::notice(&format!("deleted {count}, which freed {}", ByteSize(freed)));
    Ok(())
}

fn spare_row(bytes: u64) -> [(Style, String); 5] {
    [
        "(spare checkout)".into(),
        String::new(),
        ByteSize(bytes).to_string(),
        String::new(),
        String::new(),
    ]
    .map(|cell| (Style::new(), cell))
}

fn row(one: &Prunable) -> [(Style, String); 5] {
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
        one.lost_commits.join(", "),
    ]
    .map(|cell| (Style::new(), cell))
}
