//! Rules about real paths. The innermost one decides, and what has none is read-only.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::base::bytes::{self, Bytes};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Rule {
    Hidden,
    Read,
    Write,
    /// Read-only, and made first if it is missing, so that nothing inside can make it.
    Protected,
    /// Starts empty, and is thrown away afterwards.
    Scratch,
    /// Writable: a second way to this other folder.
    SameAs(Bytes),
    /// Reads as this other file.
    ShownAs(Bytes),
    /// Reads as this copy, which lacks its credentials.
    Redacted(Bytes),
    /// Writable, but what is written stays in the session.
    Cache,
}

impl Rule {
    /// Whether what is written there really changes outside.
    pub fn writes(&self) -> bool {
        matches!(self, Self::Write | Self::SameAs(_))
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "Listed", into = "Listed")]
pub struct Rules {
    /// Bytes compare many times faster than paths, and a real path has only one spelling.
    by_path: BTreeMap<Bytes, Rule>,
    /// The links on the way to what is shown, which may themselves lie in a hidden folder.
    links: BTreeMap<PathBuf, PathBuf>,
}

/// The system's own limit on links in one path.
const MAX_LINKS: usize = 40;

impl Rules {
    /// Sets the rule for what `path` leads to, in place of any that it had.
    pub fn set(&mut self, path: &Path, rule: Rule) {
        let (real, links) = self.resolve(path);
        if rule != Rule::Hidden {
            self.links.extend(links);
        }
        self.set_real(&real, rule);
    }

    /// The same for a path that is known to be real.
    pub fn set_real(&mut self, real: &Path, rule: Rule) {
        self.by_path.insert(real.into(), rule);
    }

    /// Keeps the links on the way to `path` in place, without showing what they lead to.
    pub fn keep_links(&mut self, path: &Path) {
        let (_, links) = self.resolve(path);
        self.links.extend(links);
    }

    pub fn real(&self, path: &Path) -> PathBuf {
        self.resolve(path).0
    }

    /// The rule that decides about a real path, and where it is set.
    pub fn deciding<'a>(&self, real: &'a Path) -> (&'a Path, &Rule) {
        let rule = |path| Some((path, self.by_path.get(bytes::of_path(path))?));
        let found = real.ancestors().find_map(rule);
        found.unwrap_or((Path::new("/"), &Rule::Read))
    }

    /// The rule that would decide about a real path if it had none of its own.
    pub fn around<'a>(&self, real: &'a Path) -> (&'a Path, &Rule) {
        self.deciding(real.parent().unwrap_or(real))
    }

    /// Whether `path` leads neither through nor into a folder that this or another session writes.
    pub fn is_trusted(&self, path: &Path) -> bool {
        self.steps(path).iter().all(|step| match self.deciding(step) {
            (top, Rule::Hidden) => top == Path::new("/run"),
            (_, rule) => !rule.writes(),
        })
    }

    /// Each link on the way to `path`, and then its real path.
    pub fn steps(&self, path: &Path) -> Vec<PathBuf> {
        let (real, links) = self.resolve(path);
        links.into_iter().map(|(link, _)| link).chain([real]).collect()
    }

    /// Every rule, each after those around it.
    pub fn iter(&self) -> impl Iterator<Item = (&Path, &Rule)> {
        self.by_path.iter().map(|(path, rule)| (path.path(), rule))
    }

    pub fn links(&self) -> impl Iterator<Item = (&Path, &Path)> {
        self.links.iter().map(|(link, target)| (link.as_path(), target.as_path()))
    }

    /// Follows links as far as the path exists. One in a writable folder is not followed: an agent
    /// may have made it, to have a rule land on something else.
    fn resolve(&self, path: &Path) -> (PathBuf, Vec<(PathBuf, PathBuf)>) {
        let (mut real, mut links) = (PathBuf::from("/"), Vec::new());
        let mut ahead = path.to_owned();
        loop {
            let mut parts = ahead.components();
            let Some(part) = parts.next() else { return (real, links) };
            let mut rest = parts.as_path().to_owned();
            if part == Component::ParentDir {
                real.pop();
            } else if part != Component::CurDir {
                real.push(part);
                if let Ok(target) = std::fs::read_link(&real)
                    && links.len() < MAX_LINKS
                    && !self.around(&real).1.writes()
                {
                    rest = target.join(rest);
                    links.push((real.clone(), target));
                    real.pop();
                }
            }
            ahead = rest;
        }
    }
}

/// The same in a form that JSON can hold when a path is not UTF-8.
#[derive(Serialize, Deserialize)]
struct Listed(Vec<(Bytes, Rule)>, Vec<(Bytes, Bytes)>);

impl From<Rules> for Listed {
    fn from(rules: Rules) -> Self {
        Self(
            rules.by_path.into_iter().collect(),
            rules.links.into_iter().map(|(link, target)| (link.into(), target.into())).collect(),
        )
    }
}

impl From<Listed> for Rules {
    fn from(Listed(rules, links): Listed) -> Self {
        Self {
            by_path: rules.into_iter().collect(),
            links: links.iter().map(|(link, to)| (link.path().into(), to.path().into())).collect(),
        }
    }
}
