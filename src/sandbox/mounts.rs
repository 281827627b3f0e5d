//! Turns rules into bubblewrap's mounts.
//!
//! A mount over a secret is lost when its owner replaces the file, and cannot be made before the
//! file exists. So the folder around it is rebuilt instead: empty, with each of its other entries
//! put back. What appears in it later is never seen.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{File, FileType};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::Result;
use rustix::fs::{Mode, OFlags};

use super::caches::{self, Layer};
use super::policy::Walls;
use super::rules::Rule;
use super::{Role, secrets};
use crate::base::files;

/// Each mount slows the next, so only so many entries are put back. In the folders that
/// are left, secrets are covered where they lie.
fn max_entries(role: Role) -> usize {
    match role {
        Role::Probe => 0,
        Role::Git => 32,
        _ => 500,
    }
}

/// Bubblewrap reads the whole mount table for each mount, so files up to this size are copied.
const MAX_COPIED_SIZE: u64 = 256 << 10;
/// Each is held open for it, and a process may be allowed only 256 open files.
const MAX_COPIES: usize = 200;

const MAX_ENTRIES_BESIDE_SOCKETS: usize = 100;

enum Mount {
    /// An empty folder, which becomes read-only once everything in it is mounted.
    Empty,
    Scratch,
    ReadOnly(PathBuf),
    /// The same path outside, read-only, if it is still there.
    AsOutside,
    /// A copy of this file with this mode, in a folder that is [`Self::Empty`].
    Copy(File, u32),
    Writable(PathBuf),
    /// A writable folder of the session's own, in place of what is outside.
    Own(PathBuf),
    Overlay(Vec<OsString>),
    Link(PathBuf),
}

/// The mounts by place, which puts each after those around it.
#[derive(Default)]
struct Mounts(BTreeMap<PathBuf, Mount>);

pub struct Arguments {
    pub words: Vec<OsString>,
    /// The words name these by their numbers, so bubblewrap must inherit them.
    pub files: Vec<File>,
}

/// Without a layer, each cache is a plain folder of the session's.
pub fn arguments(walls: &Walls, layer: Option<&Layer>) -> Result<Arguments> {
    let mut mounts = Mounts::default();
    let needs_rebuilding = walls.rules.iter().filter(|(path, rule)| match rule {
        Rule::Hidden | Rule::Cache | Rule::Scratch => !path.is_dir(),
        Rule::ShownAs(_) | Rule::Redacted(_) => true,
        _ => false,
    });
    let (sockets, others): (Vec<_>, Vec<_>) =
        needs_rebuilding.map(|(path, _)| path).partition(|path| secrets::is_socket(path));
    mounts.rebuild_around(&others, walls, max_entries(walls.role));
    // Sockets come and go, and bubblewrap fails if one goes before it is covered.
    mounts.rebuild_around(&sockets, walls, MAX_ENTRIES_BESIDE_SOCKETS);
    for (path, rule) in walls.rules.iter() {
        let Some(mount) = mounts.needed_for(walls, path, rule, layer)? else { continue };
        // A script that is shown as approved may lie in folders that an agent can swap for links.
        if let (top, Rule::Write) = walls.rules.around(path)
            && !matches!(rule, Rule::ShownAs(_))
        {
            mounts.pin(top, path);
        }
        mounts.0.insert(path.into(), mount);
    }
    for (link, target) in walls.rules.links() {
        if !mounts.shows(link) {
            mounts.0.entry(link.into()).or_insert_with(|| Mount::Link(target.into()));
        }
    }
    Ok(mounts.into_arguments())
}

impl Mounts {
    /// Rebuilds the folder around each of `paths`, as long as there is `room` for its entries.
    fn rebuild_around(&mut self, paths: &[&Path], walls: &Walls, mut room: usize) {
        let rules = &walls.rules;
        let mut folders: Vec<&Path> = (paths.iter())
            .filter_map(|path| path.ancestors().skip(1).find(|folder| folder.is_dir()))
            .filter(|folder| *rules.deciding(folder).1 == Rule::Read)
            // These must stay current: /etc/resolv.conf, for one, changes with the network.
            .filter(|folder| *folder != Path::new("/etc") && folder.parent().is_some())
            .filter(|folder| !walls.home.path().ancestors().skip(1).any(|above| above == *folder))
            .collect();
        folders.sort_by_key(|folder| (folder.components().count(), *folder));
        folders.dedup();
        let mut copies = self.0.values().filter(|mount| matches!(mount, Mount::Copy(..))).count();
        for folder in folders {
            let Some(entries) = entries(folder, room) else { continue };
            room -= entries.len();
            self.0.insert(folder.into(), Mount::Empty);
            for (path, kind) in entries {
                let (top, rule) = rules.deciding(&path);
                // Bubblewrap gives up at a mount that is broken, such as a lost network drive.
                if *rule == Rule::Hidden
                    || path.symlink_metadata().is_err()
                    || (kind.is_socket() && !secrets::is_database_socket(&path))
                {
                    continue;
                }
                let mount = if kind.is_symlink() {
                    std::fs::read_link(&path).ok().map(Mount::Link)
                } else {
                    // A file with a rule of its own, such as one that setup linked, stays current.
                    let may_copy = kind.is_file() && top != path && copies < MAX_COPIES;
                    may_copy.then(|| copy_of(&path)).flatten().inspect(|_| copies += 1)
                };
                self.0.entry(path).or_insert(mount.unwrap_or(Mount::AsOutside));
            }
        }
    }

