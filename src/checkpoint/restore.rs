//! Restore and undo: choose what should be at each path, save what is there, and only then write.

use std::collections::HashSet;

use anyhow::{Result, ensure};
use gix::objs::tree::EntryKind;
use serde::{Deserialize, Serialize};

use super::compare::differences;
use super::history::Draft;
use super::ignore::StoredRules;
use super::plan::{Plan, Planner, Step, Wanted};
use super::snapshot::Undo;
use super::tree::{self, Node};
use super::unfinished::{Mark, Unfinished};
use super::{Checkpointer, History, Kind, Snapshot, apply};
use crate::base::bytes::{self, Bytes};
use crate::base::folder::Folder;
use crate::base::object_id::Id;
use crate::base::{Problem, text};
use crate::refuse;
use crate::store::{Objects, Store};

const BEFORE_UNDO: &str = "before undo";
/// Up to this many entries, a restore does not go by the watcher's word.
const SCANNED_FOR_RESTORE: u64 = 10_000;

#[derive(Debug, Serialize, Deserialize)]
pub struct Restored {
    /// The checkpoint that holds everything that was overwritten or removed.
    pub saved_as: u32,
    pub written: Vec<Bytes>,
    pub removed: Vec<Bytes>,
    /// Nested repositories whose files were removed. Their history stays where it is.
    pub kept_repositories: Vec<Bytes>,
    /// The commit that the session was on at the restored checkpoint.
    pub head_then: Option<Id>,
}

impl Checkpointer {
    /// Makes a fresh checkout match a snapshot, which may be another session's. Nothing is saved.
    pub fn begin_as(&mut self, target: &Snapshot) -> Result<()> {
        let store = self.store()?;
        let (batch, current) = (store.batch()?, self.snapshot()?);
        let target = Snapshot { ignored: Default::default(), ..target.clone() };
        let (top, scanned) =
            (Folder::open(&self.subject.worktree)?, &self.cache.get_or_insert_default().top);
        let planner = Planner {
            subject: &self.subject,
            top: &top,
            scanned,
            current: &current,
            batch: &batch,
        };
        let plan = planner.plan(wanted(&store.objects, &current, &target)?)?;
        apply::apply(&plan, &top, Some(&self.subject.scratch), &store.objects)
    }

    /// Makes the worktree match checkpoint `id`, or only at `paths` if any are given.
    pub fn restore(&mut self, id: u32, paths: &[Bytes]) -> Result<Restored> {
        self.restore_after(Undo::default(), id, paths)
    }

    /// Checks a restore that went by the watcher's word, and restores the files that it missed.
    /// One undo takes back both.
    pub fn complete_restore(&mut self, id: u32, paths: &[Bytes], first: &Restored) -> Result<()> {
        if self.extent().entries <= SCANNED_FOR_RESTORE {
            return Ok(());
        }
        let mut missed = self.missed_by_watcher()?;
        missed.retain(|path| {
            paths.is_empty() || paths.iter().any(|asked| bytes::is_within(path, asked))
        });
        if missed.is_empty() {
            return Ok(());
        }
        let store = self.store()?;
        let saved = History::new(&store, &self.subject.id).get(first.saved_as)?;
        self.restore_after(Undo::read(saved.tree, &store.objects)?, id, &missed).map(drop)
    }

