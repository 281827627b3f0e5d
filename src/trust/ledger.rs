//! Where consent is kept: signed records in the store, and a counter beside the key.
//!
//! A consent holds only while the newest record is a signed approval that carries the counter's
//! value. The counter moves before each record is written, so a crash can only lose a consent.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use gix::objs::tree::EntryKind;
use hmac::{Hmac, KeyInit, Mac};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::Sha256;

use super::Subject;
use super::bundle::Bundle;
use crate::base::bytes::{self, Bytes};
use crate::base::files::{self, Lock};
use crate::repo::Project;
use crate::store::{Entry, Store, TreeEntry};

const KEY_LENGTH: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Event {
    Approved,
    /// The files were seen to differ from what was approved.
    Changed,
    /// The user took the approval back.
    Revoked,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    pub subject: Subject,
    pub event: Event,
    /// Of what was approved, also when that approval ends.
    pub digest: String,
    pub time: Timestamp,
    pub counter: u64,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Note {
    #[serde(flatten)]
    pub record: Record,
    /// The entry's tree holds their contents, each named by its position here.
    paths: Vec<Bytes>,
    #[serde(with = "hex")]
    signature: Vec<u8>,
}

/// The part that stays on this machine.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Standing {
    pub counter: u64,
    pub live: Option<Live>,
    pub revoked_by_user: bool,
}

/// Enough of the approval in force for a hook to see that nothing changed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Live {
    pub digest: String,
    pub paths: BTreeSet<Bytes>,
}

pub(super) struct Ledger<'a> {
    project: &'a Project,
    subject: Subject,
}

/// Every record that this machine wrote for this project, oldest first.
pub fn log(project: &Project) -> Result<Vec<Record>> {
    let Some(store) = Store::open(project)? else { return Ok(Vec::new()) };
    let mut records = Vec::new();
    for subject in Subject::ALL {
        records
            .extend(Ledger::of(project, subject).history(&store)?.map(|entry| entry.note.record));
    }
    records.sort_by_key(|record| (record.time, record.counter));
    Ok(records)
}

impl<'a> Ledger<'a> {
    pub fn of(project: &'a Project, subject: Subject) -> Self {
        Self { project, subject }
    }

    /// A damaged file reads as a missing one: it holds no consent, and the next approval mends it.
    pub fn standing(&self) -> Result<Standing> {
        let bytes = files::if_exists(fs_err::read(self.standing_path()))?;
        Ok(bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default())
    }

    /// The records with a good signature, newest first, as far back as they can be read.
    pub fn history(&self, store: &Store) -> Result<impl Iterator<Item = Entry<Note>>> {
        let key = self.key()?;
        let entries = store
            .journal::<Note>(self.journal_name())
            .newest_first()
            .into_iter()
            .flatten()
            .map_while(Result::ok);
        Ok(entries.filter(move |entry| {
            let mac = key.as_ref().and_then(|key| self.mac(key, &entry.note.record).ok());
            mac.is_some_and(|mac| mac.verify_slice(&entry.note.signature).is_ok())
        }))
    }

    pub fn approve(&self, bundle: &Bundle) -> Result<()> {
        let store = Store::open_or_create(self.project)?;
        let _lock = self.lock()?;
        // Past the store's records too, so that losing the counter revives none of them.
        let recorded = self.history(&store)?.next().map_or(0, |entry| entry.note.record.counter);
        let counter = self.standing()?.counter.max(recorded) + 1;
        let live = Some(Live { digest: bundle.digest(), paths: bundle.paths() });
        files::write_json(
            &self.standing_path(),
            &Standing { counter, live, revoked_by_user: false },
        )?;
        self.append(&store, Event::Approved, bundle.digest(), counter, bundle)
    }

    /// Ends the consent in `seen`, and says whether it did. A newer one is left alone.
    pub fn end(&self, seen: &Standing, event: Event) -> Result<bool> {
        let Some(live) = &seen.live else { return Ok(false) };
        let store = Store::open(self.project)?;
        let _lock = self.lock()?;
        if self.standing()? != *seen {
            return Ok(false);
        }
        let counter = seen.counter + 1;
        let standing = Standing { counter, live: None, revoked_by_user: event == Event::Revoked };
        files::write_json(&self.standing_path(), &standing)?;
        // The consent is over now, even if a full or read-only store cannot take the record.
        if let Some(store) = &store {
            let _ = self.append(store, event, live.digest.clone(), counter, &Bundle::default());
        }
        Ok(store.is_some())
    }

