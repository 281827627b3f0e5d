//! A running session's diff keeps its new objects in the supervisor's memory for a moment.

use crate::support::{World, eventually};

#[test]
fn nothing_counts_on_objects_that_a_killed_supervisor_never_wrote() {
    let world = World::new();
    let worktree = world.detached_session("one", "");
    world.wait_for_state("one", "idle");
    let supervisor = world.listed("one")["supervisor_pid"].clone();
    world.write(worktree.join("folder/new"), "first\n");
    let diff = world.sh(&format!("git tutti diff; kill -9 {supervisor}")).ok().says("+first");
    eventually("the supervisor to end", || world.listed("one")["state"] == "stopped");
    assert_eq!(world.tutti(&["diff"]).ok().stdout, diff.stdout);

    let id = world.tutti(&["checkpoint", "--json"]).json()["id"].to_string();
    world.write(worktree.join("folder/new"), "second\n");
    world.tutti(&["restore", &id]).ok();
    assert_eq!(world.read(worktree.join("folder/new")), "first\n");
}

#[test]
fn a_checkpoint_after_a_diff_is_whole_on_disk() {
    let world = World::new();
    let worktree = world.detached_session("one", "");
    world.wait_for_state("one", "idle");
    world.write(worktree.join("folder/new"), "first\n");
    let read = "git --git-dir .git/tutti/store";
    let script = format!(
        "git tutti diff >/dev/null; git tutti checkpoint >/dev/null
        {read} show $({read} rev-parse --glob='refs/tutti/checkpoints/*'):files/folder/new"
    );
    assert_eq!(world.sh(&script).ok().stdout, "first\n");
}
