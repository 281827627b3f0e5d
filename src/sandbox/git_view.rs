//! Lets git inside save settings and hooks, although the session's own are read-only.
//!
//! Everyday commands write them and fail if they cannot: `branch -d`, `submodule update --init`,
//! every hook manager. So inside, `commondir` names a stand-in: a bare repository whose one linked
//! worktree is the session. It has copies of the config and hooks, and shares all else with the
//! session's git directory. Git outside never reads it, and neither do our own git commands.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;
use fs_err::os::unix::fs::symlink;

use super::rules::{Rule, Rules};
use super::{Role, Site, fingerprint};
use crate::base::{bytes, files};

/// Git does not walk these through a link, so they are mounted.
const MOUNTED: &[&str] = &["objects", "objects/info", "refs", "logs"];
const LINKED_FOLDERS: &[&str] = &["info", "lfs"];
const LINKED: &[&str] = &["packed-refs", "shallow", "rr-cache"];
const ALTERNATES: &str = "objects/info/alternates";

pub fn apply(rules: &mut Rules, site: &Site, role: Role) -> Result<()> {
    let git_dir = rules.real(site.git_dir);
    // With a rule of its own in every sandbox, no mount's source can be swapped for a link.
    for folder in MOUNTED.iter().map(|name| git_dir.join(name)) {
        let _ = fs_err::create_dir(&folder);
        rules.set(&folder, Rule::Write);
    }
    if role == Role::Git {
        return Ok(());
    }
    let view = current_view(site, &git_dir)?;
    let common = view.join("common");
    rules.set(&common, Rule::Write);
    for name in MOUNTED {
        rules.set(&common.join(name), Rule::SameAs(git_dir.join(name).into()));
    }
    rules.set(&common.join(ALTERNATES), Rule::ShownAs(git_dir.join(ALTERNATES).into()));
    rules.set(&git_dir.join("commondir"), Rule::ShownAs(view.join("commondir").into()));
    Ok(())
}

/// Nothing is written in a view once a program may have been there. A change makes a new one.
fn current_view(site: &Site, git_dir: &Path) -> Result<PathBuf> {
    let config = fs_err::read(git_dir.join("config"))?;
    let hooks = files::if_exists(fs_err::read_dir(git_dir.join("hooks")))?.into_iter().flatten();
    let mut hooks: Vec<_> = hooks.flatten().map(|entry| entry.path()).collect();
    hooks.sort();
    let ages = hooks.iter().flat_map(|hook| hook.symlink_metadata());
    let ages: String =
        ages.map(|about| format!("{}.{} ", about.ctime(), about.ctime_nsec())).collect();
    let name = fingerprint([&config, bytes::of_path(git_dir), ages.as_bytes()]);
    let view = site.private.join(format!("git-{name}"));
    if view.exists() {
        return Ok(view);
    }
    let draft = tempfile::tempdir_in(site.private)?;
    fs_err::write(draft.path().join("commondir"), bytes::of_path(&view.join("common")))?;
    let common = draft.path().join("common");
    share(&common, git_dir, site.worktree)?;
    fs_err::write(common.join("config"), [config, own_settings(site)?.into()].concat())?;
    for hook in hooks {
        let copy = common.join("hooks").join(hook.file_name().unwrap_or_default());
        if hook.is_file() { fs_err::copy(hook, copy).map(drop)? } else { symlink(hook, copy)? }
    }
    match fs_err::rename(&draft, &view) {
        Err(error) if !view.exists() => Err(error.into()),
        _ => Ok(view),
    }
}

fn share(common: &Path, git_dir: &Path, worktree: &Path) -> Result<()> {
    for name in MOUNTED.iter().chain(&["hooks", "worktrees"]) {
        fs_err::create_dir_all(common.join(name))?;
    }
    for name in LINKED_FOLDERS {
        let _ = fs_err::create_dir(git_dir.join(name));
    }
    for name in LINKED_FOLDERS.iter().chain(LINKED) {
        symlink(git_dir.join(name), common.join(name))?;
    }
    fs_err::write(common.join("HEAD"), "ref: refs/heads/main\n")?;
    symlink(git_dir, common.join("worktrees/session"))?;
    files::replace(&git_dir.join("gitdir"), bytes::of_path(&worktree.join(".git")), 0o644)
}

/// A newer `git fsck` objects to the linked `packed-refs`, and an older one to being told not to.
fn own_settings(site: &Site) -> Result<String> {
    let known = site.project.git(["help", "--config"]).answer()?.unwrap_or_default();
    let objects = known.contains_str("fsck.badRefFiletype");
    let fsck = if objects { "[fsck]\n\tbadRefFiletype = ignore\n" } else { "" };
    Ok(format!("\n[core]\n\tbare = true\n{fsck}"))
}
