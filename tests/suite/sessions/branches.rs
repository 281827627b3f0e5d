//! Commits come out of a session, and the project's branches go in.

use crate::support::{World, eventually};

fn subject(world: &World, name: &str) -> String {
    world.git(&["log", "-1", "--format=%s", &format!("tutti/{name}")])
}

#[test]
fn a_commit_by_the_agent_is_on_the_branch_while_it_runs() {
    let world = World::new();
    let worktree = world.detached_session(
        "one",
        "git commit -q --allow-empty -m first
        until test -e go; do sleep 0.05; done; git commit -q --allow-empty --amend -m rewritten",
    );
    eventually("the commit arrives", || subject(&world, "one") == "first");
    world.write(worktree.join("go"), "");
    eventually("the rewrite arrives", || subject(&world, "one") == "rewritten");
    world.git(&["fsck", "--strict"]);
}

#[test]
fn a_commit_by_hand_in_a_stopped_session_is_on_the_branch() {
    let world = World::new();
    world.session_running("one", "touch file");
    world.sh("git add file; git commit -qm 'by hand'").at(world.worktree_of("one")).ok();
    assert_eq!(subject(&world, "one"), "by hand");
}

#[test]
fn the_projects_branches_are_copied_in_at_each_turn() {
    let world = World::new();
    world.sh("git branch gone; git tag v1").ok();
    world.session_running("other", "true");
    let worktree = world.detached_session(
        "one",
        "until test -e go; do sleep 0.05; done; git tutti event prompt next
        git for-each-ref --format='%(refname:short) %(subject)' > refs.tmp; mv refs.tmp refs",
    );
    world
        .sh("git commit -q --allow-empty -m newer; git branch -D gone; git branch gone/again")
        .ok();
    world.write(worktree.join("go"), "");
    eventually("the agent has looked", || worktree.join("refs").exists());
    assert_eq!(
        world.read(worktree.join("refs")),
        "gone/again newer\nmain newer\ntutti/one Write README.md\nv1 Write README.md\n"
    );
}
