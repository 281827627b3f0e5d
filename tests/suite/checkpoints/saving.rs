//! The cases in which `git add -A` on a temporary index would miss or change something.

use super::files;
use super::session::{Session, add_submodule};
use crate::support::{World, as_ordinary_user};

#[test]
fn a_same_size_edit_right_after_the_index_was_written() {
    let world = World::new();
    let session = Session::stopped(&world);
    session.sh("echo one > README.md; git add README.md; echo two > README.md");
    session.round_trip("echo six > README.md; git add README.md; echo ten > README.md");
}

#[test]
fn a_same_size_edit_with_the_time_put_back() {
    let world = World::new();
    world.git(&["config", "core.trustctime", "false"]);
    for session in [Session::stopped(&world), Session::running_as(&world, "watched")] {
        session.round_trip(
            "touch -r README.md ~/then; echo HELLO 1<> README.md; touch -r ~/then README.md",
        );
    }
}

#[test]
fn files_that_git_is_told_to_overlook() {
    let world = World::new();
    world.commit("skipped", "one\n");
    let session = Session::stopped(&world);
    session.sh("git update-index --assume-unchanged README.md
                git update-index --skip-worktree skipped
                echo edit >> README.md; echo edit >> skipped");
    session.round_trip("echo more >> README.md; echo more >> skipped");
}

#[test]
fn ignored_files_that_are_committed_or_only_staged() {
    let world = World::new();
    world.commit(".gitignore", "*.log\nout/\n");
    world.commit("committed.log", "one\n");
    let session = Session::stopped(&world);
    session.sh("mkdir out; echo one | tee staged.log out/staged; git add -f staged.log out/staged");
    session.round_trip("echo two | tee committed.log staged.log out/staged");
}

#[test]
fn a_sparse_checkout_has_no_deletions_and_takes_files_outside_its_cone() {
    let world = World::new();
    world.commit("near/file", "near\n");
    world.commit("far/file", "far\n");
    world.git(&["sparse-checkout", "set", "--sparse-index", "near"]);
    world.write("near/file", "edited\n");
    world.tutti(&["start", "work", "--with-changes", "--", "true"]).ok();
    let session = Session::named(&world, "work");
    assert_eq!(session.sh("git status --short"), " M near/file");
    session.round_trip("mkdir elsewhere; echo new | tee elsewhere/file far/new");
    session.tutti(&["export", &session.checkpoint(), "exported"]).ok();
    assert_eq!(
        world.git(&["diff", "--name-status", "main", "exported"]),
        "A\telsewhere/file\nA\tfar/new\nM\tnear/file"
    );
    assert!(!world.repo.join("far").exists());
}

#[test]
fn line_endings_and_ident_are_kept_as_they_are() {
    let world = World::new();
    world.commit(
        ".gitattributes",
        "auto text=auto\nid ident\nwide working-tree-encoding=UTF-16LE\n",
    );
    world.commit("auto", "a\nb\n");
    world.commit("id", "$Id$\n");
    world.commit("wide", b"a\0");
    world.git(&["config", "core.autocrlf", "true"]);
    let session = Session::stopped(&world);
    assert_eq!(world.read(session.path.join("auto")), "a\r\nb\r\n");
    session.round_trip(r"printf 'a\r\nb\n' | tee auto README.md; echo '$Id: x $' > id; rm wide");
    session.round_trip(r"printf 'a\nb\n' | tee auto README.md; echo '$Id: y $' > id");
}

#[test]
fn safecrlf_cannot_stop_a_checkpoint() {
    let world = World::new();
    world.sh("git config core.autocrlf input; git config core.safecrlf true").ok();
    let session = Session::stopped(&world);
    session.sh(r"printf 'a\r\nb\n' > mixed; ! git add mixed");
    session.round_trip("rm mixed");
}

#[test]
fn lfs_content_outlives_its_lfs_object() {
    let world = World::new();
    world.sh("git lfs install; git lfs track '*.bin'; git add .gitattributes").ok();
    world.commit("model.bin", "weights 1\n");
    let session = Session::stopped(&world);
    assert_eq!(session.sh("cat model.bin"), "weights 1");
    session.sh("echo weights 2 > model.bin; git add model.bin");
    let second = session.checkpoint();
    session.sh("rm model.bin");
    world.sh("rm -r .git/lfs .git/tutti/sessions/work.git/lfs").ok();
    for (id, content) in [("1", "weights 1"), (&second, "weights 2")] {
        session.tutti(&["restore", id]).ok();
        assert_eq!(session.sh("cat model.bin"), content);
    }
}

#[test]
fn edits_and_new_files_in_a_submodule() {
    let world = World::new();
    add_submodule(&world);
    let session = Session::stopped(&world);
    session.round_trip("echo two > lib/lib.txt; echo new > lib/new");
    session.round_trip("rm lib/lib.txt lib/new");
}

#[test]
fn nested_repositories_with_and_without_commits() {
    let world = World::new();
    let session = Session::stopped(&world);
    session.sh("git init -q unborn; git init -q born; echo one | tee unborn/file born/file
                git -C born add .; git -C born commit -qm one");
    session.round_trip("echo two | tee unborn/file born/file README.md");
}

#[test]
fn the_executable_bit_without_core_filemode() {
    let world = World::new();
    world.git(&["config", "core.fileMode", "false"]);
    Session::stopped(&world).round_trip("chmod +x README.md");
}

#[test]
fn a_split_index_is_read_and_gets_no_new_file() {
    let world = World::new();
    world.commit(".gitignore", "*.log\n");
    world.sh("git config core.splitIndex true; git update-index --split-index").ok();
    let session = Session::stopped(&world);
    session.sh("echo one > staged.log; git -c core.splitIndex=true add -f staged.log");
    let before = session.git_state();
    assert!(before.keys().any(|path| path.to_string_lossy().starts_with("sharedindex.")));
    session.round_trip("echo two > staged.log");
    files::assert_same(&session.git_state(), &before, "in the git directory");
}

#[test]
fn odd_names() {
    let world = World::new();
    let session = Session::stopped(&world);
    let write = |content: &str| {
        format!(
            r#"for name in "$(printf 'caf\351')" "$(printf 'a\nb')" -n ':(glob)*' 'a\b' ' ' .GIT~1
               do echo {content} > "./$name"; done"#
        )
    };
    session.round_trip(&write("one"));
    session.round_trip(&write("two"));
    let restored = session.tutti(&["restore", "1", "--json", "--", ":(glob)*", "-n"]).json();
    assert_eq!(restored["removed"], serde_json::json!(["-n", ":(glob)*"]));
}

#[test]
fn empty_folders_and_all_permission_bits() {
    as_ordinary_user(|| {
        let world = World::new();
        let session = Session::stopped(&world);
        session.round_trip(
            "mkdir -p empty/inside closed; echo key | tee key tool closed/file; ln -s /nowhere link
             chmod 600 key; chmod 4711 tool; chmod 400 closed/file; chmod 555 closed; chmod 1770 empty",
        );
        session.round_trip("chmod 600 closed/file; echo other > closed/file; chmod 644 key");
        session.round_trip("chmod 700 closed; rm -r ./*");
    });
}

#[test]
fn pipes_and_unreadable_files_are_named_and_left_alone() {
    as_ordinary_user(|| {
        let world = World::new();
        let session = Session::stopped(&world);
        session.sh("mkfifo pipe; echo secret > closed; chmod 0 closed");
        session.tutti(&["checkpoint"]).ok().says("pipe: a pipe").says("closed: no permission");
        session.tutti(&["restore", "1"]).ok();
        assert_eq!(session.sh("test -p pipe; chmod 600 closed; cat closed"), "secret");
    });
}

#[test]
fn no_hook_runs_and_no_identity_is_needed() {
    let world = World::new();
    let session = Session::stopped(&world);
    let marker = world.top.join("hook ran");
    for git_dir in [world.repo.join(".git"), session.git_dir()] {
        for hook in ["post-index-change", "reference-transaction", "post-checkout"] {
            let script = format!("#!/bin/sh\ntouch '{}'\n", marker.display());
            world.write(git_dir.join("hooks").join(hook), script);
        }
    }
    world.write(world.home.join(".gitconfig"), "[user]\nuseConfigOnly = true\n");
    session.round_trip("echo edit > README.md");
    assert!(!marker.exists());
}
