//! Losses that users of similar tools have reported.

use serde_json::json;

use super::session::{Session, add_submodule};
use crate::support::World;

#[test]
fn what_a_script_wrote_after_the_checkpoint_is_back_after_undo() {
    let world = World::new();
    world.commit("train.sh", "#!/bin/sh\nmkdir results\nseq 100000 > results/run.csv\n");
    Session::running_as(&world, "work").round_trip("./train.sh");
}

#[test]
fn an_older_gitignore_does_not_delete_the_folder_that_the_newer_one_ignored() {
    let world = World::new();
    world.commit(".gitignore", "*.log\n");
    let session = Session::stopped(&world);
    session.sh("echo data/ >> .gitignore; mkdir data; echo precious > data/set");
    session.checkpoint();
    session.tutti(&["restore", "1"]).ok();
    assert_eq!(session.sh("cat .gitignore data/set"), "*.log\nprecious");
}

#[test]
fn a_file_that_the_checkpoint_lacks_goes_while_commits_and_staged_hunks_stay() {
    let world = World::new();
    let session = Session::stopped(&world);
    session.sh("echo new > later; git add later; git commit -qm 'Add later'
                echo hunk >> README.md; git add README.md");
    let git = || session.sh("git rev-parse HEAD; git diff --cached");
    let before = git();
    session
        .tutti(&["restore", "1"])
        .ok()
        .says("later commits stay on the branch")
        .says("Add later");
    assert_eq!(session.sh("ls"), "README.md");
    assert_eq!(git(), before);
    assert_eq!(world.git(&["log", "-1", "--format=%s", "tutti/work"]), "Add later");
}

#[test]
fn a_huge_file_is_skipped_once_left_alone_and_never_dropped_silently() {
    let world = World::new();
    let session = Session::stopped(&world);
    session.sh("truncate -s 101M huge");
    session.tutti(&["checkpoint"]).ok().says("checkpoints skip huge");
    session.sh("echo edit > README.md");
    session.tutti(&["checkpoint"]).ok().never_says("huge");
    assert_eq!(session.checkpoints()[2]["skipped"], json!(["huge"]));

    session.tutti(&["restore", "1"]).ok();
    session.tutti(&["archive"]).exits(1).says("huge: larger than").says("--discard");
    session.sh("mv huge README.md");
    session.tutti(&["checkpoint"]).ok();
    session.sh("mv README.md huge; echo small > notes");
    let small = session.checkpoint();
    session.sh("mv huge notes");
    session.tutti(&["restore", &small]).exits(1).says("notes: larger than");
    assert_eq!(session.sh("wc -c < notes"), (101 << 20).to_string());
    session.tutti(&["archive", "--discard"]).ok().says("discarded: notes");
}

#[test]
fn a_linked_node_modules_is_in_no_diff_checkpoint_or_commit() {
    let world = World::new();
    world.commit(".gitignore", "node_modules/\n");
    world.commit("tutti.toml", "[setup]\nlink = ['node_modules']\n");
    world.write("node_modules/left-pad/index.js", "pad\n");
    world.approve();
    let session = Session::stopped(&world);
    session.sh("test -L node_modules; echo edit > README.md");
    session.tutti(&["export", &session.checkpoint(), "exported"]).ok();
    assert_eq!(session.tutti(&["diff", "--name-only"]).ok().stdout, "README.md\n");
    session.tutti(&["commit", "-m", "All"]).ok();
    session.sh("git add -A; git commit -q --allow-empty -m 'All by hand'");
    for branch in ["exported", "tutti/work"] {
        assert_eq!(world.git(&["diff", "--name-only", "main", branch]), "README.md");
    }
    session.sh("rm node_modules");
    assert_eq!(session.tutti(&["checkpoint", "--json"]).json()["created"], false);
}

#[test]
fn unpushed_work_in_a_submodule_survives_archive() {
    let world = World::new();
    add_submodule(&world);
    let session = Session::stopped(&world);
    session.sh("cd lib; echo two > lib.txt; git commit -qam unpushed; echo three > lib.txt");
    let before = session.files();
    session.tutti(&["archive"]).ok();
    session.tutti(&["unarchive"]).ok();
    session.assert_has(&before, "after unarchive");
    assert_eq!(session.sh("cd lib; git log -1 --format=%s; git status -s"), "unpushed\n M lib.txt");
}

#[test]
fn a_nested_repository_is_archived_only_when_given_up() {
    let world = World::new();
    let session = Session::stopped(&world);
    session.sh("git init -q nested; git -C nested commit -q --allow-empty -m precious");
    session.tutti(&["archive"]).exits(1).says("nested/.git: a nested repository's history");
    assert_eq!(session.sh("git -C nested log --format=%s"), "precious");
}
