//! Reading and saving the user's config, with its sections for single projects.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::UserConfig;
use super::source::{Invalid, SIZE_LIMIT, Source};
use crate::base::{Problem, files, text};
use crate::refuse;
use crate::repo::{Project, UserFolders};

/// The lists that are the words of one command, so that two of them cannot be joined.
const ARGUMENTS: [&str; 9] =
    ["command", "args", "wrapper", "prompt", "resume", "answer", "ask", "edit", "full"];

impl UserConfig {
    pub fn path(user: &UserFolders) -> PathBuf {
        user.config.join("config.toml")
    }

    /// The general settings, with those of this project's section laid over them.
    pub fn load(project: &Project) -> Result<Self> {
        Self::load_for(&project.user, Some(&project.root))
    }

    /// Like [`Self::load`], for the checkout at `root` or for none.
    pub fn load_for(user: &UserFolders, root: Option<&Path>) -> Result<Self> {
        let bytes = Self::read(user)?.unwrap_or_default();
        Self::parse(&bytes, user, root).map_err(|invalid| {
            Problem::new(invalid.to_string())
                .fix("correct it with `git tutti config edit --user`")
                .into()
        })
    }

    /// The file's bytes. It may be a link, as it is for people who keep their dotfiles in git.
    pub fn read(user: &UserFolders) -> Result<Option<Vec<u8>>> {
        let path = Self::path(user);
        let bytes =
            fs_err::canonicalize(&path).and_then(|path| files::read_regular(&path, SIZE_LIMIT));
        files::if_exists(bytes).with_context(|| format!("cannot read {}", text::path(&path)))
    }

    /// Replaces the file, unless it has changed since it held `before`. A link stays a link.
    pub fn save(user: &UserFolders, before: &[u8], after: &[u8]) -> Result<()> {
        let path = Self::path(user);
        if Self::read(user)?.unwrap_or_default() != before {
            refuse!("{} changed meanwhile, so nothing was saved", text::path(path); "make your change again");
        }
        files::create_private_folder(&user.config)?;
        let path = path.canonicalize().unwrap_or(path);
        let mode = path.metadata().map_or(0o600, |metadata| metadata.permissions().mode());
        files::write_durably(&path, after, mode)
    }

    /// Checks every section, not only those that apply to `root`.
    pub fn parse(bytes: &[u8], user: &UserFolders, root: Option<&Path>) -> Result<Self, Invalid> {
        let source = Source::new(&text::path(Self::path(user)), bytes)?;
        let settings = |table: Spanned<DeTable>| {
            Self::deserialize(toml::de::Deserializer::from(table))
                .map_err(|error| source.explain(&error))
        };
        let refuse = |at: usize| {
            source.invalid(Some(source.line_at(at)), "a project's section is [projects.\"PATH\"], with a full path or one that starts with ~")
        };
        let mut general = source.parse()?;
        let sections =
            match general.get_mut().remove("projects").map(|all| (all.span(), all.into_inner())) {
                Some((_, DeValue::Table(sections))) => sections,
                Some((span, _)) => return Err(refuse(span.start)),
                None => DeTable::new(),
            };
        settings(general.clone())?;
        for (path, section) in sections {
            let folder = user.expand(path.get_ref().as_ref());
            let (DeValue::Table(section), true) = (section.into_inner(), folder.is_absolute())
            else {
                return Err(refuse(path.span().start));
            };
            settings(Spanned::new(path.span(), section.clone()))?;
            if root.is_some_and(|root| folder.canonicalize().is_ok_and(|folder| folder == root)) {
                overlay(general.get_mut(), section);
            }
        }
        settings(general)
    }
}

/// Lists add up, so that a project's section cannot drop a hidden path by accident.
fn overlay<'a>(general: &mut DeTable<'a>, section: DeTable<'a>) {
    for (key, value) in section {
        let span = value.span();
        match (general.get_mut(&key).map(Spanned::get_mut), value.into_inner()) {
            (Some(DeValue::Table(general)), DeValue::Table(section)) => overlay(general, section),
            (Some(DeValue::Array(list)), DeValue::Array(more))
                if !ARGUMENTS.contains(&&**key.get_ref()) =>
            {
                more.into_iter().for_each(|item| list.push(item));
            }
            (_, value) => drop(general.insert(key, Spanned::new(span, value))),
        }
    }
}
