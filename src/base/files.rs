//! Reading files that others may have planted, and writing ours so that a crash leaves no half.

use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::Path;

use anyhow::{Context, Result};
use fs_err::os::unix::fs::OpenOptionsExt;
use rustix::fs::OFlags;
use serde::{Serialize, de::DeserializeOwned};

use super::text;

/// Reads a regular file of at most `limit` bytes. A link is not followed, and a pipe not waited for.
pub fn read_regular(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let not_regular = || io::Error::new(io::ErrorKind::InvalidInput, "it is not a regular file");
    if !fs_err::symlink_metadata(path)?.is_file() {
        return Err(not_regular());
    }
    let flags = (OFlags::NOFOLLOW | OFlags::NONBLOCK).bits().cast_signed();
    let file = fs_err::OpenOptions::new().read(true).custom_flags(flags).open(path)?;
    if !file.metadata()?.is_file() {
        return Err(not_regular());
    }
    let mut bytes = Vec::new();
    file.take(limit.saturating_add(1)).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit {
        let cause = format!("it is larger than {}", bytesize::ByteSize(limit));
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, cause));
    }
    Ok(bytes)
}

/// Turns "there is no such file" into `None`.
pub fn if_exists<T>(result: Result<T, impl Into<io::Error>>) -> io::Result<Option<T>> {
    use io::ErrorKind::{NotADirectory, NotFound};
    match result.map_err(Into::into) {
        Ok(value) => Ok(Some(value)),
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(None),
        Err(error) => Err(error),
    }
}

/// Replaces `path` in one step, and returns once that is on disk. A link there is replaced too.
pub fn write_durably(path: &Path, bytes: &[u8], mode: u32) -> Result<()> {
    replace_with(path, bytes, mode, std::fs::File::sync_all)?;
    sync_folder(folder_of(path))
}

/// Replaces `path` in one step, for what can be made again after a power cut.
pub fn replace(path: &Path, bytes: &[u8], mode: u32) -> Result<()> {
    replace_with(path, bytes, mode, |_| Ok(()))
}

/// For a file that readers can do without, so a failure only costs time. The old one goes first,
/// because ext4 stops to write out a file that is renamed over another.
pub fn write_cache(path: &Path, bytes: &[u8]) {
    let _ = replace_with(path, bytes, 0o600, |_| if_exists(fs_err::remove_file(path)).map(drop));
}

fn replace_with(
    path: &Path,
    bytes: &[u8],
    mode: u32,
    before_renaming: impl FnOnce(&std::fs::File) -> io::Result<()>,
) -> Result<()> {
    let write = || -> io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(folder_of(path))?;
        file.as_file_mut().write_all(bytes)?;
        file.as_file().set_permissions(PermissionsExt::from_mode(mode))?;
        before_renaming(file.as_file())?;
        file.persist(path)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", text::path(path)))
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

pub fn sync_folder(folder: &Path) -> Result<()> {
    Ok(fs_err::File::open(folder)?.sync_all()?)
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let Some(bytes) = if_exists(fs_err::read(path))? else { return Ok(None) };
    serde_json::from_slice(&bytes).with_context(|| format!("{} is damaged", text::path(path)))
}

pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    write_durably(path, &serde_json::to_vec_pretty(value)?, 0o600)
}

/// Creates a folder and any missing parents, for this user alone.
pub fn create_private_folder(path: &Path) -> Result<()> {
    let created = std::fs::DirBuilder::new().recursive(true).mode(0o700).create(path);
    created.with_context(|| format!("cannot create {}", text::path(path)))
}

/// Removes whatever is at `path`, read-only folders included, without following links.
pub fn remove_all(path: &Path) -> Result<()> {
    let Some(metadata) = if_exists(fs_err::symlink_metadata(path))? else { return Ok(()) };
    if !metadata.is_dir() {
        return Ok(fs_err::remove_file(path)?);
    }
    if fs_err::remove_dir_all(path).is_ok() {
        return Ok(());
    }
    fs_err::set_permissions(path, PermissionsExt::from_mode(0o700))?;
    for entry in fs_err::read_dir(path)? {
        remove_all(&entry?.path())?;
    }
    Ok(fs_err::remove_dir(path)?)
}

/// A lock that the system releases when its holder ends, however that happens.
#[derive(Debug)]
pub struct Lock(fs_err::File);

impl Lock {
    pub fn exclusive(path: &Path) -> Result<Self> {
        let file = Self::open(path)?;
        file.lock()?;
        Ok(Self(file))
    }

    pub fn shared(path: &Path) -> Result<Self> {
        let file = Self::open(path)?;
        file.lock_shared()?;
        Ok(Self(file))
    }

    /// The exclusive lock, unless someone has it.
    pub fn if_free(path: &Path) -> Result<Option<Self>> {
        let file = Self::open(path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(std::fs::TryLockError::WouldBlock) => Ok(None),
            Err(std::fs::TryLockError::Error(error)) => Err(error.into()),
        }
    }

    /// Whether someone has the exclusive lock. Those who only ask do not count.
    pub fn is_taken(path: &Path) -> bool {
        Self::open(path).map(Self).is_ok_and(|lock| lock.0.try_lock_shared().is_err())
    }

    fn open(path: &Path) -> Result<fs_err::File> {
        let open = || fs_err::OpenOptions::new().create(true).append(true).open(path);
        if let Some(file) = if_exists(open())? {
            return Ok(file);
        }
        // Only its own folder, or a process that outlived a move would make the old place again.
        let _ = fs_err::create_dir(folder_of(path));
        Ok(open()?)
    }
}

impl Drop for Lock {
    /// Closing is not enough: a child that another thread is just starting shares the open file.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}
