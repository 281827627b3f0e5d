//! A project that is moved, renamed or copied while it has sessions.

use super::assert_sound;
use crate::checkpoints::session::{Session, add_submodule};
use crate::support::World;

/// Checks that git, its submodule and checkpoints work in the session, and reach this project.
#[track_caller]
fn assert_belongs_here(session: &Session) {
    session.round_trip("echo more >> README.md; echo more >> lib/lib.txt");
    let script = "git -C lib commit -qam inner; git commit -qam outer";
    session.tutti(&["shell", "--", "sh", "-ec", script]).ok();
    assert_eq!(session.world.git(&["rev-parse", "tutti/work"]), session.sh("git rev-parse HEAD"));
    session.world.tutti(&["checkpoints"]).at(&session.path).ok();
    assert_sound(session.world);
}

#[test]
fn a_running_session_follows_its_project_with_its_unsaved_work() {
    let mut world = World::new();
    add_submodule(&world);
    world.write("data/set", "linked\n");
    world.approved_config("setup.link = ['data']\n");
    let worktree = Session::running_as(&world, "work").path;
    world.write(worktree.join("unsaved"), "work\n");
    let old = std::mem::replace(&mut world.repo, world.top.join("new place/renamed"));
    fs_err::create_dir(world.top.join("new place")).unwrap();
    fs_err::rename(&old, &world.repo).unwrap();
    world.tutti(&["checkpoint"]).at(&worktree).exits(1).says("in the project's new folder");

    assert_eq!(world.listed("work")["state"], "stopped");
    assert!(!old.exists(), "the old folder was made again");
    let session = Session::named(&world, "work");
    session.tutti(&["status"]).ok().says("the project moved");
    assert_eq!(session.sh("cat unsaved data/set"), "work\nlinked");
    session.resume();
    assert_belongs_here(&session);
}

#[test]
fn a_new_project_or_a_link_in_the_old_place_takes_no_session_away() {
    for filler in
        ["git clone -q moved repo; cd repo; git tutti start other -- true", "ln -s moved repo"]
    {
        let mut world = World::new();
        add_submodule(&world);
        Session::stopped(&world).sh("echo work > unsaved");
        world.sh(&format!("cd ..; mv repo moved; {filler}")).ok();
        world.repo = world.top.join("moved");
        let session = Session::named(&world, "work");
        assert_eq!(session.sh("cat unsaved"), "work");
        assert_belongs_here(&session);
    }
}

#[test]
fn a_copy_gets_worktrees_of_its_own_and_never_touches_the_originals() {
    let mut world = World::new();
    add_submodule(&world);
    let original = Session::running_as(&world, "work");
    original.sh("echo saved > file");
    original.tutti(&["archive"]).ok();
    original.tutti(&["unarchive"]).ok();
    original.resume();
    world.sh("cp -r . ../copy").ok();
    let (files, git_state) = (original.files(), original.git_state());

    let first = std::mem::replace(&mut world.repo, world.top.join("copy"));
    assert_eq!(world.listed("work")["state"], "missing");
    world.tutti(&["unarchive"]).ok();
    let copy = Session::named(&world, "work");
    assert_eq!(copy.sh("cat file"), "saved");
    assert_belongs_here(&copy);
    copy.tutti(&["archive"]).ok();
    world.tutti(&["prune", "--yes"]).ok();

    world.repo = first;
    let original = Session::named(&world, "work");
    assert_eq!(world.listed("work")["state"], "idle");
    original.assert_has(&files, "in the original");
    assert!(original.git_state() == git_state);
    assert_belongs_here(&original);
}
