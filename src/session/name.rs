//! Session names, which are also file names, branch names and words in commands.

use std::fmt;
use std::ops::Deref;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::base::{Exit, Problem, text};

pub const BRANCH_PREFIX: &str = "tutti/";
const MAX_LENGTH: usize = 64;
const SUGGESTED_LENGTH: usize = 32;
const FILLER: &[&str] = &[
    "a", "an", "and", "can", "could", "for", "in", "is", "it", "of", "on", "please", "so", "that",
    "the", "this", "to", "with", "you",
];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Name(String);

impl Name {
    pub fn new(name: &str) -> Result<Self, Problem> {
        let is_valid = name.len() <= MAX_LENGTH
            && name.starts_with(char::is_alphanumeric)
            && name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c))
            && text::visible(name) == name
            && !(name.contains("..") || name.ends_with('.') || name.ends_with(".lock"));
        if is_valid {
            return Ok(Self(name.to_owned()));
        }
        Err(Problem::new(format!("`{}` is not a valid session name", text::visible(name)))
            .fix(format!(
                "use up to {MAX_LENGTH} letters, digits, `-`, `_` and `.`, such as `{}`; a prompt goes after -p",
                Self::from_words(name)
            ))
            .exit(Exit::Usage))
    }

    /// Stands for the spare checkout. No session can have it.
    pub(super) fn spare() -> Self {
        Self("+spare".into())
    }

    /// A name made of the first words of `text` that say something.
    pub fn from_words(text: &str) -> Self {
        let words = text.split(|c: char| !c.is_alphanumeric()).map(str::to_lowercase);
        let words = words.filter(|word| Self::is_word(word) && !FILLER.contains(&word.as_str()));
        let mut name = String::new();
        for word in words.take(4) {
            if name.is_empty() {
                name = word[..word.floor_char_boundary(SUGGESTED_LENGTH)].to_owned();
            } else if name.len() + word.len() < SUGGESTED_LENGTH {
                name = format!("{name}-{word}");
            }
        }
        Self(if name.is_empty() { "session".into() } else { name })
    }

    fn is_word(word: &str) -> bool {
        !word.is_empty() && word.chars().all(char::is_alphanumeric) && text::visible(word) == word
    }

    /// `NAME-OTHER`, with as much of this name as fits.
    pub fn joined(&self, other: &Self) -> Self {
        let room = MAX_LENGTH.saturating_sub(other.len() + 1);
        Self::new(&format!("{}-{other}", &self.0[..self.0.floor_char_boundary(room)]))
            .unwrap_or_else(|_| other.clone())
    }

    /// This name, then `NAME-2`, `NAME-3` and so on.
    pub fn and_alternatives(&self) -> impl Iterator<Item = Self> {
        let stem = &self.0[..self.0.floor_char_boundary(MAX_LENGTH - 8)];
        std::iter::once(self.clone()).chain((2..).map(move |n| Self(format!("{stem}-{n}"))))
    }

    pub fn branch(&self) -> String {
        format!("{BRANCH_PREFIX}{self}")
    }

    pub fn branch_ref(&self) -> String {
        format!("refs/heads/{}", self.branch())
    }

    /// An id that no other session has had, and that is safe as the name of a database.
    pub fn new_id(&self) -> String {
        let words = self.0.split(|c: char| !c.is_ascii_alphanumeric()).filter(|w| !w.is_empty());
        let mut stem = words.collect::<Vec<_>>().join("_").to_ascii_lowercase();
        if !stem.starts_with(|c: char| c.is_ascii_alphabetic()) {
            stem.insert(0, 's');
        }
        stem.truncate(20);
        let random = uuid::Uuid::new_v4().simple().to_string();
        format!("{}_{}", stem.trim_end_matches('_'), &random[..10])
    }
}

impl TryFrom<String> for Name {
    type Error = Problem;

    fn try_from(name: String) -> Result<Self, Problem> {
        Self::new(&name)
    }
}

impl Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Name {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(out)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prompt_gives_a_short_valid_name() {
        for (prompt, name) in [
            ("Please fix the login bug in Safari, then test", "fix-login-bug-safari"),
            ("--force; rm -rf /", "force-rm-rf"),
            ("Répare le café", "répare-le-café"),
            ("!!! \u{3164}", "session"),
        ] {
            assert_eq!(Name::from_words(prompt), Name::new(name).unwrap());
        }
    }

    #[test]
    fn an_id_suits_a_database() {
        let id = Name::new("9-Café.x").unwrap().new_id();
        assert!(id.starts_with("s9_caf_x_") && id.len() == 19, "{id}");
    }
}
