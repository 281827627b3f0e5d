//! Finding the files that an approval covers besides `tutti.toml`.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use anyhow::Result;

use super::approved::is_config;
use super::bundle::Bundle;
use super::words;
use crate::base::bytes::Bytes;
use crate::config::{ProjectConfig, RunIn};
use crate::repo::Git;

const MAX_LINKS_FOLLOWED: usize = 40;

/// Adds the `inputs`, and the tracked files that commands with the user's rights may name, as they
/// are in the checkout at `top`. Paths in `known` count as tracked, which usually saves asking git.
pub(super) fn add(
    bundle: &mut Bundle,
    top: &Path,
    config: &ProjectConfig,
    known: &BTreeSet<Bytes>,
) -> Result<()> {
    let (settled, patterns): (Vec<_>, Vec<_>) = config
        .setup
        .inputs
        .iter()
        .map(|input| plain(input))
        .partition(|input| known.contains(input.as_bytes()));
    let patterns = || patterns.iter().flat_map(|input| pathspecs(input));
    let mut inputs = visible_files(top, patterns())?;
    if top.join(".gitmodules").exists() {
        inputs.extend(tracked_files(top, patterns())?);
    }
    inputs.extend(settled.iter().map(|input| Bytes::from(input.as_str())));

    let mut found = Route::default();
    for path in named_paths(config).iter().map(Path::new).chain(inputs.iter().map(Bytes::path)) {
        let route = Route::to(top, path);
        found.files.extend(route.files);
        found.links.extend(route.links);
    }
    // These two are in the bundle in their own right, and a session's copies never count.
    found.files.retain(|path| !is_config(path));

    let mut counted: BTreeSet<Bytes> = known.union(&inputs).cloned().collect();
    let unsure = found
        .files
        .iter()
        .chain(found.links.iter().map(|(path, _)| path))
        .filter(|path| !counted.contains(*path));
    let tracked = tracked_files(top, unsure.map(literal))?;
    counted.extend(tracked);
    bundle.links.extend(found.links.into_iter().filter(|(path, _)| counted.contains(path)));
    for path in found.files.intersection(&counted) {
        bundle.read(path.clone(), &top.join(path.path()))?;
    }
    Ok(())
}

fn named_paths(config: &ProjectConfig) -> BTreeSet<String> {
    let servers = config.dev.values().filter(|server| server.place == RunIn::Checkout);
    let servers = servers.map(|server| (&server.run, server.dir.as_deref().unwrap_or_default()));
    let lists = [(&config.setup.run, ""), (&config.teardown.run, "")].into_iter().chain(servers);
    lists
        .flat_map(|(commands, folder)| {
            commands.iter().flat_map(move |command| words::paths_in(command, folder))
        })
        .collect()
}

/// A relative path as git spells it.
fn plain(path: &str) -> String {
    path.split('/').filter(|name| !matches!(*name, "" | ".")).collect::<Vec<_>>().join("/")
}

/// An input is a file, a folder or a glob.
fn pathspecs(input: &str) -> [Bytes; 2] {
    [literal(&input.into()), format!(":(glob){input}").as_str().into()]
}

pub(super) fn literal(path: &Bytes) -> Bytes {
    [b":(literal)".as_slice(), path].concat().into()
}

/// The files that match and are not ignored. Ignored ones are personal, and often secret.
pub(super) fn visible_files(
    top: &Path,
    pathspecs: impl Iterator<Item = Bytes>,
) -> Result<BTreeSet<Bytes>> {
    list(top, &["--cached", "--others", "--exclude-standard"], pathspecs)
}

/// A pull can change a submodule's files as it can any others.
fn tracked_files(top: &Path, pathspecs: impl Iterator<Item = Bytes>) -> Result<BTreeSet<Bytes>> {
    list(top, &["--cached", "--recurse-submodules"], pathspecs)
}

fn list(
    top: &Path,
    flags: &[&str],
    pathspecs: impl Iterator<Item = Bytes>,
) -> Result<BTreeSet<Bytes>> {
    let mut listed = BTreeSet::new();
    for some in pathspecs.collect::<Vec<_>>().chunks(256) {
        let git = Git::at(top, ["-c", "core.fsmonitor=false", "ls-files", "-z"])
            .env("GIT_LITERAL_PATHSPECS", "0");
        listed.extend(git.args(flags).arg("--").args(some).fields()?.into_iter().map(Bytes::from));
    }
    Ok(listed)
}

/// What opening a path passes through within the checkout. Paths are relative to its top.
#[derive(Default)]
struct Route {
    links: Vec<(Bytes, Bytes)>,
    files: BTreeSet<Bytes>,
}

impl Route {
    /// Empty unless `path` leads to a regular file.
    fn to(top: &Path, path: &Path) -> Self {
        let mut route = Self::default();
        if path.is_relative() && top.join(path).is_file() {
            let end = route.follow(top, top.to_owned(), path, &mut 0);
            route.files.extend(end.strip_prefix(top).map(Bytes::from));
        }
        route
    }

    fn follow(
        &mut self,
        top: &Path,
        mut at: PathBuf,
        path: &Path,
        followed: &mut usize,
    ) -> PathBuf {
        for part in path.components() {
            match part {
                Component::CurDir => continue,
                Component::ParentDir => drop(at.pop()),
                part => at.push(part),
            }
            if let (Ok(target), true) = (at.read_link(), *followed < MAX_LINKS_FOLLOWED) {
                *followed += 1;
                self.links.extend(
                    at.strip_prefix(top).map(|link| (link.into(), target.as_path().into())),
                );
                at.pop();
                at = self.follow(top, at, &target, followed);
            }
        }
        at
    }
}
