//! Copying from the user's checkout into a worktree, where an agent may have planted links.

use std::io;
use std::time::SystemTime;

use rayon::prelude::*;
use rustix::fs::FileType;

use crate::base::files;
use crate::base::folder::Folder;

/// Copies `name` with its modes and times. Links stay links, and what is there already is kept.
/// No copy gets a time after `latest`.
pub fn copy(from: &Folder, to: &Folder, name: &[u8], latest: Option<SystemTime>) -> io::Result<()> {
    let Some(source) = files::if_exists(from.status(name))? else { return Ok(()) };
    match (source.kind, files::if_exists(to.status(name))?) {
        (FileType::Directory, None) => {
            to.create_folder(name, 0o700)?;
            copy_contents(from, to, name, latest)?.set_mode(source.mode)
        }
        (FileType::Directory, Some(found)) if found.is_folder() => {
            copy_contents(from, to, name, latest).map(drop)
        }
        (FileType::Symlink, None) => to.create_link(name, &from.read_link(name)?),
        (FileType::RegularFile, None) => copy_file((from, name), (to, name), latest),
        _ => Ok(()),
    }
}

fn copy_contents(
    from: &Folder,
    to: &Folder,
    name: &[u8],
    latest: Option<SystemTime>,
) -> io::Result<Folder> {
    let (from, to) = (from.child(name)?, to.child(name)?);
    from.names()?.par_iter().try_for_each(|name| copy(&from, &to, name, latest))?;
    Ok(to)
}

/// On Linux `io::copy` leaves the work to the kernel, which shares blocks where it can.
pub fn copy_file(
    (from, name): (&Folder, &[u8]),
    (to, new_name): (&Folder, &[u8]),
    latest: Option<SystemTime>,
) -> io::Result<()> {
    let (mut original, status) = from.open_file(name)?;
    // Build tools judge by this time whether a file has changed.
    let time = original.metadata()?.modified()?;
    let time = latest.map_or(time, |latest| time.min(latest));
    #[cfg(target_os = "macos")]
    if rustix::fs::fclonefileat(&original, to, new_name, rustix::fs::CloneFlags::empty()).is_ok() {
        return to.open_file(new_name)?.0.set_modified(time);
    }
    let mut copy = to.create_file(new_name, status.mode & 0o777)?;
    // Half a file would pass for a whole one when setup is retried.
    io::copy(&mut original, &mut copy).inspect_err(|_| drop(to.remove_file(new_name)))?;
    copy.set_modified(time)
}
