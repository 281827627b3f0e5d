//! Fetching into the main checkout, with the user's credentials.

use std::collections::BTreeSet;

use anyhow::Result;
use gix::ObjectId;

use super::base::BaseBranch;
use crate::base::{Problem, progress};
use crate::repo::Project;
use crate::session::Session;

const FETCH: [&str; 4] = ["fetch", "--quiet", "--no-prune", "--no-recurse-submodules"];

/// Fetches each remote that a base branch of these sessions follows, once.
pub fn fetch_bases(project: &Project, sessions: &[Session]) -> Result<()> {
    let mut remotes = BTreeSet::new();
    for session in sessions {
        remotes.extend(BaseBranch::of(session)?.and_then(|base| Some(base.upstream?.remote)));
    }
    remotes.iter().try_for_each(|remote| fetch(project, remote))
}

pub fn fetch(project: &Project, remote: &str) -> Result<()> {
    progress::announce(&format!("fetching {remote}"));
    project.git(FETCH).args(["--", remote]).run().map_err(|error| no_access(&error, remote))
}

/// Fetches one ref of a remote, and leaves no ref for it.
pub fn fetch_commit(project: &Project, remote: &str, name: &str) -> Result<ObjectId> {
    let passing = format!("refs/tutti/fetched/{}", uuid::Uuid::new_v4());
    let fetch = project.git(FETCH).args(["--no-tags", "--no-write-fetch-head", "--", remote]);
    progress::announce(&format!("fetching {name}"));
    fetch.arg(format!("{name}:{passing}")).run()?;
    let commit = project.git(["rev-parse", "--verify", &passing]).id();
    project.quiet_git(["update-ref", "-d", &passing]).run()?;
    commit
}

/// Like [`fetch_commit`], for a branch that `remote` need not have.
pub fn fetch_branch(project: &Project, remote: &str, branch: &str) -> Result<Option<ObjectId>> {
    let name = format!("refs/heads/{branch}");
    progress::announce(&format!("looking for {branch} on the remote"));
    let listed = project.git(["ls-remote", "--", remote, &name]).output();
    let is_there = !listed.map_err(|error| no_access(&error, "origin"))?.is_empty();
    is_there.then(|| fetch_commit(project, remote, &name)).transpose()
}

fn no_access(error: &anyhow::Error, remote: &str) -> anyhow::Error {
    let fix = format!(
        "check your access with `git fetch {remote}`; `git tutti sync --no-fetch` works without it"
    );
    Problem::of(error).fix(fix).into()
}
