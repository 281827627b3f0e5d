//! Shortcuts for tests that need a session.

use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use serde_json::Value;

use super::{Outcome, World, eventually};

impl World {
    /// Commits a `tutti.toml` and approves it.
    pub fn approved_config(&self, toml: &str) {
        self.commit("tutti.toml", toml);
        self.approve();
    }

    /// Runs a shell script to its end as the agent of a new session.
    #[track_caller]
    pub fn session_running(&self, name: &str, script: &str) -> Outcome {
        self.tutti(&["start", name, "--", "sh", "-ec", script]).ok()
    }

    /// Starts a session whose agent runs a shell script and then stays. Gives its worktree.
    #[track_caller]
    pub fn detached_session(&self, name: &str, script: &str) -> PathBuf {
        let script = format!("{script}\nexec sleep 600");
        self.tutti(&["start", name, "--detach", "--", "sh", "-ec", &script]).ok();
        self.worktree_of(name)
    }

    #[track_caller]
    pub fn worktree_of(&self, name: &str) -> PathBuf {
        let mut printed = self.tutti(&["path", "-s", name]).command.output().unwrap();
        assert_eq!(printed.stdout.pop(), Some(b'\n'), "{printed:?}");
        std::ffi::OsString::from_vec(printed.stdout).into()
    }

    /// The session's entry in `list --json`.
    #[track_caller]
    pub fn listed(&self, name: &str) -> Value {
        let all = self.tutti(&["list", "--json"]).json();
        all.as_array().unwrap().iter().find(|one| one["name"] == name).unwrap().clone()
    }

    #[track_caller]
    pub fn wait_for_state(&self, name: &str, state: &str) {
        eventually(&format!("{name} is {state}"), || self.listed(name)["state"] == state);
    }

    /// Each checkpoint as `KIND` or `KIND: LABEL`.
    #[track_caller]
    pub fn timeline(&self, name: &str) -> Vec<String> {
        let all = self.tutti(&["checkpoints", "-s", name, "--json"]).json();
        let describe = |one: &Value| {
            [&one["kind"], &one["label"]]
                .into_iter()
                .filter_map(Value::as_str)
                .collect::<Vec<_>>()
                .join(": ")
        };
        all.as_array().unwrap().iter().map(describe).collect()
    }
}
