//! Which version of each file the reviewer has looked at.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Diff, FileChange, Version};
use crate::base::bytes::Bytes;
use crate::base::files;

/// Losing these only shows something again, so they are kept in a plain file and not synced.
pub struct Seen {
    file: PathBuf,
    marks: BTreeMap<Bytes, Mark>,
}

/// A file's change against the base, as it was when it was seen.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Mark {
    base: Option<Version>,
    seen: Option<Version>,
}

impl Mark {
    fn of(file: &FileChange) -> Self {
        Self { base: file.old, seen: file.new }
    }
}

/// Every `FileChange` given to these methods is one against the session's base.
impl Seen {
    pub fn load(folder: &Path) -> Self {
        let file = folder.join("seen.json");
        let marks: Option<Vec<(Bytes, Mark)>> = files::read_json(&file).unwrap_or_default();
        Self { file, marks: marks.into_iter().flatten().collect() }
    }

    pub fn is_seen(&self, file: &FileChange) -> bool {
        self.marks.get(&file.path) == Some(&Mark::of(file))
    }

    pub fn mark(&mut self, file: &FileChange) {
        self.marks.remove(file.old_path());
        if file.old != file.new || file.renamed.is_some() {
            self.marks.insert(file.path.clone(), Mark::of(file));
        }
    }

    pub fn unmark(&mut self, file: &FileChange) {
        self.marks.remove(&file.path);
    }

    /// For when the reviewer has been through a whole diff: what was not in it is no news either.
    pub fn forget_all(&mut self) {
        self.marks.clear();
    }

    pub fn save(&self) -> Result<()> {
        let marks: Vec<_> = self.marks.iter().collect();
        files::write_cache(&self.file, &serde_json::to_vec(&marks)?);
        Ok(())
    }

    /// Leaves in a diff against the base only what is new since each file was seen.
    pub fn leave_unseen(&self, diff: &mut Diff) -> Result<()> {
        let mut whole: BTreeMap<_, _> =
            diff.files.iter().map(|file| (file.path.clone(), file.clone())).collect();
        let touched: HashSet<_> = diff.files.iter().flat_map(FileChange::paths).collect();
        // A change that was seen and then taken back is news too.
        for (path, mark) in &self.marks {
            if !touched.contains(path) {
                let now = diff.find(path)?.and_then(|file| file.new);
                if now == mark.base || now.is_none() {
                    let file = FileChange { path: path.clone(), renamed: None, old: now, new: now };
                    whole.insert(path.clone(), file);
                }
            }
        }
        diff.files = whole.values().map(|file| self.news(diff, file)).collect::<Result<_>>()?;
        diff.files.retain(|news| news.old != news.new || news.renamed.is_some());
        diff.whole = whole;
        Ok(())
    }

    /// Where the base's version has moved on, the whole change is shown again, and none of the base's.
    fn news(&self, diff: &Diff, file: &FileChange) -> Result<FileChange> {
        let is_current = |mark: &&Mark| mark.base == file.old || file.old.or(file.new).is_none();
        let marked =
            file.paths().find_map(|path| Some((path, self.marks.get(path).filter(is_current)?)));
        let Some((path, mark)) = marked else {
            return Ok(file.clone());
        };
        let blob = mark.seen.filter(|seen| !seen.is_submodule());
        if !blob.map_or(Ok(true), |blob| diff.store.objects.has(blob.id))? {
            return Ok(file.clone());
        }
        let renamed = file.renamed.clone().filter(|_| *path != file.path && mark.seen.is_some());
        Ok(FileChange { renamed, old: mark.seen, ..file.clone() })
    }
}
