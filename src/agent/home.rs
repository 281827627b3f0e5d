//! The agent's private home, filled afresh from the user's own settings at every launch.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};

use super::{Context, Launch};
use crate::base::folder::{Folder, Status};
use crate::base::{bytes, files, text};

/// No setting or instruction file is anywhere near this long.
const LONGEST_FILE: u64 = 4 << 20;

pub(super) struct Home<'a> {
    path: &'a Path,
    folder: Folder,
}

impl<'a> Home<'a> {
    pub fn of(context: &Context<'a>) -> Result<Self> {
        Ok(Self { path: context.home, folder: Folder::open(context.home)? })
    }

    pub fn path(&self) -> &Path {
        self.path
    }

    /// Adds a file to a folder that [`Self::mirror`] made.
    pub fn add(&self, path: &[u8], content: &[u8], is_executable: bool) -> Result<()> {
        write_in(&self.folder, path, content, if is_executable { 0o700 } else { 0o600 })
            .with_context(|| {
                format!("cannot write {}", text::path(self.path.join(bytes::as_path(path))))
            })
    }

    /// Writes a file that the agent may change.
    pub fn write(&self, name: &str, content: &[u8]) -> Result<()> {
        self.clear(name)?;
        self.add(name.as_bytes(), content, false)
    }

    /// Writes a file that the agent may only read.
    pub fn protect(&self, launch: &mut Launch, name: &str, content: &[u8]) -> Result<()> {
        launch.protected.push(self.path.join(name));
        self.write(name, content)
    }

    /// Makes `name` a read-only folder of links to whatever the user's folder `own` holds.
    pub fn mirror(&self, launch: &mut Launch, name: &str, own: &Path) -> Result<PathBuf> {
        let mirror = self.clear(name)?;
        files::create_private_folder(&mirror)?;
        for entry in files::if_exists(fs_err::read_dir(own))?.into_iter().flatten() {
            let entry = entry?;
            fs_err::os::unix::fs::symlink(entry.path(), mirror.join(entry.file_name()))?;
        }
        launch.readable.push(own.to_owned());
        launch.protected.push(mirror.clone());
        Ok(mirror)
    }

    /// Removes whatever the agent left at `name`, after proving that no link leads there.
    pub fn clear(&self, name: &str) -> Result<PathBuf> {
        let path = self.path.join(name);
        let (parent, _) = bytes::split(name.as_bytes());
        let opened = self.folder.descend_creating(parent);
        opened.with_context(|| format!("cannot open the folder of {}", text::path(&path)))?;
        files::remove_all(&path)?;
        Ok(path)
    }
}

/// One of the user's own files, or nothing if it is absent.
pub(super) fn read_own(path: &Path) -> Result<Vec<u8>> {
    let content = files::if_exists(fs_err::read(path))?.unwrap_or_default();
    Ok(content.strip_prefix("\u{feff}".as_bytes()).map(Vec::from).unwrap_or(content))
}

/// Reads a file where an agent can write.
pub(super) fn read_in(top: &Folder, path: &[u8]) -> io::Result<(Vec<u8>, Status)> {
    let (parent, name) = bytes::split(path);
    let (file, status) = top.descend(parent)?.open_file(name)?;
    if status.stamp.size > LONGEST_FILE {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    let mut content = Vec::new();
    file.take(LONGEST_FILE).read_to_end(&mut content)?;
    Ok((content, status))
}

/// Replaces a file in one step, where an agent can write.
pub(super) fn write_in(top: &Folder, path: &[u8], content: &[u8], mode: u32) -> io::Result<()> {
    let (parent, name) = bytes::split(path);
    let folder = top.descend_creating(parent)?;
    let draft = format!(".tutti-{}", uuid::Uuid::new_v4());
    let written = folder.create_file(draft.as_bytes(), mode)?.write_all(content);
    written.and_then(|()| folder.rename(draft.as_bytes(), &folder, name)).inspect_err(|_| {
        let _ = folder.remove_file(draft.as_bytes());
    })
}
