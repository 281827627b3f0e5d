//! Walks a worktree in parallel and stores what changed since the last walk.

mod entry;
mod level;

use std::collections::HashSet;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use anyhow::Result;
use gix::ObjectId;
use gix::objs::tree::EntryKind;
use rayon::prelude::*;
use sha2::{Digest, Sha256};

use super::Subject;
use super::cache::Cache;
use super::changes::Changes;
use super::ignore::{self, Rules};
use super::tracked::{self, Staged};
use super::tree::{Extent, Listing, Node};
use super::watch::Watcher;
use crate::base::bytes::Bytes;
use crate::base::files;
use crate::base::folder::{Folder, Stamp, Status};
use crate::base::object_id::Id;
use crate::repo::Project;
use crate::store::{Batch, TreeEntry};
use level::Level;

/// Every level keeps a file handle open, and takes some stack.
pub const MAX_DEPTH: usize = 200;

static THREADS: LazyLock<Result<rayon::ThreadPool, rayon::ThreadPoolBuildError>> =
    LazyLock::new(|| rayon::ThreadPoolBuilder::new().stack_size(64 << 20).build());

/// Opening a file or listing a folder takes about as long as hashing this many bytes.
const COST_OF_OPENING: u64 = 4096;
const COST_OF_ENTRY: u64 = 64;

pub enum Scope<'a> {
    Everything,
    /// Only the paths that the watcher named.
    Reported(Changes),
    /// Only the folders that gained or lost a name, since no file was written in place.
    Replaced,
    /// Likewise, and git wrote the files just as it has them, but for these, which it may have converted.
    Checkout(HashSet<&'a [u8]>),
}

pub struct Scanner<'a> {
    subject: &'a Subject,
    batch: &'a Batch<'a>,
    watcher: Option<&'a Watcher>,
    scope: &'a Scope<'a>,
    base_tree: ObjectId,
    staged: &'a Staged,
    outer_rules: Rules,
    provided: HashSet<&'a [u8]>,
    /// The file system's time at the start. A file as new as this can change again unnoticed.
    started: i64,
    /// See [`Cache::unsaved`].
    work: AtomicU64,
    found_hard_link: AtomicBool,
}

/// What must be looked at, in a folder and below it.
#[derive(Clone, Copy)]
struct Doubt<'a> {
    paths: &'a Changes,
    rules: bool,
}

