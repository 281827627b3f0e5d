//! The session's refs in the project, and the project's in the session.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use bstr::ByteSlice;

use crate::base::bytes::Bytes;
use crate::base::files::{self, Lock};
use crate::repo::{Project, plain_refs};
use crate::session::Session;

pub(super) const COPIED: &str = "refs";

/// The project's branches, remote branches and tags, each with its object id in hex.
#[derive(Default)]
pub struct ProjectRefs(BTreeMap<Bytes, Bytes>);

impl ProjectRefs {
    pub fn read(project: &Project) -> Result<Self> {
        let format = "--format=%(objectname) %(refname)";
        let listed =
            project.git(["for-each-ref", format, "refs/heads", "refs/remotes", "refs/tags"]);
        Ok(Self::parse(&listed.output()?))
    }

    fn parse(lines: &[u8]) -> Self {
        let pairs = lines.lines().filter_map(|line| line.split_once_str(" "));
        Self(pairs.map(|(id, name)| (name.into(), id.into())).collect())
    }

    pub fn has(&self, name: &[u8]) -> bool {
        self.0.contains_key(name)
    }

    /// Other sessions' branches are none of a session's business.
    fn shared(&self) -> impl Iterator<Item = (&Bytes, &Bytes)> {
        self.0.iter().filter(|(name, _)| !name.starts_with(b"refs/heads/tutti/"))
    }

    /// In the format of `packed-refs`.
    pub(super) fn packed(&self) -> Vec<u8> {
        self.shared().flat_map(|(name, id)| [id, b" ".as_slice(), name, b"\n"].concat()).collect()
    }
}

impl Session {
    /// Creates the session's branch in the project, and the ref that keeps its base commit alive.
    pub(in crate::session) fn create_refs(&self) -> Result<()> {
        let (branch, base) = (self.record.name.branch_ref(), self.record.base);
        // In this order: git can be killed between the two, and the pin shows that the branch is ours.
        let edits = format!("create {} {base}\ncreate {branch} {base}\n", self.pin());
        self.project
            .quiet_git(["update-ref", "-m", "tutti: start", "--stdin"])
            .input(edits)
            .run()?;
        self.remember_published(base)
    }

    pub(in crate::session) fn pin(&self) -> String {
        format!("refs/tutti/base/{}", self.record.id)
    }

    /// Copies in the project's branches and tags that have changed since they were last copied.
    pub fn refresh_branches(&self) -> Result<()> {
        let _lock = Lock::exclusive(&self.lock_path(COPIED))?;
        let now = ProjectRefs::read(&self.project)?;
        self.copy_shallow_boundary()?;
        let before = ProjectRefs::parse(&fs_err::read(self.file(COPIED)).unwrap_or_default());
        let checked_out = plain_refs::head_ref(&self.git_dir());
        let is_free = |name: &Bytes| checked_out.as_deref() != Some(name);
        let gone = before.0.keys().filter(|name| !now.has(name) && is_free(name));
        let deletions: Vec<u8> =
            gone.flat_map(|name| [b"delete ", &**name, b"\n"].concat()).collect();
        let moved =
            now.shared().filter(|(name, id)| before.0.get(*name) != Some(id) && is_free(name));
        let updates: Vec<u8> =
            moved.flat_map(|(name, id)| [b"update ", &**name, b" ", id, b"\n"].concat()).collect();
        // Apart, since a branch may have given way to a folder of the same name.
        let edits: Vec<_> =
            [deletions, updates].into_iter().filter(|edits| !edits.is_empty()).collect();
        for edits in &edits {
            let update = self.git([
                "-c",
                "core.hooksPath=/dev/null",
                "update-ref",
                "--no-deref",
                "--stdin",
            ])?;
            update
                .input(edits.as_slice())
                .run()
                .context("cannot copy the project's branches into the session")?;
        }
        if edits.is_empty() { Ok(()) } else { self.remember_copied(&now) }
    }

    pub(super) fn remember_copied(&self, refs: &ProjectRefs) -> Result<()> {
        files::replace(&self.file(COPIED), &refs.packed(), 0o600)
    }
}
