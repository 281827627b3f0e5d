//! `git tutti install`, `uninstall`, and the command that the hooks run.

use anyhow::Result;

use crate::cli::console;
use crate::onboard::hooks::{self, Hooks, TeamEntries};
use crate::repo::{Place, Project, UserFolders};

/// Add the git hooks that tell you when a pull or a switch changes tutti.toml
///
/// Hooks that are there already keep working. This approves nothing.
#[derive(clap::Args)]
pub struct Install {
    /// Write entries to commit, for husky, lefthook or pre-commit, or else a bootstrap script
    #[arg(long, conflicts_with = "global")]
    team: bool,
    /// Cover every repository that you clone from now on
    #[arg(long)]
    global: bool,
}

/// Remove the git hooks, leaving what was there before
#[derive(clap::Args)]
pub struct Uninstall {
    /// Undo `install --global`
    #[arg(long)]
    global: bool,
}

impl Install {
    pub fn run(self) -> Result<()> {
        if self.global {
            return console::print(hooks::install_globally(&UserFolders::from_environment()?)?);
        }
        let project = Place::here()?.project;
        if !self.team {
            return console::print(
                Hooks::of(&project)?.install()?.unwrap_or("The hooks are already installed".into()),
            );
        }
        let TeamEntries { written, next_step } = hooks::install_for_team(&project)?;
        if written.is_empty() {
            return console::print(format!("The entries are already there; {next_step}"));
        }
        console::print(format!("Wrote {}\nCommit that; then {next_step}", written.join(", ")))
    }
}

impl Uninstall {
    pub fn run(self) -> Result<()> {
        if self.global {
            let removed = hooks::uninstall_globally(&UserFolders::from_environment()?)?;
            return console::print(if removed {
                "Removed the global hooks"
            } else {
                "There were no global hooks to remove"
            });
        }
        let project = Place::here()?.project;
        let hooks = Hooks::of(&project)?;
        console::print(if hooks.uninstall()? {
            "Removed the hooks"
        } else {
            "There were no hooks to remove"
        })?;
        if hooks.missing()?.is_empty() {
            console::notice(
                "git still calls git tutti here, through committed entries or `install --global`",
            );
        }
        Ok(())
    }
}

/// Follows an approval. It changes nothing that others see, and its failure is only a notice.
pub fn add_missing_hooks(project: &Project) {
    let add = || {
        let hooks = Hooks::of(project)?;
        if hooks.is_private()? {
            return hooks.install();
        }
        let offer = "to hear when a pull changes tutti.toml, run `git tutti install`; it adds to the hooks in core.hooksPath";
        Ok(hooks.missing()?.first().map(|_| offer.to_owned()))
    };
    if let Some(notice) =
        add().unwrap_or_else(|error| Some(format!("cannot install the hooks: {error:#}")))
    {
        console::notice(&notice);
    }
}

/// Never fails, since that would fail the git command that ran the hook.
pub fn hook() {
    for notice in hooks::notices().unwrap_or_default() {
        console::notice(&notice);
    }
}
