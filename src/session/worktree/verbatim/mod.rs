//! Checking out a commit whose files git would write exactly as it stores them.
//!
//! No program runs, so this needs no sandbox, and it is quicker than git. Whatever is the least
//! unusual is left to git: attributes or settings that convert files, and trees that it may refuse.

mod advance;

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use bstr::ByteSlice;
use gix::ObjectId;
use gix::index::entry::{Flags, Mode, Stat};
use gix::index::fs::Metadata;
use gix::index::write::{Extensions, Options};
use gix::index::{State, extension};
use gix::objs::tree::EntryKind;
use rayon::prelude::*;

use crate::base::bytes::{self, Bytes};
use crate::base::folder::Folder;
use crate::checkpoint::is_valid_name;
use crate::repo::Project;
use crate::session::Session;
use crate::store::{Objects, TreeEntry};

/// Every attribute that changes a file at checkout has one of these in its name or value.
const CONVERSIONS: [&str; 4] = ["crlf", "filter", "ident", "working-tree-encoding"];
/// Every level takes some stack.
const MAX_DEPTH: usize = 40;

struct Item {
    entry: TreeEntry,
    /// In git's order.
    inside: Vec<Item>,
    stat: Stat,
}

impl Session {
    /// Writes the base commit's files and the index, and says whether it could.
    pub(in crate::session) fn check_out_verbatim(&self) -> Result<bool> {
        if converts_files(&self.project)? {
            return Ok(false);
        }
        let objects = self.store()?.objects;
        let (tree, _) = objects.commit(self.record.base)?;
        let Some(mut items) = read(&objects, tree, 0) else { return Ok(false) };
        let top = Folder::open(self.worktree())?;
        if let Err(error) = write(&objects, &mut items, &top, self.worktree()) {
            let kind = error.downcast_ref().map(std::io::Error::kind);
            ensure!(
                kind != Some(ErrorKind::StorageFull),
                "cannot check out the session's files: {error}"
            );
            // Git writes over what is there, and may cope, as with names that differ only in case.
            return Ok(false);
        }
        let mut index = State::new(objects.hash);
        let trees = add_to_index(&mut index, &Bytes::default(), tree, &items);
        save_index(&index, &trees, &self.git_dir().join("index"))?;
        Ok(true)
    }
}

fn save_index(index: &State, trees: &extension::Tree, file: &Path) -> Result<()> {
    let mut bytes = Vec::new();
    index.write_to(&mut bytes, Options { extensions: Extensions::None, ..Options::default() })?;
    trees.write_to(&mut bytes)?;
    let mut hasher = gix::hash::hasher(index.object_hash());
    hasher.update(&bytes);
    bytes.extend(hasher.try_finalize()?.as_bytes());
    Ok(fs_err::write(file, bytes)?)
}

/// The files outside the worktree from which git reads attributes.
pub(super) fn outer_attributes(project: &Project) -> Result<[PathBuf; 4]> {
    Ok([
        project.common_dir.join("info/attributes"),
        project.git_user_file("core.attributesfile", "attributes")?,
        "/etc/gitattributes".into(),
        "/usr/local/etc/gitattributes".into(),
    ])
}

fn converts_files(project: &Project) -> Result<bool> {
    let config = project.git_config()?;
    let has_rules = |file| std::fs::read(file).is_ok_and(|rules| names_a_conversion(&rules));
    Ok(["core.autocrlf", "core.ignorecase", "core.ignorestat"].iter().any(|key| config.is_on(key))
        || config.get("core.eol").is_some_and(|eol| eol.eq_ignore_ascii_case(b"crlf"))
        || (config.get("core.symlinks").is_some() && !config.is_on("core.symlinks"))
        || config.get("attr.tree").is_some()
        || outer_attributes(project)?.iter().any(has_rules))
}

fn names_a_conversion(rules: &[u8]) -> bool {
    let mut rules = rules.lines().filter(|line| !line.starts_with(b"#"));
    rules.any(|rule| CONVERSIONS.iter().any(|word| rule.contains_str(word)))
}

/// `None`, here and below, if git should check this tree out.
fn read(objects: &Objects, tree: ObjectId, depth: usize) -> Option<Vec<Item>> {
    items(objects, entries(objects, tree, depth)?, depth)
}

/// Sorted by name.
fn entries(objects: &Objects, tree: ObjectId, depth: usize) -> Option<Vec<TreeEntry>> {
    let entries = objects.tree(tree).ok()?;
    let has_twins = entries.windows(2).any(|pair| pair[0].name == pair[1].name);
    (!entries.is_empty() && !has_twins && depth <= MAX_DEPTH).then_some(entries)
}

fn items(objects: &Objects, mut entries: Vec<TreeEntry>, depth: usize) -> Option<Vec<Item>> {
    fn as_git_sorts(entry: &TreeEntry) -> impl Iterator<Item = &u8> {
        entry.name.iter().chain((entry.kind == EntryKind::Tree).then_some(&b'/'))
    }
    entries.sort_by(|a, b| as_git_sorts(a).cmp(as_git_sorts(b)));
    let item = |entry: TreeEntry| {
        if !is_valid_name(&entry.name, entry.kind)
            || (*entry.name == *b".gitattributes"
                && names_a_conversion(&objects.read(entry.id).ok()?))
        {
            return None;
        }
        let is_folder = entry.kind == EntryKind::Tree;
        let inside = if is_folder { read(objects, entry.id, depth + 1)? } else { Vec::new() };
        Some(Item { entry, inside, stat: Stat::default() })
    };
    entries.into_par_iter().map(item).collect()
}

fn write(objects: &Objects, items: &mut [Item], folder: &Folder, path: &Path) -> Result<()> {
    items.par_iter_mut().try_for_each(|Item { entry, inside, stat }| {
        let (name, path) = (&*entry.name, || path.join(entry.name.path()));
        let written = match entry.kind {
            EntryKind::Tree | EntryKind::Commit => {
                folder.create_folder(name, 0o777)?;
                return write(objects, inside, &folder.child(name)?, &path());
            }
            EntryKind::Link => {
                folder.create_link(name, &objects.read(entry.id)?)?;
                Metadata::from_path_no_follow(&path())?
            }
            kind => {
                let mode = if kind == EntryKind::Blob { 0o666 } else { 0o777 };
                let mut file = folder.create_file_with_umask(name, mode)?;
                file.write_all(&objects.read(entry.id)?)?;
                Metadata::from_file(&file)?
            }
        };
        *stat = Stat::from_fs(&written)?;
        Ok(())
    })
}

/// Also gives the folder's part of the index's table of trees, which keeps `git status` quick.
fn add_to_index(
    index: &mut State,
    folder: &Bytes,
    id: ObjectId,
    items: &[Item],
) -> extension::Tree {
    let (before, mut children) = (index.entries().len(), Vec::new());
    for Item { entry, inside, stat } in items {
        let path = folder.join(&entry.name);
        if entry.kind == EntryKind::Tree {
            children.push(add_to_index(index, &path, entry.id, inside));
        } else {
            let mode = Mode::from(gix::objs::tree::EntryMode::from(entry.kind));
            index.dangerously_push_entry(*stat, entry.id, Flags::empty(), mode, path.as_bstr());
        }
    }
    let num_entries = u32::try_from(index.entries().len() - before).ok();
    extension::Tree { name: bytes::split(folder).1.into(), id, num_entries, children }
}