impl Scanner<'_> {
    pub fn run(
        project: &Project,
        subject: &Subject,
        batch: &Batch,
        watcher: Option<&Watcher>,
        scope: &Scope,
        known: Cache,
    ) -> Result<Cache> {
        let (base_tree, _) = batch.objects.commit(subject.base)?;
        let refreshed = known.staged.refreshed(&subject.git_dir, batch.objects, base_tree)?;
        let index_work = refreshed.as_ref().map_or(0, |_| known.top.extent.entries * COST_OF_ENTRY);
        let tracks_others =
            refreshed.as_ref().is_some_and(|staged| staged.added != known.staged.added);
        let staged = refreshed.unwrap_or(known.staged);
        let rules = outer_rules(project)?;
        let outer_rules =
            Sha256::digest(postcard::to_vec(&(&rules, &subject.provided, subject.max_file_size))?)
                .to_vec();
        let everything = Changes::everything();
        let doubt = Doubt {
            paths: if let Scope::Reported(changes) = scope { changes } else { &everything },
            rules: tracks_others || outer_rules != known.outer_rules,
        };
        let scanner = Scanner {
            subject,
            batch,
            watcher,
            scope,
            base_tree,
            staged: &staged,
            outer_rules: Rules::parse(&rules),
            provided: subject.provided.iter().map(|path| &**path).collect(),
            started: file_system_time(subject)?,
            work: AtomicU64::new(known.unsaved + index_work),
            found_hard_link: AtomicBool::new(false),
        };
        let walk = |known, doubt| {
            let top = Level::top(Folder::open(&subject.worktree)?);
            THREADS.as_ref()?.install(|| scanner.listing(top, known, doubt))
        };
        let mut top = walk(known.top, doubt)?;
        // The file's other names may be anywhere, and nothing is reported about them.
        if scanner.found_hard_link.load(Ordering::Relaxed) && !doubt.paths.is_whole() {
            top = walk(top, Doubt { paths: &everything, rules: false })?;
        }
        let unsaved = scanner.work.into_inner();
        Ok(Cache { generation: known.generation, outer_rules, staged, top, unsaved })
    }

    fn listing(&self, mut level: Level, known: Listing, mut doubt: Doubt) -> Result<Listing> {
        let is_watched = !doubt.paths.is_whole() && known.stamp.is_some();
        if let Some(watcher) = self.watcher.filter(|_| !is_watched) {
            watcher.add(&level.folder, &level.path);
        }
        let status = Status::of(&level.folder)?;
        let same_names = known.stamp == Some(status.stamp);
        let recorded_before: Vec<_> =
            if same_names { Vec::new() } else { recorded(&known.entries).collect() };
        let mut entries = if same_names {
            known.entries.into_iter().map(|(name, node)| (name, Some(node))).collect()
        } else {
            self.count_work(COST_OF_OPENING);
            pair_up(level.folder.names()?, known.entries)
        };

        let rule_sources = self.rule_sources(&mut level, &entries);
        doubt.rules |= rule_sources != known.rule_sources
            || rule_sources.contains(&None)
            || level.ignored != known.ignored;
        let same_files = same_names && matches!(self.scope, Scope::Replaced | Scope::Checkout(_));
        let everything = Changes::everything();
        let doubt_about = |name: &[u8], known: &Option<Node>| match known {
            _ if known.is_none() || doubt.rules => Some(&everything),
            Some(Node::Ignored { .. }) if same_names => None,
            Some(Node::File { .. } | Node::Link { .. }) if same_files => None,
            _ => doubt.paths.of(name),
        };
        let doubted: Vec<_> = (entries.iter_mut())
            .filter_map(|(name, node)| Some((doubt_about(name, node)?, &*name, node)))
            .collect();
        let changed = AtomicBool::new(false);
        doubted.into_par_iter().try_for_each(|(paths, name, node)| {
            let before = node.as_ref().and_then(Node::recorded);
            *node = self.node(&level, name, node.take(), Doubt { paths, ..doubt })?;
            if node.as_ref().and_then(Node::recorded) != before {
                changed.store(true, Ordering::Relaxed);
            }
            anyhow::Ok(())
        })?;
        let entries: Vec<_> =
            entries.into_iter().filter_map(|(name, node)| Some((name, node?))).collect();

        let is_as_before =
            if same_names { !changed.into_inner() } else { recorded(&entries).eq(recorded_before) };
        if doubt.rules || !is_as_before {
            self.count_work(entries.len() as u64 * COST_OF_ENTRY);
        }
        let is_worth_keeping = entries.iter().any(|(_, node)| node.recorded().is_some())
            || (entries.is_empty() && !level.ignored);
        let tree = match known.tree {
            _ if !is_worth_keeping => None,
            Some(tree) if is_as_before => Some(tree),
            _ => Some(Id(self.batch.tree(recorded(&entries), level.base_tree(self)?)?)),
        };
        Ok(Listing {
            stamp: self.trusted(status.stamp),
            mode: status.mode,
            rule_sources,
            ignored: level.ignored,
            tree,
            extent: Extent::of(&entries),
            is_plain: entries.iter().all(|(_, node)| node.is_plain(self.subject.umask)),
            entries,
        })
    }

    /// Finds what decides which of a folder's entries are ignored, and gives the stamps of those files.
    fn rule_sources(
        &self,
        level: &mut Level,
        entries: &[(Bytes, Option<Node>)],
    ) -> Vec<Option<Stamp>> {
        let has =
            |wanted: &[u8]| entries.binary_search_by(|(name, _)| (**name).cmp(wanted)).is_ok();
        let mut stamps = Vec::new();
        if has(ignore::FILE_NAME) {
            stamps.push(
                level
                    .folder
                    .status(ignore::FILE_NAME)
                    .ok()
                    .and_then(|status| self.trusted(status.stamp)),
            );
        }
        if level.depth > 0 && has(b".git") {
            let index =
                tracked::git_dir_of(&self.subject.worktree.join(level.path.path())).join("index");
            stamps.push(Status::at(&index).ok().map(|status| status.stamp));
            level.begin_repository(index);
            // Nothing reports a change to that index.
            self.watcher.map(|watcher| watcher.distrust(level.path.clone()));
        }
        stamps
    }

    fn count_work(&self, bytes: u64) {
        self.work.fetch_add(bytes, Ordering::Relaxed);
    }

    fn trusted(&self, stamp: Stamp) -> Option<Stamp> {
        (stamp.changed < self.started).then_some(stamp)
    }
}

fn recorded(entries: &[(Bytes, Node)]) -> impl Iterator<Item = TreeEntry> {
    entries.iter().filter_map(|(name, node)| {
        let (kind, id): (EntryKind, ObjectId) = node.recorded()?;
        Some(TreeEntry { name: name.clone(), kind, id })
    })
}

/// Gives each name what was known of it. Both lists are sorted.
fn pair_up(names: Vec<Bytes>, known: Vec<(Bytes, Node)>) -> Vec<(Bytes, Option<Node>)> {
    let mut known = known.into_iter().peekable();
    let pair = |name: Bytes| {
        while known.next_if(|(other, _)| *other < name).is_some() {}
        let node = known.next_if(|(other, _)| *other == name).map(|(_, node)| node);
        (name, node)
    };
    names.into_iter().map(pair).collect()
}

/// The user's and the project's rules. The session's own `info/exclude` could hide an agent's work.
fn outer_rules(project: &Project) -> Result<Vec<u8>> {
    // Claude Code keeps "don't ask again" there, and would add this rule to the user's own file.
    let mut rules = b"/.claude/settings.local.json\n".to_vec();
    for path in [
        project.git_user_file("core.excludesfile", "ignore")?,
        project.common_dir.join("info/exclude"),
    ] {
        let content = fs_err::read(path).unwrap_or_default();
        rules.extend(content.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&content));
        rules.push(b'\n');
    }
    Ok(rules)
}

fn file_system_time(subject: &Subject) -> Result<i64> {
    files::create_private_folder(&subject.scratch)?;
    let clock =
        fs_err::OpenOptions::new().create(true).append(true).open(subject.scratch.join("clock"))?;
    // A kernel with fine-grained times uses them only for a file whose times have been looked at.
    Status::of(&clock)?;
    clock.file().set_modified(std::time::SystemTime::now())?;
    Ok(Status::of(&clock)?.stamp.changed)
}
