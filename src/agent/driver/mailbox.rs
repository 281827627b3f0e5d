//! Messages on their way to the agent. Each is typed at most once, and only into an empty input.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::draft::Draft;
use crate::agent::adapter::{Abilities, Sight};
use crate::agent::{Step, TurnEvent, View, message};

/// The screen may not show a key yet that was pressed less than this long ago.
const ECHO: Duration = Duration::from_secs(1);
/// Some agents read an Enter that follows a paste at once as a new line.
const BEFORE_ENTER: Duration = Duration::from_millis(400);
const BEFORE_ANOTHER_ENTER: Duration = Duration::from_secs(2);
const GIVE_UP: Duration = Duration::from_secs(30);
/// A terminal in line mode drops what goes past this on macOS; Linux takes four times as much.
const LONGEST_LINE: usize = if cfg!(target_os = "linux") { 4000 } else { 1000 };

struct Message {
    /// The first prompt has none.
    id: Option<u64>,
    text: String,
}

struct Delivery {
    message: Message,
    pasted: Instant,
    entered: Option<Instant>,
}

pub(super) struct Mailbox {
    abilities: Abilities,
    queue: VecDeque<Message>,
    delivery: Option<Delivery>,
    pub holds: usize,
    /// What the agent is to be told with its next prompt.
    pub notes: Vec<String>,
    draft: Draft,
    has_new_keys: bool,
    last_key: Option<Instant>,
}

impl Mailbox {
    pub fn new(abilities: Abilities) -> Self {
        Self {
            abilities,
            queue: VecDeque::new(),
            delivery: None,
            holds: 0,
            notes: Vec::new(),
            draft: Draft::default(),
            has_new_keys: false,
            last_key: None,
        }
    }

    pub fn add(&mut self, id: Option<u64>, text: String) {
        self.queue.push_back(Message { id, text });
    }

    pub fn has_work(&self) -> bool {
        self.is_delivering() || self.holds == 0 && !self.queue.is_empty()
    }

    pub fn is_delivering(&self) -> bool {
        self.delivery.is_some()
    }

    pub fn has_draft(&self) -> bool {
        !self.draft.is_empty()
    }

    pub fn take_notes(&mut self) -> Option<String> {
        Some(std::mem::take(&mut self.notes).join("\n\n")).filter(|notes| !notes.is_empty())
    }

    /// Gives the prompt that these keys enter, if it was begun at an input known to be ready.
    /// Anything else that is typed may be a password.
    pub fn user_typed(&mut self, keys: &[u8], is_ready: bool) -> Option<String> {
        let (entered, is_key) = self.draft.take_keys(keys, is_ready);
        self.has_new_keys |= is_key;
        entered
    }

    /// Takes the agent's word that it got a prompt. Gives the message's own text if it was ours.
    pub fn confirm(&mut self, heard: &str, steps: &mut Vec<Step>) -> Option<String> {
        self.draft = Draft::default();
        let is_ours =
            |it: &mut Delivery| !self.abilities.is_built_in || is_echo(heard, &it.message.text);
        let message = self.delivery.take_if(is_ours)?.message;
        steps.extend(message.id.map(Step::Delivered));
        Some(message.text)
    }

    /// For an agent that will never confirm it, the message that has just been typed.
    pub fn take_unconfirmed(&mut self, steps: &mut Vec<Step>) -> Option<String> {
        let is_typed = self.delivery.as_ref()?.entered.is_some();
        if is_typed && !self.abilities.reports_turns { self.confirm("", steps) } else { None }
    }

    /// `is_open` says that no turn is running, and that the screen is not half drawn.
    pub fn tick(&mut self, view: &View, sight: Sight, is_open: bool) -> Option<Step> {
        if std::mem::take(&mut self.has_new_keys) {
            self.last_key = Some(view.now);
        }
        if self.is_delivering() {
            return self.press_enter(view, sight);
        }
        let is_empty = sight == Sight::Ready || sight == Sight::Unknown && self.draft.is_empty();
        let is_user_typing = self.last_key.is_some_and(|key| view.now < key + ECHO);
        if !is_open || !is_empty || is_user_typing || self.holds > 0 {
            return None;
        }
        let message = self.queue.pop_front()?;
        let Some(mut keys) = self.keys_for(&message.text, view) else {
            return message.undeliverable("this agent's terminal cannot take a message that long");
        };
        // In one write, so that no key of the user's can come between.
        let entered = self.abilities.is_built_in.then(|| {
            keys.push('\r');
            view.now
        });
        self.delivery = Some(Delivery { message, pasted: view.now, entered });
        Some(Step::Type(keys.into()))
    }

    fn keys_for(&mut self, text: &str, view: &View) -> Option<String> {
        let notes = if self.abilities.is_built_in { &[] } else { self.notes.as_slice() };
        let text = notes.iter().map(String::as_str).chain([text]).collect::<Vec<_>>().join("\n\n");
        let text = message::plain(&text, self.abilities.attaches_files);
        let keys = if view.screen.bracketed_paste() {
            // After a space, Enter neither accepts a completion nor continues a line.
            let ends_open = text
                .split_whitespace()
                .next_back()
                .is_some_and(|word| word.contains(['@', '$', '\\', '/', ':']));
            format!("\x1b[200~{text}{}\x1b[201~", if ends_open { " " } else { "" })
        } else {
            // Each line would be a message of its own, and could start with anything.
            Some(text.replace(['\n', '\t'], " ")).filter(|line| line.len() <= LONGEST_LINE)?
        };
        if !self.abilities.is_built_in {
            self.notes.clear();
        }
        Some(keys)
    }

    fn press_enter(&mut self, view: &View, sight: Sight) -> Option<Step> {
        let delivery = self.delivery.as_mut()?;
        if view.now >= delivery.pasted + GIVE_UP && sight != Sight::Busy {
            return self.delivery.take()?.message.undeliverable("the agent did not confirm it");
        }
        let is_due = match delivery.entered {
            None => view.now >= delivery.pasted + BEFORE_ENTER && sight != Sight::Question,
            Some(entered) => sight == Sight::Draft && view.now >= entered + BEFORE_ANOTHER_ENTER,
        };
        let has_user_typed = self.last_key.is_some_and(|key| key > delivery.pasted);
        (is_due && !has_user_typed).then(|| {
            delivery.entered = Some(view.now);
            Step::Type(b"\r".into())
        })
    }
}

impl Message {
    fn undeliverable(self, cause: &str) -> Option<Step> {
        Some(match self.id {
            Some(id) => Step::Undeliverable(id, cause.into()),
            None => {
                Step::Event(TurnEvent::Failed(format!("the prompt was not delivered: {cause}")))
            }
        })
    }
}

/// Whether a prompt that the agent reported is `sent`, give or take what typing does to text.
pub(super) fn is_echo(heard: &str, sent: &str) -> bool {
    let letters = |text: &str| text.chars().filter(char::is_ascii_alphanumeric).collect::<String>();
    let sent = letters(&message::plain(sent, false));
    letters(heard).contains(&sent[..sent.len().min(40)])
}
