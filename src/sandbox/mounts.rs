//! Turns rules into bubblewrap's mounts.
//!
//! A mount over a secret is lost when its owner replaces the file, and cannot be made before the
//! file exists. So the folder around it is rebuilt instead: empty, with each of its other entries
//! mounted back in. What appears in it later is never seen.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::FileType;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::caches::{self, Layer};
use super::policy::Walls;
use super::rules::Rule;
use super::{Role, secrets};
use crate::base::files;

/// Each mount slows the next, so only so many entries are mounted back in. In the folders that
/// are left, secrets are covered where they lie.
fn max_entries(role: Role) -> usize {
    if role == Role::Git { 32 } else { 500 }
}

const MAX_ENTRIES_BESIDE_SOCKETS: usize = 100;

enum Mount {
    /// An empty folder, which becomes read-only once everything in it is mounted.
    Empty,
    Scratch,
    ReadOnly(PathBuf),
    /// The same path outside, read-only, if it is still there.
    AsOutside,
    Writable(PathBuf),
    /// A writable folder of the session's own, in place of what is outside.
    Own(PathBuf),
    Overlay(Vec<OsString>),
    Link(PathBuf),
}

/// The mounts by place, which puts each after those around it.
#[derive(Default)]
struct Mounts(BTreeMap<PathBuf, Mount>);

/// Without a layer, each cache is a plain folder of the session's.
pub fn arguments(walls: &Walls, layer: Option<&Layer>) -> Result<Vec<OsString>> {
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
        for folder in folders {
            let Some(entries) = entries(folder, room) else { continue };
            room -= entries.len();
            self.0.insert(folder.into(), Mount::Empty);
            for (path, kind) in entries {
                // Bubblewrap gives up at a mount that is broken, such as a lost network drive.
                if *rules.deciding(&path).1 == Rule::Hidden
                    || path.symlink_metadata().is_err()
                    || (kind.is_socket() && !secrets::is_database_socket(&path))
                {
                    continue;
                }
                let target = kind.is_symlink().then(|| std::fs::read_link(&path).ok()).flatten();
                self.0.entry(path).or_insert(target.map_or(Mount::AsOutside, Mount::Link));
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

    fn into_arguments(self) -> Vec<OsString> {
        let (mut arguments, mut last) = (Vec::new(), Vec::new());
        for (path, mount) in self.0 {
            let (flag, source) = match mount {
                Mount::Empty => {
                    last.extend(["--remount-ro".into(), path.clone().into()]);
                    ("--tmpfs", None)
                }
                Mount::Scratch => ("--tmpfs", None),
                Mount::ReadOnly(source) => ("--ro-bind", Some(source)),
                Mount::AsOutside => ("--ro-bind-try", Some(path.clone())),
                Mount::Writable(source) | Mount::Own(source) => ("--bind", Some(source)),
                Mount::Link(target) => ("--symlink", Some(target)),
                Mount::Overlay(overlay) => {
                    arguments.extend(overlay);
                    continue;
                }
            };
            arguments.push(flag.into());
            arguments.extend(source.into_iter().chain([path]).map(OsString::from));
        }
        [arguments, last].concat()
    }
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
