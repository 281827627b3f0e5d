//! The main checkout's ignored files, which is where a project keeps its secrets.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::rules::{Rule, Rules};
use super::{Role, Site, secrets};
use crate::base::bytes::{self, Bytes};
use crate::base::files;

/// Left visible: git hooks run tools from some, and the rest come by the thousand.
const BUILT: &[&str] = &[
    "node_modules .venv venv vendor target .husky .tox __pycache__ .mypy_cache .pytest_cache",
    ".ruff_cache .DS_Store",
];
const BUILT_EXTENSIONS: &[&str] = &["o a d so lo la obj cmd pyc class map tsbuildinfo"];

/// Parts of a name that suggest a secret.
const TELLING: &[&str] = &[
    ".env secret credential token password auth private key cert local .pem .p12 .pfx .jks",
    ".tfvars .tfstate .vars .npmrc .netrc .pypirc id_rsa id_ed25519 service-account",
];

/// Each hidden path costs a mount. These many are hidden, nearest the top first.
const MAX_TELLING: usize = 500;
const MAX_OTHERS: usize = 64;

/// For this long, an agent is started with the list that was made for its probe.
const FRESH: Duration = Duration::from_secs(1);

#[derive(Serialize, Deserialize)]
struct Listing {
    begun: SystemTime,
    /// When the checkout's top folder last changed.
    as_of: SystemTime,
    paths: Vec<Bytes>,
}

pub fn hide_ignored(rules: &mut Rules, site: &Site, role: Role) -> Result<()> {
    let root = &site.project.root;
    // A repository of dotfiles ignores the whole home, which has rules of its own.
    if rules.real(&site.project.user.home).starts_with(root) {
        return Ok(());
    }
    let is_linked =
        |path: &Path| site.linked.iter().any(|linked| path.starts_with(root.join(linked)));
    let mut paths: Vec<_> =
        listing(site, role)?.iter().map(|path| root.join(path.path())).collect();
    // Hiding a missing file keeps everything that is added beside it out of sight.
    paths.extend(Some(root.join(".env")).filter(|path| !path.exists()));
    for path in paths.iter().filter(|path| !is_linked(path)) {
        let real = rules.real(path);
        if *rules.deciding(&real).1 == Rule::Read {
            rules.set_real(&real, Rule::Hidden);
        }
    }
    Ok(())
}

/// Listing walks the whole checkout, so git commands use the last list while the top is unchanged.
fn listing(site: &Site, role: Role) -> Result<Vec<Bytes>> {
    let (root, file) = (&site.project.root, site.private.join("ignored.json"));
    let (begun, as_of) = (SystemTime::now(), fs_err::metadata(root)?.modified()?);
    let is_fresh = |last: &Listing| last.begun.elapsed().is_ok_and(|age| age < FRESH);
    if let Ok(Some(last)) = files::read_json::<Listing>(&file)
        && last.as_of == as_of
        && (role == Role::Git || role == Role::Agent && is_fresh(&last))
    {
        return Ok(last.paths);
    }
    let list = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
    let hooks = site.project.git_config()?.get("core.hookspath");
    let hooks = hooks.map(|path| root.join(site.project.user.expand(bytes::as_path(path))));
    let mut ignored: Vec<PathBuf> = (site.project.git(list).fields()?.iter())
        .map(|path| bytes::as_path(path).components().collect::<PathBuf>())
        .filter(|path| !hooks.as_ref().is_some_and(|hooks| hooks.starts_with(root.join(path))))
        .filter(|path| may_be_secret(root, path))
        .collect();
    ignored.sort_by_key(|path| path.components().count());
    let (telling, others): (Vec<_>, Vec<_>) =
        ignored.into_iter().partition(|path| is_telling(path));
    let chosen = telling.into_iter().take(MAX_TELLING).chain(others.into_iter().take(MAX_OTHERS));
    let listing = Listing { begun, as_of, paths: chosen.map(Bytes::from).collect() };
    files::replace(&file, &serde_json::to_vec(&listing)?, 0o600)?;
    Ok(listing.paths)
}

fn may_be_secret(root: &Path, path: &Path) -> bool {
    let is_built = path.iter().any(|name| secrets::names(BUILT).any(|built| name == built))
        || secrets::names(BUILT_EXTENSIONS).any(|built| path.extension() == Some(built.as_ref()));
    if is_built {
        return false;
    }
    // Hiding a link hides what it leads to, which could as well be a compiler.
    let full = root.join(path);
    if full.is_symlink() {
        is_telling(path) && full.is_file()
    } else {
        !full.join("pyvenv.cfg").exists()
    }
}

fn is_telling(path: &Path) -> bool {
    let name = bytes::split(bytes::of_path(path)).1.to_ascii_lowercase();
    secrets::names(TELLING).any(|part| name.contains_str(part))
}
