//! Carries out a restore's plan, without ever following a link.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use super::plan::{Found, OWNER_MAY_WRITE, Plan, Step};
use super::snapshot::Item;
use crate::base::bytes;
use crate::base::folder::{Folder, Status};
use crate::base::{files, text};
use crate::store::Objects;

/// Files are written in `scratch`, on the same file system, and moved in whole. Without it they
/// are written in place, which suits only a new folder that nobody sees yet.
pub fn apply(plan: &Plan, top: &Folder, scratch: Option<&Path>, objects: &Objects) -> Result<()> {
    let empty_folder = |path: &Path| {
        files::remove_all(path)?;
        fs_err::create_dir(path)?;
        Folder::open(path)
    };
    let staging = scratch.map(|scratch| empty_folder(&scratch.join("staging"))).transpose()?;
    let writer = Writer { top, staging, objects };
    let mut folder_modes = writer.open_up_folders(plan)?;
    let each = |work: &dyn Fn(&[u8], &Step) -> Result<()>, (path, step): (&bytes::Bytes, &Step)| {
        work(path, step).with_context(|| format!("cannot restore {}", text::visible(path)))
    };
    let written = (|| {
        plan.iter()
            .rev()
            .try_for_each(|step| each(&|path, step| writer.clear(path, step), step))?;
        plan.iter()
            .try_for_each(|step| each(&|path, step| writer.make_folder(path, step), step))?;
        let steps: Vec<_> = plan.iter().enumerate().collect();
        steps.into_par_iter().try_for_each(|(number, step)| {
            each(&|path, step| writer.write(path, step, number), step)
        })
    })();
    for (path, step) in plan {
        if let Some(Item::Folder { mode }) = step.wanted {
            folder_modes.insert(path, mode);
        }
    }
    for (path, mode) in folder_modes.into_iter().rev() {
        if let Some(folder) = files::if_exists(top.descend(path))? {
            folder.set_mode(mode)?;
        }
    }
    written
}

struct Writer<'a> {
    top: &'a Folder,
    staging: Option<Folder>,
    objects: &'a Objects,
}

impl Writer<'_> {
    /// Makes read-only folders writable, and gives the modes to put back.
    fn open_up_folders<'p>(&self, plan: &'p Plan) -> Result<BTreeMap<&'p [u8], u32>> {
        let mut modes = BTreeMap::new();
        for path in plan.keys().map(|path| bytes::split(path).0).collect::<BTreeSet<_>>() {
            let Some(folder) = files::if_exists(self.top.descend(path))? else { continue };
            let mode = Status::of(&folder)?.mode;
            if mode & OWNER_MAY_WRITE != OWNER_MAY_WRITE {
                folder.set_mode(mode | OWNER_MAY_WRITE)?;
                modes.insert(path, mode);
            }
        }
        Ok(modes)
    }

    /// Removes what a rename cannot replace.
    fn clear(&self, path: &[u8], step: &Step) -> Result<()> {
        let Some(found) = step.found else { return Ok(()) };
        if step.wanted.is_some_and(|wanted| wanted.is_folder() == found.item.is_folder()) {
            return Ok(());
        }
        let (folder, name) = self.parent(path)?;
        if !found.item.is_folder() {
            check_unchanged(&folder, name, Some(found))?;
            return Ok(folder.remove_file(name)?);
        }
        match folder.remove_empty_folder(name) {
            Err(error)
                if error.kind() == io::ErrorKind::DirectoryNotEmpty && step.wanted.is_none() =>
            {
                Ok(())
            }
            removed => Ok(removed?),
        }
    }

    fn make_folder(&self, path: &[u8], step: &Step) -> Result<()> {
        if step.wanted.is_some_and(Item::is_folder)
            && !step.found.is_some_and(|found| found.item.is_folder())
        {
            let (folder, name) = self.parent(path)?;
            folder.create_folder(name, OWNER_MAY_WRITE)?;
        }
        Ok(())
    }

    fn write(&self, path: &[u8], step: &Step, number: usize) -> Result<()> {
        let Some((item, blob)) = step.wanted.and_then(|item| Some((item, item.blob()?))) else {
            return Ok(());
        };
        let content = self.objects.read(blob)?;
        let create = |folder: &Folder, name: &[u8]| match item {
            Item::File { mode, .. } => {
                let mut file = folder.create_file(name, mode)?;
                file.write_all(&content)?;
                // Writing drops the set-id bits.
                if mode > 0o777 {
                    file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(mode))
                } else {
                    Ok(())
                }
            }
            _ => folder.create_link(name, &content),
        };
        let (folder, name) = self.parent(path)?;
        let Some(staging) = &self.staging else { return Ok(create(&folder, name)?) };
        let draft = number.to_string();
        // On a full disk, half a file would take the room that the next try needs.
        create(staging, draft.as_bytes())
            .inspect_err(|_| drop(staging.remove_file(draft.as_bytes())))?;
        check_unchanged(&folder, name, step.found.filter(|found| !found.item.is_folder()))?;
        Ok(staging.rename_over(draft.as_bytes(), &folder, name)?)
    }

    fn parent<'p>(&self, path: &'p [u8]) -> io::Result<(Folder, &'p [u8])> {
        let (folder, name) = bytes::split(path);
        Ok((self.top.descend(folder)?, name))
    }
}

/// A dev server or an editor may have written since the file was saved. The change time is left
/// out, since replacing another name of the same file moves it.
fn check_unchanged(folder: &Folder, name: &[u8], found: Option<Found>) -> Result<()> {
    let essence = |stamp: crate::base::folder::Stamp| (stamp.inode, stamp.size, stamp.modified);
    ensure!(
        found.map(|found| essence(found.stamp))
            == files::if_exists(folder.status(name))?.map(|now| essence(now.stamp)),
        "another program has just changed it"
    );
    Ok(())
}
