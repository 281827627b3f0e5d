//! `git tutti restore` and `undo`

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use crate::base::text;
use crate::checkpoint::Restored;
use crate::cli::console;
use crate::cli::sessions::{self, Pick};
use crate::session::{Restore, RestoreTarget, Session};

/// Put a session's files back as they were at a checkpoint
///
/// Whatever this overwrites or removes is saved first, and `git tutti undo` puts it back. Commits,
/// the index and ignored files stay as they are.
#[derive(clap::Args)]
pub struct Arguments {
    /// The checkpoint, from `git tutti checkpoints`
    id: u32,
    /// Only these files and folders
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    common: Undo,
}

/// Take back the last restore, or the last undo
#[derive(clap::Args)]
pub struct Undo {
    #[command(flatten)]
    pick: Pick,
    /// Stop the agent's turn first, instead of refusing while it works
    #[arg(long)]
    interrupt: bool,
    /// Print {"saved_as", "written", "removed"}
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let ((session, place), id) = (arguments.common.pick.with_place()?, arguments.id);
    let paths = sessions::paths(&session, &place, &arguments.paths)?;
    let restored = restore(&session, RestoreTarget::Checkpoint { id, paths }, &arguments.common)?;
    let later = session.commits_since(&restored)?;
    if !later.is_empty() {
        let list: String =
            later.iter().map(|commit| format!("\n  {}", text::visible(commit))).collect();
        console::notice(&format!(
            "only files were restored; these later commits stay on the branch:{list}"
        ));
    }
    report(&restored, &format!("Restored checkpoint {id}"), &arguments.common)
}

pub fn undo(arguments: &Undo) -> Result<()> {
    let restored = restore(&arguments.pick.session()?, RestoreTarget::Undo, arguments)?;
    report(&restored, "Took back the last restore", arguments)
}

fn restore(session: &Session, target: RestoreTarget, arguments: &Undo) -> Result<Restored> {
    let restored = session.restore(Restore { target, interrupt: arguments.interrupt })?;
    if !restored.kept_repositories.is_empty() {
        console::notice(&format!(
            "kept the git history in {}",
            text::some_of(&restored.kept_repositories)
        ));
    }
    if let Some(operation) = session.unfinished_operation() {
        console::notice(&format!(
            "the session is still in the middle of a {operation}; `git {operation} --abort` there ends that"
        ));
    }
    Ok(restored)
}

fn report(restored: &Restored, what: &str, arguments: &Undo) -> Result<()> {
    if arguments.json {
        let Restored { saved_as, written, removed, .. } = restored;
        let fields = json!({ "saved_as": saved_as, "written": written, "removed": removed });
        return console::print_json(&fields);
    }
    let (written, removed) = (text::count(restored.written.len(), "file"), restored.removed.len());
    console::print(format!("{what}: wrote {written} and removed {removed}."))?;
    console::print(format!(
        "The files before that are checkpoint {}; `git tutti undo` puts them back.",
        restored.saved_as
    ))
}
