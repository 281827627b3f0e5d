//! Every key. The key bar, the help and the handling of keys all come from this one table.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motion {
    Up,
    Down,
    Left,
    Right,
    PageUp,
    PageDown,
    Top,
    Bottom,
}

pub struct Binding {
    /// The first is the one on the key bar.
    pub keys: &'static [&'static str],
    /// For the key bar. An action without one is only in the help.
    pub label: &'static str,
    pub help: &'static str,
}

macro_rules! actions {
    ($($name:ident $keys:expr, $label:literal, $help:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Action { $($name),* }

        impl Action {
            pub fn binding(self) -> Binding {
                match self {
                    $(Self::$name => Binding { keys: &$keys, label: $label, help: $help }),*
                }
            }
        }
    };
}

actions! {
    Help ["?"], "help", "Show these keys";
    Quit ["q", "ctrl-c"], "quit", "Quit; the agents keep running";
    Search ["/"], "search", "Search this screen";
    NextMatch ["n"], "next match", "Go to the next match";
    PreviousMatch ["N"], "previous", "Go to the previous match";
    EndSearch ["esc"], "end search", "End the search";
    NextTab ["tab"], "", "Next screen; 1 to 5 pick one";
    PreviousTab ["shift-tab"], "", "Previous screen";
    Refresh ["ctrl-l"], "", "Read everything again and redraw";
    NextSession ["]"], "", "Next session";
    PreviousSession ["["], "", "Previous session";

    Yes ["y"], "yes", "Go ahead";
    No ["n", "esc", "q", "ctrl-c"], "no", "Leave it";
    Close ["esc", "enter", "q", "?", "ctrl-c"], "close", "Close this";
    Submit ["enter"], "ok", "Accept the text";
    NewLine ["ctrl-j", "alt-enter", "shift-enter"], "new line", "Start a new line";
    NextOption ["tab"], "change", "Pick the next option";
    Cancel ["esc", "ctrl-c"], "cancel", "Close this and keep the text for later";

    NewSession ["n"], "new", "Start a session";
    Attach ["enter", "o"], "attach", "Take over the agent's terminal, resuming it if it has stopped";
    Send ["m"], "message", "Send the agent a message";
    Interrupt ["i"], "interrupt", "Stop the agent's turn";
    Stop ["x"], "stop", "Stop the agent and the dev servers";
    Archive ["A"], "archive", "Save the session and remove its worktree";
    Unarchive ["enter"], "unarchive", "Bring the session back";
    ShowArchived ["z"], "", "Show or hide archived sessions";
    ShowChanges ["d"], "diff", "Review the changes";

    Comment ["c", "enter"], "comment", "Comment on the line; a click does too";
    EditComment ["c", "enter"], "edit", "Edit the comment";
    DeleteComment ["x"], "delete", "Delete the comment";
    Select ["v"], "", "Start or end a selection of lines; dragging does too";
    OpenFile ["enter"], "open", "Go to the diff";
    MarkSeen ["space"], "seen", "Mark the file as seen and fold it, or unmark it";
    SendComments ["m"], "send", "Send the comments and a message to the agent";
    Commit ["C"], "commit", "Commit all changes";
    Push ["p"], "push", "Push the branch";
    PullRequest ["P"], "PR", "Push and open a pull request";
    Unsigned ["u"], "push unsigned", "Push the commits as they are";
    Layout ["s"], "split", "Switch between unified and side by side";
    NextFile ["J"], "", "Next file";
    PreviousFile ["K"], "", "Previous file";
    NextHunk ["}"], "", "Next hunk or comment";
    PreviousHunk ["{"], "", "Previous hunk or comment";

    TakeCheckpoint ["t"], "take", "Take a checkpoint";
    Restore ["r"], "restore", "Put the files back as they were at this checkpoint";
    Undo ["u"], "undo", "Take back the last restore";

    NewCard ["n"], "new card", "Add a card";
    ImportCards ["I"], "import", "Import GitHub issues as cards";
    OpenCard ["enter"], "open", "Read the card and its report";
    StartCard ["s"], "start", "Start an agent on the card";
    AttachToCard ["o"], "attach", "Take over the terminal of the card's agent";
    FinishCard ["f"], "check", "Run the check and put the card in review as it is";
    ApproveCard ["a"], "approve", "Sign off on the card; nothing is merged or pushed";
    ReturnCard ["b"], "send back", "Send the card back with your comments";
    RemoveCard ["x"], "", "Remove the card";

    ReviewSetup ["r"], "review them", "Review the setup commands";
    Skip ["y"], "go on without", "Go on without them";
    ApproveSetup ["a"], "approve", "Let exactly this run";
    NotNow ["esc"], "not now", "Leave it unapproved";
    ViewFiles ["v"], "files", "Switch between the summary and the files themselves";
    OtherRequest ["o"], "other request", "Switch between tutti.toml and the skills and MCP servers";
    Revoke ["x"], "revoke", "Take your approval back";
}

pub const EVERYWHERE: [Action; 8] = [
    Action::NextTab,
    Action::PreviousTab,
    Action::NextSession,
    Action::PreviousSession,
    Action::Search,
    Action::Refresh,
    Action::Help,
    Action::Quit,
];

const MOTIONS: [(Motion, &[&str]); 8] = [
    (Motion::Up, &["up", "k"]),
    (Motion::Down, &["down", "j"]),
    (Motion::Left, &["left", "h"]),
    (Motion::Right, &["right", "l"]),
    (Motion::PageUp, &["pageup", "ctrl-u", "ctrl-b"]),
    (Motion::PageDown, &["pagedown", "ctrl-d", "ctrl-f"]),
    (Motion::Top, &["home", "g"]),
    (Motion::Bottom, &["end", "G"]),
];

pub const MOTION_HELP: [(&str, &str); 4] = [
    ("↑ ↓ k j", "Move; so does the mouse wheel"),
    ("← → h l", "Go to the other pane, side or column"),
    ("ctrl-u ctrl-d", "Page up and down; so do the page keys"),
    ("g G", "Go to the top or the bottom"),
];

impl Action {
    /// The first of `actions` that has this key.
    pub fn among(actions: &[Self], key: &str) -> Option<Self> {
        actions.iter().copied().find(|action| action.binding().keys.contains(&key))
    }
}

impl Motion {
    pub fn of(key: &str) -> Option<Self> {
        MOTIONS.iter().find(|(_, keys)| keys.contains(&key)).map(|(motion, _)| *motion)
    }

    /// Where it leads from `at`, among `length` rows of which `page` are on screen.
    pub fn apply(self, at: usize, length: usize, page: usize) -> usize {
        let step = page.saturating_sub(1).max(1);
        let target = match self {
            Self::Up => at.saturating_sub(1),
            Self::Down => at + 1,
            Self::PageUp => at.saturating_sub(step),
            Self::PageDown => at + step,
            Self::Top => 0,
            Self::Bottom => length,
            Self::Left | Self::Right => at,
        };
        target.min(length.saturating_sub(1))
    }
}

/// A key as the table spells it.
pub fn name(key: KeyEvent) -> String {
    let base = match key.code {
        KeyCode::Char(' ') => "space".into(),
        KeyCode::Char(c) => c.to_string(),
        KeyCode::BackTab => "tab".into(),
        other => format!("{other:?}").to_lowercase(),
    };
    let holds = |modifier| key.modifiers.contains(modifier);
    let is_shifted = holds(KeyModifiers::SHIFT) && !matches!(key.code, KeyCode::Char(_));
    let prefixes = [
        (holds(KeyModifiers::CONTROL), "ctrl-"),
        (holds(KeyModifiers::ALT), "alt-"),
        (is_shifted, "shift-"),
    ];
    prefixes
        .iter()
        .filter(|(is_held, _)| *is_held)
        .map(|(_, prefix)| *prefix)
        .chain([&*base])
        .collect()
}
