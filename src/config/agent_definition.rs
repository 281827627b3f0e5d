//! An `[agents.NAME]` table in the user's own config.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// In arguments and values, `{home}` is the agent's private home. For Claude Code and Codex only
/// `command`, `args`, `env`, `pass_env` and `read` apply.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AgentDefinition {
    /// The program and its first arguments. `{instructions}` is a file of instructions for it.
    pub command: Vec<String>,
    /// Further arguments.
    pub args: Vec<String>,
    /// A command that gets the program's path and its arguments, and starts it.
    pub wrapper: Vec<String>,
    /// The arguments that give a first prompt, as `{prompt}`. Without them it is typed.
    pub prompt: Vec<String>,
    /// The arguments that continue the last conversation.
    pub resume: Vec<String>,
    /// The arguments that make it answer the question on stdin, and exit.
    pub answer: Option<Vec<String>>,
    pub access: AccessArguments,
    /// Variables to set.
    pub env: BTreeMap<String, String>,
    /// Variables of the user's that this agent gets, such as its key.
    pub pass_env: Vec<String>,
    /// Hidden paths that this agent may read.
    pub read: Vec<PathBuf>,
    pub home: HomeLayout,
    pub screen: ScreenSigns,
    /// The keys that stop a turn, if not Ctrl-C.
    pub interrupt: Option<String>,
    /// Whether it runs `git tutti event` as each turn starts and ends.
    pub reports_turns: bool,
}

/// The arguments for each access level. A missing level is served by the next stricter one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AccessArguments {
    /// Without these, the agent counts as one that cannot ask.
    pub ask: Option<Vec<String>>,
    pub edit: Option<Vec<String>>,
    pub full: Option<Vec<String>>,
}

/// What the private home holds. Each key is a path there, and its value a path of the user's.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HomeLayout {
    /// Read-only files.
    pub copy: BTreeMap<String, PathBuf>,
    /// Read-only folders.
    pub folders: BTreeMap<String, PathBuf>,
    /// JSON files whose renewals are copied both ways.
    pub login: BTreeMap<String, PathBuf>,
    /// The name of the agent's instruction files. A copy with this name gets the repository's too.
    pub instruction_file: Option<String>,
}

/// Texts in the title or the last lines of the screen. One that ends in `$` must end the screen.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ScreenSigns {
    /// It waits for a message, and nothing is typed.
    pub ready: Vec<String>,
    pub busy: Vec<String>,
    /// It waits for an answer.
    pub question: Vec<String>,
}

impl AgentDefinition {
    /// The whole command line.
    pub fn words(&self) -> Vec<String> {
        [self.command.as_slice(), &self.args].concat()
    }

    /// This definition with the user's changes. Grants add up, and anything else replaces.
    pub fn amended(mut self, changes: Option<&Self>) -> Self {
        fn replace<T: Default + PartialEq>(old: &mut T, new: T) {
            if new != T::default() {
                *old = new;
            }
        }
        let new = changes.cloned().unwrap_or_default();
        replace(&mut self.command, new.command);
        replace(&mut self.args, new.args);
        replace(&mut self.wrapper, new.wrapper);
        replace(&mut self.prompt, new.prompt);
        replace(&mut self.resume, new.resume);
        replace(&mut self.answer, new.answer);
        replace(&mut self.access, new.access);
        replace(&mut self.home, new.home);
        replace(&mut self.screen, new.screen);
        replace(&mut self.interrupt, new.interrupt);
        replace(&mut self.reports_turns, new.reports_turns);
        self.env.extend(new.env);
        self.pass_env.extend(new.pass_env);
        self.read.extend(new.read);
        self
    }
}
