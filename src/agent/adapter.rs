//! The one trait behind which every agent sits.

use std::path::Path;

use anyhow::Result;

use super::{Context, Launch, TurnEvent, View};

pub(super) trait Adapter: Send + Sync {
    fn abilities(&self) -> Abilities;

    /// Fills the private home and completes `launch`, which holds the program and the variables
    /// that any agent gets.
    fn prepare(&self, context: &Context, purpose: Purpose, launch: &mut Launch) -> Result<()>;

    /// What the screen shows.
    fn look(&self, view: &View) -> Sight;

    fn interrupt_keys(&self) -> &[u8];

    /// How a turn ended for which no hook fired.
    fn unreported_end(&self, _view: &View) -> TurnEvent {
        TurnEvent::Interrupted
    }

    /// The start of the commands that the user has just allowed for good, if the agent cannot
    /// remember that itself because its settings are read-only.
    fn standing_approval(&self, _view: &View) -> Option<String> {
        None
    }

    /// Whether this call only edits files in `worktree`. Only an agent that has no setting for
    /// "edit freely, but ask before commands" needs to know.
    fn is_edit_within(&self, _tool: &str, _input: &str, _worktree: &Path) -> bool {
        false
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Abilities {
    /// It can be made to ask before it acts.
    pub asks: bool,
    /// It can answer one question without a terminal.
    pub answers: bool,
    pub takes_messages: bool,
    pub reports_turns: bool,
    /// It runs our hooks, and its screen can be read.
    pub is_built_in: bool,
    /// It reads `@path` in a message as a file to attach.
    pub attaches_files: bool,
}

impl Abilities {
    pub const BUILT_IN: Self = Self {
        asks: true,
        answers: true,
        takes_messages: true,
        reports_turns: true,
        is_built_in: true,
        attaches_files: false,
    };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Purpose {
    /// The agent's own interface.
    Terminal,
    /// One answer on stdout to the question on stdin, with no edits.
    Answer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Sight {
    /// The agent waits for a message, and nothing is typed.
    Ready,
    /// The same, but its input holds text.
    Draft,
    Busy,
    /// The agent waits for an answer.
    Question,
    /// A notice about how we launched it, which Enter closes.
    Formality,
    /// Anything else: a menu, a dialog, or a screen still being drawn.
    Other,
    /// We do not know what this agent's screens look like.
    Unknown,
}
