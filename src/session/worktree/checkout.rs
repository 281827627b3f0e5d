//! Filling a new worktree with its base commit, LFS files and submodules.
//!
//! Whatever needs the user's credentials is fetched into the project first. The checkout itself
//! runs filters, so it is confined like every git command in a session.

use anyhow::{Context, Result};
use bstr::ByteSlice;

use super::copy::copy;
use crate::base::bytes::{self, Bytes};
use crate::base::folder::Folder;
use crate::base::{Notify, files};
use crate::repo::Git;
use crate::session::Session;

pub(super) const PLAIN: [&str; 6] =
    ["-c", "core.hooksPath=/dev/null", "-c", "checkout.workers=0", "-c", "submodule.recurse=false"];

/// The files that git writes without running a filter.
const UNCONVERTED: &str = "attr:!filter !ident !working-tree-encoding";

impl Session {
    /// Gives the files whose bytes a filter may have changed. A worktree that `is_complete` has all
    /// of the base commit's files already, and so none of them needs a filter.
    pub(in crate::session) fn check_out(
        &self,
        is_complete: bool,
        notify: Notify,
    ) -> Result<Vec<Vec<u8>>> {
        self.fetch_lfs_files(notify)?;
        self.share_git_crypt_key(notify)?;
        if !is_complete {
            let checkout =
                Git::at(self.worktree(), PLAIN).args(["read-tree", "--reset", "-u", "HEAD"]);
            let checkout = self.confine_git(checkout.env("GIT_LFS_SKIP_DOWNLOAD_ERRORS", "1"))?;
            checkout.run().context("cannot check out the session's files")?;
        }
        self.check_out_submodules(&Bytes::default(), notify)?;
        self.copy_hook_runners()?;
        if is_complete { Ok(Vec::new()) } else { self.converted_files() }
    }

    /// Checks out, on one core, only the files that need no filter. Says whether there are others.
    pub(super) fn check_out_unconverted(&self) -> Result<bool> {
        let git = |args: &[&str]| self.confine_git(Git::at(self.worktree(), PLAIN).args(args));
        git(&["read-tree", "HEAD"])?.run()?;
        let paths = git(&["ls-files", "-z", "--", &format!(":({UNCONVERTED})")])?.output()?;
        let checkout = git(&["-c", "checkout.workers=1", "checkout-index", "-u", "-z", "--stdin"]);
        checkout?.input(paths).run()?;
        Ok(!self.converted_files()?.is_empty())
    }

    fn converted_files(&self) -> Result<Vec<Vec<u8>>> {
        self.git(["ls-files", "-z", "--", &format!(":(exclude,{UNCONVERTED})")])?.fields()
    }

    /// Checkpoints count on the project having all of the base commit, which a partial clone may not.
    pub(in crate::session) fn fetch_missing_objects(&self) -> Result<()> {
        let config = self.project.git_config()?;
        let mut remotes = config
            .all()
            .filter_map(|(key, _)| key.strip_prefix(b"remote.")?.strip_suffix(b".promisor"));
        let Some(remote) = remotes.next().or(config.get("extensions.partialclone")) else {
            return Ok(());
        };
        let list = ["rev-list", "--objects", "--no-walk", "--no-object-names", "--missing=print"];
        let mut missing_before = Vec::new();
        // A missing tree hides what is below it, so this can take a second round.
        loop {
            let listed = self.project.git(list).arg(self.record.base.to_string()).output()?;
            let missing =
                bstr::join("\n", listed.lines().filter_map(|line| line.strip_prefix(b"?")));
            if missing.is_empty() {
                return Ok(());
            }
            anyhow::ensure!(
                missing != missing_before,
                "the remote did not send all of the base commit's files"
            );
            self.project
                .quiet_git([
                    "-c",
                    "fetch.negotiationAlgorithm=noop",
                    "fetch",
                    "--quiet",
                    "--no-tags",
                ])
                .args([
                    "--no-write-fetch-head",
                    "--no-recurse-submodules",
                    "--filter=blob:none",
                    "--stdin",
                    "--",
                ])
                .arg(bytes::as_path(remote))
                .input(missing.as_slice())
                .run()
                .context("cannot fetch the files that this partial clone lacks")?;
            missing_before = missing;
        }
    }

    fn fetch_lfs_files(&self, notify: Notify) -> Result<()> {
        let config = self.project.git_config()?;
        let attributes = files::read_regular(&self.project.root.join(".gitattributes"), 1 << 20);
        let is_used = attributes.is_ok_and(|attributes| attributes.contains_str("filter=lfs"))
            || self.project.common_dir.join("lfs/objects").exists();
        if !is_used {
            return Ok(());
        }
        if config.get("filter.lfs.smudge").is_none() {
            notify(
                "LFS files are only pointers in this session, as git-lfs is not set up: run `git lfs install`",
            );
        } else if config.get("remote.origin.url").is_some()
            && let Err(error) =
                self.project.git(["lfs", "fetch", "origin", &self.record.base.to_string()]).run()
        {
            notify(&format!(
                "the LFS files that your checkout lacks are only pointers in this session: {error:#}"
            ));
        }
        Ok(())
    }

    /// Without it the files stay encrypted. It opens only what an unlocked checkout shows anyway.
    fn share_git_crypt_key(&self, notify: Notify) -> Result<()> {
        if self.project.common_dir.join("git-crypt/keys").is_dir() {
            notify("the checkout is unlocked, so the session gets its git-crypt key");
            let (project, session) =
                (Folder::open(&self.project.common_dir)?, Folder::open(&self.git_dir())?);
            copy(&project, &session, b"git-crypt", None)?;
        }
        Ok(())
    }

    /// Husky keeps its runners in a folder that git ignores, and without them hooks are skipped.
    pub(in crate::session) fn copy_hook_runners(&self) -> Result<()> {
        let path = self.project.git_config()?.get("core.hookspath");
        let Some(path) = path.filter(|path| !path.starts_with(b"/")) else { return Ok(()) };
        let path = path.strip_prefix(b"./").unwrap_or(path).trim_end_with(|c| c == '/');
        let (folder, name) = bytes::split(path);
        let (checkout, worktree) =
            (Folder::open(&self.project.root)?, Folder::open(self.worktree())?);
        if let (Ok(from), Ok(to)) = (checkout.descend(folder), worktree.descend(folder))
            && from.child(name).is_ok_and(|runners| runners.status(b".gitignore").is_ok())
        {
            copy(&from, &to, name, None)?;
        }
        Ok(())
    }
}
