//! Saving `tutti.toml`, which approves what the user wrote and nothing else.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;

use anyhow::Result;

use super::approved::Request;
use super::ledger::Ledger;
use super::{Consent, State, Subject, check};
use crate::base::files;
use crate::config::{self, PROJECT_FILE, WORKTREE_INCLUDE};
use crate::refuse;
use crate::repo::{Git, Project};

/// A change to `tutti.toml`, from reading the file to saving it.
pub struct Editing<'a> {
    project: &'a Project,
    text: Option<Vec<u8>>,
    before: Consent,
}

impl<'a> Editing<'a> {
    pub fn begin(project: &'a Project) -> Result<Self> {
        let before = check(project)?;
        let text = match &before.request {
            Ok(request) => request.bundle.content(PROJECT_FILE).map(Vec::from),
            Err(_) => config::read(&project.root, PROJECT_FILE)?,
        };
        Ok(Self { project, text, before })
    }

    /// The file as it was, if there was one.
    pub fn text(&self) -> Option<&[u8]> {
        self.text.as_deref()
    }

    /// Saves a text that the user wrote or was shown. That approves it, unless there was anything
    /// unapproved before, or anything changed meanwhile.
    pub fn save(self, text: &[u8]) -> Result<Consent> {
        let request =
            Request::with_config(&self.project.root, Some(text.into()), &BTreeSet::new())?;
        let is_all_theirs = self.adds_only_their_own(&request)?;
        self.write(text)?;
        if is_all_theirs {
            Ledger::of(self.project, Subject::Config).approve(&request.bundle)?;
        }
        check(self.project)
    }

    /// Saves a text that nobody has read.
    pub fn save_unapproved(self, text: &[u8]) -> Result<Consent> {
        self.write(text)?;
        check(self.project)
    }

    fn adds_only_their_own(&self, after: &Request) -> Result<bool> {
        let (Ok(before), State::Approved | State::Absent) =
            (&self.before.request, self.before.state())
        else {
            return Ok(false);
        };
        let now = check(self.project)?;
        let (old, new) = (before.bundle.paths(), after.bundle.paths());
        // A file that only one of them covers was named, or dropped, by the user.
        let is_theirs = |path: &[u8]| {
            path == PROJECT_FILE.as_bytes()
                || (path != WORKTREE_INCLUDE.as_bytes() && old.contains(path) != new.contains(path))
        };
        Ok((now.state(), now.digest()) == (self.before.state(), self.before.digest())
            && before.bundle.differences(&after.bundle).iter().all(|path| is_theirs(path)))
    }

    /// Keeps what someone else wrote to the file meanwhile.
    fn write(&self, text: &[u8]) -> Result<()> {
        let path = self.project.root.join(PROJECT_FILE);
        let now = config::read(&self.project.root, PROJECT_FILE)?;
        let text = if now == self.text {
            text.into()
        } else {
            self.merge(text, &now.unwrap_or_default())?
        };
        let mode = path.metadata().map_or(0o644, |metadata| metadata.permissions().mode());
        files::write_durably(&path, &text, mode)
    }

    fn merge(&self, ours: &[u8], theirs: &[u8]) -> Result<Vec<u8>> {
        let folder = tempfile::tempdir()?;
        let sides = [("ours", ours), ("base", self.text().unwrap_or_default()), ("theirs", theirs)];
        sides.iter().try_for_each(|(name, text)| fs_err::write(folder.path().join(name), text))?;
        let merged = Git::at(folder.path(), ["merge-file", "--stdout"])
            .args(sides.map(|(name, _)| name))
            .outcome()?;
        if !merged.status.success() {
            refuse!("{PROJECT_FILE} changed meanwhile in the same lines, so nothing was saved"; "make your change again");
        }
        Ok(merged.stdout)
    }
}
