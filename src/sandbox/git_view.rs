//! Lets git inside save settings, although the session's config is read-only.
//!
//! Everyday commands rewrite the config and fail if they cannot: `branch -d`, `switch` to a remote
//! branch, `submodule update --init`, husky. So inside, `commondir` names a stand-in folder, which
//! holds a copy of the config and a link to everything else. Git outside never reads that folder.

use std::path::Path;

use anyhow::Result;
use fs_err::os::unix::fs::symlink;

use super::rules::{Rule, Rules};
use super::{Site, fingerprint};
use crate::base::{bytes, files};

/// What git and git-lfs look for in the common directory, but for the config.
const SHARED: &[&str] =
    &["objects", "refs", "packed-refs", "logs", "info", "hooks", "shallow", "lfs", "rr-cache"];
const FOLDERS: &[&str] = &["logs", "info", "lfs"];

pub fn apply(rules: &mut Rules, site: &Site) -> Result<()> {
    let git_dir = rules.real(site.git_dir);
    let config = fs_err::read(git_dir.join("config"))?;
    // Nothing is written in a view once a program may have been there: a change makes a new one.
    let view =
        site.private.join(format!("git-{}", fingerprint([&config[..], bytes::of_path(&git_dir)])));
    if !view.exists() {
        let draft = tempfile::tempdir_in(site.private)?;
        lay_out(draft.path(), &view, &git_dir, &config, site.worktree)?;
        if let Err(error) = fs_err::rename(&draft, &view)
            && !view.exists()
        {
            return Err(error.into());
        }
    }
    rules.set(&view.join("common"), Rule::Write);
    rules.set(&git_dir.join("commondir"), Rule::ShownAs(view.join("commondir").into()));
    Ok(())
}

/// A bare repository whose one linked worktree is the session.
fn lay_out(
    draft: &Path,
    view: &Path,
    git_dir: &Path,
    config: &[u8],
    worktree: &Path,
) -> Result<()> {
    let common = draft.join("common");
    fs_err::create_dir_all(common.join("worktrees"))?;
    fs_err::write(draft.join("commondir"), bytes::of_path(&view.join("common")))?;
    fs_err::write(common.join("config"), [config, b"\n[core]\n\tbare = true\n"].concat())?;
    fs_err::write(common.join("HEAD"), "ref: refs/heads/main\n")?;
    for name in SHARED {
        symlink(git_dir.join(name), common.join(name))?;
    }
    for name in FOLDERS {
        let _ = fs_err::create_dir(git_dir.join(name));
    }
    symlink(git_dir, common.join("worktrees/session"))?;
    files::replace(&git_dir.join("gitdir"), bytes::of_path(&worktree.join(".git")), 0o644)
}
