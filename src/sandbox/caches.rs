//! Package caches. A session reads the user's, and writes to layers of its own on top of them.

use std::ffi::OsString;
use std::fs::TryLockError;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::rules::{Rule, Rules};
use super::{fingerprint, pnpm, secrets};
use crate::base::{bytes, files};
use crate::repo::UserFolders;

pub struct Cache {
    /// In the home folder.
    pub path: &'static str,
    /// The cache is made if it is missing and this program is installed.
    program: &'static str,
    /// The variable that moves it.
    pub variable: &'static str,
}

const fn cache(path: &'static str, program: &'static str, variable: &'static str) -> Cache {
    Cache { path, program, variable }
}

pub const CACHES: &[Cache] = &[
    cache(".cache", "sh", "XDG_CACHE_HOME"),
    cache(".npm", "npm", "npm_config_cache"),
    cache(pnpm::STORE, "node", pnpm::STORE_VARIABLE),
    cache(".yarn/berry", "yarn", "YARN_GLOBAL_FOLDER"),
    cache(".bun/install/cache", "bun", "BUN_INSTALL_CACHE_DIR"),
    cache(".cargo/registry", "cargo", ""),
    cache(".cargo/git", "cargo", ""),
    cache("go/pkg", "go", "GOPATH"),
    cache(".m2/repository", "java", ""),
    cache(".m2/wrapper", "java", ""),
    cache(".gradle", "java", "GRADLE_USER_HOME"),
    cache(".nuget/packages", "dotnet", "NUGET_PACKAGES"),
    cache(".pub-cache", "dart", "PUB_CACHE"),
    cache(".local/share/virtualenvs", "pipenv", "WORKON_HOME"),
];

/// The tools' folders that a variable moves, with the caches in them.
const TOOL_HOMES: [(&str, &str); 2] =
    [(".cargo/", "CARGO_HOME"), (".local/share/pnpm/", "PNPM_HOME")];

/// Where the cache at `path` in the home folder may be. Its tool uses the last.
pub fn places(user: &UserFolders, path: &str) -> Vec<PathBuf> {
    let moved = TOOL_HOMES.iter().filter_map(|(usual, variable)| {
        path.strip_prefix(usual).and_then(|rest| Some(secrets::path_in(variable)?.join(rest)))
    });
    secrets::in_home(user, path).into_iter().chain(moved).collect()
}

pub fn apply(rules: &mut Rules, user: &UserFolders) {
    for cache in CACHES {
        for path in places(user, cache.path) {
            let is_wanted = path.is_dir() || !path.exists() && which::which(cache.program).is_ok();
            if is_wanted && !user.home.starts_with(rules.real(&path)) {
                rules.set(&path, Rule::Cache);
            }
        }
    }
}

/// A plain folder in place of a cache, for when the user has none or no overlay can be made.
pub fn own_folder(private: &Path, cache: &Path) -> PathBuf {
    private.join("caches/plain").join(fingerprint([bytes::of_path(cache)]))
}

/// The layer to which one sandbox writes. Two overlays must not share one while they are mounted,
/// so each takes the first that is free, and reads the others.
pub struct Layer {
    private: PathBuf,
    /// The folder and its lock. Without them, what is written is thrown away.
    kept: Option<(PathBuf, std::fs::File)>,
}

impl Layer {
    pub fn throwaway(private: &Path) -> Self {
        Self { private: private.into(), kept: None }
    }

    pub fn first_free(private: &Path) -> Result<Self> {
        let mut number = 0;
        loop {
            let folder = private.join(LAYERS).join(number.to_string());
            files::create_private_folder(&folder)?;
            let lock = fs_err::File::create(folder.join("lock"))?.into_file();
            match lock.try_lock() {
                Ok(()) => return Ok(Self { private: private.into(), kept: Some((folder, lock)) }),
                Err(TryLockError::WouldBlock) => number += 1,
                Err(TryLockError::Error(error)) => return Err(error.into()),
            }
        }
    }

    /// The layer is taken for as long as this file is open.
    pub fn lock(&self) -> Option<&std::fs::File> {
        self.kept.as_ref().map(|(_, lock)| lock)
    }

    /// Bubblewrap's arguments for the overlay on `cache`.
    pub fn over(&self, cache: &Path) -> Result<Vec<OsString>> {
        let name = fingerprint([bytes::of_path(cache)]);
        let mine = self.kept.as_ref().map(|(folder, _)| folder);
        let all = std::fs::read_dir(self.private.join(LAYERS)).into_iter().flatten().flatten();
        let mut others: Vec<_> =
            all.map(|entry| entry.path()).filter(|layer| Some(layer) != mine).collect();
        others.sort_by(|a, b| b.cmp(a));
        let below = [cache.into(), own_folder(&self.private, cache)]
            .into_iter()
            .chain(others.iter().map(|layer| layer.join(&name)))
            .filter(|folder| folder.is_dir());
        let mut arguments: Vec<OsString> =
            below.flat_map(|folder| ["--overlay-src".into(), folder.into()]).collect();
        match mine {
            Some(layer) => {
                let (upper, work) = (layer.join(&name), layer.join(name + ".work"));
                files::create_private_folder(&upper)?;
                files::create_private_folder(&work)?;
                arguments.extend(["--overlay".into(), upper.into(), work.into()]);
            }
            None => arguments.push("--tmp-overlay".into()),
        }
        arguments.push(cache.into());
        Ok(arguments)
    }
}

const LAYERS: &str = "caches/layers";
