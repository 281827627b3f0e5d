//! Git's config is read from a cache, which must never be behind.

use crate::support::World;

#[test]
fn every_change_counts_at_once_in_a_running_or_stopped_session() {
    let world = World::new();
    let worktree = world.detached_session("one", "");
    world.write(worktree.join("aaa"), "");
    world.write(worktree.join("bbb"), "");
    for name in ["aaa", "bbb"] {
        world.write(world.home.join(name), name);
    }
    // The first run finds the files that decide, the second fills the cache, and the third uses it.
    let shows = |expected: &str| {
        for _ in 0..3 {
            assert_eq!(world.tutti(&["diff", "--name-only"]).ok().stdout, expected);
        }
    };
    let ignore = |file: &str, name: &str| {
        world.write(world.home.join(file), format!("[core]\nexcludesFile = ~/{name}\n"));
    };
    for _running_then_stopped in 0..2 {
        shows("aaa\nbbb\n");
        ignore(".config/git/config", "aaa");
        shows("bbb\n");
        ignore(".config/git/config", "bbb");
        shows("aaa\n");
        world.git(&["config", "include.path", "~/included"]);
        shows("aaa\n");
        ignore("included", "aaa");
        shows("bbb\n");
        world.sh("rm ~/included ~/.config/git/config; git config --unset include.path").ok();
        world.tutti(&["stop"]).ok();
    }
}

#[test]
fn a_setting_for_one_command_counts_for_that_command() {
    let world = World::new();
    let worktree = world.detached_session("one", "");
    world.write(worktree.join("new"), "line\r\n");
    for _ in 0..3 {
        assert!(world.tutti(&["diff"]).ok().stdout.ends_with("+line\r\n"));
        let converting = world.sh("git -c core.autocrlf=true tutti diff").ok();
        assert!(converting.stdout.ends_with("+line\n"));
    }
}

#[test]
fn credentials_are_not_copied() {
    let world = World::new();
    world.git(&["config", "--global", "http.extraHeader", "Authorization: made-up"]);
    world.git(&["config", "--global", "core.abbrev", "37"]);
    world.session_running("one", "true");
    world.sh("cat .git/tutti/git-config-*").ok().says("core.abbrev").never_says("made-up");
}
