//! The locked entry that shows a session in `git worktree list` and keeps its branch from deletion.

use std::path::PathBuf;

use anyhow::Result;

use crate::base::{bytes, files};
use crate::session::Session;

impl Session {
    pub(in crate::session) fn register(&self) -> Result<()> {
        self.unregister()?;
        let branch = self.record.name.branch_ref();
        let is_reftable =
            self.project.git_config()?.get("extensions.refstorage") == Some(b"reftable");
        // Any git command in the project may read the entry, so it appears whole.
        let draft = tempfile::tempdir_in(self.project.tutti_dir())?;
        let write = |name: &str, line: &[u8]| {
            fs_err::write(draft.path().join(name), [line, b"\n"].concat())
        };
        write("gitdir", bytes::of_path(&self.worktree().join(".git")))?;
        write("commondir", b"../..")?;
        write("locked", b"a git tutti session; remove it with `git tutti archive`")?;
        if is_reftable {
            write("HEAD", b"ref: refs/heads/.invalid")?;
            fs_err::create_dir(draft.path().join("refs"))?;
            fs_err::create_dir(draft.path().join("reftable"))?;
            fs_err::write(draft.path().join("reftable/tables.list"), "")?;
        } else {
            write("HEAD", format!("ref: {branch}").as_bytes())?;
        }
        fs_err::create_dir_all(self.project.common_dir.join("worktrees"))?;
        fs_err::rename(draft.path(), self.registration())?;
        if is_reftable {
            let git = self.project.quiet_git(["symbolic-ref", "HEAD", &branch]);
            git.env("GIT_DIR", self.registration()).run()?;
        }
        Ok(())
    }

    pub(in crate::session) fn unregister(&self) -> Result<()> {
        let leaving = self.project.tutti_dir().join(format!(".tmp-leaving-{}", self.record.id));
        files::remove_all(&leaving)?;
        files::if_exists(fs_err::rename(self.registration(), &leaving))?;
        files::remove_all(&leaving)
    }

    pub(in crate::session) fn is_registered(&self) -> bool {
        self.registration().exists()
    }

    fn registration(&self) -> PathBuf {
        self.project.common_dir.join("worktrees").join(format!("tutti-{}", self.record.id))
    }
}
