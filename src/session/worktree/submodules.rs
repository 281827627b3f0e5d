//! A session's submodules. Their history is in its git directory, so it outlasts the worktree.

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use bstr::ByteSlice;

use super::checkout::PLAIN;
use super::git_dir::git_link;
use crate::base::bytes::{self, Bytes};
use crate::base::folder::Folder;
use crate::base::{Notify, files, text};
use crate::repo::Git;
use crate::session::Session;

struct Submodule {
    name: Bytes,
    /// From the top of the repository that holds it.
    path: Bytes,
}

impl Session {
    /// Clones each submodule below `folder` from the user's checkout, which needs no credentials.
    pub(super) fn check_out_submodules(&self, folder: &Bytes, notify: Notify) -> Result<()> {
        for submodule in self.submodules_in(folder)? {
            let inner = folder.join(&submodule.path);
            let (source, shown) = (self.project.root.join(inner.path()), text::visible(&inner));
            let names = Folder::open(self.worktree())?.descend(&inner).and_then(|top| top.names());
            if !source.starts_with(&self.project.root) || !names.is_ok_and(|names| names.is_empty())
            {
                continue;
            }
            if !source.join(".git").exists() {
                notify(&format!(
                    "submodule {shown} is empty, as it is in your checkout; \
                     `git submodule update --init` there fills it for new sessions"
                ));
            } else if let Err(error) = self.clone_submodule(folder, &submodule, &source) {
                notify(&format!(
                    "submodule {shown} could not be checked out from your checkout's copy: {error:#}"
                ));
            } else {
                self.check_out_submodules(&inner, notify)?;
            }
        }
        Ok(())
    }

    fn clone_submodule(&self, folder: &Bytes, submodule: &Submodule, source: &Path) -> Result<()> {
        // Unlike `-c`, this takes a name with `=` in it as a name.
        let setting = |rest: &str| {
            Bytes::from([b"--config-env=submodule.", &*submodule.name, rest.as_bytes()].concat())
        };
        let holder = self.worktree().join(folder.path());
        let update = Git::at(&holder, PLAIN)
            // Checkpoints read its `HEAD` as a plain file.
            .args(["-c", "init.defaultRefFormat=files"])
            .args([setting(".url=TUTTI_SOURCE"), setting(".active=TUTTI_ACTIVE")])
            .env("TUTTI_SOURCE", source)
            .env("TUTTI_ACTIVE", "true")
            .args(["-c", "protocol.file.allow=always", "--literal-pathspecs"])
            .args(["submodule", "--quiet", "update", "--checkout", "--"]);
        self.confine_git(update.arg(&submodule.path))?.run()?;
        // Fetching there should reach the real origin. The sandbox shows it without its password.
        let ask = Git::at(source, ["config", "remote.origin.url"]);
        let Some(url) = self.confine_git(ask)?.answer()? else { return Ok(()) };
        let set = Git::at(&holder.join(submodule.path.path()), ["config", "remote.origin.url"]);
        self.confine_git(set.arg(bytes::as_path(&url)))?.run()
    }

    /// Joins each submodule's folder to its history again, after one of the two has moved.
    pub(in crate::session) fn mend_submodule_links(&self) -> Result<()> {
        let mut pending = vec![(Bytes::default(), self.git_dir())];
        while let Some((folder, git_dir)) = pending.pop() {
            for Submodule { name, path } in self.submodules_in(&folder)? {
                let (inner, history) =
                    (folder.join(&path), git_dir.join("modules").join(name.path()));
                let Ok(top) = Folder::open(self.worktree())?.descend(&inner) else { continue };
                let has_own_history = top.status(b".git").is_ok_and(|found| found.is_folder());
                if has_own_history || !history.join("HEAD").exists() {
                    continue;
                }
                let place = self.worktree().join(inner.path());
                let ask = self.confine_git(Git::at(&place, ["rev-parse", "--absolute-git-dir"]))?;
                if ask.answer()?.as_deref() != Some(bytes::of_path(&history)) {
                    let set =
                        Git::at(self.worktree(), ["config", "--file"]).arg(history.join("config"));
                    self.confine_git(set.arg("core.worktree").arg(&place))?.run()?;
                    files::if_exists(top.remove_file(b".git"))?;
                    top.create_file(b".git", 0o644)?.write_all(&git_link(&history))?;
                }
                pending.push((inner, history));
            }
        }
        Ok(())
    }

    fn submodules_in(&self, folder: &Bytes) -> Result<Vec<Submodule>> {
        let here = self.worktree().join(folder.path());
        if !here.join(".gitmodules").symlink_metadata().is_ok_and(|file| file.is_file()) {
            return Ok(Vec::new());
        }
        let list = Git::at(&here, ["config", "-z", "--file", ".gitmodules"]);
        let list = self.confine_git(list.args(["--get-regexp", r"^submodule\..*\.path$"]))?;
        let parse = |setting: &[u8]| {
            let (key, path) = setting.split_once_str("\n")?;
            let name = key.strip_prefix(b"submodule.")?.strip_suffix(b".path")?;
            let is_below = path.iter().any(|byte| *byte != b'/');
            is_below.then(|| Submodule { name: name.into(), path: path.into() })
        };
        Ok(list.answer()?.unwrap_or_default().split_str("\0").filter_map(parse).collect())
    }
}
