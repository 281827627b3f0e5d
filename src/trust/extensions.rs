//! A repository's skills, commands and MCP servers, which have a consent of their own.

use std::path::Path;

use anyhow::Result;
use serde_json::{Map, Value};

use super::bundle::Bundle;
use super::covered::{literal, visible_files};
use super::{Subject, examine, ledger};
use crate::base::bytes::{self, Bytes};
use crate::config::{self, Invalid};
use crate::repo::Project;

/// Agents' settings, hooks and rules are not here, because they never load.
const PLACES: [&str; 7] = [
    ".claude/skills",
    ".claude/commands",
    ".claude/agents",
    ServerFile::CLAUDE.path,
    ServerFile::CODEX.path,
    ".codex/skills",
    ".agents/skills",
];

/// A file that lists MCP servers. The review and the agents both read it through this, so that
/// exactly the servers that were shown are loaded.
#[derive(Clone, Copy)]
pub struct ServerFile {
    pub(super) path: &'static str,
    key: &'static str,
}

impl ServerFile {
    pub const CLAUDE: Self = Self { path: ".mcp.json", key: "mcpServers" };
    pub const CODEX: Self = Self { path: ".codex/config.toml", key: "mcp_servers" };

    pub(super) fn read(self, bundle: &Bundle) -> Result<Map<String, Value>, Invalid> {
        let Some(content) = bundle.content(self.path) else { return Ok(Map::new()) };
        Ok(config::document(self.path, content)?[self.key].as_object().cloned().unwrap_or_default())
    }
}

/// Proof of consent, holding the bytes that were read from the main checkout and hashed.
#[derive(Clone, Debug)]
pub struct ApprovedExtensions(pub(super) Bundle);

impl ApprovedExtensions {
    /// Each file's path in the checkout, its bytes, and whether it is executable.
    pub fn files(&self) -> impl Iterator<Item = (&Bytes, &[u8], bool)> {
        self.0.files.values().map(|file| (&file.path, file.content.as_slice(), file.executable))
    }

    pub fn servers(&self, file: ServerFile) -> Result<Map<String, Value>, Invalid> {
        file.read(&self.0)
    }
}

/// The extensions, if they are approved as they are now.
pub fn approved(project: &Project) -> Result<Option<ApprovedExtensions>> {
    if ledger::Ledger::of(project, Subject::Extensions).standing()?.live.is_none() {
        return Ok(None);
    }
    Ok(examine(project, Subject::Extensions)?.into_extensions())
}

/// Teams link one agent's skills to another's, so a link within the checkout reads as a copy of
/// what it leads to. Ignored files are left out, however they are reached.
pub(super) fn read(root: &Path) -> Result<Bundle> {
    let places = PLACES.into_iter().filter(|place| root.join(place).exists());
    let mut bundle = Bundle::default();
    for path in visible_files(root, places.map(|place| literal(&place.into())))? {
        let Some(real) = real_path(root, &path) else { continue };
        let sources = if real == path {
            [real.clone()].into()
        } else {
            visible_files(root, [literal(&real)].into_iter())?
        };
        for source in sources {
            let file = root.join(source.path());
            if bytes::is_within(&source, &real)
                && file.symlink_metadata().is_ok_and(|metadata| metadata.is_file())
            {
                bundle.read([&path, &source[real.len()..]].concat().into(), &file)?;
            }
        }
    }
    Ok(bundle)
}

fn real_path(root: &Path, path: &Bytes) -> Option<Bytes> {
    let real = root.join(path.path()).canonicalize().ok()?;
    Some(Bytes::from(real.strip_prefix(root).ok()?)).filter(|real| !real.is_empty())
}
