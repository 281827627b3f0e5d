//! The figures beside each session in a list. While nothing changes, they come from a cache.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;
use bstr::ByteSlice;
use gix::ObjectId;
use serde::{Deserialize, Serialize};

use super::base::{BaseBranch, base_tree, forks, heads, history_git};
use super::changes::{git_tree, git_tree_key};
use super::memo::remembered;
use super::three_way::ThreeWay;
use super::tracking::Shipped;
use crate::base::bytes::Bytes;
use crate::base::object_id::Id;
use crate::forge::PullRequest;
use crate::repo::Project;
use crate::review::Diff;
use crate::session::{Phase, Session};
use crate::store::Store;

#[derive(Clone, Debug, Default)]
pub struct Overview {
    /// `None` without a worktree, or if `problem` says why not.
    pub work: Option<Work>,
    pub problem: Option<String>,
    pub overlaps: Vec<Overlap>,
    /// As GitHub last described it.
    pub pull_request: Option<PullRequest>,
    paths: BTreeSet<Bytes>,
}

/// A session against its base, committed or not.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Work {
    pub files: usize,
    pub added: usize,
    pub removed: usize,
    /// The branch that `ahead`, `behind` and `conflicts` are about.
    pub base: Option<String>,
    pub ahead: usize,
    pub behind: usize,
    pub conflicts: Vec<Bytes>,
    /// Whether the files differ from the latest commit.
    pub uncommitted: bool,
}

/// Files that another session has changed too.
#[derive(Clone, Debug, Serialize)]
pub struct Overlap {
    pub session: String,
    pub paths: Vec<Bytes>,
}

/// How the session's commits stand to its base branch.
#[derive(Default, Serialize, Deserialize)]
struct Standing {
    target: Option<(String, Id)>,
    ahead: usize,
    behind: usize,
}

/// One for each session, in the same order. This never waits for the network.
pub fn overview(project: &Project, sessions: &[Session]) -> Vec<Overview> {
    let store = Store::open(project).ok().flatten().map(Arc::new);
    let one = |session: &Session| {
        let is_ready = session.has_worktree() && session.record.phase == Phase::Open;
        let found =
            store.as_ref().filter(|_| is_ready).map(|store| work(session, store)).transpose();
        let problem = found.as_ref().err().map(|error| format!("{error:#}"));
        let (work, paths) = found.ok().flatten().unzip();
        Overview {
            problem,
            work,
            paths: paths.unwrap_or_default(),
            overlaps: Vec::new(),
            pull_request: Shipped::read(session).ok().and_then(|shipped| shipped.pull_request),
        }
    };
    // Threads of their own, as most of the time goes into waiting for each session's supervisor.
    let mut all: Vec<Overview> = std::thread::scope(|scope| {
        let threads: Vec<_> = sessions.iter().map(|session| scope.spawn(|| one(session))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap_or_default()).collect()
    });
    for index in 0..all.len() {
        let others = sessions.iter().zip(&all).enumerate().filter(|(other, _)| *other != index);
        let overlaps = others.filter_map(|(_, (session, other))| {
            let paths: Vec<_> = all[index].paths.intersection(&other.paths).cloned().collect();
            (!paths.is_empty()).then(|| Overlap { session: session.name().into(), paths })
        });
        all[index].overlaps = overlaps.collect();
    }
    all
}

/// Also gives the paths that have changed.
fn work(session: &Session, store: &Arc<Store>) -> Result<(Work, BTreeSet<Bytes>)> {
    session.publish_branch()?;
    let (project, base) = (&session.project, BaseBranch::of(session)?);
    let _kept = store.keep_objects()?;
    let (snapshot, heads) = (session.snapshot()?, heads(session));
    let commits = format!("{heads:?} {base:?}");
    let key = format!("{commits} {}", git_tree_key(session, store, &snapshot)?);
    remembered(session, "work", key, || {
        let ours = git_tree(session, store, &snapshot)?.id;
        let diff = Diff::between(project, store.clone(), base_tree(session, store, &heads)?, ours)?;
        let standing = || standing(session, store, heads[0], base.as_ref());
        let Standing { target, ahead, behind } =
            remembered(session, "standing", commits, standing)?;
        let mut conflicts = Vec::new();
        if let Some((_, target)) = target.as_ref().filter(|_| behind > 0 && !diff.files.is_empty())
        {
            let fork = forks(session, store, &heads)?[0];
            let head =
                if store.objects.has(heads[0])? && heads.len() == 1 { heads[0] } else { fork };
            if let Some(trees) = ThreeWay::of_commits(project, store, (head, ours), target.0)? {
                conflicts = trees.conflicts(project, store)?;
            }
        }
        let total = diff.total()?;
        let work = Work {
            files: diff.files.len(),
            added: total.added,
            removed: total.removed,
            base: target.map(|(name, _)| name),
            ahead,
            behind,
            conflicts,
            uncommitted: committed_tree(session, store, heads[0])? != ours,
        };
        Ok((work, diff.files.iter().flat_map(|file| file.paths().cloned()).collect()))
    })
}

fn standing(
    session: &Session,
    store: &Store,
    head: ObjectId,
    base: Option<&BaseBranch>,
) -> Result<Standing> {
    let target = base.map(|base| base.target(&session.project)).transpose()?.flatten();
    let other = target.as_ref().map_or(session.record.base, |target| target.commit);
    let mut standing = Standing {
        target: target.map(|target| (target.name, Id(target.commit))),
        ..Standing::default()
    };
    if other != head {
        let count = ["rev-list", "--left-right", "--count", &format!("{head}...{other}")];
        let counts = history_git(session, store, &[head], &count)?.line()?;
        let (ahead, behind) = counts.to_str()?.split_once('\t').unwrap_or_default();
        (standing.ahead, standing.behind) = (ahead.parse()?, behind.parse()?);
    }
    Ok(standing)
}

fn committed_tree(session: &Session, store: &Store, head: ObjectId) -> Result<ObjectId> {
    if store.objects.has(head)? {
        return Ok(store.objects.commit(head)?.0);
    }
    session.git(["rev-parse", &format!("{head}^{{tree}}")])?.id()
}
