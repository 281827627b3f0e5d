//! Making a damaged store usable again, with all that can still be read.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::process::Stdio;

use anyhow::Result;
use gix::ObjectId;

use super::journal::Trailers;
use super::packing::{OBJECTS_LOCK, PACKING_LOCK};
use super::{FORMAT_FILE, Format, Store};
use crate::base::{files, text};
use crate::repo::{Git, Project};

/// The entries that the packs hold of one journal, whether or not its ref leads to them.
type Survivors = HashMap<ObjectId, Trailers>;

/// Gives a sentence for each thing that was mended or lost. A sound store is left as it is.
pub fn repair(project: &Project) -> Result<Vec<String>> {
    let (path, mut report) = (super::location(project), Vec::new());
    if path.exists() && !matches!(Format::read(&path), Ok(Some(_))) {
        // Only a file that is there but unreadable as JSON may be replaced.
        files::if_exists(fs_err::read(path.join(FORMAT_FILE)))?;
        files::write_json(&path.join(FORMAT_FILE), &Format::current(project)?)?;
        report.push(format!("wrote the store's {FORMAT_FILE} again"));
    }
    let Some(store) = Store::open(project)? else { return Ok(report) };
    if store.verify().is_ok() {
        return Ok(report);
    }
    report.extend(store.salvage_packs()?);
    // Opened again, to forget the indexes that have gone.
    let store = Store::open_or_create(project)?;
    let mut survivors = store.survivors()?;
    for name in store.journal_names()? {
        if store.verify_journal(&name).is_err() {
            report.push(store.rebuild(&name, &survivors.remove(&name).unwrap_or_default())?);
        }
    }
    // A later repair must not find the entries that were just written again.
    Store::open_or_create(project)?.drop_unreachable()?;
    Ok(report)
}

impl Store {
    /// Moves each damaged pack to `damaged/`, after copying out the objects that are whole.
    fn salvage_packs(&self) -> Result<Vec<String>> {
        let _no_writers = (self.lock(OBJECTS_LOCK)?, self.lock(PACKING_LOCK)?);
        self.begin_generation()?;
        let mut packs = self.damaged_packs()?;
        for entry in fs_err::read_dir(self.pack_folder())? {
            let is_pack = |path: &Path| path.extension().is_some_and(|found| found == "pack");
            let path = entry?.path();
            if is_pack(&path) && !path.with_extension("idx").exists() {
                packs.push(path);
            }
        }
        let (aside, mut report) = (self.path.join("damaged"), Vec::new());
        for pack in packs {
            fs_err::create_dir_all(&aside)?;
            let kept = aside.join(pack.file_name().unwrap_or_default());
            files::remove_all(&pack.with_extension("idx"))?;
            files::if_exists(fs_err::rename(&pack, &kept))?;
            let saved = text::count(self.salvage(&kept)?, "object");
            report.push(format!("saved {saved} from a damaged pack, now {}", text::path(kept)));
        }
        Ok(report)
    }

    fn salvage(&self, pack: &Path) -> Result<usize> {
        let Some(pack) = files::if_exists(std::fs::File::open(pack))? else { return Ok(0) };
        let loose = tempfile::tempdir_in(&self.path)?;
        let git = |args: &[&str]| {
            let git = Git::at(&self.path, ["-c", "core.fsync=pack,pack-metadata"]).args(args);
            git.env("GIT_DIR", &self.path).env("GIT_OBJECT_DIRECTORY", loose.path())
        };
        // It fails, since the pack is damaged, but only after writing what it could read.
        let mut unpack = git(&["unpack-objects", "-q", "-r"]).into_command();
        unpack.stdin(pack).stdout(Stdio::null()).stderr(Stdio::null()).status()?;
        let ids =
            git(&["cat-file", "--batch-all-objects", "--batch-check=%(objectname)"]).output()?;
        let count = bstr::ByteSlice::lines(ids.as_slice()).count();
        if count > 0 {
            git(&["pack-objects", "--quiet", "objects/pack/pack"]).input(ids).run()?;
            files::sync_folder(&self.pack_folder())?;
        }
        Ok(count)
    }

    fn survivors(&self) -> Result<BTreeMap<String, Survivors>> {
        let list = ["cat-file", "--batch-all-objects", "--batch-check=%(objecttype) %(objectname)"];
        let listed = Git::at(&self.path, list).env("GIT_DIR", &self.path).output()?;
        let mut journals = BTreeMap::<_, Survivors>::new();
        for id in str::from_utf8(&listed)?.lines().filter_map(|line| line.strip_prefix("commit ")) {
            let id = ObjectId::from_hex(id.as_bytes())?;
            if let Some(trailers) = Trailers::of(id, &self.objects)? {
                journals.entry(trailers.journal.clone()).or_default().insert(id, trailers);
            }
        }
        Ok(journals)
    }

    /// Writes a journal again from its surviving entries, in their order.
    fn rebuild(&self, name: &str, survivors: &Survivors) -> Result<String> {
        let writer = self.journal::<serde_json::Value>(name).writer()?;
        // A write that was cut off leaves an entry that nothing follows, so links count first.
        let newest_before = |position: u64| {
            let earlier = survivors.iter().filter(|(_, entry)| entry.position < position);
            earlier.max_by_key(|(_, entry)| (entry.position, entry.time)).map(|(id, _)| *id)
        };
        let surviving = |id: Option<ObjectId>| id.filter(|id| survivors.contains_key(id));
        let mut next = surviving(writer.tip().ok().flatten()).or_else(|| newest_before(u64::MAX));
        let mut entries = Vec::new();
        while let Some(id) = next {
            let ((tree, parent), entry) = (self.objects.commit(id)?, &survivors[&id]);
            if self.objects.has(entry.note)? && self.objects.has(tree)? {
                entries.push((tree, entry));
            }
            next = surviving(parent).or_else(|| newest_before(entry.position));
        }
        entries.reverse();
        writer.replace_all(&entries)?;
        let kept = entries.len();
        let latest = entries.last().map_or(String::new(), |(_, entry)| {
            format!(", up to \"{}\"", text::summary(&entry.subject, 60))
        });
        Ok(format!(
            "rebuilt {name} from the {} that could be read{latest}",
            text::count(kept, "record")
        ))
    }
}
