//! What a screen asks for in answer to a key.

use anyhow::Result;

use super::Tab;
use super::dialog::Dialog;
use crate::session::Console;

#[derive(Default)]
pub enum Effect {
    #[default]
    Nothing,
    /// A line above the key bar, until the next key.
    Say(String),
    Ask(Box<Dialog>),
    Run(Job),
    Open(Tab),
    /// Makes this session the one that the screens are about.
    Select(String),
    /// Selects a new session, unless the user has gone on to look at another.
    Reveal(String),
    Both(Box<[Effect; 2]>),
}

pub type Work = Box<dyn FnOnce(&Console) -> Result<Effect> + Send>;

/// A call into the library.
pub struct Job {
    /// Such as "Pushing".
    pub doing: String,
    /// For an agent's own interface, or for git or a signing program to ask for a password.
    pub needs_terminal: bool,
    pub work: Work,
}

impl Effect {
    pub fn say(text: impl Into<String>) -> Self {
        Self::Say(text.into())
    }

    pub fn job(
        doing: impl Into<String>,
        needs_terminal: bool,
        work: impl FnOnce(&Console) -> Result<Effect> + Send + 'static,
    ) -> Self {
        Self::Run(Job { doing: doing.into(), needs_terminal, work: Box::new(work) })
    }

    pub fn background(
        doing: impl Into<String>,
        work: impl FnOnce(&Console) -> Result<Effect> + Send + 'static,
    ) -> Self {
        Self::job(doing, false, work)
    }

    pub fn in_terminal(
        doing: impl Into<String>,
        work: impl FnOnce(&Console) -> Result<Effect> + Send + 'static,
    ) -> Self {
        Self::job(doing, true, work)
    }

    pub fn and(self, next: Self) -> Self {
        Self::Both(Box::new([self, next]))
    }
}

impl From<Dialog> for Effect {
    fn from(dialog: Dialog) -> Self {
        Self::Ask(Box::new(dialog))
    }
}
