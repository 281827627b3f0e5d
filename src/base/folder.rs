//! An open folder, for working in a place where an agent may have planted links.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::Path;

use anyhow::{Context, Result};
use rustix::fs::{AtFlags, FileType, Mode, OFlags, RenameFlags, Stat};
use rustix::io::Errno;

use super::bytes::Bytes;
use super::text;

/// No method follows a link, or leaves the folder by `..`.
#[derive(Debug)]
pub struct Folder(OwnedFd);

const AS_FOLDER: OFlags = OFlags::DIRECTORY.union(OFlags::NOFOLLOW).union(OFlags::CLOEXEC);

impl Folder {
    /// Opens a folder whose path can be trusted.
    pub fn open(path: &Path) -> Result<Self> {
        let opened = rustix::fs::open(path, AS_FOLDER - OFlags::NOFOLLOW, Mode::empty());
        opened.map(Self).with_context(|| format!("cannot open {}", text::path(path)))
    }

    pub fn child(&self, name: &[u8]) -> io::Result<Self> {
        match rustix::fs::openat(self, one_name(name)?, AS_FOLDER, Mode::empty()) {
            Err(Errno::LOOP) => Err(Errno::NOTDIR.into()),
            opened => Ok(Self(opened?)),
        }
    }

    /// The folder at a relative path, which may be empty.
    pub fn descend(&self, path: &[u8]) -> io::Result<Self> {
        // One call does it, where the kernel has that and the path is short enough.
        #[cfg(target_os = "linux")]
        if names_in(path).all(|name| one_name(name).is_ok()) {
            use rustix::fs::ResolveFlags;
            let resolve = ResolveFlags::NO_SYMLINKS | ResolveFlags::BENEATH;
            if let Ok(opened) = rustix::fs::openat2(self, path, AS_FOLDER, Mode::empty(), resolve) {
                return Ok(Self(opened));
            }
        }
        names_in(path).try_fold(Self(self.0.try_clone()?), |folder, name| folder.child(name))
    }

    /// Like [`Self::descend`], creating the folders that are missing.
    pub fn descend_creating(&self, path: &[u8]) -> io::Result<Self> {
        names_in(path).try_fold(Self(self.0.try_clone()?), |folder, name| {
            match folder.create_folder(name, 0o777) {
                Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
                _ => folder.child(name),
            }
        })
    }

    /// The names in the folder, sorted.
    pub fn names(&self) -> io::Result<Vec<Bytes>> {
        let mut names = Vec::new();
        for entry in rustix::fs::Dir::read_from(self)? {
            match entry?.file_name().to_bytes() {
                b"." | b".." => {}
                name => names.push(Bytes::from(name)),
            }
        }
        names.sort_unstable();
        Ok(names)
    }

    pub fn status(&self, name: &[u8]) -> io::Result<Status> {
        Ok(rustix::fs::statat(self, one_name(name)?, AtFlags::SYMLINK_NOFOLLOW)?.into())
    }

    /// The status of a relative path.
    pub fn status_at(&self, path: &[u8]) -> io::Result<Status> {
        let (folder, name) = super::bytes::split(path);
        self.descend(folder)?.status(name)
    }

    /// Opens a regular file that has no other name for writing at its end, and creates it if need be.
    pub fn append_to(&self, name: &[u8]) -> io::Result<File> {
        let flags =
            OFlags::WRONLY | OFlags::CREATE | OFlags::APPEND | OFlags::NOFOLLOW | OFlags::NONBLOCK;
        let file =
            rustix::fs::openat(self, one_name(name)?, flags | OFlags::CLOEXEC, as_mode(0o666))?;
        match Status::of(&file)? {
            Status { kind: FileType::RegularFile, links: 1, .. } => Ok(file.into()),
            _ => Err(io::Error::other(format!("{} is not a plain file", text::visible(name)))),
        }
    }

    /// Opens a regular file for reading. Anything else counts as absent.
    pub fn open_file(&self, name: &[u8]) -> io::Result<(File, Status)> {
        let flags = OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
        let file = match rustix::fs::openat(self, one_name(name)?, flags, Mode::empty()) {
            Err(Errno::LOOP | Errno::NXIO) => Err(Errno::NOENT),
            opened => opened,
        }?;
        let status = Status::of(&file)?;
        if status.kind != FileType::RegularFile {
            return Err(Errno::NOENT.into());
        }
        Ok((file.into(), status))
    }

    /// Creates a file that does not exist yet, with exactly this mode.
    pub fn create_file(&self, name: &[u8], mode: u32) -> io::Result<File> {
        let file = self.create_file_with_umask(name, 0o600)?;
        rustix::fs::fchmod(&file, as_mode(mode))?;
        Ok(file)
    }

