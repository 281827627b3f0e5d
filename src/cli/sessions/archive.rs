//! `git tutti archive` and `unarchive`

use anyhow::Result;

use super::{CONSOLE, Pick};
use crate::base::text;
use crate::cli::console;
use crate::cli::project::consent_for_use;
use crate::refuse;
use crate::repo::Place;
use crate::session::{OnLoss, Session};
use crate::trust::{self, Approved};

/// Stop a session, run its teardown and remove its worktree
///
/// Its branch, checkpoints and small ignored files are kept, so `git tutti unarchive` brings it back.
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    pick: Pick,
    /// Every session whose work its base branch has in full, squash merges included
    #[arg(long, conflicts_with_all = ["session", "discard"])]
    merged: bool,
    /// Go on even if something cannot be saved, such as an oversized file
    #[arg(long)]
    discard: bool,
    /// Do not run the teardown
    #[arg(long)]
    no_teardown: bool,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    if arguments.merged {
        return archive_merged(arguments);
    }
    archive_one(arguments.pick.session()?, arguments)
}

fn archive_merged(arguments: &Arguments) -> Result<()> {
    let merged = crate::ship::finished(&Place::here()?.project, &console::notice)?;
    if merged.is_empty() {
        console::notice("no session is merged; after a merge on GitHub, run `git fetch` first");
    }
    // One that cannot be archived must not keep back the others, now and at every later run.
    let results = merged.into_iter().map(|session| {
        let name = session.name().to_owned();
        archive_one(session, arguments).map_err(|error| (console::report(&error), name).1)
    });
    let kept: Vec<_> = results.filter_map(Result::err).collect();
    if !kept.is_empty() {
        refuse!("could not archive {}", text::some_of(kept); "archive each with `git tutti archive -s NAME` once that is fixed");
    }
    Ok(())
}

fn archive_one(mut session: Session, arguments: &Arguments) -> Result<()> {
    if session.is_archived() {
        return console::print(format!("{} is archived already.", session.name()));
    }
    let approved = if arguments.no_teardown { None } else { teardown_consent(&session)? };
    let on_loss = if arguments.discard { OnLoss::Discard } else { OnLoss::Refuse };
    archive(&mut session, approved.as_ref(), on_loss)
}

/// Offers the review only if there is a teardown to gain by it.
fn teardown_consent(session: &Session) -> Result<Option<Approved>> {
    let mut consent = trust::check(&session.project)?;
    if consent.skips_teardown() {
        consent = consent_for_use(&session.project)?;
    }
    if consent.skips_teardown() {
        console::notice("skipped the teardown, as tutti.toml is not approved");
    }
    Ok(consent.into_approved())
}

fn archive(session: &mut Session, approved: Option<&Approved>, on_loss: OnLoss) -> Result<()> {
    let archived = session.archive(approved, on_loss, &CONSOLE)?;
    for (what, paths) in
        [("dropped the ignored folders", archived.dropped), ("discarded", archived.discarded)]
    {
        if !paths.is_empty() {
            console::notice(&format!(
                "{what}: {}",
                paths.iter().map(text::visible).collect::<Vec<_>>().join(", ")
            ));
        }
    }
    console::print(format!(
        "Archived {0}. Its branch {1} stays, and `git tutti unarchive -s {0}` brings it back.",
        session.name(),
        session.branch()
    ))
}

pub fn unarchive(pick: &Pick) -> Result<()> {
    let mut session = pick.among(&Place::here()?, |session| !session.has_worktree())?;
    let consent = consent_for_use(&session.project)?;
    super::setup::say_what_is_skipped(&consent);
    session.unarchive(consent.approved(), &CONSOLE)?;
    console::print(format!(
        "{0} is back. `git tutti resume -s {0}` starts its agent.",
        session.name()
    ))
}
