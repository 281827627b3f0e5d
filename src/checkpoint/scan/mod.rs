//! Walks a worktree in parallel and stores what changed since the last walk.

mod level;

use std::collections::HashSet;
use std::io::{self, Seek};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};
use gix::ObjectId;
use gix::objs::tree::EntryKind;
use rayon::prelude::*;
use rustix::fs::FileType;
use sha2::{Digest, Sha256};

use super::cache::Cache;
use super::ignore::{self, Rules};
use super::tracked::{self, Staged};
use super::tree::{self, Listing, Node};
use super::watch::{Changes, Watcher};
use super::{Skipped, Subject};
use crate::base::bytes::Bytes;
use crate::base::folder::{Folder, Stamp, Status};
use crate::base::object_id::Id;
use crate::base::{files, text};
use crate::repo::Project;
use crate::store::{Batch, TreeEntry};
use level::Level;

/// Every level keeps a file handle open, and takes some stack.
pub const MAX_DEPTH: usize = 200;

static THREADS: LazyLock<Result<rayon::ThreadPool, rayon::ThreadPoolBuildError>> =
    LazyLock::new(|| rayon::ThreadPoolBuilder::new().stack_size(64 << 20).build());

pub enum Scope<'a> {
    Everything,
    /// Only the folders that the watcher named.
    Reported(Changes),
    /// Everything, just as git checked it out, but for these files, which it may have converted.
    Checkout(HashSet<&'a [u8]>),
}

pub struct Scanner<'a> {
    subject: &'a Subject,
    batch: &'a Batch<'a>,
    watcher: Option<&'a Watcher>,
    scope: Scope<'a>,
    base_tree: ObjectId,
    staged: &'a Staged,
    outer_rules: Rules,
    provided: HashSet<&'a [u8]>,
    /// The file system's time at the start. A file as new as this can change again unnoticed.
    started: i64,
    learned_something: AtomicBool,
}

/// Why more than the usual must be looked at, in a folder and below it.
#[derive(Clone, Copy)]
struct Doubt {
    files: bool,
    rules: bool,
}

