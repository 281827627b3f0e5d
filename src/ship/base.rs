//! A session's base, which moves as the session takes in newer commits from its base branch.

use anyhow::Result;
use bstr::ByteSlice;
use gix::ObjectId;

use super::memo::remembered;
use super::three_way::ThreeWay;
use crate::base::object_id::Id;
use crate::repo::{Git, Project, plain_refs};
use crate::session::Session;
use crate::store::Store;

/// The branch that a session's work is meant for, here and on its remote.
#[derive(Clone, Debug)]
pub struct BaseBranch {
    /// The name of the local branch, which need not exist.
    pub name: String,
    pub(super) local: Option<ObjectId>,
    pub(super) upstream: Option<Upstream>,
}

#[derive(Clone, Debug)]
pub(super) struct Upstream {
    pub remote: String,
    pub branch: String,
    pub tip: Option<ObjectId>,
}

/// The commit that a session should catch up with.
#[derive(Clone, Debug)]
pub(super) struct Target {
    pub name: String,
    pub commit: ObjectId,
}

impl BaseBranch {
    /// `None` for a session that was started from a bare commit.
    pub fn of(session: &Session) -> Result<Option<Self>> {
        let full_name = session.record.base_branch.as_deref();
        full_name.map(|full_name| Self::named(&session.project, full_name)).transpose()
    }

    pub(super) fn named(project: &Project, full_name: &str) -> Result<Self> {
        let upstream = |remote: &str, branch: &str| {
            let tip = tip(project, &format!("refs/remotes/{remote}/{branch}"))?;
            anyhow::Ok(Upstream { remote: remote.into(), branch: branch.into(), tip })
        };
        let remote_name = full_name.strip_prefix("refs/remotes/");
        if let Some((remote, branch)) = remote_name.and_then(|name| name.split_once('/')) {
            let upstream = Some(upstream(remote, branch)?);
            return Ok(Self { name: branch.into(), local: None, upstream });
        }
        let (name, config) = (full_name.trim_start_matches("refs/heads/"), project.git_config()?);
        let setting = |key| config.get(&format!("branch.{name}.{key}"))?.to_str().ok();
        let followed = setting("merge").and_then(|merge| merge.strip_prefix("refs/heads/"));
        let upstream = match setting("remote").filter(|remote| *remote != ".").zip(followed) {
            Some((remote, branch)) => Some(upstream(remote, branch)?),
            None => Some(upstream("origin", name)?).filter(|namesake| namesake.tip.is_some()),
        };
        Ok(Self { name: name.into(), local: tip(project, full_name)?, upstream })
    }

    pub(super) fn tips(&self) -> impl Iterator<Item = ObjectId> {
        self.local.into_iter().chain(self.upstream.as_ref().and_then(|upstream| upstream.tip))
    }

    /// The remote's branch, unless the local one has commits of its own.
    pub(super) fn target(&self, project: &Project) -> Result<Option<Target>> {
        let local = self.local.map(|commit| Target { name: self.name.clone(), commit });
        let remote = self.upstream.as_ref().and_then(|Upstream { remote, branch, tip }| {
            Some(Target { name: format!("{remote}/{branch}"), commit: (*tip)? })
        });
        let (Some(here), Some(there)) = (&local, &remote) else { return Ok(local.or(remote)) };
        let is_behind = here.commit != there.commit
            && project.is_ancestor(here.commit, &there.commit.to_string())?;
        Ok(if is_behind { remote } else { local })
    }
}

/// Reads a branch without a subprocess, unless the project keeps its refs in a reftable.
pub(super) fn tip(project: &Project, full_name: &str) -> Result<Option<ObjectId>> {
    if project.common_dir.join("reftable").is_dir() || full_name.ends_with("/HEAD") {
        return project.commit(full_name);
    }
    Ok(plain_refs::target(&project.common_dir, full_name.as_bytes()))
}

/// The session's `HEAD`, and what it is in the middle of merging.
pub(super) fn heads(session: &Session) -> Vec<ObjectId> {
    let merging = plain_refs::target(&session.git_dir(), b"MERGE_HEAD");
    [session.head().unwrap_or(session.record.base)].into_iter().chain(merging).collect()
}

/// `git ARGS` about the history of `heads`: in the project if it has them, else in the session.
pub(super) fn history_git(
    session: &Session,
    store: &Store,
    heads: &[ObjectId],
    args: &[&str],
) -> Result<Git> {
    let is_published = heads.iter().all(|head| store.objects.has(*head).unwrap_or(false));
    if is_published || !session.has_worktree() {
        return Ok(session.project.git(args));
    }
    session.git(args)
}

/// The latest commits in the history of `heads` that are not the session's own work. There are
/// several when neither holds the other, as with a continued branch that has merged its base.
pub(super) fn forks(session: &Session, store: &Store, heads: &[ObjectId]) -> Result<Vec<ObjectId>> {
    let start = session.record.base;
    if heads == [start] {
        return Ok(vec![start]);
    }
    let base = BaseBranch::of(session)?;
    let others: Vec<_> = base.iter().flat_map(BaseBranch::tips).chain([start]).collect();
    let forks: Vec<Id> = remembered(session, "forks", format!("{heads:?} {others:?}"), || {
        let mut found = Vec::new();
        for head in heads {
            let ask = history_git(session, store, heads, &["merge-base", "--all"])?;
            // It fails if the histories share nothing.
            let shared = ask.arg(head.to_string()).args(hex(&others)).answer()?.unwrap_or_default();
            found.extend(shared.lines().filter_map(|id| ObjectId::from_hex(id).ok()));
        }
        // The session's git could say anything, so only the project's commits count.
        found.retain(|id| store.objects.has(*id).unwrap_or(false));
        if found.len() > 1 {
            found = session.project.git(["merge-base", "--independent"]).args(hex(&found)).ids()?;
        }
        Ok(found.into_iter().map(Id).collect())
    })?;
    Ok(if forks.is_empty() { vec![start] } else { forks.into_iter().map(|id| id.0).collect() })
}

/// The files that the session's work is measured against.
pub(super) fn base_tree(session: &Session, store: &Store, heads: &[ObjectId]) -> Result<ObjectId> {
    let (project, forks) = (&session.project, forks(session, store, heads)?);
    let tree_of = |commit| anyhow::Ok(store.objects.commit(commit)?.0);
    let mut tree = tree_of(forks[0])?;
    for other in &forks[1..] {
        if let Some(shared) = project.merge_base(forks[0], &other.to_string())? {
            let trees = ThreeWay { base: tree_of(shared)?, ours: tree, theirs: tree_of(*other)? };
            tree = trees.merge_into_store(project, store)?;
        }
    }
    Ok(tree)
}

pub(super) fn hex(ids: &[ObjectId]) -> impl Iterator<Item = String> {
    ids.iter().map(ObjectId::to_string)
}
