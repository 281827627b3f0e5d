//! The cases in which restoring with git's own commands would destroy something.

use super::session::Session;
use crate::support::World;

#[test]
fn a_file_that_is_ignored_now_is_saved_before_it_is_overwritten() {
    let world = World::new();
    let session = Session::stopped(&world);
    session.sh("echo old > .env");
    session.round_trip("echo .env > .gitignore; echo new > .env");
}

#[test]
fn a_folder_in_a_files_way_is_saved_with_its_ignored_files() {
    let world = World::new();
    world.commit(".gitignore", "*.log\ncache/\n");
    let session = Session::stopped(&world);
    session.round_trip(
        "rm README.md; mkdir -p README.md/cache/deep README.md/empty
         echo kept | tee README.md/plain README.md/run.log README.md/cache/deep/file",
    );
}

#[test]
fn a_nested_repository_in_a_files_way_stops_the_restore() {
    let world = World::new();
    let session = Session::stopped(&world);
    session.sh("rm README.md; git init -q README.md; echo new > other
                git -C README.md commit -q --allow-empty -m precious");
    let before = session.files();
    session.tutti(&["restore", "1"]).exits(1).says("README.md/.git: a nested repository");
    session.assert_has(&before, "after the refusal");
    assert_eq!(session.checkpoints().len(), 1);
}

#[test]
fn a_file_whose_ignore_rule_a_restore_removes_survives_going_back_and_forth() {
    let world = World::new();
    let session = Session::stopped(&world);
    session.sh("echo .env > .gitignore; echo secret > .env");
    let (with_rule, before) = (session.checkpoint(), session.files());
    session.tutti(&["restore", "1"]).ok();
    assert_eq!(session.sh("ls -A"), ".env\n.git\nREADME.md");
    session.tutti(&["restore", &with_rule]).ok();
    session.assert_has(&before, "with the rule back");
}

#[test]
fn a_link_in_a_folders_place_is_replaced_and_never_followed() {
    let world = World::new();
    world.commit("folder/deep/file", "ours\n");
    world.write(world.home.join("outside/deep/file"), "theirs\n");
    let outside = super::files::read(&world.home.join("outside"));
    let session = Session::stopped(&world);
    session.round_trip(
        "rm -r folder README.md; ln -s ~/outside folder; ln -s ~/outside/deep/file README.md",
    );
    session.tutti(&["restore", "1", "--", "folder/deep/file"]).ok();
    assert_eq!(session.sh("test ! -L folder; cat folder/deep/file"), "ours");
    assert_eq!(super::files::read(&world.home.join("outside")), outside);
}

#[test]
fn a_hard_link_is_replaced_and_never_written_through() {
    let world = World::new();
    let session = Session::stopped(&world);
    session.round_trip("echo theirs > ~/outside; ln -f ~/outside README.md");
    assert_eq!(world.read(world.home.join("outside")), "theirs\n");
}

#[test]
fn a_nested_repository_that_the_checkpoint_lacks_keeps_its_history() {
    let world = World::new();
    let session = Session::stopped(&world);
    session.sh("git init -q nested; cd nested; echo one > file; git add .; git commit -qm precious
                echo uncommitted > file");
    let before = session.files();
    session.tutti(&["restore", "1"]).ok().says("kept the git history in nested");
    assert_eq!(session.sh("git -C nested log --format=%s"), "precious");
    session.tutti(&["undo"]).ok();
    session.assert_has(&before, "after undo");
}

#[test]
fn in_a_merge_or_rebase_the_conflict_is_saved_and_git_stays_where_it_was() {
    let world = World::new();
    world
        .sh("git switch -qc other; echo other > README.md; git commit -qam other; git switch -q -")
        .ok();
    let session = Session::stopped(&world);
    session.sh("echo ours > README.md; git commit -qam ours");
    for operation in ["merge", "rebase"] {
        session.sh(&format!("! git {operation} other; grep '<<<<<<<' README.md"));
        session.round_trip("echo resolved > README.md");
        session.tutti(&["restore", "1"]).ok().says(&format!("in the middle of a {operation}"));
        session.sh(&format!("git add README.md; git {operation} --abort; git checkout -q ."));
    }
}

#[test]
fn later_untracked_files_go() {
    let world = World::new();
    Session::stopped(&world).round_trip("mkdir -p new/deep; echo new | tee later new/deep/file");
}

#[test]
fn the_index_stays_as_it_is() {
    let world = World::new();
    let session = Session::stopped(&world);
    session.sh("echo staged > README.md; git add README.md; echo unstaged > README.md");
    session.tutti(&["restore", "1"]).ok();
    assert_eq!(session.sh("git show :README.md; cat README.md"), "staged\nhello");
}

#[test]
fn paths_limit_a_restore_and_its_undo() {
    let world = World::new();
    world.commit("src/a", "a\n");
    let session = Session::stopped(&world);
    session.sh("echo edit | tee README.md src/a src/new");
    world.tutti(&["restore", "1", "--", "."]).at(session.path.join("src")).ok();
    assert_eq!(session.sh("cat README.md src/*; echo later > README.md"), "edit\na");
    session.tutti(&["undo"]).ok();
    assert_eq!(session.sh("cat README.md src/*"), "later\nedit\nedit");

    let before = session.files();
    session.tutti(&["restore", "1", "--", "src", "typo"]).exits(1).says("typo is in neither");
    session.tutti(&["restore", "1", "--", "../up"]).exits(1).says("outside the worktree");
    session.tutti(&["restore", "99"]).exits(1).says("there is no checkpoint 99");
    session.assert_has(&before, "after the refusals");
}

#[test]
fn an_undo_can_be_undone() {
    let world = World::new();
    let session = Session::stopped(&world);
    session.tutti(&["undo"]).exits(1).says("no restore to take back");
    let start = session.files();
    session.round_trip("echo edit > README.md; echo new > new");
    session.tutti(&["undo"]).ok();
    session.assert_has(&start, "after the second undo");
}

#[test]
fn archive_keeps_small_ignored_files_and_names_the_folders_that_it_drops() {
    let world = World::new();
    world.commit(".gitignore", ".env\nbuild/\n*.log\n");
    let session = Session::stopped(&world);
    session.sh("echo secret > .env; chmod 600 .env; mkdir -m 700 logs; echo line > logs/run.log");
    let kept = session.files();
    session.sh("mkdir build; echo made > build/out");
    session.tutti(&["archive"]).ok().says("dropped the ignored folders: build");
    assert!(!session.path.exists());
    session.tutti(&["unarchive"]).ok();
    session.assert_has(&kept, "after unarchive");
}
