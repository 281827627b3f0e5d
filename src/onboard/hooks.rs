//! The git hooks that give early notice of a changed config. Consent does not depend on them.

mod file;
mod global;
mod notice;
mod team;

use std::path::{Path, PathBuf};

use anyhow::Result;

pub use global::{install_globally, uninstall_globally};
pub use notice::notices;
pub use team::{TeamEntries, install_for_team};

use crate::base::{bytes, text};
use crate::refuse;
use crate::repo::{Git, Project};
use file::HookFolder;

/// `post-rewrite` is the only one that `pull --rebase` fires once it has finished.
const EVENTS: [&str; 3] = ["post-merge", "post-checkout", "post-rewrite"];
/// What any form of our hook runs.
const CALL: &str = "git-tutti hook";
const CONFIG_SECTION: &str = "hook.tutti";
const FIRST_GIT_WITH_CONFIG_HOOKS: (u32, u32) = (2, 54);

/// The shell command that calls us, and does nothing where git tutti is not installed.
fn command() -> &'static str {
    file::line().trim_end().trim_end_matches(" # git tutti")
}

/// The major and minor version of the git on `PATH`.
pub fn git_version() -> Result<(u32, u32)> {
    let line = Git::at(Path::new("/"), ["version"]).line()?;
    let line = String::from_utf8_lossy(&line);
    let mut numbers = line.split([' ', '.']).filter_map(|part| part.parse().ok());
    Ok((numbers.next().unwrap_or(0), numbers.next().unwrap_or(0)))
}

fn git_has_config_hooks() -> Result<bool> {
    Ok(git_version()? >= FIRST_GIT_WITH_CONFIG_HOOKS)
}

/// Git's config in one scope, `--local` or `--global`.
struct ConfigScope<'a>(&'a Path, &'a str);

impl ConfigScope<'_> {
    fn git(&self, args: &[&str]) -> Git {
        Git::at(self.0, ["config", self.1]).args(args)
    }

    fn path(&self, key: &str) -> Result<Option<PathBuf>> {
        Ok(self
            .git(&["--includes", "--path", key])
            .answer()?
            .map(|path| bytes::as_path(&path).to_owned()))
    }

    fn add_hook(&self) -> Result<()> {
        self.remove_hook()?;
        // Git appends the hook's arguments, which `:` takes and ignores.
        self.git(&[&format!("{CONFIG_SECTION}.command"), &format!("{}; :", command())]).run()?;
        EVENTS.iter().try_for_each(|event| {
            self.git(&["--add", &format!("{CONFIG_SECTION}.event"), event]).run()
        })
    }

    fn remove_hook(&self) -> Result<bool> {
        self.git(&["--remove-section", CONFIG_SECTION]).succeeds()
    }
}

/// One project's hooks.
pub struct Hooks<'a> {
    project: &'a Project,
    /// Where git looks for hook files.
    folder: HookFolder,
    in_config: bool,
}

/// Who else sees a change to the folder of hook files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Reach {
    ThisClone,
    /// It is in the checkout, and not ignored.
    Committed,
    OtherRepositories,
}

impl<'a> Hooks<'a> {
    pub fn of(project: &'a Project) -> Result<Self> {
        let folder =
            project.git(["rev-parse", "--path-format=absolute", "--git-path", "hooks"]).line()?;
        let folder = HookFolder(bytes::as_path(&folder).components().collect());
        Ok(Self { project, folder, in_config: git_has_config_hooks()? })
    }

    /// The events at which git would not call us.
    pub fn missing(&self) -> Result<Vec<&'static str>> {
        let events = self.project.git(["config", "--get-all", &format!("{CONFIG_SECTION}.event")]);
        let configured = if self.in_config { events.answer()? } else { None };
        let configured = String::from_utf8_lossy(&configured.unwrap_or_default()).into_owned();
        let is_called = |event: &str| {
            configured.lines().any(|line| line == event)
                || self.folder.calls_us(event)
                || team::manager_calls_us(&self.project.root, event, &self.folder.running(event))
        };
        Ok(EVENTS.into_iter().filter(|event| !is_called(event)).collect())
    }

    /// Whether [`Self::install`] would change nothing that others see.
    pub fn is_private(&self) -> Result<bool> {
        Ok(self.in_config || self.reach()? == Reach::ThisClone)
    }

    fn reach(&self) -> Result<Reach> {
        let folder = &self.folder.0;
        Ok(if folder.starts_with(&self.project.common_dir) {
            Reach::ThisClone
        } else if !folder.starts_with(&self.project.root) {
            Reach::OtherRepositories
        } else if self
            .project
            .git(["check-ignore", "--quiet"])
            .arg(folder.join(EVENTS[0]))
            .succeeds()?
        {
            Reach::ThisClone
        } else {
            Reach::Committed
        })
    }

    /// Adds what is missing, and describes what it did.
    pub fn install(&self) -> Result<Option<String>> {
        let missing = self.missing()?;
        if missing.is_empty() {
            return Ok(None);
        }
        let hooks = format!("Installed the hooks ({})", missing.join(", "));
        if self.in_config {
            self.local_config().add_hook()?;
            return Ok(Some(format!("{hooks} in this repository's git config")));
        }
        let folder = &self.folder.0;
        let shown = text::path(folder.strip_prefix(&self.project.root).unwrap_or(folder));
        if folder.exists() && !folder.is_dir() {
            refuse!("hooks are turned off: core.hooksPath is {shown}, which is not a folder";
                "unset it with `git config --unset core.hooksPath`, or go without: consent is checked at every use");
        }
        missing.iter().try_for_each(|event| self.folder.add(event))?;
        let caveat = match self.reach()? {
            Reach::ThisClone => "",
            Reach::Committed => {
                ". That folder is part of the checkout: commit the change, or take it back with `git tutti uninstall`"
            }
            Reach::OtherRepositories => {
                ". Other repositories may use that folder too: the hooks do nothing where you approved nothing"
            }
        };
        Ok(Some(format!("{hooks} in {shown}{caveat}")))
    }

    /// Removes our hooks in every form, and says whether there were any. Committed ones stay.
    pub fn uninstall(&self) -> Result<bool> {
        let mut removed = self.local_config().remove_hook()?;
        // Ours stay behind in the usual folder when a manager points git elsewhere.
        let usual = HookFolder(self.project.common_dir.join("hooks"));
        for event in EVENTS {
            if !self.is_committed(event)? {
                removed |= self.folder.remove(event)?;
            }
            removed |= usual.0 != self.folder.0 && usual.remove(event)?;
        }
        Ok(removed)
    }

    fn is_committed(&self, event: &str) -> Result<bool> {
        let search = self.project.git(["grep", "--quiet", "--fixed-strings", CALL, "HEAD", "--"]);
        Ok(self.reach()? == Reach::Committed && search.arg(self.folder.0.join(event)).succeeds()?)
    }

    /// Git LFS will not write a hook where there is one already, so ours can keep its own out.
    pub fn blocks_lfs(&self) -> bool {
        self.folder.running("pre-push").contains("git lfs pre-push")
            && self.folder.is_only_ours("post-checkout")
    }

    pub fn let_lfs_in(&self) -> Result<()> {
        self.uninstall()?;
        let updated = self.project.git(["lfs", "update"]).run();
        self.install()?;
        updated
    }

    fn local_config(&self) -> ConfigScope<'_> {
        ConfigScope(&self.project.root, "--local")
    }
}
