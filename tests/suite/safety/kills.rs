//! After `kill -9` at any step, the next command works and nothing that was acknowledged is lost.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::killer::at_each_step;
use super::{assert_sound, comments, field_of_each};
use crate::checkpoints::files::Files;
use crate::checkpoints::session::{Session, add_submodule};
use crate::support::{World, eventually, is_long};

#[track_caller]
fn assert_all_restore(session: &Session, checkpoints: &[(String, Files)]) {
    for (id, files) in checkpoints {
        session.tutti(&["restore", id]).ok();
        session.assert_has(files, &format!("at checkpoint {id}"));
    }
}

#[test]
fn start() {
    let world = World::new();
    world.commit(".gitignore", ".env\n");
    world.write(".env", "secret\n");
    world.approved_config("[setup]\ncopy = ['.env']\nrun = 'echo made > made'\n");
    at_each_step(&world, |killer, round| {
        let name = format!("s{round}");
        let start = ["start", &name, "--detach", "--", "sh", "-c", "echo agent > README.md"];
        killer.run(&start);
        world.git(&["status"]);
        let again = world.tutti(&start).outcome();
        if again.code != 0 {
            again.says(&format!("git tutti resume -s {name}"));
            world.tutti(&["stop", "-s", &name]).ok();
            if world.listed(&name)["state"] == "failed" {
                world.tutti(&["setup", "-s", &name]).ok();
            }
            world.tutti(&["resume", "-s", &name]).ok();
        }
        let session = Session::named(&world, &name);
        session.tutti(&["wait"]).ok();
        session.tutti(&["restore", "1"]).ok();
        assert_eq!(session.sh("cat README.md; git status -s -- .env"), "hello");
        session.tutti(&["archive"]).ok();
        world.tutti(&["prune", "--yes"]).ok();
        assert_eq!(world.git(&["for-each-ref", "--format=%(refname)"]), "refs/heads/main");
    });
    assert_eq!(world.git(&["worktree", "list"]).lines().count(), 1);
    assert_sound(&world);
}

#[test]
fn a_lock_that_a_killed_git_left_in_the_project_is_named() {
    let world = World::new();
    let steps = [
        ("refs/heads/tutti/one.lock", &["start", "one", "--", "true"][..]),
        ("", &["archive"]),
        ("packed-refs.lock", &["prune", "--yes"]),
    ];
    for (lock, command) in steps {
        if !lock.is_empty() {
            world.write(format!(".git/{lock}"), "");
            world.tutti(command).exits(1).says(lock).says("Another git process");
            world.sh(&format!("rm .git/{lock}")).ok();
        }
        world.tutti(command).ok();
    }
    assert_eq!(world.git(&["for-each-ref", "--format=%(refname)"]), "refs/heads/main");
    assert_sound(&world);
}

#[test]
fn checkpoint() {
    let world = World::new();
    let (session, mut taken) = (Session::stopped(&world), Vec::new());
    at_each_step(&world, |killer, round| {
        session.sh(&format!("mkdir -p folder; echo {round} | tee README.md folder/{round}"));
        killer.run(&["checkpoint"]);
        taken.push((session.checkpoint(), session.files()));
    });
    assert_all_restore(&session, &taken);
    let ids = session.checkpoints().into_iter().map(|one| one["id"].as_u64().unwrap());
    assert!(ids.zip(1..).all(|(id, position)| id == position));
    assert_sound(&world);
}

