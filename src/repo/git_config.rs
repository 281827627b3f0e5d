//! A project's git config, as git itself reads it.
//!
//! Starting git takes as long as a whole checkpoint, so its answer is kept until a file that it
//! read, or would have read, changes.

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::Project;
use crate::base::bytes::{self, Bytes};
use crate::base::files;

/// The sections that git tutti looks at. Others can hold credentials, which no cache should copy.
const SECTIONS: &str =
    "attr branch color commit core extensions feature filter index lfs.storage pager remote";

/// Settings in the order git gives them, so that the last one wins.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct GitConfig(Vec<(Bytes, Bytes)>);

#[derive(Default, Serialize, Deserialize)]
struct Answer {
    /// The files that decide it, whether or not they exist.
    sources: BTreeSet<Bytes>,
    /// Of the sources and the environment, from before git was asked.
    digest: Option<String>,
    config: GitConfig,
}

impl GitConfig {
    pub(super) fn read(project: &Project) -> Result<Self> {
        // Commands with different environments mostly get different files.
        let environment = environment(project);
        let file = project.tutti_dir().join(format!("git-config-{}", environment[0] % 8));
        let known = files::read_json::<Answer>(&file).ok().flatten();
        let known = known
            .unwrap_or_else(|| Answer { sources: usual_sources(project), ..Answer::default() });
        let digest = Some(digest(&environment, &known.sources));
        if known.digest == digest {
            return Ok(known.config);
        }
        let (mut answer, lasts) = Answer::ask(project)?;
        answer.digest = digest.filter(|_| lasts && answer.sources == known.sources);
        files::write_cache(&file, &serde_json::to_vec(&answer)?);
        Ok(answer.config)
    }

    /// `key` must be spelled as git prints it: section and name in lower case.
    pub fn get(&self, key: &str) -> Option<&[u8]> {
        debug_assert!(is_kept(key.as_bytes()), "{key} is in none of the sections that are read");
        self.all().rfind(|(known, _)| *known == key.as_bytes()).map(|(_, value)| value)
    }

    pub fn is_on(&self, key: &str) -> bool {
        let parse = |value: &[u8]| gix::config::Boolean::try_from(value.as_bstr()).ok();
        self.get(key).and_then(parse).is_some_and(|value| value.0)
    }

    /// For a setting that is on by default.
    pub fn is_off(&self, key: &str) -> bool {
        self.get(key).is_some() && !self.is_on(key)
    }

    pub fn all(&self) -> impl DoubleEndedIterator<Item = (&[u8], &[u8])> {
        self.0.iter().map(|(key, value)| (&**key, &**value))
    }
}

impl Answer {
    /// Also says whether the sources are all that it depends on.
    fn ask(project: &Project) -> Result<(Self, bool)> {
        let mut answer = Self { sources: usual_sources(project), ..Self::default() };
        let mut lasts = true;
        let listed = project.git(["config", "--list", "--show-origin", "-z"]).fields()?;
        for [origin, setting] in listed.as_chunks().0 {
            let (key, value) = setting.split_once_str("\n").unwrap_or((setting, b"true"));
            let file =
                origin.strip_prefix(b"file:").map(|file| project.root.join(bytes::as_path(file)));
            if key.starts_with(b"include") {
                let folder = file.as_deref().and_then(Path::parent).unwrap_or(&project.root);
                let included = project.user.expand(bytes::as_path(value));
                lasts &= !key.starts_with(b"includeif.onbranch:")
                    && !matches!(bytes::of_path(&included), [b'~' | b'%', ..]);
                answer.sources.insert(folder.join(included).into());
            }
            answer.sources.extend(file.map(Bytes::from));
            if is_kept(key) {
                answer.config.0.push((key.into(), value.into()));
            }
        }
        Ok((answer, lasts))
    }
}

fn is_kept(key: &[u8]) -> bool {
    let mut rests = SECTIONS.split(' ').filter_map(|section| key.strip_prefix(section.as_bytes()));
    rests.any(|rest| matches!(rest, [] | [b'.', ..]))
}

fn usual_sources(project: &Project) -> BTreeSet<Bytes> {
    let git = which::which("git").ok().and_then(|git| git.canonicalize().ok()).unwrap_or_default();
    let systems = git.ancestors().skip(2).map(|prefix| prefix.join("etc/gitconfig"));
    let named = ["GIT_CONFIG_SYSTEM", "GIT_CONFIG_GLOBAL"].into_iter().filter_map(env::var_os);
    let others: [PathBuf; 4] = [
        project.user.all_config().join("git/config"),
        project.user.home.join(".gitconfig"),
        project.common_dir.join("config"),
        project.common_dir.join("config.worktree"),
    ];
    systems
        .chain(named.map(|file| project.root.join(file)))
        .chain(others)
        .map(Bytes::from)
        .collect()
}

/// A digest of the place and the variables that choose git, its files and further settings.
fn environment(project: &Project) -> Vec<u8> {
    let decides = |name: &[u8]| {
        name.starts_with(b"GIT_CONFIG_") || matches!(name, b"PATH" | b"HOME" | b"XDG_CONFIG_HOME")
    };
    let variables = env::vars_os().filter(|(name, _)| decides(name.as_encoded_bytes()));
    let place = [&project.root, &project.common_dir];
    Sha256::digest(format!("{place:?} {:?}", BTreeSet::from_iter(variables))).to_vec()
}

fn digest(environment: &[u8], sources: &BTreeSet<Bytes>) -> String {
    let mut hasher = Sha256::new_with_prefix(environment);
    for source in sources {
        hasher.update(Sha256::digest(std::fs::read(source.path()).unwrap_or_default()));
    }
    hex::encode(hasher.finalize())
}