    fn append(
        &self,
        store: &Store,
        event: Event,
        digest: String,
        counter: u64,
        bundle: &Bundle,
    ) -> Result<()> {
        let record =
            Record { subject: self.subject, event, digest, time: Timestamp::now(), counter };
        let signature = self.mac(&self.key_or_create()?, &record)?.finalize().into_bytes().to_vec();
        let writer = || store.journal::<Note>(self.journal_name()).writer();
        if writer()?.latest().is_err() {
            // A damaged history holds no consent, and must not stand in the way of a new one.
            writer()?.delete()?;
        }
        let (writer, batch) = (writer()?, store.batch()?);
        let kind =
            |executable| if executable { EntryKind::BlobExecutable } else { EntryKind::Blob };
        let files =
            bundle.files.values().map(|file| (&file.path, kind(file.executable), &*file.content));
        let links = bundle.links.iter().map(|(path, target)| (path, EntryKind::Link, &**target));
        let (mut paths, mut entries) = (Vec::new(), Vec::new());
        for (path, kind, content) in files.chain(links) {
            entries.push(TreeEntry {
                name: paths.len().to_string().as_str().into(),
                kind,
                id: batch.blob(content)?,
            });
            paths.push(path.clone());
        }
        let subject = format!("{event:?} {}", record.digest);
        writer
            .append_tree(
                &batch,
                batch.tree(entries, None)?,
                &subject,
                Note { record, paths, signature },
            )
            .map(drop)
    }

    fn mac(&self, key: &[u8], record: &Record) -> Result<Hmac<Sha256>> {
        let Record { event, digest, time, counter, .. } = record;
        let facts = format!(
            "git tutti consent 1\0{}\0{event:?}\0{digest}\0{time}\0{counter}",
            self.subject.name()
        );
        let places =
            [&self.project.root, &self.project.common_dir].map(|path| bytes::of_path(path));
        let mac = Hmac::<Sha256>::new_from_slice(key).context("the approval key is unusable")?;
        Ok(mac.chain_update([places[0], places[1], facts.as_bytes()].join(&0)))
    }

    fn key(&self) -> Result<Option<Vec<u8>>> {
        let key = files::if_exists(fs_err::read(self.folder().join("key")))?;
        Ok(key.filter(|key| key.len() == KEY_LENGTH))
    }

    /// The caller holds the lock.
    fn key_or_create(&self) -> Result<Vec<u8>> {
        if let Some(key) = self.key()? {
            return Ok(key);
        }
        let mut key = vec![0; KEY_LENGTH];
        getrandom::fill(&mut key)
            .map_err(|error| anyhow!("cannot make an approval key: {error}"))?;
        files::write_durably(&self.folder().join("key"), &key, 0o600)?;
        Ok(key)
    }

    fn lock(&self) -> Result<Lock> {
        files::create_private_folder(&self.folder())?;
        Lock::exclusive(&self.folder().join("lock"))
    }

    fn folder(&self) -> PathBuf {
        self.project.user.state.join("trust")
    }

    fn standing_path(&self) -> PathBuf {
        self.folder().join(format!("{}.{}.json", self.project.key(), self.subject.name()))
    }

    fn journal_name(&self) -> String {
        format!("trust/{}", self.subject.name())
    }
}

/// The files that an approval was for, unless they no longer match its signed digest.
pub(super) fn bundle_of(store: &Store, entry: &Entry<Note>) -> Option<Bundle> {
    let mut bundle = Bundle::default();
    for file in store.objects.tree(entry.tree).ok()? {
        let position: usize = str::from_utf8(&file.name).ok()?.parse().ok()?;
        let (path, content) =
            (entry.note.paths.get(position)?.clone(), store.objects.read(file.id).ok()?);
        match file.kind {
            EntryKind::Link => drop(bundle.links.insert(path, content.into())),
            kind => bundle.add(path, content, kind == EntryKind::BlobExecutable),
        }
    }
    (bundle.digest() == entry.note.record.digest).then_some(bundle)
}
