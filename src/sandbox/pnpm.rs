//! Keeping pnpm on the store that it uses outside.
//!
//! No hard link crosses a mount, so pnpm would pick another store, and then refuse to add to what
//! setup installed. From a store that it is told about, it copies.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::policy::Walls;
use super::rules::Rule;
use super::secrets::path_in;
use crate::base::files;

pub const STORE_VARIABLE: &str = "pnpm_config_store_dir";
const MAX_CONFIG_SIZE: u64 = 1 << 20;

/// The store that `PNPM_HOME` asks for.
pub fn moved_store() -> Option<PathBuf> {
    Some(path_in("PNPM_HOME")?.join("store"))
}

/// Names the default store, unless a setting that the variable would override names another.
pub fn store_variable(walls: &Walls) -> Option<(OsString, OsString)> {
    which::which("pnpm").ok()?;
    let base = |variable, usual| path_in(variable).or_else(|| Some(path_in("HOME")?.join(usual)));
    let configs = [
        walls.rules.real(&base("XDG_CONFIG_HOME", ".config")?.join("pnpm/config.yaml")),
        walls.worktree.path().join("pnpm-workspace.yaml"),
    ];
    let store = moved_store()
        .or_else(|| Some(base("XDG_DATA_HOME", ".local/share")?.join("pnpm/store")))?;
    let is_cache = *walls.rules.deciding(&walls.rules.real(&store)).1 == Rule::Cache;
    (is_cache && !configs.iter().any(|config| names_a_store(config)))
        .then(|| (STORE_VARIABLE.into(), store.into()))
}

fn names_a_store(config: &Path) -> bool {
    let content = files::read_regular(config, MAX_CONFIG_SIZE).unwrap_or_default();
    content.lines().any(|line| line.trim_start_with(|c| c == '\u{feff}').starts_with(b"storeDir:"))
}