    pub fn create_file_with_umask(&self, name: &[u8], mode: u32) -> io::Result<File> {
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        Ok(rustix::fs::openat(self, one_name(name)?, flags, as_mode(mode))?.into())
    }

    pub fn create_folder(&self, name: &[u8], mode: u32) -> io::Result<()> {
        Ok(rustix::fs::mkdirat(self, one_name(name)?, as_mode(mode))?)
    }

    pub fn create_link(&self, name: &[u8], target: &[u8]) -> io::Result<()> {
        Ok(rustix::fs::symlinkat(target, self, one_name(name)?)?)
    }

    pub fn read_link(&self, name: &[u8]) -> io::Result<Vec<u8>> {
        Ok(rustix::fs::readlinkat(self, one_name(name)?, Vec::new())?.into_bytes())
    }

    pub fn remove_file(&self, name: &[u8]) -> io::Result<()> {
        Ok(rustix::fs::unlinkat(self, one_name(name)?, AtFlags::empty())?)
    }

    pub fn remove_empty_folder(&self, name: &[u8]) -> io::Result<()> {
        Ok(rustix::fs::unlinkat(self, one_name(name)?, AtFlags::REMOVEDIR)?)
    }

    pub fn rename(&self, name: &[u8], to: &Self, new_name: &[u8]) -> io::Result<()> {
        Ok(rustix::fs::renameat(self, one_name(name)?, to, one_name(new_name)?)?)
    }

    /// Like [`Self::rename`] over a file, without ext4's wait for the new one to be written out.
    pub fn rename_over(&self, name: &[u8], to: &Self, new_name: &[u8]) -> io::Result<()> {
        // In this order, a watcher of `to` hears of the file's arrival last.
        let (name, new_name) = (one_name(name)?, one_name(new_name)?);
        let swap = || rustix::fs::renameat_with(to, new_name, self, name, RenameFlags::EXCHANGE);
        match swap() {
            // A folder goes back where it was.
            Ok(()) => self.remove_file(name).inspect_err(|_| _ = swap()),
            Err(_) => self.rename(name, to, new_name),
        }
    }

    pub fn set_mode(&self, mode: u32) -> io::Result<()> {
        Ok(rustix::fs::fchmod(self, as_mode(mode))?)
    }
}

impl AsFd for Folder {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// What `lstat` says, in the same types on every system.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Status {
    pub kind: FileType,
    /// The permission bits.
    pub mode: u32,
    pub links: u64,
    pub stamp: Stamp,
}

/// Changes whenever a file does, as long as the clock has ticked since. Times are in nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Stamp {
    pub inode: u64,
    pub size: u64,
    pub modified: i64,
    pub changed: i64,
}

impl Status {
    pub fn of(file: impl AsFd) -> io::Result<Self> {
        Ok(rustix::fs::fstat(file)?.into())
    }

    pub fn at(path: &Path) -> io::Result<Self> {
        Ok(rustix::fs::lstat(path)?.into())
    }

    pub fn is_folder(&self) -> bool {
        self.kind == FileType::Directory
    }
}

impl From<Stat> for Status {
    #[allow(clippy::unnecessary_cast, reason = "the fields' types differ between systems")]
    fn from(stat: Stat) -> Self {
        let time = |seconds: i64, nanoseconds: i64| {
            seconds.wrapping_mul(1_000_000_000).wrapping_add(nanoseconds)
        };
        Self {
            kind: FileType::from_raw_mode(stat.st_mode),
            mode: stat.st_mode as u32 & 0o7777,
            links: stat.st_nlink as u64,
            stamp: Stamp {
                inode: stat.st_ino as u64,
                size: stat.st_size as u64,
                modified: time(stat.st_mtime as i64, stat.st_mtime_nsec as i64),
                changed: time(stat.st_ctime as i64, stat.st_ctime_nsec as i64),
            },
        }
    }
}

fn as_mode(mode: u32) -> Mode {
    Mode::from_bits_truncate(mode as rustix::fs::RawMode)
}

fn names_in(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    path.split(|byte| *byte == b'/').filter(|name| !name.is_empty())
}

fn one_name(name: &[u8]) -> io::Result<&[u8]> {
    if matches!(name, b"" | b"." | b"..") || name.contains(&b'/') {
        return Err(io::Error::new(
            io::ErrorKind::InvalidFilename,
            format!("`{}` is not a file name", text::visible(name)),
        ));
    }
    Ok(name)
}