impl Scanner<'_> {
    pub fn run(
        project: &Project,
        subject: &Subject,
        batch: &Batch,
        watcher: Option<&Watcher>,
        scope: Scope,
        known: Option<Cache>,
        generation: u64,
    ) -> Result<Cache> {
        let known = known.unwrap_or_default();
        let (base_tree, _) = batch.objects.commit(subject.base)?;
        let refreshed = known.staged.refreshed(&subject.git_dir, batch.objects, base_tree)?;
        let index_changed = refreshed.is_some();
        let tracks_others =
            refreshed.as_ref().is_some_and(|staged| staged.added != known.staged.added);
        let staged = refreshed.unwrap_or(known.staged);
        let rules = outer_rules(project)?;
        let outer_rules = Sha256::digest(postcard::to_stdvec(&(
            &rules,
            &subject.provided,
            subject.max_file_size,
        ))?)
        .to_vec();
        let doubt = Doubt {
            files: !matches!(scope, Scope::Reported(_)),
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
            learned_something: AtomicBool::new(known.unsaved || index_changed || doubt.rules),
        };
        let top = Level::top(Folder::open(&subject.worktree)?);
        let top = THREADS.as_ref()?.install(|| scanner.listing(top, known.top, doubt))?;
        let unsaved = scanner.learned_something.into_inner();
        Ok(Cache { generation, outer_rules, staged, top, unsaved })
    }

    fn listing(&self, mut level: Level, known: Listing, mut doubt: Doubt) -> Result<Listing> {
        if let Some(watcher) = self.watcher {
            watcher.add(&level.folder, &level.path);
        }
        let status = Status::of(&level.folder)?;
        let same_names = known.stamp == Some(status.stamp);
        let recorded_before: Vec<_> =
            if same_names { Vec::new() } else { recorded(&known.entries).collect() };
        let entries = if same_names {
            known.entries.into_iter().map(|(name, node)| (name, Some(node))).collect()
        } else {
            self.learned_something.store(true, Ordering::Relaxed);
            pair_up(level.folder.names()?, known.entries)
        };

        let rule_sources = self.rule_sources(&mut level, &entries);
        doubt.rules |= rule_sources != known.rule_sources
            || rule_sources.contains(&None)
            || level.ignored != known.ignored;
        let changed = AtomicBool::new(false);
        let look = |(name, known): (Bytes, Option<Node>)| {
            let before = known.as_ref().and_then(Node::recorded);
            let node = match known {
                Some(Node::Ignored { .. }) if same_names && !doubt.rules => Ok(known),
                known => self.node(&level, &name, known, doubt),
            };
            if node.as_ref().is_ok_and(|node| node.as_ref().and_then(Node::recorded) != before) {
                changed.store(true, Ordering::Relaxed);
            }
            node.transpose().map(|node| Ok((name, node?)))
        };
        let entries: Vec<_> = entries.into_par_iter().filter_map(look).collect::<Result<_>>()?;

        let is_as_before =
            if same_names { !changed.into_inner() } else { recorded(&entries).eq(recorded_before) };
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
        }
        stamps
    }

    /// What is at `name` now: `None` if it has just gone.
    fn node(
        &self,
        level: &Level,
        name: &[u8],
        known: Option<Node>,
        doubt: Doubt,
    ) -> Result<Option<Node>> {
        if tree::is_dot_git(name) {
            return Ok(Some(Node::Git));
        }
        self.examine(level, name, known, doubt).map(Some).or_else(|error| {
            match error.downcast_ref::<Unavailable>() {
                Some(Unavailable(None)) => Ok(None),
                Some(Unavailable(Some(why))) => Ok(Some(Node::Skipped(*why))),
                None => Err(error),
            }
        })
    }

    fn examine(
        &self,
        level: &Level,
        name: &[u8],
        known: Option<Node>,
        doubt: Doubt,
    ) -> Result<Node> {
        let status = self.reach(level, name, level.folder.status(name))?;
        let is_folder = status.is_folder();
        let ignored = match &known {
            Some(Node::Folder(listing)) if is_folder && !doubt.rules => listing.ignored,
            Some(Node::File { .. } | Node::Link { .. }) if !is_folder && !doubt.rules => false,
            _ if !level.ignores(self, name, is_folder) => false,
            _ if level.tracks(self, name)? => true,
            _ => return Ok(Node::Ignored { is_folder }),
        };
        match (status.kind, known) {
            (FileType::Directory, known) => self.subfolder(level, name, known, ignored, doubt),
            (_, Some(node @ (Node::File { stamp, .. } | Node::Link { stamp, .. })))
                if stamp == Some(status.stamp) =>
            {
                Ok(node)
            }
            (FileType::RegularFile, _) => self.file(level, name, status),
            (FileType::Symlink, _) => {
                self.learned_something.store(true, Ordering::Relaxed);
                let target = self.reach(level, name, level.folder.read_link(name))?;
                let id = self.batch.object(
                    gix::objs::Kind::Blob,
                    &target,
                    level.base_blob(self, name)?,
                )?;
                Ok(Node::Link { stamp: self.trusted(status.stamp), id })
            }
            _ => Ok(Node::Skipped(Skipped::Special)),
        }
    }

    fn subfolder(
        &self,
        level: &Level,
        name: &[u8],
        known: Option<Node>,
        ignored: bool,
        mut doubt: Doubt,
    ) -> Result<Node> {
        let path = level.path.join(name);
        let reported = match &self.scope {
            Scope::Reported(changes) => changes.get(&path).copied(),
            _ => None,
        };
        doubt.files |= reported == Some(true);
        let known = match known {
            Some(Node::Folder(listing)) if reported.is_none() && !doubt.files && !doubt.rules => {
                return Ok(Node::Folder(listing));
            }
            Some(Node::Folder(listing)) => *listing,
            _ => Listing::default(),
        };
        if level.depth >= MAX_DEPTH {
            return Ok(Node::Skipped(Skipped::TooDeep));
        }
        let folder = self.reach(level, name, level.folder.child(name))?;
        match self.listing(level.child(folder, path, ignored), known, doubt) {
            // Listing a folder that has just been removed fails too.
            Err(_) if level.folder.status(name).is_err() => Err(Unavailable(None).into()),
            listing => Ok(Node::Folder(Box::new(listing?))),
        }
    }

    fn file(&self, level: &Level, name: &[u8], status: Status) -> Result<Node> {
        if status.stamp.size > self.subject.max_file_size && !level.tracks(self, name)? {
            return Ok(Node::Skipped(Skipped::TooLarge));
        }
        self.learned_something.store(true, Ordering::Relaxed);
        let node = |status: Status, id| Node::File {
            stamp: self.trusted(status.stamp),
            mode: status.mode,
            id,
        };
        let pinned = level.base_blob(self, name)?;
        // Line endings are the only conversion left to rule out, and they change the size.
        if let (Scope::Checkout(converted), Some(id)) = (&self.scope, pinned)
            && !converted.contains(&*level.path.join(name))
            && self.batch.objects.size_in_project(id) == Some(status.stamp.size)
        {
            return Ok(node(status, id));
        }
        let (mut file, mut status) = self.reach(level, name, level.folder.open_file(name))?;
        loop {
            let stored = self.batch.file(&mut file, status.stamp.size, pinned);
            let now = Status::of(&file)?;
            if stored.is_ok() || now.stamp.size >= status.stamp.size {
                return Ok(node(
                    status,
                    stored.with_context(|| {
                        format!("cannot save {}", text::visible(level.path.join(name)))
                    })?,
                ));
            }
            // It shrank as it was read.
            status = now;
            file.rewind()?;
        }
    }

    /// Tells the failures that concern one path from those that must stop the scan.
    fn reach<T>(&self, level: &Level, name: &[u8], result: io::Result<T>) -> Result<T> {
        use io::ErrorKind::{InvalidInput, NotADirectory, NotFound, PermissionDenied};
        result.map_err(|error| match error.kind() {
            NotFound | NotADirectory | InvalidInput => Unavailable(None).into(),
            PermissionDenied => Unavailable(Some(Skipped::Unreadable)).into(),
            _ => anyhow::Error::new(error)
                .context(format!("cannot read {}", text::visible(level.path.join(name)))),
        })
    }

    fn trusted(&self, stamp: Stamp) -> Option<Stamp> {
        (stamp.changed < self.started).then_some(stamp)
    }
}

/// A path has gone, or cannot be saved for this reason.
#[derive(Debug)]
struct Unavailable(Option<Skipped>);

impl std::fmt::Display for Unavailable {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("a file is unavailable")
    }
}

impl std::error::Error for Unavailable {}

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
    let mut rules = Vec::new();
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
