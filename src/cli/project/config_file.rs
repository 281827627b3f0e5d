//! Changing and saving either config file.

use anyhow::{Context, Result};

use super::review;
use crate::base::{Problem, text};
use crate::cli::console::{self, GOOD};
use crate::cli::editor;
use crate::config::edit::{self, KeyPath};
use crate::config::{self, PROJECT_FILE, ProjectConfig, UserConfig};
use crate::refuse;
use crate::repo::{Project, UserFolders};
use crate::trust::{Consent, Editing, State};

pub enum Target {
    Project(Project),
    User(UserFolders),
}

impl Target {
    pub fn name(&self) -> String {
        match self {
            Self::Project(_) => PROJECT_FILE.into(),
            Self::User(user) => text::path(UserConfig::path(user)),
        }
    }

    pub fn validate(&self, bytes: &[u8]) -> Result<()> {
        match self {
            Self::Project(_) => drop(ProjectConfig::parse(bytes)?),
            Self::User(user) => drop(UserConfig::parse(bytes, user, None)?),
        }
        Ok(())
    }

    /// Saves what `change` makes of the file's bytes, if that is valid.
    pub fn change(&self, change: impl FnOnce(&[u8]) -> Result<Vec<u8>>) -> Result<()> {
        let valid =
            |bytes: Vec<u8>| self.validate(&bytes).context("nothing was saved").map(|()| bytes);
        match self {
            Self::Project(project) => {
                let editing = Editing::begin(project)?;
                let after = valid(change(editing.text().unwrap_or_default())?)?;
                if after == editing.text().unwrap_or_default() {
                    return console::print(format!("{PROJECT_FILE} is unchanged"));
                }
                finish_saving(project, editing.save(&after)?)
            }
            Self::User(user) => {
                let before = UserConfig::read(user)?.unwrap_or_default();
                let after = valid(change(&before)?)?;
                UserConfig::save(user, &before, &after)?;
                console::print(format!("Saved {}", self.name()))
            }
        }
    }

    pub fn set(&self, key: &KeyPath, value: &str) -> Result<()> {
        self.change(|before| {
            let ignored = |bytes: &[u8]| match self {
                Self::Project(_) => ProjectConfig::parse(bytes).map(|parsed| parsed.ignored).ok(),
                Self::User(_) => None,
            };
            let known = ignored(before);
            let accepts = |after: &[u8]| {
                self.validate(after)?;
                let is_new = |new: &config::Ignored| known.as_ref().is_some_and(|known| known.iter().all(|old| old.key != new.key));
                match ignored(after).into_iter().flatten().find(is_new) {
                    Some(new) => refuse!("{}: {}", new.key, new.why; "if it is a setting of your own, add --user"),
                    None => Ok(()),
                }
            };
            edit::set(&self.name(), before, key, value, accepts).with_context(|| format!("cannot set {key}"))
        })
    }

    /// The editor works on a copy, so that what a pull brings meanwhile is not taken for the user's.
    pub fn edit(&self) -> Result<()> {
        let (folder, name) = match self {
            Self::Project(project) => (&project.root, PROJECT_FILE),
            Self::User(user) => (&user.home, "config.toml"),
        };
        let scratch = tempfile::Builder::new().prefix("git-tutti-").tempdir()?;
        let (copy, mut is_edited) = (scratch.path().join(name), false);
        let saved = self.change(|before| {
            fs_err::write(&copy, before)?;
            loop {
                editor::edit(folder, &copy, "use `git tutti config set KEY VALUE`")?;
                let after = fs_err::read(&copy)?;
                is_edited = after != before;
                match self.validate(&after) {
                    Err(error) if console::confirm(&format!("{error}. Edit it again?"))? => {}
                    _ => return Ok(after),
                }
            }
        });
        match saved {
            Err(error) if is_edited => {
                let kept = format!("your text is in {}", text::path(scratch.keep().join(name)));
                Err(Problem::of(&error).fix(kept).into())
            }
            saved => saved,
        }
    }
}

/// Says what saving did, and offers the review if it did not approve.
pub fn finish_saving(project: &Project, mut consent: Consent) -> Result<()> {
    if consent.is_due() && console::can_ask() {
        console::notice(&format!(
            "saved {PROJECT_FILE}, but it asks for more than what you just wrote"
        ));
        consent = review::decide(project, consent, "Approve")?;
    }
    match consent.state() {
        State::Approved => {
            console::print(format!("{GOOD}Saved and approved{GOOD:#} {PROJECT_FILE}"))
        }
        _ => console::print(format!(
            "Saved {PROJECT_FILE}. It is not approved; review it with `git tutti trust`"
        )),
    }
}

pub fn save_unread(editing: Editing, text: &[u8]) -> Result<()> {
    editing.save_unapproved(text)?;
    console::print(format!("Wrote {PROJECT_FILE}; review and approve it with `git tutti trust`"))
}
