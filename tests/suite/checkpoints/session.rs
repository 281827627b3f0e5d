//! A session in which the test itself plays the agent.

use std::path::PathBuf;

use serde_json::Value;

use super::files::{self, Files};
use crate::support::{Run, World};

pub struct Session<'a> {
    pub world: &'a World,
    pub name: String,
    pub path: PathBuf,
}

impl<'a> Session<'a> {
    /// A session called `work` without a supervisor, whose only checkpoint is its start.
    #[track_caller]
    pub fn stopped(world: &'a World) -> Self {
        Self::stopped_as(world, "work")
    }

    #[track_caller]
    pub fn stopped_as(world: &'a World, name: &str) -> Self {
        world.session_running(name, "true");
        let session = Self::named(world, name);
        session.tutti(&["stop"]).ok();
        session
    }

    /// A session whose supervisor takes the checkpoints, and watches the files.
    #[track_caller]
    pub fn running_as(world: &'a World, name: &str) -> Self {
        world.detached_session(name, "git tutti event done");
        world.wait_for_state(name, "idle");
        Self::named(world, name)
    }

    /// Makes a session from [`Self::running_as`] run again.
    #[track_caller]
    pub fn resume(&self) {
        self.tutti(&["resume", "--detach"]).ok();
        self.world.wait_for_state(&self.name, "idle");
    }

    #[track_caller]
    pub fn named(world: &'a World, name: &str) -> Self {
        Self { world, name: name.into(), path: world.worktree_of(name) }
    }

    /// `git tutti ARGS` for this session, from the main checkout.
    pub fn tutti(&self, args: &[&str]) -> Run {
        self.world.tutti(&[args[0], "-s", &self.name]).args(&args[1..])
    }

    /// Runs a script in the worktree. It must succeed; this gives its trimmed output.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        self.world.sh(script).at(&self.path).ok().stdout.trim_end().to_owned()
    }

    pub fn files(&self) -> Files {
        files::read(&self.path)
    }

    #[track_caller]
    pub fn assert_has(&self, expected: &Files, when: &str) {
        files::assert_same(&self.files(), expected, when);
    }

    /// The id of a checkpoint of the files as they are.
    #[track_caller]
    pub fn checkpoint(&self) -> String {
        self.tutti(&["checkpoint", "--json"]).json()["id"].to_string()
    }

    #[track_caller]
    pub fn checkpoints(&self) -> Vec<Value> {
        serde_json::from_value(self.tutti(&["checkpoints", "--json"]).json()).unwrap()
    }

    pub fn git_dir(&self) -> PathBuf {
        self.sh("git rev-parse --absolute-git-dir").into()
    }

    /// `HEAD`, the refs, the index and whatever else the session's git directory holds.
    pub fn git_state(&self) -> Files {
        let mut state = files::read(&self.git_dir());
        state.retain(|path, _| !path.starts_with("objects"));
        state
    }

    /// Takes a checkpoint, runs `script`, and checks that restore and undo each give back every
    /// byte and leave git's own state alone. The files end up as the script left them.
    #[track_caller]
    pub fn round_trip(&self, script: &str) {
        let (id, before) = (self.checkpoint(), self.files());
        self.sh(script);
        let (after, git_state) = (self.files(), self.git_state());
        assert_ne!(before, after, "`{script}` changed nothing");
        self.tutti(&["restore", &id]).ok();
        self.assert_has(&before, &format!("after restoring from `{script}`"));
        self.tutti(&["undo"]).ok();
        self.assert_has(&after, &format!("after undoing that to `{script}`"));
        files::assert_same(&self.git_state(), &git_state, "in the git directory");
    }
}

/// Gives the project a submodule at `lib`, holding `lib.txt`. Its origin is `upstream-lib`.
pub fn add_submodule(world: &World) {
    world
        .sh("git init -q ../upstream-lib; cd ../upstream-lib
             echo one > lib.txt; git add .; git commit -qm lib; cd \"$OLDPWD\"
             git -c protocol.file.allow=always submodule -q add \"${PWD%/*}/upstream-lib\" lib
             git commit -qm 'Add lib'")
        .ok();
}
