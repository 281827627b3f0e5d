//! The repository's config as the user approved it.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use super::bundle::{Bundle, Covered};
use super::covered;
use crate::base::bytes::Bytes;
use crate::base::{Exit, Problem, text};
use crate::config::{
    self, Ignored, Invalid, PROJECT_FILE, Parsed, ProjectConfig, WORKTREE_INCLUDE,
};

/// Proof of consent, holding the very bytes that were hashed. It is as old as the
/// [`check`](super::check) that gave it, so get a new one for each use.
#[derive(Clone, Debug)]
pub struct Approved {
    config: ProjectConfig,
    worktree_include: Option<Vec<u8>>,
    covered: Vec<Covered>,
    links: Vec<(Bytes, Bytes)>,
}

impl Approved {
    pub(super) fn new(config: ProjectConfig, bundle: &Bundle) -> Self {
        Self {
            config,
            worktree_include: bundle.content(WORKTREE_INCLUDE).map(Vec::from),
            covered: bundle.files.values().filter(|file| !is_config(&file.path)).cloned().collect(),
            links: bundle.links.clone().into_iter().collect(),
        }
    }

    pub fn config(&self) -> &ProjectConfig {
        &self.config
    }

    pub fn worktree_include(&self) -> Option<&[u8]> {
        self.worktree_include.as_deref()
    }

    /// The `inputs` and the tracked files that commands name, by their real paths.
    pub fn covered(&self) -> &[Covered] {
        &self.covered
    }

    /// Refuses unless the checkout at `folder` has the covered files as approved, and no further
    /// ones. It may run git there with the user's rights, so no agent must have had the folder.
    pub fn compare_with(&self, folder: &Path) -> Result<()> {
        let mut approved = Bundle::default();
        approved.links.extend(self.links.iter().cloned());
        for file in &self.covered {
            approved.add(file.path.clone(), file.content.clone(), false);
        }
        let mut found = Bundle::default();
        covered::add(&mut found, &fs_err::canonicalize(folder)?, &self.config, &approved.paths())?;
        // With `core.fileMode` off, two checkouts of one commit can differ in this.
        found.files.values_mut().for_each(|file| file.executable = false);
        let differences = approved.differences(&found);
        if differences.is_empty() {
            return Ok(());
        }
        let what = format!(
            "{} in {} is not as you approved it",
            text::some_of(differences),
            text::path(folder)
        );
        let fix = "commit the version that you want in your checkout, and review it with `git tutti trust`";
        Err(Problem::new(what).fix(fix).exit(Exit::NeedsApproval).into())
    }
}

pub(super) fn is_config(path: &[u8]) -> bool {
    path == PROJECT_FILE.as_bytes() || path == WORKTREE_INCLUDE.as_bytes()
}

/// What a checkout asks for, whether or not it is approved.
#[derive(Clone, Debug, Default)]
pub(super) struct Request {
    pub bundle: Bundle,
    pub config: ProjectConfig,
    pub ignored: Vec<Ignored>,
}

impl Request {
    pub fn read(root: &Path, known: &BTreeSet<Bytes>) -> Result<Self, Invalid> {
        Self::with_config(root, config::read(root, PROJECT_FILE)?, known)
    }

    /// What the checkout would ask for if its `tutti.toml` were `text`.
    pub fn with_config(
        root: &Path,
        text: Option<Vec<u8>>,
        known: &BTreeSet<Bytes>,
    ) -> Result<Self, Invalid> {
        let Parsed { config, ignored } =
            text.as_deref().map(ProjectConfig::parse).transpose()?.unwrap_or_default();
        let mut bundle = Bundle::default();
        for (name, content) in
            [(PROJECT_FILE, text), (WORKTREE_INCLUDE, config::read(root, WORKTREE_INCLUDE)?)]
        {
            if let Some(content) = content {
                bundle.add(name.into(), content, false);
            }
        }
        covered::add(&mut bundle, root, &config, known)
            .map_err(|error| Invalid::whole(PROJECT_FILE, format!("{error:#}")))?;
        Ok(Self { bundle, config, ignored })
    }
}
