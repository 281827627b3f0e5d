//! Where git tutti keeps things outside any repository.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::refuse;

#[derive(Clone, Debug)]
pub struct UserFolders {
    pub home: PathBuf,
    /// `$XDG_CONFIG_HOME/git-tutti`: the user's own config.
    pub config: PathBuf,
    /// `$XDG_DATA_HOME/git-tutti`: worktrees, and each session's private home and caches.
    pub data: PathBuf,
    /// `$XDG_STATE_HOME/git-tutti`: the approval key, and what else must not travel with a project.
    pub state: PathBuf,
}

impl UserFolders {
    pub fn from_environment() -> Result<Self> {
        let Some(home) = std::env::home_dir().filter(|home| home.is_absolute()) else {
            refuse!("your home folder is unknown"; "set HOME to its full path");
        };
        let ours = |variable, default| xdg(&home, variable, default).join("git-tutti");
        Ok(Self {
            config: ours("XDG_CONFIG_HOME", ".config"),
            data: ours("XDG_DATA_HOME", ".local/share"),
            state: ours("XDG_STATE_HOME", ".local/state"),
            home,
        })
    }

    /// `$XDG_CONFIG_HOME` itself.
    pub fn all_config(&self) -> &Path {
        self.config.parent().unwrap_or(&self.home)
    }

    /// Reads a leading `~` as the home folder.
    pub fn expand(&self, path: impl AsRef<Path>) -> PathBuf {
        let path = path.as_ref();
        path.strip_prefix("~").map_or_else(|_| path.to_owned(), |rest| self.home.join(rest))
    }
}

/// The specification says to ignore a relative value.
fn xdg(home: &Path, variable: &str, default: &str) -> PathBuf {
    let chosen = std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    chosen.unwrap_or_else(|| home.join(default))
}
