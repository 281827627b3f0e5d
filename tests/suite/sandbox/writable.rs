//! What a session can write, and that it stays in the session.

use std::os::unix::fs::MetadataExt;

use super::{Session, contents};
use crate::support::{World, tool};

for_both_users!(
    the_worktree_and_a_private_temp_folder,
    caches_are_layers_of_the_sessions_own,
    caches_are_private_folders_without_overlays,
    setup_leaves_no_hard_link_to_the_outside,
);

fn the_worktree_and_a_private_temp_folder() {
    let world = World::new();
    let name = format!("{}-inside", world.top.file_name().unwrap().display());
    let script = format!(
        "set -e; echo a > a; git add a; git commit -qm a; touch $TMPDIR/kept /tmp/{name} /dev/shm/{name}"
    );
    let session = Session::run(&world, "s", &script);
    assert_eq!(world.git(&["show", "tutti/s:a"]), "a");
    world.sh(&format!("test ! -e /tmp/{name} && test ! -e /dev/shm/{name}")).ok();
    session.shell("test -e $TMPDIR/kept").ok();
    Session::run(&world, "other", "test ! -e $TMPDIR/kept");
}

const CACHED: &str = ".cache/pip/a .npm/_cacache/a .cargo/registry/a .local/share/pnpm/store/a";

fn world_with_caches() -> World {
    let world = World::new();
    CACHED.split(' ').for_each(|name| world.write(world.home.join(name), "yours\n"));
    world
}

fn caches_are_layers_of_the_sessions_own() {
    let world = world_with_caches();
    let look = || contents(std::slice::from_ref(&world.home), &["git-tutti", ".local/state"]);
    let before = look();
    let plant = format!(
        "cd; cat {CACHED}; for name in {CACHED}; do echo mine > $name; touch $name.new; done"
    );
    let session = Session::waiting(&world, "s", &plant);
    let read = format!("cd; cat {CACHED}");
    // This runs beside the agent, so it gets a second layer, which later sandboxes read too.
    session.shell("echo beside > ~/.cache/beside").ok();
    assert_eq!(session.go(), "yours\n".repeat(4));
    assert_eq!(session.shell("cat ~/.cache/beside").ok().stdout, "beside\n");
    assert_eq!(session.shell(&read).ok().stdout, "mine\n".repeat(4));
    assert_eq!(Session::run(&world, "other", &read).said, "yours\n".repeat(4));
    assert_eq!(look(), before);
}

fn caches_are_private_folders_without_overlays() {
    let world = world_with_caches();
    // Bubblewrap before 0.11 does not know the option.
    let older = format!(
        "#!/bin/sh\ncase $* in *--overlay-src*) exit 1;; esac\nexec {} \"$@\"\n",
        tool("bwrap").display()
    );
    world.write(world.bin.join("bwrap"), older);
    let session = Session::run(&world, "s", "ls -A ~/.cache; echo mine > ~/.cache/new");
    assert_eq!(session.said, "");
    assert_eq!(session.shell("cat ~/.cache/new").ok().stdout, "mine\n");
    assert!(!world.home.join(".cache/new").exists());
}

fn setup_leaves_no_hard_link_to_the_outside() {
    let world = World::new();
    world.write(world.home.join("store/tool"), "#!/bin/sh\n");
    world.approved_config(
        "[setup]\nrun = 'mkdir deep; ln ~/store/tool deep/tool; touch a; ln a b'\n",
    );
    let session = Session::run(&world, "s", "deep/tool && echo changed >> deep/tool");
    assert_eq!(world.read(world.home.join("store/tool")), "#!/bin/sh\n");
    assert_eq!(session.worktree.join("a").metadata().unwrap().nlink(), 2);
}
