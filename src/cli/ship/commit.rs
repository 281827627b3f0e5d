//! `git tutti commit`

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::diff::pathspecs;
use crate::base::bytes::Bytes;
use crate::base::{files, text};
use crate::cli::console;
use crate::cli::editor;
use crate::cli::sessions::{self, Pick};
use crate::session::Session;
use crate::ship::{self, CommitRequest};

/// Commit the session's changes as you
///
/// The project's hooks run in the sandbox. If you sign your commits, this one is signed outside it.
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    pick: Pick,
    /// The message; repeat it for more paragraphs [default: from your editor]
    #[arg(short, long, allow_hyphen_values = true)]
    message: Vec<String>,
    /// Skip the pre-commit and commit-msg hooks
    #[arg(short, long)]
    no_verify: bool,
    /// Only these files, folders or patterns [default: everything]
    paths: Vec<PathBuf>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let (session, place) = arguments.pick.with_place()?;
    let paths = pathspecs(&arguments.paths, |paths| sessions::paths(&session, &place, paths))?;
    let draft = session.private().join("COMMIT_EDITMSG");
    let message = match arguments.message.as_slice() {
        [] => ask_for_message(&session, &paths, &draft)?,
        paragraphs => paragraphs.join("\n\n"),
    };
    let committed =
        ship::commit(&session, &CommitRequest { message, paths, no_verify: arguments.no_verify })?;
    files::remove_all(&draft)?;
    if !committed.output.is_empty() {
        eprintln!("{}", committed.output);
    }
    let (branch, id) = (session.branch(), super::short(committed.id));
    console::print(format!(
        "[{branch} {id}{}] {}",
        if committed.signed { ", signed" } else { "" },
        committed.subject
    ))
}

/// `draft` outlives a commit that fails, so the message need not be written again.
fn ask_for_message(session: &Session, paths: &[Bytes], draft: &Path) -> Result<String> {
    let diff = ship::changes_to_commit(session, paths)?;
    let written = || {
        let text = String::from_utf8_lossy(&fs_err::read(draft).unwrap_or_default()).into_owned();
        let lines =
            text.trim_start_matches('\u{feff}').lines().filter(|line| !line.starts_with('#'));
        lines.collect::<Vec<_>>().join("\n").trim().to_owned()
    };
    let listed = diff
        .files
        .iter()
        .map(|file| format!("#\t{} {}\n", file.status().letter(), text::visible(&file.path)));
    let help = "# Lines that start with # are left out, and an empty message commits nothing.\n#\n";
    fs_err::write(draft, format!("{}\n{help}{}", written(), listed.collect::<String>()))?;
    editor::edit(&session.project.root, draft, "give the message with -m")?;
    Ok(written())
}
