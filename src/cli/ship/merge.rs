//! `git tutti merge`

use anyhow::Result;

use crate::base::text;
use crate::cli::console;
use crate::cli::sessions::Pick;
use crate::ship::{self, MergeRequest, Strategy};

/// Land the session's commits on your local base branch
///
/// Nothing is pushed, and the session stays. If the merge would conflict, or touch uncommitted work
/// in your checkout, nothing changes.
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    pick: Pick,
    /// Make one commit of them all
    #[arg(long, group = "strategy")]
    squash: bool,
    /// Put a copy of each commit on top of the branch
    #[arg(long, group = "strategy")]
    rebase: bool,
    /// Make a merge commit even if the branch could be fast-forwarded
    #[arg(long, group = "strategy")]
    no_ff: bool,
    /// The message of the merge or squash commit
    #[arg(short, long, allow_hyphen_values = true, conflicts_with = "rebase")]
    message: Option<String>,
    /// Another local branch to land on
    #[arg(long, value_name = "BRANCH")]
    into: Option<String>,
    /// Allow commits that add files that setup copied, such as .env
    #[arg(long)]
    with_copied_files: bool,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let Arguments { pick, squash, rebase, no_ff, message, into, with_copied_files } = arguments;
    let strategy = match (squash, rebase, no_ff) {
        (true, ..) => Strategy::Squash,
        (_, true, _) => Strategy::Rebase,
        (.., true) => Strategy::MergeCommit,
        _ => Strategy::Merge,
    };
    let (session, request) =
        (pick.session()?, MergeRequest { strategy, message, into, with_copied_files });
    let merged = ship::merge(&session, &request, &console::notice)?;
    let [before, after] = [merged.before, merged.after].map(super::short);
    console::print(format!(
        "Merged {0} into {1} ({before}..{after}). `git tutti archive -s {0}` puts the session away.",
        session.name(),
        text::visible(&merged.branch)
    ))
}
