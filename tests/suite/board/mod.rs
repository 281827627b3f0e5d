//! Cards and the full-screen interface.

mod cards;
mod import;
mod interface;
mod journey;
mod screens;
mod shipping;

use serde_json::Value;
use unicode_width::UnicodeWidthStr;

use crate::support::{Tmux, World, eventually};

/// A quick agent that reports its turns, and runs whatever follows `run: ` in a message.
const SCRIPTED_AGENT: &str = r#"
[agent]
default = "scripted"

[agents.scripted]
command = ["sh", "-c", '''
turn() {
    git tutti event prompt "$1"
    if sh -ec "$(printf '%s\n' "$1" | sed -n 's/^.*run: //p')"
    then git tutti event done "I did as asked."
    else git tutti event failed "the command failed"
    fi
}
echo "access is $1"
[ -z "$2" ] || turn "$2"
while printf 'ready> ' && read -r line; do turn "$line"; done
''', "scripted"]
prompt = ["{prompt}"]
access = { ask = ["ask"], edit = ["edit"], full = ["full"] }
screen.ready = ["ready>$"]
reports_turns = true
"#;

/// For the scripted agent: waits for a key, as at a permission prompt.
const ASK: &str = "git tutti event needs-you 'May I edit?'; echo 'May I edit?'; read -r answer";

fn world() -> World {
    let world = World::named("shop", &[]);
    world.user_config(SCRIPTED_AGENT);
    world
}

impl World {
    fn card(&self, id: u32) -> Value {
        self.tutti(&["card", "show", &id.to_string(), "--json"]).json()
    }

    /// A card on which the scripted agent runs `script`.
    fn add_card(&self, title: &str, script: &str) {
        self.tutti(&["card", "add", title, "--body", &format!("run: {script}")]).ok();
    }

    #[track_caller]
    fn card_once(&self, id: u32, field: &str, value: &str) -> Value {
        eventually(&format!("card {id} has {field} {value}"), || self.card(id)[field] == value);
        self.card(id)
    }

    /// A session whose scripted agent has run `script`.
    fn session_after(&self, name: &str, script: &str) {
        self.tutti(&["start", name, "--wait", "-p", &format!("run: {script}")]).ok();
    }
}

impl Tmux<'_> {
    /// Where `text` begins on screen, counted from 1 as the mouse does. Whatever could still move
    /// it, such as a job's last word, has to be waited for first.
    #[track_caller]
    fn position_of(&self, text: &str) -> (usize, usize) {
        let screen = self.wait_for(text);
        let found = screen
            .lines()
            .zip(1..)
            .find_map(|(line, row)| Some((line[..line.find(text)?].width() + 1, row)));
        found.unwrap()
    }

    #[track_caller]
    fn click(&self, text: &str) {
        let (column, row) = self.position_of(text);
        self.type_text(&format!("\x1b[<0;{column};{row}M\x1b[<0;{column};{row}m"));
    }

    #[track_caller]
    fn wait_until_gone(&self, text: &str) -> String {
        self.wait_until(&format!("no {text}"), |screen| !screen.contains(text))
    }

    /// Presses `key`, and types `text` into the dialog that this opens.
    #[track_caller]
    fn fill_in(&self, key: &str, title: &str, text: &str) {
        self.keys(&[key]);
        self.wait_for(title);
        self.type_text(text);
        self.keys(&["Enter"]);
    }

    #[track_caller]
    fn confirm(&self, key: &str, question: &str) {
        self.keys(&[key]);
        self.wait_for(question);
        self.keys(&["y"]);
    }
}
