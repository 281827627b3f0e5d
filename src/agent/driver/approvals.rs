//! What the user has allowed, where the agent cannot keep track of that by itself.

use std::path::PathBuf;

use crate::agent::adapter::Adapter;
use crate::agent::hooks::Request;
use crate::agent::saved_rules::SavedRules;
use crate::agent::{Launch, View, read_only};

pub(super) struct Approvals {
    /// The folder in which edits are free.
    free_edits: Option<PathBuf>,
    /// The first words of commands to which the user has answered "don't ask again".
    standing: Vec<Vec<String>>,
    saved_rules: Option<SavedRules>,
    /// What was last put to the user.
    asked: String,
    is_answered: bool,
}

impl Approvals {
    pub fn new(launch: &Launch) -> Self {
        Self {
            free_edits: launch.free_edits.clone(),
            standing: Vec::new(),
            saved_rules: launch.saved_rules.clone(),
            asked: String::new(),
            is_answered: false,
        }
    }

    /// Whether to approve `request`. If not, it goes to the user.
    pub fn cover(&mut self, adapter: &dyn Adapter, request: &Request) -> bool {
        let Request { tool, input, offers } = request;
        let words = simple_command(input).filter(|_| tool == "Bash").unwrap_or_default();
        let is_free_edit = |folder: &PathBuf| adapter.is_edit_within(tool, input, folder);
        if self.standing.iter().any(|start| words.starts_with(start))
            || self.free_edits.as_ref().is_some_and(is_free_edit)
        {
            return true;
        }
        self.close_dialog();
        self.asked.clone_from(input);
        if let Some(rules) = &mut self.saved_rules {
            rules.offer(offers.clone());
        }
        false
    }

    /// Whether Claude Code must be told to ask. Where an allow rule might match, it decides itself.
    pub fn must_ask(&mut self, command: &str) -> bool {
        self.take_saved_rules();
        read_only::may_pass_unasked(command)
            && self.saved_rules.as_ref().is_some_and(|rules| !rules.mention(command))
    }

    pub fn user_typed(&mut self) {
        self.is_answered = true;
    }

    pub fn learn(&mut self, adapter: &dyn Adapter, view: &View) {
        self.take_saved_rules();
        let start = self.is_answered.then(|| adapter.standing_approval(view)).flatten();
        let start = start.filter(|start| self.asked.contains(start));
        let start = start.as_deref().and_then(simple_command);
        self.standing.extend(start.filter(|start| !self.standing.contains(start)));
    }

    /// Nothing that Claude Code saves from here on is an answer to the last dialog.
    pub fn close_dialog(&mut self) {
        self.take_saved_rules();
        if let Some(rules) = &mut self.saved_rules {
            rules.offer(Vec::new());
            self.is_answered = false;
        }
    }

    fn take_saved_rules(&mut self) {
        // If this fails, the agent asks again.
        let _ = self.saved_rules.as_mut().filter(|_| self.is_answered).map(SavedRules::take_over);
    }
}

/// The words of a command in which a shell would find nothing else to run, expand or redirect.
fn simple_command(command: &str) -> Option<Vec<String>> {
    let is_plain = |c: char| c.is_alphanumeric() || " '\"-_./:,=+@%".contains(c);
    shlex::split(command).filter(|words| !words.is_empty() && command.chars().all(is_plain))
}
