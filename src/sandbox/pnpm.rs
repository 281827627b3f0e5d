//! Keeping pnpm on the store that it uses outside.
//!
//! No hard link crosses a mount, so pnpm would pick another store, and then refuse to add to what
//! setup installed. From a store that it is told about, it copies.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::rules::{Rule, Rules};
use super::{Site, caches, secrets};
use crate::base::files;

pub const STORE: &str = ".local/share/pnpm/store";
pub const STORE_VARIABLE: &str = "pnpm_config_store_dir";
const MAX_CONFIG_SIZE: u64 = 1 << 20;

/// The default store, unless a setting that [`STORE_VARIABLE`] would override names another.
pub fn store_to_name(site: &Site, rules: &Rules) -> Option<PathBuf> {
    let user = &site.project.user;
    let store = caches::places(user, STORE).pop()?;
    let own_config = secrets::in_home(user, ".config/pnpm/config.yaml").pop()?;
    let is_needed = *rules.deciding(&rules.real(&store)).1 == Rule::Cache
        && which::which("pnpm").is_ok()
        && !names_a_store(&rules.real(&own_config))
        && !names_a_store(&site.worktree.join("pnpm-workspace.yaml"));
    is_needed.then_some(store)
}

fn names_a_store(config: &Path) -> bool {
    let content = files::read_regular(config, MAX_CONFIG_SIZE).unwrap_or_default();
    content.lines().any(|line| line.trim_start_with(|c| c == '\u{feff}').starts_with(b"storeDir:"))
}
