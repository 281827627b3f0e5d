//! Cards from trackers. Importing the same issue again adds nothing.

use std::collections::HashSet;
use std::io::Read;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Card, Draft, Origin, deck};
use crate::base::{Problem, progress, text};
use crate::forge::{GitHub, asking};
use crate::refuse;
use crate::repo::Project;

const MAX_INPUT_SIZE: u64 = 16 << 20;
const MAX_CARDS: usize = 10_000;
const FORM: &str =
    r#"nothing was imported; each line is {"title": "...", "body": "...", "url": "..."}, in UTF-8"#;

#[derive(Debug, Default, Serialize)]
pub struct Imported {
    pub added: Vec<Card>,
    /// How many were on the board already.
    pub known: usize,
}

#[derive(Deserialize)]
struct Line {
    title: String,
    body: Option<String>,
    url: Option<String>,
}

pub fn from_github(project: &Project, numbers: &[u64], labels: &[String]) -> Result<Vec<Draft>> {
    let github = GitHub::of(project)?;
    let issues = asking(|| {
        let mut issues = numbers.iter().map(|n| github.issue(*n)).collect::<Result<Vec<_>>>()?;
        for label in labels {
            issues.extend(github.issues_labelled(label)?);
        }
        anyhow::Ok(issues)
    })?;
    let drafts = issues.iter().map(|issue| {
        Draft::from_tracker(&issue.title, &issue.body, &issue.url)
            .with_context(|| format!("nothing was imported, because of issue {}", issue.number))
    });
    drafts.collect()
}

/// Also takes objects that span lines or sit in an array, as `jq` and `gh` print them.
pub fn from_json_lines(input: impl Read) -> Result<Vec<Draft>> {
    let mut bytes = Vec::new();
    input.take(MAX_INPUT_SIZE + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_INPUT_SIZE {
        refuse!("the input is over 16 MiB"; "nothing was imported; import it in parts");
    }
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    let mut values = serde_json::Deserializer::from_slice(bytes).into_iter::<Value>();
    let mut drafts = Vec::new();
    while let Some(value) = values.next() {
        let items = match value {
            Ok(Value::Array(items)) => items,
            Ok(item) => vec![item],
            Err(error) => refuse!("the input is not JSON Lines: {error}"; "{FORM}"),
        };
        if drafts.len() + items.len() > MAX_CARDS {
            refuse!("the input has over {MAX_CARDS} cards"; "nothing was imported; import it in parts");
        }
        for item in items {
            drafts.push(draft(item).with_context(|| {
                let read = &bytes[..values.byte_offset()];
                format!("line {}", read.split(|byte| *byte == b'\n').count())
            })?);
        }
    }
    Ok(drafts)
}

fn draft(item: Value) -> Result<Draft, Problem> {
    if !item.is_object() {
        return Err(Problem::new("it is not a JSON object").fix(FORM));
    }
    let line =
        Line::deserialize(item).map_err(|error| Problem::new(error.to_string()).fix(FORM))?;
    Draft::from_tracker(&line.title, &line.body.unwrap_or_default(), &line.url.unwrap_or_default())
}

pub fn add_new(project: &Project, drafts: Vec<Draft>) -> Result<Imported> {
    let add = |deck: &mut deck::Deck| {
        let cards = deck.all()?;
        let from_trackers = cards.iter().filter(|card| card.origin == Origin::Tracker);
        let mut known: HashSet<_> = from_trackers.map(identity).collect();
        let mut imported = Imported::default();
        for draft in drafts {
            if known.insert(identity(&draft.clone().into_card(0))) {
                imported.added.push(deck.add(draft));
            } else {
                imported.known += 1;
            }
        }
        Ok(imported)
    };
    progress::during("saving the cards", || deck::change(project, "import cards", add))
}

/// An issue's address stays the same when its text is edited.
fn identity(card: &Card) -> String {
    card.url.clone().unwrap_or_else(|| format!("{}\n{}", card.title, card.body))
}

impl std::fmt::Display for Imported {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "Imported {}", text::count(self.added.len(), "card"))?;
        match self.known {
            0 => write!(out, "."),
            known => write!(out, ", and skipped {known} that the board has already."),
        }
    }
}
