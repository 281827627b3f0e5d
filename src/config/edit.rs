//! Reading and changing one key of a config file, keeping its comments and layout.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result, bail};
use toml_edit::{Array, DocumentMut, Item, Key, Table, TableLike, Value};

use super::source::{Source, keeping_encoding};

/// A dotted key, such as `dev.web.run`.
#[derive(Clone, Debug)]
pub struct KeyPath(pub Vec<String>);

impl FromStr for KeyPath {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let keys = Key::parse(text).ok().context("expected a dotted key, such as check.run")?;
        Ok(Self(keys.iter().map(|key| key.get().to_owned()).collect()))
    }
}

impl fmt::Display for KeyPath {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let keys: Vec<_> = self.0.iter().map(|key| Key::new(key).to_string()).collect();
        out.write_str(&crate::base::text::visible(keys.join(".")))
    }
}

impl KeyPath {
    pub fn find<'a>(&self, document: &'a serde_json::Value) -> Option<&'a serde_json::Value> {
        self.0
            .iter()
            .try_fold(document, |value, key| value.get(key))
            .filter(|value| !value.is_null())
    }
}

/// The file with `key` set. `typed` is read as TOML, as text or as a list of that text: whichever
/// `accepts` takes first, so that nobody has to quote twice.
pub fn set(
    file: &str,
    bytes: &[u8],
    key: &KeyPath,
    typed: &str,
    accepts: impl Fn(&[u8]) -> Result<()>,
) -> Result<Vec<u8>> {
    let is_command = key.0.last().is_some_and(|name| name == "command");
    let words =
        shlex::split(typed).filter(|_| is_command).unwrap_or_else(|| vec![typed.to_owned()]);
    let readings =
        typed.parse().ok().into_iter().chain([Value::from(typed), Array::from_iter(words).into()]);
    let mut errors = Vec::new();
    for value in readings {
        let edited = change(file, bytes, key, |table, name| put(table, name, value))?;
        match accepts(&edited) {
            Ok(()) => return Ok(edited),
            Err(error) => errors.push(error),
        }
    }
    // A complaint about the value says more than one about a type that we guessed.
    let telling = errors.iter().position(|error| !error.to_string().contains("invalid type"));
    Err(errors.swap_remove(telling.unwrap_or(0)))
}

pub fn unset(file: &str, bytes: &[u8], key: &KeyPath) -> Result<Vec<u8>> {
    if key.find(&super::document(file, bytes)?).is_none() {
        bail!("{key} is not set in {file}");
    }
    change(file, bytes, key, |table, name| drop(table.remove(name)))
}

fn change(
    file: &str,
    bytes: &[u8],
    key: &KeyPath,
    change: impl FnOnce(&mut dyn TableLike, &str),
) -> Result<Vec<u8>> {
    Source::new(file, bytes)?.parse()?;
    keeping_encoding(file, bytes, |text| {
        let mut document: DocumentMut = text.parse()?;
        // In a file of nothing but comments, they should stay on top.
        let heading = if document.is_empty() {
            std::mem::take(&mut document).to_string()
        } else {
            String::new()
        };
        let (name, parents) = key.0.split_last().context("the key is empty")?;
        let mut item = document.as_item_mut();
        for parent in parents {
            let mut new = Table::new();
            new.set_implicit(true);
            let new = if item.is_inline_table() {
                Item::Value(new.into_inline_table().into())
            } else {
                Item::Table(new)
            };
            item = table_of(item, key)?.entry(parent).or_insert(new);
        }
        change(table_of(item, key)?, name);
        let newline = if heading.is_empty() || heading.ends_with('\n') { "" } else { "\n" };
        Ok(format!("{heading}{newline}{document}"))
    })
}

fn table_of<'a>(item: &'a mut Item, key: &KeyPath) -> Result<&'a mut dyn TableLike> {
    item.as_table_like_mut()
        .with_context(|| format!("cannot change {key}: part of that key is a value, not a table"))
}

fn put(table: &mut dyn TableLike, name: &str, mut value: Value) {
    match table.get_mut(name).and_then(Item::as_value_mut) {
        Some(old) => {
            *value.decor_mut() = old.decor().clone();
            *old = value;
        }
        None => drop(table.insert(name, Item::Value(value))),
    }
}
