//! Hooks for every repository that the user clones from now on.

use std::path::PathBuf;

use anyhow::Result;

use super::file::HookFolder;
use super::{ConfigScope, EVENTS, git_has_config_hooks};
use crate::base::{files, text};
use crate::repo::UserFolders;

const TEMPLATE_KEY: &str = "init.templateDir";

/// Describes what it did.
pub fn install_globally(user: &UserFolders) -> Result<String> {
    let config = ConfigScope(&user.home, "--global");
    if git_has_config_hooks()? {
        config.add_hook()?;
        return Ok("Installed the hooks in your global git config, for every repository".into());
    }
    let (folder, reach) = match (shared_folder(&config)?, config.path(TEMPLATE_KEY)?) {
        (Some(folder), _) => (folder, "every repository that uses that folder"),
        (None, Some(template)) => (template.join("hooks"), "future clones"),
        (None, None) => (create_template(user, &config)?.join("hooks"), "future clones"),
    };
    let folder = HookFolder(folder);
    EVENTS.iter().try_for_each(|event| folder.add(event))?;
    Ok(format!("Installed the hooks in {}, for {reach}", text::path(&folder.0)))
}

/// Says whether there was anything to remove. Clones keep the copies that they were made with.
pub fn uninstall_globally(user: &UserFolders) -> Result<bool> {
    let config = ConfigScope(&user.home, "--global");
    let mut removed = config.remove_hook()?;
    let template = config.path(TEMPLATE_KEY)?;
    for folder in shared_folder(&config)?
        .into_iter()
        .chain(template.iter().map(|template| template.join("hooks")))
    {
        let folder = HookFolder(folder);
        for event in EVENTS {
            removed |= folder.remove(event)?;
        }
    }
    let ours = our_template(user);
    // It stays if the user has put hooks of their own in it.
    if template.as_ref() == Some(&ours) && fs_err::remove_dir(ours.join("hooks")).is_ok() {
        config.git(&["--unset", TEMPLATE_KEY]).run()?;
        files::remove_all(&ours)?;
    }
    Ok(removed)
}

fn shared_folder(config: &ConfigScope) -> Result<Option<PathBuf>> {
    let folder = config.path("core.hooksPath")?.filter(|folder| folder.is_absolute());
    Ok(folder.map(|folder| folder.components().collect()))
}

/// Outside our data folder, which `git init` could not read in a sandbox.
fn our_template(user: &UserFolders) -> PathBuf {
    user.data.with_file_name("git-tutti-template")
}

fn create_template(user: &UserFolders, config: &ConfigScope) -> Result<PathBuf> {
    let template = our_template(user);
    // Git's own template has this file, and scripts count on it.
    fs_err::create_dir_all(template.join("info"))?;
    fs_err::write(template.join("info/exclude"), "")?;
    config.git(&[TEMPLATE_KEY]).arg(&template).run()?;
    Ok(template)
}
