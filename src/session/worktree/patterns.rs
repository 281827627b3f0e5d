//! Which paths of the main checkout `setup.copy`, `setup.link` and `.worktreeinclude` name.

use std::collections::BTreeSet;
use std::path::{Component, Path};

use anyhow::Result;
use bstr::ByteSlice;
use gix::glob::wildmatch;
use rustix::fs::FileType;

use crate::base::bytes::{self, Bytes};
use crate::base::folder::Folder;
use crate::base::{Problem, files, text};
use crate::refuse;
use crate::repo::Project;

/// The paths that a glob matches. One that leaves the checkout, or enters `.git`, is refused.
pub fn matching(project: &Project, pattern: &str) -> Result<BTreeSet<Bytes>> {
    let refusal = |why: &str| {
        Problem::new(format!("setup cannot copy or link `{}`: {why}", text::visible(pattern)))
            .fix("name only paths inside the checkout in tutti.toml, then run `git tutti setup`")
    };
    let mut names = Vec::new();
    for component in Path::new(pattern).components() {
        match component {
            Component::CurDir => {}
            Component::Normal(name) if !is_git(name.as_encoded_bytes()) => {
                names.push(name.as_encoded_bytes())
            }
            Component::Normal(_) => return Err(refusal("it is in a git directory").into()),
            _ => return Err(refusal("it leaves the checkout").into()),
        }
    }
    if names.is_empty() {
        return Err(refusal("it is the whole checkout").into());
    }
    let mut search = Search::default();
    search.look(&Folder::open(&project.root)?, &Bytes::default(), &names)?;
    if let Some(link) = search.links.iter().find(|link| leaves_checkout(project, link)) {
        return Err(refusal(&format!(
            "{} is a symlink that leaves the checkout",
            text::visible(link)
        ))
        .into());
    }
    if let Some(link) = search.links.difference(&search.found).next() {
        return Err(refusal(&format!(
            "{} is a symlink; name the folder that it points to",
            text::visible(link)
        ))
        .into());
    }
    Ok(search.found)
}

#[derive(Default)]
struct Search {
    found: BTreeSet<Bytes>,
    /// The links that were found, and those that the pattern names on its way.
    links: BTreeSet<Bytes>,
}

impl Search {
    fn look(&mut self, folder: &Folder, path: &Bytes, pattern: &[&[u8]]) -> Result<()> {
        let Some((&first, rest)) = pattern.split_first() else { return Ok(()) };
        let is_literal = first.find_byteset("*?[\\").is_none();
        let is_any_depth = first == b"**" && !rest.is_empty();
        if is_any_depth {
            self.look(folder, path, rest)?;
        }
        let names = if is_literal { vec![first.into()] } else { folder.names()? };
        for name in names {
            let inner = path.join(&name);
            let matches =
                is_literal || wildmatch(first.as_bstr(), name.as_bstr(), wildmatch::Mode::empty());
            if !matches || is_git(&name) || self.found.contains(&inner) {
                continue;
            }
            let Some(status) = files::if_exists(folder.status(&name))? else { continue };
            if status.kind == FileType::Symlink && (rest.is_empty() || is_literal) {
                self.links.insert(inner.clone());
            }
            if rest.is_empty() {
                self.found.insert(inner);
            } else if let Ok(child) = folder.child(&name) {
                self.look(&child, &inner, if is_any_depth { pattern } else { rest })?;
            }
        }
        Ok(())
    }
}

/// The ignored files and folders that the rules of a `.worktreeinclude` match.
pub fn included(project: &Project, rules: &[u8]) -> Result<BTreeSet<Bytes>> {
    // Git needs a file, and it must hold the bytes that were approved.
    let file = tempfile::NamedTempFile::new()?;
    fs_err::write(file.path(), rules)?;
    let list = || {
        let git = project.git([
            "--literal-pathspecs",
            "ls-files",
            "-z",
            "--others",
            "--ignored",
            "--exclude-from",
        ]);
        git.arg(file.path())
    };
    let ignored = |paths: &[Vec<u8>]| -> Result<BTreeSet<Vec<u8>>> {
        let paths: Vec<u8> =
            paths.iter().flat_map(|path| [b"./", &path[..], b"\0"].concat()).collect();
        let answer = project.git(["check-ignore", "-z", "--stdin"]).input(paths).outcome()?.stdout;
        Ok(answer
            .split_str("\0")
            .filter_map(|path| path.strip_prefix(b"./"))
            .map(Vec::from)
            .collect())
    };
    let matched = list().arg("--directory").fields()?;
    let mut found = ignored(&matched)?;
    let mixed: Vec<_> =
        matched.iter().filter(|path| path.ends_with(b"/") && !found.contains(*path)).collect();
    if !mixed.is_empty() {
        found.extend(ignored(
            &list().arg("--").args(mixed.iter().map(|path| bytes::as_path(path))).fields()?,
        )?);
    }
    let found: BTreeSet<Bytes> =
        found.iter().map(|path| path.strip_suffix(b"/").unwrap_or(path).into()).collect();
    if let Some(link) = found.iter().find(|path| leaves_checkout(project, path)) {
        refuse!("setup cannot copy {}: it is a symlink that leaves the checkout", text::visible(link);
            "take it out of .worktreeinclude, then run `git tutti setup`");
    }
    Ok(found)
}

/// A link to nothing leaves it too, for all we know.
fn leaves_checkout(project: &Project, path: &Bytes) -> bool {
    !fs_err::canonicalize(project.root.join(path.path())).is_ok_and(|real| {
        real != project.root
            && real.starts_with(&project.root)
            && !real.starts_with(&project.common_dir)
    })
}

fn is_git(name: &[u8]) -> bool {
    name.eq_ignore_ascii_case(b".git")
}
