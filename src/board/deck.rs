//! Cards in the store: one journal, whose every entry has a tree with a JSON file for each card.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use gix::ObjectId;
use gix::objs::tree::EntryKind;
use serde::{Deserialize, Serialize};

use super::{Card, Draft};
use crate::base::Problem;
use crate::repo::Project;
use crate::store::{Journal, Store, TreeEntry};

const JOURNAL: &str = "cards";

#[derive(Default, Serialize, Deserialize)]
struct Note {
    /// A removed card's number is not given out again.
    last_id: u32,
}

/// The cards at one moment. Each is read when it is asked for.
pub struct Deck<'a> {
    store: &'a Store,
    last_id: u32,
    stored: BTreeMap<u32, ObjectId>,
    /// `None` removes the card.
    changes: BTreeMap<u32, Option<Card>>,
}

pub fn all(project: &Project) -> Result<Vec<Card>> {
    let Some(store) = Store::open(project)? else { return Ok(Vec::new()) };
    Deck::read(&store, &store.journal(JOURNAL))?.all()
}

pub fn get(project: &Project, id: u32) -> Result<Card> {
    let store = Store::open(project)?.ok_or_else(|| no_card(id))?;
    Deck::read(&store, &store.journal(JOURNAL))?.get(id)
}

/// Saves all of what `edit` does or none of it, and lets no other change come between.
pub fn change<T>(
    project: &Project,
    subject: &str,
    edit: impl FnOnce(&mut Deck) -> Result<T>,
) -> Result<T> {
    let store = Store::open_or_create(project)?;
    let writer = store.journal(JOURNAL).writer()?;
    let mut deck = Deck::read(&store, &writer)?;
    let result = edit(&mut deck)?;
    if deck.changes.is_empty() {
        return Ok(result);
    }
    let batch = store.batch()?;
    for (id, card) in deck.changes {
        match card {
            Some(card) => deck.stored.insert(id, batch.blob(&serde_json::to_vec(&card)?)?),
            None => deck.stored.remove(&id),
        };
    }
    let files = deck.stored.into_iter().map(|(number, id)| TreeEntry {
        name: number.to_string().into_bytes().into(),
        kind: EntryKind::Blob,
        id,
    });
    let tree = batch.tree(files, None)?;
    writer.append_tree(&batch, tree, subject, Note { last_id: deck.last_id })?;
    drop((batch, writer));
    store.pack_if_due()?;
    Ok(result)
}

/// Changes one card, and gives it as it is then.
pub fn update(
    project: &Project,
    id: u32,
    edit: impl FnOnce(&mut Card) -> Result<()>,
) -> Result<Card> {
    change(project, &format!("change card {id}"), |deck| {
        let before = deck.get(id)?;
        let mut card = before.clone();
        edit(&mut card)?;
        if card != before {
            deck.changes.insert(id, Some(card.clone()));
        }
        Ok(card)
    })
}

impl<'a> Deck<'a> {
    fn read(store: &'a Store, journal: &Journal<Note>) -> Result<Self> {
        let mut deck = Self { store, last_id: 0, stored: [].into(), changes: [].into() };
        if let Some(latest) = journal.latest()? {
            deck.last_id = latest.note.last_id;
            for file in store.objects.tree(latest.tree)? {
                // A card that a damaged store has lost must not take the board with it.
                if store.objects.has(file.id)? {
                    deck.stored.insert(str::from_utf8(&file.name)?.parse()?, file.id);
                }
            }
        }
        Ok(deck)
    }

    pub fn all(&self) -> Result<Vec<Card>> {
        self.stored.keys().map(|id| self.get(*id)).collect()
    }

    pub fn get(&self, id: u32) -> Result<Card> {
        let blob = self.stored.get(&id).ok_or_else(|| no_card(id))?;
        serde_json::from_slice(&self.store.objects.read(*blob)?)
            .with_context(|| format!("card {id} is damaged"))
    }

    pub fn add(&mut self, draft: Draft) -> Card {
        self.last_id += 1;
        let card = draft.into_card(self.last_id);
        self.changes.insert(card.id, Some(card.clone()));
        card
    }

    pub fn remove(&mut self, id: u32) -> Result<Card> {
        self.changes.insert(id, None);
        self.get(id)
    }
}

fn no_card(id: u32) -> Problem {
    Problem::new(format!("there is no card {id}")).fix("list them with `git tutti card list`")
}