    fn restore_after(&mut self, earlier: Undo, id: u32, paths: &[Bytes]) -> Result<Restored> {
        let store = &self.store()?;
        let history = History::new(store, &self.subject.id);
        let checkpoint = history.get(id)?;
        let target = &history.snapshot(&checkpoint)?;
        let restored = self.change(store, format!("before restoring {id}"), earlier, |current| {
            let mut wanted = wanted(&store.objects, current, target)?;
            for path in paths {
                let is_known = |snapshot: &Snapshot| -> Result<bool> {
                    Ok(store.objects.entry(snapshot.files, path)?.is_some() || snapshot.ignored.keys().any(|file| bytes::is_within(file, path)))
                };
                if !is_known(target)? && !is_known(current)? {
                    refuse!("{} is in neither the checkpoint nor the worktree's files, so nothing was restored", text::visible(path);
                        "see what differs with `git tutti diff --from ID --name-status`; ignored files are left alone");
                }
            }
            let is_asked_for = |path: &[u8], is_folder: bool| {
                paths.iter().any(|asked| bytes::is_within(path, asked) || (is_folder && bytes::is_within(asked, path)))
            };
            wanted.retain(|path, item| paths.is_empty() || is_asked_for(path, item.is_some_and(|item| item.is_folder())));
            Ok(wanted)
        })?;
        Ok(Restored { head_then: checkpoint.note.head, ..restored })
    }

    /// Puts back each path that the last restore or undo changed.
    pub fn undo(&mut self) -> Result<Restored> {
        let store = self.store()?;
        let Some(before) = History::new(&store, &self.subject.id)
            .latest_where(|details| details.kind == Kind::BeforeRestore)?
        else {
            refuse!("there is no restore to take back";
                "to go back a turn, pick it from `git tutti checkpoints` and run `git tutti restore ID`");
        };
        let undo = match Unfinished::find(&self.subject, &store)? {
            Some(Unfinished { mark: Mark { is_undo: true, goal }, .. }) => goal,
            _ => Undo::read(before.tree, &store.objects)?,
        };
        self.change(&store, BEFORE_UNDO.into(), Undo::default(), |_| Ok(undo.0))
    }

    /// The checkpoint from before a restore or undo that has not ended, if there is one.
    pub fn unfinished_restore(&self) -> Result<Option<u32>> {
        let store = self.store()?;
        let _none_under_way = History::new(&store, &self.subject.id).writer()?;
        Ok(Unfinished::find(&self.subject, &store)?.map(|unfinished| unfinished.saved.note.id))
    }

    /// Fills the empty folder `into` with the latest checkpoint.
    pub fn unpack_latest(&self, into: &Folder) -> Result<()> {
        let store = self.store()?;
        let history = History::new(&store, &self.subject.id);
        let nothing = Snapshot::empty(&self.subject, &store.objects);
        let target = history.latest_files(&self.subject)?;
        let mut wanted = wanted(&store.objects, &nothing, &target)?;
        let folder = super::snapshot::Item::Folder { mode: target.usual_mode(EntryKind::Tree) };
        for path in target.ignored.keys().flat_map(|path| bytes::folders_of(path)) {
            wanted.entry(path.into()).or_insert(Some(folder));
        }
        let plan: Plan =
            wanted.into_iter().map(|(path, wanted)| (path, Step { found: None, wanted })).collect();
        apply::apply(&plan, into, None, &store.objects)
    }

