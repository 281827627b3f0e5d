//! A session that begins as the spare checkout must be just like one that was checked out afresh.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::{enlarge, start_as_git_would};
use crate::support::{World, eventually};

fn large_world() -> World {
    let world = World::new();
    enlarge(&world, 2200);
    world
}

/// Waits until the spare is ready, and gives its folder.
fn spare_beside(worktree: &Path) -> PathBuf {
    let spare = worktree.with_file_name(".private/spare");
    eventually("the spare is ready", || spare.join("ready.json").exists());
    spare
}

/// Starts a session, and says whether it was the spare.
fn starts_from_spare(world: &World, name: &str, spare: &Path) -> bool {
    let identity = |top: &Path| {
        let file = top.join("bulk/0/0").metadata().unwrap();
        (file.ino(), file.modified().unwrap())
    };
    let before = identity(&spare.join("worktree"));
    let ours = start_as_git_would(world, name);
    identity(&ours) == before
}

#[test]
fn the_spare_gives_what_git_would_check_out() {
    let world = large_world();
    world.commit("gone/file", "soon\n");
    let spare = spare_beside(&world.detached_session("first", ""));
    assert!(starts_from_spare(&world, "same", &spare));

    spare_beside(spare.parent().unwrap());
    world
        .sh("git rm -rq gone bulk/3; echo now a file >gone; ln -s gone link; chmod +x bulk/1/1")
        .ok();
    world.sh("echo BULK >bulk/2/2; git add --all; git commit -qm Change").ok();
    assert!(starts_from_spare(&world, "moved", &spare));

    for (name, change) in [
        ("edited", "echo BULK >\"$SPARE/worktree/bulk/5/5\""),
        ("littered", "echo '*.o' >>.git/info/exclude; touch \"$SPARE/worktree/a.o\""),
        ("attributes", "echo 'bulk/4/* eol=crlf' >.gitattributes; git add .; git commit -qm Ends"),
        ("config", "git config core.autocrlf true"),
    ] {
        spare_beside(spare.parent().unwrap());
        world.sh(change).env("SPARE", &spare).ok();
        let old = fs_err::read(spare.join("ready.json")).unwrap();
        assert!(!starts_from_spare(&world, name, &spare), "{name}");
        eventually("the spare is replaced", || {
            fs_err::read(spare.join("ready.json")).is_ok_and(|new| new != old)
        });
    }
    world.commit("bulk/4/4", "converted\n");
    assert!(starts_from_spare(&world, "converted", &spare));
}

#[test]
fn the_spare_follows_any_change_of_the_tree() {
    let world = large_world();
    world.sh("touch file; ln -s file link; git add .; git commit -qm Add").ok();
    let spare = spare_beside(&world.detached_session("first", ""));
    let to_folders = "git rm -q file link; mkdir -p file/a link bulk/1/new
        touch file/a/b link/c bulk/1/new/d; git add .";
    let to_others = "git rm -rq file/a bulk/6; mkdir file; touch file/a file.x file0; git add .
        git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),bulk/6";
    let left_to_git = "mkdir -p $(seq -s / 50); touch $(seq -s / 50)/leaf; git add 1";
    for (name, change) in [("folders", to_folders), ("others", to_others), ("deep", left_to_git)] {
        spare_beside(spare.parent().unwrap());
        world.sh(&format!("{change}; git commit -qm Change")).ok();
        assert!(starts_from_spare(&world, name, &spare), "{name}");
    }
}

#[test]
fn filters_run_for_each_session_and_copies_are_older_than_the_sources() {
    let world = large_world();
    world.commit("greeting", "hello\n");
    world.commit(".gitattributes", "greeting filter=loud\n");
    world.commit(".gitignore", "built\n");
    world.approved_config("setup.copy = ['built']\n");
    world.git(&["config", "filter.loud.smudge", "cat; echo in $TUTTI_SESSION"]);
    let spare = spare_beside(&world.detached_session("first", ""));
    assert!(!spare.join("worktree/greeting").exists());
    let inode = spare.join("worktree/README.md").metadata().unwrap().ino();

    world.write("built", "from other sources");
    let second = world.detached_session("second", "");
    let about = |name| second.join(name).metadata().unwrap();
    assert_eq!(about("README.md").ino(), inode);
    assert_eq!(world.read(second.join("greeting")), "hello\nin second\n");
    assert!(about("built").modified().unwrap() < about("README.md").modified().unwrap());

    spare_beside(&second);
    world.tutti(&["prune", "--dry-run"]).ok().says("spare checkout");
    assert!(spare.exists());
    world.tutti(&["prune", "--yes"]).ok().says("deleted the spare checkout");
    assert!(!spare.exists());
}

#[test]
fn turning_it_off_removes_it() {
    let world = large_world();
    let spare = spare_beside(&world.detached_session("first", ""));
    world.user_config("session.spare_checkout = false");
    assert!(!starts_from_spare(&world, "second", &spare));
    eventually("the spare is gone", || !spare.exists());
}

#[test]
fn a_project_that_moves_leaves_no_spare_behind() {
    let mut world = large_world();
    let spare = spare_beside(&world.detached_session("first", ""));
    let old = std::mem::replace(&mut world.repo, world.top.join("moved"));
    fs_err::rename(old, &world.repo).unwrap();
    world.tutti(&["list"]).ok();
    assert!(!spare.exists());
}
