//! What the hooks do.

use anyhow::Result;

use crate::base::bytes;
use crate::repo::{Place, Project};
use crate::trust::{self, State, Subject};

/// Ends each consent whose files have changed in the main checkout, and gives a notice for it.
pub fn notices() -> Result<Vec<String>> {
    if std::env::var_os("TUTTI_SESSION").is_some() {
        return Ok(Vec::new());
    }
    let Place { project, session: None, .. } = Place::here()? else { return Ok(Vec::new()) };
    let is_passing = || old_files_are_passing_through(&project);
    let mut notices = Vec::new();
    for subject in Subject::ALL {
        let Some(consent) = trust::notice_change_unless(&project, subject, is_passing)? else {
            continue;
        };
        let (title, command) = (consent.title(), subject.command());
        notices.push(match (consent.state(), subject) {
            (State::Absent, _) => format!("{title} is gone, so your approval of it is revoked"),
            (_, Subject::Config) => format!("{title} or a file that it covers has changed, so your approval is revoked; review it with `{command}`"),
            (_, Subject::Extensions) => format!("{title} has changed, so your approval is revoked; review it with `{command}`"),
        });
    }
    Ok(notices)
}

fn old_files_are_passing_through(project: &Project) -> Result<bool> {
    let git_dir = project.git(["rev-parse", "--absolute-git-dir"]).line()?;
    let git_dir = bytes::as_path(&git_dir);
    let has_any = |names: &[&str]| names.iter().any(|name| git_dir.join(name).exists());
    // Until an automatic stash is applied, the user's own edits are missing too.
    if has_any(&["BISECT_START", "rebase-merge/autostash", "rebase-apply/autostash"])
        || project.commit("MERGE_AUTOSTASH")?.is_some()
    {
        return Ok(true);
    }
    let Some(rebase) = ["rebase-merge", "rebase-apply"].into_iter().find(|name| has_any(&[name]))
    else {
        return Ok(false);
    };
    // A rebase is back on its branch by its last hook, and one that only fast-forwards has no other.
    let start = fs_err::read_to_string(git_dir.join(rebase).join("orig-head")).unwrap_or_default();
    let is_ahead =
        project.git(["merge-base", "--is-ancestor", "--end-of-options", start.trim(), "HEAD"]);
    Ok(!project.git(["symbolic-ref", "--quiet", "HEAD"]).succeeds()? && !is_ahead.succeeds()?)
}