    /// The mount that makes a rule hold, unless those so far do.
    fn needed_for(
        &self,
        walls: &Walls,
        path: &Path,
        rule: &Rule,
        layer: Option<&Layer>,
    ) -> Result<Option<Mount>> {
        let (top, around) = walls.rules.around(path);
        let is_shown = self.shows(path);
        Ok(match rule {
            Rule::Hidden if !is_shown => None,
            Rule::Hidden if path.is_dir() => Some(Mount::Empty),
            Rule::Hidden => {
                // In an overlay, a tool's token can be covered before the user has one.
                let is_awaited = *around == Rule::Cache
                    && path.parent().is_some_and(|folder| folder != top && folder.is_dir());
                (path.exists() || is_awaited).then_some(Mount::ReadOnly(empty_file(walls)?))
            }
            Rule::Protected if *around == Rule::Write => Some(Mount::ReadOnly(path.into())),
            Rule::Read | Rule::Protected => {
                let holds = is_shown && (*around == Rule::Read || self.0.contains_key(path));
                (!holds && path.exists()).then_some(Mount::AsOutside)
            }
            Rule::SameAs(source) => Some(Mount::Writable(source.path().into())),
            Rule::Write => path.exists().then(|| Mount::Writable(path.into())),
            Rule::Scratch => (path.is_dir() || !is_shown).then_some(Mount::Scratch),
            Rule::ShownAs(source) | Rule::Redacted(source) => {
                Some(Mount::ReadOnly(source.path().into()))
            }
            Rule::Cache => match (path.is_dir(), layer) {
                (true, Some(layer)) => Some(Mount::Overlay(layer.over(path)?)),
                // There is nothing to mount it on.
                (false, _) if is_shown => None,
                _ => {
                    let own = caches::own_folder(walls.private.path(), path);
                    files::create_private_folder(&own)?;
                    Some(Mount::Own(own))
                }
            },
        })
    }

    /// Whether the mounts so far would show what is at `path` outside.
    fn shows(&self, path: &Path) -> bool {
        match path.ancestors().find_map(|place| Some((place, self.0.get(place)?))) {
            Some((place, Mount::Empty)) => place == path,
            Some((_, Mount::Scratch | Mount::Own(_))) => false,
            _ => true,
        }
    }

    /// Mounts the folders between `top` and `path` on themselves, so that none can be moved aside.
    fn pin(&mut self, top: &Path, path: &Path) {
        for folder in path.ancestors().skip(1).take_while(|folder| *folder != top) {
            self.0.entry(folder.into()).or_insert_with(|| Mount::Writable(folder.into()));
        }
    }

    fn into_arguments(self) -> Arguments {
        let (mut words, mut last, mut files) = (Vec::new(), Vec::new(), Vec::new());
        for (path, mount) in self.0 {
            let (flag, source) = match mount {
                Mount::Empty => {
                    last.extend(["--remount-ro".into(), path.clone().into()]);
                    ("--tmpfs", None)
                }
                Mount::Scratch => ("--tmpfs", None),
                Mount::ReadOnly(source) => ("--ro-bind", Some(source)),
                Mount::AsOutside => ("--ro-bind-try", Some(path.clone())),
                Mount::Copy(file, mode) => {
                    words.extend(["--perms".into(), format!("{mode:04o}").into()]);
                    let number = file.as_raw_fd().to_string();
                    files.push(file);
                    ("--file", Some(number.into()))
                }
                Mount::Writable(source) | Mount::Own(source) => ("--bind", Some(source)),
                Mount::Link(target) => ("--symlink", Some(target)),
                Mount::Overlay(overlay) => {
                    words.extend(overlay);
                    continue;
                }
            };
            words.push(flag.into());
            words.extend(source.into_iter().chain([path]).map(OsString::from));
        }
        Arguments { words: [words, last].concat(), files }
    }
}

/// Only for the user's own small files. Root can open those of others here, but not in the sandbox.
fn copy_of(path: &Path) -> Option<Mount> {
    let flags = OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(path, flags, Mode::empty()).ok()?);
    let about = file.metadata().ok()?;
    let is_own = about.uid() == rustix::process::geteuid().as_raw();
    (about.is_file() && is_own && about.len() <= MAX_COPIED_SIZE)
        .then(|| Mount::Copy(file, about.mode() & 0o777))
}

/// What a folder holds, unless that is more than `limit` entries or cannot be listed.
fn entries(folder: &Path, limit: usize) -> Option<Vec<(PathBuf, FileType)>> {
    let listed = std::fs::read_dir(folder).ok()?.take(limit + 1).flatten();
    let entries: Vec<_> =
        listed.filter_map(|entry| Some((entry.path(), entry.file_type().ok()?))).collect();
    (entries.len() <= limit).then_some(entries)
}

fn empty_file(walls: &Walls) -> Result<PathBuf> {
    let path = walls.private.path().join("empty");
    if !path.exists() {
        fs_err::write(&path, "")?;
    }
    Ok(path)
}
