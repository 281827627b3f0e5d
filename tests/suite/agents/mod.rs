//! The real agent programs in real sessions, against the scripted model.

mod access;
mod custom;
mod extensions;
mod messages;
mod presets;
mod repository_settings;
mod sign_in;
mod turns;

use std::cell::Cell;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use crate::support::model_server::ModelServer;
use crate::support::{Tmux, World, in_private_network, patience};

/// Makes a test for each named agent from a function that takes a [`Desk`].
macro_rules! for_agents {
    ($test:ident: $($agent:ident),+) => {
        mod $test {
            $(#[test]
            fn $agent() {
                $crate::agents::Desk::open(stringify!($agent), super::$test);
            })+
        }
    };
}
use for_agents;

/// A project with one signed-in agent, and at most one session.
pub struct Desk {
    world: World,
    model: ModelServer,
    agent: &'static str,
}

impl Desk {
    fn open(agent: &'static str, test: fn(Self)) {
        in_private_network(|| {
            let mut world = World::new();
            let model = world.sign_in(agent);
            test(Self { world, model, agent });
        });
    }

    fn is_claude(&self) -> bool {
        self.agent == "claude"
    }

    /// Starts the session with a prompt, and waits for the model to get it.
    /// Before that, an agent that is slow to draw can look like one that asks something.
    #[track_caller]
    fn start_on(&self, prompt: &str, flags: &[&str]) {
        let mark = format!("turn-{}", uuid::Uuid::new_v4().simple());
        self.start(&[flags, &["-p", &format!("{mark} {prompt}")]].concat());
        self.hears(&mark);
    }

    /// Starts the session with no terminal, and gives what `start` said.
    #[track_caller]
    fn start(&self, flags: &[&str]) -> String {
        self.world
            .tutti(&["start", "one", "--detach", "--agent", self.agent])
            .args(flags)
            .ok()
            .stderr
    }

    fn attach(&self) -> Tmux<'_> {
        self.world.terminal("git tutti attach")
    }

    fn file(&self, name: &str) -> PathBuf {
        self.world.worktree_of("one").join(name)
    }

    fn state(&self) -> String {
        self.world.listed("one")["state"].as_str().unwrap().into()
    }

    /// Waits, and shows the agent's screen if that is in vain.
    #[track_caller]
    fn until(&self, what: &str, holds: impl Fn() -> bool) {
        let deadline = Instant::now() + patience();
        while !holds() {
            if Instant::now() > deadline || self.state() == "stopped" {
                let terminal = self.attach();
                let screen = terminal.wait_until("a screen", |screen| screen.trim().len() > 40);
                let log = self.world.tutti(&["status"]).outcome();
                panic!("gave up waiting until {what}:\n{screen}\n{}{}", log.stdout, log.stderr);
            }
            std::thread::sleep(Duration::from_millis(100));
        }
    }

    #[track_caller]
    fn reaches(&self, state: &str) {
        self.until(&format!("the session is {state}"), || self.state() == state);
    }

    #[track_caller]
    fn hears(&self, text: &str) {
        self.until(&format!("the model has seen {text:?}"), || self.model.has_had_turn_with(text));
    }

    #[track_caller]
    fn send(&self, text: &str) {
        self.world.tutti(&["send", "--", text]).ok();
    }

    /// Sends a message, and waits for the state in which its turn leaves the session.
    #[track_caller]
    fn turn(&self, text: &str, state: &str) {
        let mark = format!("turn-{}", uuid::Uuid::new_v4().simple());
        self.send(&format!("{mark} {text}"));
        self.hears(&mark);
        self.reaches(state);
    }

    /// Presses `key` until it counts. Agents drop a key that follows a paste or a new dialog at once.
    #[track_caller]
    fn press(&self, terminal: &Tmux, key: &str, has_counted: impl Fn() -> bool) {
        let pressed = Cell::new(None::<Instant>);
        self.until(&format!("{key} counts"), || {
            let has_counted = has_counted();
            // Seldom, since two presses in a row may mean something else.
            if !has_counted && pressed.get().is_none_or(|at| at.elapsed() > Duration::from_secs(3))
            {
                terminal.keys(&[key]);
                pressed.set(Some(Instant::now()));
            }
            has_counted
        });
    }

    /// Answers the dialog that shows `text`.
    #[track_caller]
    fn answer(&self, terminal: &Tmux, text: &str, key: &str) {
        terminal.wait_for(text);
        self.press(terminal, key, || !terminal.screen().contains(text));
    }

    fn labels(&self) -> Vec<String> {
        let all = self.world.tutti(&["checkpoints", "--json"]).json();
        all.as_array()
            .unwrap()
            .iter()
            .map(|it| it["label"].as_str().unwrap_or_default().into())
            .collect()
    }
}
