//! What a person at a terminal sees while a command takes long.

use super::{Work, add_origin};
use crate::support::github::GitHubServer;
use crate::support::{World, in_private_network};

#[test]
fn a_slow_commit_shows_a_spinner_and_leaves_none_of_it() {
    let world = World::new();
    world.write(".git/hooks/pre-commit", "#!/bin/sh\nuntil test -e go; do sleep 0.05; done\n");
    let work = Work::start(&world, "a", "touch one");
    let terminal = world.terminal("git tutti commit -m One");
    terminal.wait_for(" committing ");
    work.sh("touch go");
    assert_eq!(terminal.exit_code(), 0);
    let screen = terminal.screen();
    assert!(screen.starts_with("[tutti/a ") && screen.trim_end().ends_with("] One"), "{screen}");
}

#[test]
fn what_may_ask_for_a_password_is_announced_above_the_prompt() {
    let world = World::new();
    add_origin(&world);
    let work = Work::start(&world, "a", "git commit -q --allow-empty -m One");
    world.write(
        ".git/hooks/pre-push",
        "#!/bin/sh\nprintf Password: >/dev/tty; read -r _ </dev/tty\n",
    );
    let terminal = world.terminal("git tutti push && git tutti sync");
    terminal.wait_for("pushing tutti/a to origin…\nPassword:");
    terminal.keys(&["Enter"]);
    terminal.wait_for_all(&["Pushed", "fetching origin…", "up to date"]);
    work.tutti(&["sync"]).ok().never_says("fetching");
}

#[test]
fn a_slow_github_is_named() {
    in_private_network(|| {
        let mut world = World::new();
        let github = GitHubServer::start(&mut world);
        github.add_issue(1, "Crash", "", &[]);
        Work::start(&world, "a", "git commit -q --allow-empty -m One");
        for command in ["card import 1", "pr"] {
            let silence = github.site();
            let terminal = world.terminal(&format!("git tutti {command}"));
            terminal.wait_for("asking GitHub");
            drop(silence);
            assert_eq!(terminal.exit_code(), 0);
        }
    });
}