/// Gives two states that differ in every way, with a checkpoint of the first.
fn far_apart(session: &Session) -> (String, Files, Files) {
    session.sh("mkdir closed was-folder; for n in $(seq 9); do echo old > $n; done
                echo old | tee .env was-file was-folder/file closed/file gone; chmod 555 closed");
    let (id, old) = (session.checkpoint(), session.files());
    session.sh("rm -r was-* gone; mkdir was-file added; ln -s 1 was-folder; chmod 700 1
                printf '.env\n*.log\n' > .gitignore; chmod 644 closed/file
                echo new | tee ? .env was-file/run.log added/file closed/file");
    (id, old, session.files())
}

#[test]
fn restore_can_be_finished_or_undone() {
    let world = World::new();
    let session = Session::stopped(&world);
    let (id, old, new) = far_apart(&session);
    at_each_step(&world, |killer, round| {
        killer.run(&["restore", &id]);
        let now = session.files();
        if round % 2 == 0 && now != old {
            session.tutti(&["restore", &id]).ok();
            session.assert_has(&old, "after restoring again");
        }
        if session.files() != new {
            session.tutti(&["undo"]).ok();
            session.assert_has(&new, "after undo");
        }
        // A restore that ends lets the next round begin afresh.
        session.tutti(&["restore", &session.checkpoint()]).ok();
    });
    assert_sound(&world);
}

#[test]
fn undo_can_be_finished() {
    let world = World::new();
    let session = Session::stopped(&world);
    let (id, _, new) = far_apart(&session);
    at_each_step(&world, |killer, _| {
        session.tutti(&["restore", &id]).ok();
        if !killer.run(&["undo"]) && session.files() != new {
            session.tutti(&["undo"]).ok();
        }
        session.assert_has(&new, "after undo");
    });
}

#[test]
fn archive_and_unarchive() {
    let world = World::new();
    add_submodule(&world);
    world.commit(".gitignore", ".env\n");
    let session = Session::stopped(&world);
    for killed in ["archive", "unarchive"] {
        at_each_step(&world, |killer, round| {
            session.sh(&format!("echo {killed} {round} | tee .env new lib/lib.txt"));
            let files = session.files();
            if killed == "unarchive" {
                session.tutti(&["archive"]).ok();
            }
            killer.run(&[killed]);
            if round % 2 == 0 {
                session.tutti(&["archive"]).ok();
            }
            if world.listed("work")["state"] != "stopped" {
                session.tutti(&["unarchive"]).ok();
            }
            session.assert_has(&files, "after unarchive");
            assert_eq!(session.sh("git status -s"), " m lib\n?? new");
        });
    }
    world.tutti(&["prune"]).ok();
    assert_eq!(world.sh("find ~/.local -path '*/trash/*'").ok().stdout, "");
    assert_sound(&world);
}

#[test]
fn approve() {
    let world = World::new();
    world.write(".git/hooks/post-checkout", "#!/usr/bin/python3\nprint('their hook')\n");
    let status = || world.tutti(&["trust", "status", "--json"]).json();
    let config = |round| world.write("tutti.toml", format!("check.run = 'echo {round}'\n"));
    at_each_step(&world, |killer, round| {
        config(round + 1);
        let digest = status()["digest"].as_str().unwrap().to_owned();
        let is_acknowledged = killer.run(&["trust", "approve", "--digest", &digest]);
        assert!(!is_acknowledged || status()["state"] == "approved");
        config(round);
        assert_ne!(status()["state"], "approved", "an ended consent came back");
        config(round + 1);
        world.approve();
        assert_eq!(status()["state"], "approved");
        let switch = "git switch -q --detach; git switch -q main";
        world.sh(switch).ok().says("their hook");
        world.sh("git tutti uninstall; rm -rf .git/hooks.before-tutti").ok();
    });
    assert_sound(&world);
}

#[test]
fn comments_and_cards() {
    let world = World::new();
    Session::stopped(&world);
    let cards = || field_of_each(&world.tutti(&["card", "list", "--json"]).json(), "title");
    let lists: [(_, &dyn Fn() -> Vec<String>); 2] =
        [(["comment", "README.md:1"], &|| comments(&world, "work")), (["card", "add"], &cards)];
    for ([command, argument], list) in lists {
        at_each_step(&world, |killer, round| {
            let (mut expected, text) = (list(), format!("number {round}"));
            if killer.run(&[command, argument, &text]) || list() != expected {
                expected.push(text);
            }
            world.tutti(&[command, argument, "acknowledged"]).ok();
            expected.push("acknowledged".into());
            assert_eq!(list(), expected);
        });
    }
    assert_sound(&world);
}

#[test]
fn send() {
    let world = World::new();
    world.user_config(
        r#"[agents.ear]
reports_turns = true
command = ["sh", "-c", 'e="git tutti event"; $e done; while read -r line; do $e prompt "$line"; echo "$line" >> heard; $e done; done']"#,
    );
    world.tutti(&["start", "work", "--detach", "--agent", "ear"]).ok();
    let session = Session::named(&world, "work");
    let times_heard = |text: &str| session.sh("cat heard").matches(text).count();
    at_each_step(&world, |killer, round| {
        let (first, second) = (format!("first {round}."), format!("second {round}."));
        session.tutti(&["comment", "README.md:1", &first]).ok();
        killer.run(&["send"]);
        session.tutti(&["send", "--comments", &second]).outcome();
        session.tutti(&["send", "--wait", "the end"]).ok();
        assert_eq!(times_heard(&first), 1);
    });
    assert_sound(&world);
}

#[test]
fn packing() {
    let world = World::new();
    let (session, mut taken) = (Session::stopped(&world), Vec::new());
    for turn in 0..30 {
        session.sh(&format!("echo {turn} | tee README.md file-{}", turn % 3));
        taken.push((session.checkpoint(), session.files()));
    }
    taken.drain(1..29);
    world.sh("cp -a .git/tutti/store ../unpacked").ok();
    at_each_step(&world, |killer, round| {
        let fresh = "cd .git/tutti; rm -rf store; cp -a ../../../unpacked store";
        world.sh(&format!("{fresh}; echo {round} > store/generation")).ok();
        killer.run(&["checkpoint", "-m", "the one too many"]);
        assert_all_restore(&session, &taken);
        let packs = world.sh("ls .git/tutti/store/objects/pack/*.idx").ok().stdout;
        assert!(round > 0 || packs.lines().count() < 9, "it did not pack");
    });
    assert_sound(&world);
}

#[test]
fn prune() {
    let world = World::new();
    let kept = Session::stopped(&world);
    kept.sh("echo shared > shared");
    let taken = [(kept.checkpoint(), kept.files())];
    at_each_step(&world, |killer, round| {
        world.session_running("old", &format!("echo shared > shared; echo {round} > own"));
        world.tutti(&["archive", "-s", "old"]).ok();
        killer.run(&["prune", "--yes"]);
        if world.tutti(&["unarchive", "-s", "old"]).outcome().code == 0 {
            assert_eq!(Session::named(&world, "old").sh("cat own"), round.to_string());
            world.tutti(&["archive", "-s", "old"]).ok();
        }
        world.tutti(&["prune", "--yes"]).ok();
        kept.sh("rm shared");
        assert_all_restore(&kept, &taken);
    });
    assert_sound(&world);
}

#[test]
fn the_supervisor_in_the_middle_of_checkpoints() {
    let world = World::new();
    let (session, mut taken) = (Session::running_as(&world, "work"), Vec::new());
    for round in 0..if is_long() { 60 } else { 4 } {
        let status = session.tutti(&["status", "--json"]).json();
        let (pid, begun) = (status["supervisor_pid"].as_u64().unwrap(), AtomicUsize::new(0));
        std::thread::scope(|scope| {
            scope.spawn(|| {
                eventually("checkpoints are under way", || begun.load(Ordering::Relaxed) > 0);
                world.sh(&format!("kill -9 {pid}")).ok();
            });
            for turn in 0..4 {
                session.sh(&format!("echo {round} {turn} > README.md"));
                begun.fetch_add(1, Ordering::Relaxed);
                let outcome = session.tutti(&["checkpoint", "--json"]).outcome();
                if outcome.code != 0 {
                    outcome.says("git tutti resume -s work");
                    continue;
                }
                let answer: serde_json::Value = serde_json::from_str(&outcome.stdout).unwrap();
                taken.push((answer["id"].to_string(), session.files()));
            }
        });
        world.wait_for_state("work", "stopped");
        session.resume();
    }
    assert_all_restore(&session, &taken);
    assert_sound(&world);
}
