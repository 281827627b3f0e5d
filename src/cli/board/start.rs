//! What `card start` and `board run` share.

use std::ffi::OsString;

use anyhow::Result;

use crate::agent::Choice;
use crate::base::{Exit, Problem};
use crate::cli::sessions::start;
use crate::config::UserConfig;
use crate::repo::Place;
use crate::session::{NameChoice, StartOptions};
use crate::trust::Consent;

#[derive(clap::Args)]
#[group(id = "card-flags")]
pub struct Flags {
    /// Instructions to add after the card's text
    #[arg(short, long, allow_hyphen_values = true)]
    prompt: Option<String>,
    #[command(flatten)]
    start: start::Flags,
    /// A card's session is always detached.
    #[arg(short, long, hide = true)]
    detach: bool,
    /// Run this program as the agent, with the card's text in TUTTI_PROMPT
    #[arg(last = true, conflicts_with = "agent")]
    command: Vec<OsString>,
}

impl Flags {
    /// Asks for consent if that is due.
    pub fn recipe(
        &self,
        place: &Place,
    ) -> Result<(Consent, impl Fn(NameChoice, String) -> StartOptions + use<'_>)> {
        if self.start.agent.len() > 1 {
            let problem = Problem::new("a card has one agent").fix("add a card for each");
            return Err(problem.exit(Exit::Usage).into());
        }
        let (base, consent) = (self.start.base(place)?, self.start.consent(place)?);
        let agent = match self.command.is_empty() {
            true => self.start.agents(&consent, &UserConfig::load(&place.project)?)?.remove(0),
            false => Choice::command(self.command.iter().cloned().map(Into::into).collect()),
        };
        let recipe = move |name, prompt: String| {
            let prompt = self.prompt.iter().fold(prompt, |text, more| format!("{text}\n\n{more}"));
            self.start.options(name, agent.clone(), Some(prompt), base.clone())
        };
        Ok((consent, recipe))
    }
}
