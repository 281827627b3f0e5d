//! The session's own git directory. It borrows the project's objects and includes its config, so
//! all of git works there, and none of it can change the project.

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use bstr::ByteSlice;

use super::ProjectRefs;
use crate::base::bytes::{self, Bytes};
use crate::base::files;
use crate::base::folder::Folder;
use crate::repo::Git;
use crate::session::Session;

/// These come after the project's settings. Keys are out of the sandbox's reach, the config cannot
/// be written there, and checkpoints read the index as one plain file. A sandbox ends with its
/// command, which would cut off maintenance in the background and leave its locks behind.
const OVERRIDES: &str = "[core]\n\tbare = false\n\tsparseCheckout = false\n\tsplitIndex = false\n\tfsmonitor = false\n\
    [index]\n\tsparse = false\n[commit]\n\tgpgSign = false\n[tag]\n\tgpgSign = false\n\tforceSignAnnotated = false\n\
    [branch]\n\tautoSetupMerge = false\n[repack]\n\tupdateServerInfo = false\n\
    [gc]\n\tautoDetach = false\n[maintenance]\n\tautoDetach = false\n";

/// The supervisor publishes what is committed in the sandbox. This does it for the user's own git.
const PUBLISH_HOOK: &str = r#"#!/bin/sh
while read -r _ _ name; do
    case $1:$TUTTI_SESSION:$name in committed::refs/heads/tutti/*) git tutti publish-branch 2>/dev/null ;; esac
done
exit 0
"#;

const ALTERNATES: &str = "objects/info/alternates";

impl Session {
    pub(in crate::session) fn create_git_dir(&self, refs: &ProjectRefs) -> Result<()> {
        let (git_dir, common_dir) = (self.git_dir(), &self.project.common_dir);
        for folder in
            ["objects/info", "objects/pack", "refs/heads/tutti", "refs/tags", "info", "hooks"]
        {
            fs_err::create_dir_all(git_dir.join(folder))?;
        }
        let branch = self.record.name.branch_ref();
        fs_err::write(git_dir.join("HEAD"), format!("ref: {branch}\n"))?;
        fs_err::write(git_dir.join(&branch), format!("{}\n", self.record.base))?;
        fs_err::write(git_dir.join("packed-refs"), refs.packed())?;
        self.remember_copied(refs)?;
        // Git follows this file if it appears, and only a file that exists can be protected.
        fs_err::write(git_dir.join("commondir"), ".\n")?;
        fs_err::write(git_dir.join("config"), self.git_config_text(common_dir)?)?;
        fs_err::write(git_dir.join(ALTERNATES), alternates(common_dir))?;
        for name in ["info/exclude", "info/attributes", "info/lefthook.checksum"] {
            files::if_exists(fs_err::copy(common_dir.join(name), git_dir.join(name)))?;
        }
        self.copy_shallow_boundary()?;
        // Claude Code keeps "don't ask again" there.
        self.exclude(&[".claude/settings.local.json".into()])?;
        self.copy_hooks()?;
        self.create_git_link(self.worktree())
    }

    /// Where history ends in a shallow project, which each of its fetches can change.
    pub(super) fn copy_shallow_boundary(&self) -> Result<()> {
        let copy = self.git_dir().join("shallow");
        match files::if_exists(fs_err::read(self.project.common_dir.join("shallow")))? {
            Some(boundary) => files::replace(&copy, &boundary, 0o644),
            // An agent that fetched with --depth has a boundary of its own.
            None if self.borrows_whole_history(&copy)? => files::remove_all(&copy),
            None => Ok(()),
        }
    }

    fn borrows_whole_history(&self, boundary: &Path) -> Result<bool> {
        let Ok(commits) = files::read_regular(boundary, 1 << 24) else { return Ok(false) };
        let ids = commits.lines().filter_map(|line| gix::ObjectId::from_hex(line).ok());
        let ids: String = ids.map(|id| format!("{id}\n")).collect();
        self.project.git(["rev-list", "--quiet", "--stdin"]).input(ids).succeeds()
    }

    /// Makes `folder` the top of the worktree.
    pub(in crate::session) fn create_git_link(&self, folder: &Path) -> Result<()> {
        Ok(fs_err::write(folder.join(".git"), git_link(&self.git_dir()))?)
    }

    pub(in crate::session) fn mend_git_link(&self) -> Result<()> {
        match files::read_regular(&self.worktree().join(".git"), 1 << 16) {
            Ok(link) if link != git_link(&self.git_dir()) => {
                overwrite(self.worktree(), b".git", &git_link(&self.git_dir()))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn point_git_dir_at_project(&self) -> Result<()> {
        let (git_dir, common_dir) = (self.git_dir(), &self.project.common_dir);
        let config = files::read_regular(&git_dir.join("config"), 1 << 24)?;
        let config = config.replace(include(self.record.common_dir.path()), include(common_dir));
        files::write_durably(&git_dir.join("config"), &config, 0o644)?;
        overwrite(&git_dir, ALTERNATES.as_bytes(), &alternates(common_dir))
    }

    /// Makes git in the session ignore these paths.
    pub(super) fn exclude(&self, paths: &[Bytes]) -> Result<()> {
        let escape = |&byte: &u8| match byte {
            b'\n' | b'\r' => vec![b'?'],
            b'*' | b'?' | b'[' | b'\\' | b' ' => vec![b'\\', byte],
            _ => vec![byte],
        };
        let rule =
            |path: &Bytes| [b"\n/".to_vec(), path.iter().flat_map(escape).collect()].concat();
        let rules: Vec<u8> = paths.iter().flat_map(rule).chain(*b"\n").collect();
        let info = Folder::open(&self.git_dir())?.descend_creating(b"info")?;
        Ok(info.append_to(b"exclude")?.write_all(&rules)?)
    }

    fn git_config_text(&self, common_dir: &Path) -> Result<Vec<u8>> {
        let format = match self.project.object_format()? {
            gix::hash::Kind::Sha256 => "1\n[extensions]\n\tobjectformat = sha256",
            _ => "0",
        };
        let head = format!("[core]\n\trepositoryformatversion = {format}\n");
        let moved = self.moved_global_config()?;
        Ok([head.as_bytes(), &moved, &include(common_dir), OVERRIDES.as_bytes()].concat())
    }

    /// A session's programs lack the variables by which git finds these.
    fn moved_global_config(&self) -> Result<Vec<u8>> {
        let user = &self.project.user;
        let is_moved = user.all_config() != user.home.join(".config");
        let paths = match std::env::var_os("GIT_CONFIG_GLOBAL") {
            Some(path) if Path::new(&path).is_file() => vec![std::path::absolute(path)?],
            None if is_moved => {
                vec![user.all_config().join("git/config"), user.home.join(".gitconfig")]
            }
            _ => Vec::new(),
        };
        let ignore = Git::quoted(&self.project.git_user_file("core.excludesfile", "ignore")?);
        let ignore = is_moved.then(|| [b"[core]\n\texcludesFile = ", &ignore[..], b"\n"].concat());
        Ok(ignore
            .into_iter()
            .chain(paths.iter().map(|path| include_file(path)))
            .flatten()
            .collect())
    }

    /// Copies, not links: a hook manager that setup installs must not write into the project's.
    fn copy_hooks(&self) -> Result<()> {
        let (theirs, ours) = (self.project.common_dir.join("hooks"), self.git_dir().join("hooks"));
        files::replace(&ours.join("reference-transaction"), PUBLISH_HOOK.as_bytes(), 0o755)?;
        for entry in files::if_exists(fs_err::read_dir(theirs))?.into_iter().flatten() {
            let entry = entry?;
            let (source, copy) = (entry.path(), ours.join(entry.file_name()));
            if source.is_dir() {
                fs_err::os::unix::fs::symlink(fs_err::canonicalize(source)?, copy)?;
            } else if source.extension().is_none_or(|extension| extension != "sample") {
                files::if_exists(fs_err::copy(source, copy))?;
            }
        }
        Ok(())
    }
}

/// The text of a `.git` file.
pub(super) fn git_link(git_dir: &Path) -> Vec<u8> {
    [b"gitdir: ", bytes::of_path(git_dir), b"\n"].concat()
}

/// Git LFS reads this too, and understands neither quotes nor a relative path.
fn alternates(common_dir: &Path) -> Vec<u8> {
    let objects = common_dir.join("objects");
    let path = bytes::of_path(&objects);
    [if path.contains(&b'\n') { Git::quoted(&objects) } else { path.to_vec() }, b"\n".into()]
        .concat()
}

fn include(common_dir: &Path) -> Vec<u8> {
    include_file(&common_dir.join("config"))
}

fn include_file(path: &Path) -> Vec<u8> {
    [b"[include]\n\tpath = ", Git::quoted(path).as_slice(), b"\n"].concat()
}

/// In place, because a rename would lift the read-only mount that a running sandbox has on it.
fn overwrite(top: &Path, path: &[u8], content: &[u8]) -> Result<()> {
    let (folder, name) = bytes::split(path);
    let mut file = Folder::open(top)?.descend(folder)?.append_to(name)?;
    file.set_len(0)?;
    Ok(file.write_all(content)?)
}
