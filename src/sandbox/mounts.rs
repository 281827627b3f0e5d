//! Turns rules into bubblewrap's mounts.
//!
//! A mount over a secret is lost when its owner replaces the file, and cannot be made before the
//! file exists. So the folder around it is rebuilt instead: empty, with each of its other entries
//! mounted back in. What appears in it later is never seen.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::FileType;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::policy::Walls;
use super::rules::{Rule, Rules};
use super::secrets;
use crate::base::{files, text};
use crate::refuse;

/// Each mount slows the next, so no more entries than this are mounted back in.
const MAX_ENTRIES: usize = 600;

enum Mount {
    /// An empty folder, which becomes read-only once everything in it is mounted.
    Empty,
    Scratch,
    ReadOnly(PathBuf),
    /// As `ReadOnly`, for what may be gone by the time that it is mounted.
    IfThere,
    Writable,
    Link(PathBuf),
}

/// The mounts by place, which puts each after those around it.
#[derive(Default)]
struct Mounts(BTreeMap<PathBuf, Mount>);

pub fn arguments(walls: &Walls) -> Result<Vec<OsString>> {
    let rules = &walls.rules;
    let mut mounts = Mounts::default();
    mounts.rebuild_folders(rules);
    for (path, rule) in rules.iter() {
        let (top, around) = rules.around(path);
        if *around == Rule::Write {
            match rule {
                Rule::Protected => make_placeholder(top, path)?,
                Rule::Read | Rule::Write => continue,
                _ => refuse_links(top, path)?,
            }
            if path.exists() && !matches!(rule, Rule::ShownAs(_)) {
                mounts.pin(top, path);
            }
        }
        let mount = match rule {
            Rule::Hidden if !mounts.shows(path) => continue,
            Rule::Hidden if path.is_dir() => Mount::Empty,
            Rule::Hidden if path.exists() => Mount::ReadOnly(empty_file(walls)?),
            Rule::Hidden => continue,
            Rule::Read | Rule::Protected if *around == Rule::Read && mounts.shows(path) => continue,
            Rule::Protected if *around == Rule::Write => Mount::ReadOnly(path.into()),
            Rule::Read | Rule::Protected => Mount::IfThere,
            Rule::Write => Mount::Writable,
            Rule::Scratch => Mount::Scratch,
            Rule::ShownAs(source) => Mount::ReadOnly(source.path().into()),
        };
        mounts.place(path, mount);
    }
    for (link, target) in rules.links() {
        if !mounts.shows(link) {
            mounts.0.entry(link.into()).or_insert_with(|| Mount::Link(target.into()));
        }
    }
    Ok(mounts.into_arguments())
}

impl Mounts {
    fn rebuild_folders(&mut self, rules: &Rules) {
        let mut folders: Vec<&Path> = (rules.iter())
            .filter(|(path, rule)| match rule {
                Rule::Hidden => !path.is_dir(),
                Rule::ShownAs(_) => true,
                _ => false,
            })
            .filter_map(|(path, _)| path.ancestors().skip(1).find(|folder| folder.is_dir()))
            .filter(|folder| folder.parent().is_some() && *rules.deciding(folder).1 == Rule::Read)
            .collect();
        folders.sort_by_key(|folder| (folder.components().count(), *folder));
        folders.dedup();
        let mut room = MAX_ENTRIES;
        for folder in folders {
            let Some(entries) = entries(folder, room) else { continue };
            room -= entries.len();
            self.0.insert(folder.into(), Mount::Empty);
            for (path, kind) in entries {
                if *rules.deciding(&path).1 == Rule::Hidden
                    || (kind.is_socket() && !secrets::is_database_socket(&path))
                {
                    continue;
                }
                let target = kind.is_symlink().then(|| std::fs::read_link(&path).ok()).flatten();
                self.0.insert(path, target.map_or(Mount::IfThere, Mount::Link));
            }
        }
    }

    /// Whether the mounts so far would show what is at `path` outside.
    fn shows(&self, path: &Path) -> bool {
        let nearest = path.ancestors().find_map(|place| Some((place, self.0.get(place)?)));
        match nearest {
            Some((place, Mount::Empty)) => place == path,
            Some((_, Mount::Scratch)) => false,
            _ => true,
        }
    }

    fn place(&mut self, path: &Path, mount: Mount) {
        let is_rebuilt = matches!(self.0.get(path), Some(Mount::Empty));
        if !(is_rebuilt && matches!(mount, Mount::IfThere)) {
            self.0.insert(path.into(), mount);
        }
    }

    /// Mounts the folders between `top` and `path` on themselves, so that none can be moved aside.
    fn pin(&mut self, top: &Path, path: &Path) {
        for folder in path.ancestors().skip(1).take_while(|folder| *folder != top) {
            self.0.entry(folder.into()).or_insert(Mount::Writable);
        }
    }

    fn into_arguments(self) -> Vec<OsString> {
        let mut arguments = Vec::new();
        let mut add = |flag: &str, values: &[&Path]| {
            arguments.push(flag.into());
            arguments.extend(values.iter().map(|value| OsStr::new(value).to_owned()));
        };
        for (path, mount) in &self.0 {
            match mount {
                Mount::Empty | Mount::Scratch => add("--tmpfs", &[path]),
                Mount::ReadOnly(source) => add("--ro-bind", &[source, path]),
                Mount::IfThere => add("--ro-bind-try", &[path, path]),
                Mount::Writable => add("--bind-try", &[path, path]),
                Mount::Link(target) => add("--symlink", &[target, path]),
            }
        }
        for (path, _) in self.0.iter().filter(|(_, mount)| matches!(mount, Mount::Empty)) {
            add("--remount-ro", &[path]);
        }
        arguments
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
    fs_err::OpenOptions::new().create(true).append(true).open(&path)?;
    Ok(path)
}

fn make_placeholder(top: &Path, path: &Path) -> Result<()> {
    refuse_links(top, path)?;
    if path.exists() {
        return Ok(());
    }
    let is_file = path.extension().is_some() || path.ends_with("alternates");
    if !is_file {
        return files::create_private_folder(path);
    }
    files::create_private_folder(path.parent().unwrap_or(top))?;
    // Written in place: a rename could undo the mount of a sandbox that is starting alongside.
    Ok(fs_err::write(path, if path.extension() == Some("json".as_ref()) { "{}\n" } else { "" })?)
}

/// A mount would land on whatever such a link leads to.
fn refuse_links(top: &Path, path: &Path) -> Result<()> {
    if let Some(link) =
        path.ancestors().take_while(|path| *path != top).find(|path| path.is_symlink())
    {
        refuse!("the sandbox cannot protect {}, because {} is a link", text::path(path), text::path(link);
            "replace the link with what it stands for");
    }
    Ok(())
}
