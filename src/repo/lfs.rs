//! Copying Git LFS objects from a session, where an agent may have written anything.

use std::io::{self, Read, Seek};
use std::path::Path;

use anyhow::Result;
use bstr::ByteSlice;
use sha2::{Digest, Sha256};

use super::Project;
use crate::base::folder::Folder;
use crate::base::{bytes, files};

impl Project {
    /// Takes the objects in `git_dir` that the project lacks, if their content fits their name.
    pub fn import_lfs_objects(&self, git_dir: &Path) -> Result<()> {
        let Some(top) = files::if_exists(Folder::open(git_dir)?.descend(b"lfs/objects"))? else {
            return Ok(());
        };
        let storage = self.git_config()?.get("lfs.storage").unwrap_or(b"lfs");
        let ours = self.common_dir.join(bytes::as_path(storage)).join("objects");
        for first in top.names()? {
            for second in top.child(&first).and_then(|folder| folder.names()).unwrap_or_default() {
                let place = first.join(&second);
                let Ok(folder) = top.descend(&place) else { continue };
                for name in folder.names()? {
                    let copy = ours.join(place.join(&name).path());
                    if let (false, Ok((file, _))) = (copy.exists(), folder.open_file(&name))
                        && name.starts_with_str([&*first, &*second].concat())
                    {
                        import(file, &name, &copy)?;
                    }
                }
            }
        }
        Ok(())
    }
}

/// The copy is what gets checked, as the original can still change.
fn import(mut original: std::fs::File, id: &[u8], place: &Path) -> Result<()> {
    let folder = place.parent().unwrap_or(place);
    fs_err::create_dir_all(folder)?;
    let mut copy = tempfile::NamedTempFile::new_in(folder)?;
    io::copy(&mut original, copy.as_file_mut())?;
    copy.rewind()?;
    let (mut hasher, mut buffer) = (Sha256::new(), vec![0; 1 << 16]);
    while let length @ 1.. = copy.read(&mut buffer)? {
        hasher.update(&buffer[..length]);
    }
    if hex::encode(hasher.finalize()).as_bytes() == id {
        copy.as_file().sync_all()?;
        copy.persist(place)?;
    }
    Ok(())
}