    fn change(
        &mut self,
        store: &Store,
        label: String,
        earlier: Undo,
        choose: impl FnOnce(&Snapshot) -> Result<Wanted>,
    ) -> Result<Restored> {
        let writer = History::new(store, &self.subject.id).writer()?;
        let batch = store.batch()?;
        let scope = self.changes(SCANNED_FOR_RESTORE);
        let (cache, current) = self.look(store, &batch, scope)?;
        batch.postpone()?;
        let scanned = &self.cache.insert(cache).top;

        let mut wanted = choose(&current)?;
        // An archive's checkpoint holds the `.git` files of submodules, for `unpack_latest` alone.
        wanted.retain(|path, _| !path.split(|byte| *byte == b'/').any(tree::is_dot_git));
        let top = Folder::open(&self.subject.worktree)?;
        let plan = Planner {
            subject: &self.subject,
            top: &top,
            scanned,
            current: &current,
            batch: &batch,
        }
        .plan(wanted)?;
        for blob in plan.values().filter_map(|step| step.wanted?.blob()) {
            ensure!(
                store.objects.has(blob)?,
                Problem::new(format!("nothing was restored, because object {blob} is missing"))
                    .fix("run `git tutti doctor`, or restore other paths with `-- PATH...`")
            );
        }

        let is_undo = label == BEFORE_UNDO;
        let found =
            plan.iter().map(|(path, step)| (path.clone(), step.found.map(|found| found.item)));
        let (mut undo, next_id) = (Undo(found.chain(earlier.0).collect()), writer.next_id()?);
        if let Some(earlier) = Unfinished::find(&self.subject, store)? {
            let is_repeated = earlier.saved.note.label.as_ref() == Some(&label);
            let follows_at_once = earlier.saved.note.id + 1 == next_id;
            if is_undo == earlier.mark.is_undo && (is_repeated || follows_at_once) {
                earlier.extend(&mut undo, store)?;
            }
        }
        let mut draft = Draft::new(&self.subject, Kind::BeforeRestore, Some(label), current);
        let found = plan.iter().filter_map(|(path, step)| Some((path, step.found?)));
        draft.snapshot.ignored.extend(
            found
                .filter(|(_, found)| !found.in_snapshot)
                .map(|(path, found)| (path.clone(), found.item)),
        );
        draft.undo = Some(undo);
        Mark::leave(&self.subject, next_id, is_undo, &plan)?;
        let saved_as = writer.append(&batch, draft)?.id;

        apply::apply(&plan, &top, Some(&self.subject.scratch), &store.objects).map_err(
            |error| {
                let way_on = match is_undo {
                    true => "run `git tutti undo` again to finish",
                    false => "run `git tutti undo` to go back, or restore again to finish",
                };
                Problem::new(format!("the restore stopped part of the way: {error:#}"))
                    .fix(format!("everything is saved in checkpoint {saved_as}: {way_on}"))
            },
        )?;
        Mark::remove_all(&self.subject)?;
        let paths_where = |holds: &dyn Fn(&Bytes, &Step) -> bool| {
            plan.iter()
                .filter(|(path, step)| holds(path, step))
                .map(|(path, _)| path.clone())
                .collect()
        };
        let is_file =
            |item: Option<super::snapshot::Item>| item.is_some_and(|item| !item.is_folder());
        Ok(Restored {
            saved_as,
            head_then: None,
            written: paths_where(&|_, step| is_file(step.wanted)),
            removed: paths_where(&|_, step| {
                is_file(step.found.map(|found| found.item)) && !is_file(step.wanted)
            }),
            kept_repositories: paths_where(&|path, step| {
                step.wanted.is_none()
                    && matches!(scanned.find(&path.join(b".git")), Some(Node::Git))
            }),
        })
    }
}

/// What must change for `current` to become `target`.
fn wanted(objects: &Objects, current: &Snapshot, target: &Snapshot) -> Result<Wanted> {
    let unusual_modes = current.modes.keys().chain(target.modes.keys());
    let changed_modes =
        unusual_modes.filter(|path| current.modes.get(*path) != target.modes.get(*path));
    let also: HashSet<&[u8]> =
        changed_modes.flat_map(|path| bytes::folders_of(path).chain([&**path])).collect();
    let (mut rules_then, mut rules_now) =
        (StoredRules::new(objects, target.files), StoredRules::new(objects, current.files));
    let mut wanted = Wanted::new();
    for difference in differences(objects, current.files, target.files, &also)? {
        let path = difference.path;
        let item = difference.new.map(|entry| target.item(&path, &entry));
        // The target says nothing about what it skipped, or about what a rule since removed ignored.
        if let (None, Some(old)) = (item, difference.old) {
            let is_folder = old.kind == EntryKind::Tree;
            if target.skips(&path)
                || (rules_then.ignore(&path, is_folder)? && !rules_now.ignore(&path, is_folder)?)
            {
                continue;
            }
        }
        wanted.insert(path, item);
    }
    wanted.extend(target.ignored.iter().map(|(path, item)| (path.clone(), Some(*item))));
    Ok(wanted)
}
