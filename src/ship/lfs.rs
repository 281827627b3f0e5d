//! Moving Git LFS objects. The project's hooks would, but a hook manager may have replaced them.

use anyhow::{Context, Result};
use bstr::ByteSlice;
use gix::ObjectId;

use crate::base::progress;
use crate::session::Session;

/// The specification keeps every pointer below this size.
const POINTER_FILTER: &str = "--filter=blob:limit=1024";

/// Sends the objects of the commits that `remote` lacks.
pub fn push(session: &Session, remote: &str, tip: ObjectId) -> Result<()> {
    if has_pointers(session, tip, "--remotes=origin")? {
        session.project.import_lfs_objects(&session.git_dir())?;
        progress::announce("sending the LFS objects");
        let push = session.project.git(["lfs", "push", remote, &tip.to_string()]);
        push.run().context("cannot send the LFS objects, so no commit was pushed")?;
    }
    Ok(())
}

/// Downloads what checking out `commit` on top of `head` needs. The sandbox has no credentials
/// for that, but finds objects that the project has.
pub fn fetch(session: &Session, remote: &str, commit: ObjectId, head: ObjectId) -> Result<()> {
    if has_pointers(session, commit, &head.to_string())? {
        progress::announce("fetching the LFS objects");
        session.project.git(["lfs", "fetch", remote, &commit.to_string()]).run()?;
    }
    Ok(())
}

fn has_pointers(session: &Session, tip: ObjectId, known: &str) -> Result<bool> {
    if !session.project.git_config()?.all().any(|(key, _)| key.starts_with(b"filter.lfs.")) {
        return Ok(false);
    }
    let small_blobs =
        ["rev-list", "--objects", "--no-object-names", "--filter=object:type=blob", POINTER_FILTER];
    let list = session.project.git(small_blobs).args([&tip.to_string(), "--not", known]);
    let store = session.store()?;
    for id in list.ids()? {
        if store.objects.read(id)?.starts_with_str("version https://git-lfs") {
            return Ok(true);
        }
    }
    Ok(false)
}
