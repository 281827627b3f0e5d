//! A card's way across the board.

use std::process::Stdio;

use serde_json::json;

use super::{ASK, world};
use crate::support::{World, eventually};

fn with_check(command: &str) -> World {
    let world = world();
    world.approved_config(&format!("[check]\nrun = '{command}'\n"));
    world
}

#[test]
fn cards_are_kept_in_the_store_and_their_text_stays_text() {
    let world = World::new();
    assert_eq!(world.tutti(&["card", "list", "--json"]).json(), json!([]));
    world.tutti(&["card", "add", " ", "--body", "Details"]).exits(1).says("the title is empty");
    world
        .tutti(&["card", "add", "x", "--body", "-"])
        .input("y".repeat(200_000))
        .exits(1)
        .says("over 100 KiB");
    let card = world.tutti(&["card", "add", "Fix\x1b[2J 日本語", "--json"]).json();
    let expected =
        json!({"id": 1, "column": "todo", "origin": "local", "session": null, "report": null});
    expected
        .as_object()
        .unwrap()
        .iter()
        .for_each(|(key, value)| assert_eq!(card.get(key), Some(value)));
    for command in [&["card", "list"][..], &["card", "show", "1"]] {
        world.tutti(command).ok().says(r"Fix\u{1b}[2J 日本語").never_says("\x1b");
    }
    world.tutti(&["card", "approve", "1"]).exits(1).says("has not been started");
    world.tutti(&["card", "return", "1", "again"]).exits(1).says("git tutti card start 1");
    world.tutti(&["card", "remove", "1"]).ok();
    world.tutti(&["card", "show", "1"]).exits(1).says("there is no card 1");

    world.sh("for n in 1 2 3 4 5 6 7 8; do git tutti card add \"card $n\" & done; wait").ok();
    let cards = world.tutti(&["card", "list", "--json"]).json();
    let ids: Vec<_> =
        cards.as_array().unwrap().iter().map(|card| card["id"].as_u64().unwrap()).collect();
    assert_eq!(ids, [2, 3, 4, 5, 6, 7, 8, 9]);
    assert_eq!(world.git(&["for-each-ref", "--format=%(refname)"]), "refs/heads/main");
}

#[test]
fn a_card_is_checked_sent_back_approved_and_reopened_by_later_changes() {
    let world = with_check("grep good notes.txt || { echo not good yet; exit 4; }");
    let main = world.git(&["rev-parse", "main"]);
    world.add_card("Write notes", "echo bad > notes.txt");
    world.tutti(&["card", "start", "1"]).ok().says("write-notes");
    let card = world.card_once(1, "column", "review");
    assert_eq!(card["report"], "I did as asked.");
    assert_eq!(
        card["outcome"]["check"],
        json!({"result": "failed", "code": 4, "output": "not good yet"})
    );
    world.tutti(&["card", "show", "1"]).ok().says("1 file, +1 -0");
    world.tutti(&["card", "start", "1"]).exits(1).says("already");
    world.tutti(&["card", "return", "1"]).exits(1).says("nothing to send back");
    assert_eq!(world.card(1)["column"], "review");

    let worktree = world.worktree_of("write-notes");
    let script = "run: until [ -e go ]; do sleep 0.1; done; rm go; echo good > notes.txt";
    assert_eq!(world.tutti(&["card", "return", "1", script, "--json"]).json()["column"], "doing");
    world.tutti(&["card", "approve", "1"]).exits(1).says("has not finished");
    world.write(worktree.join("go"), "");
    assert_eq!(world.card_once(1, "column", "review")["outcome"]["check"]["result"], "passed");

    let card = world.tutti(&["card", "approve", "1", "--json"]).json();
    let checkpoints = world.tutti(&["checkpoints", "--json"]).json();
    assert_eq!(card["column"], "done");
    assert_eq!(card["approval"]["by"], "Tester <tester@example.com>");
    assert_eq!(
        card["approval"]["checkpoint"],
        checkpoints.as_array().unwrap().last().unwrap()["id"]
    );
    assert_eq!(
        [world.git(&["rev-parse", "main"]), world.git(&["rev-parse", "tutti/write-notes"])],
        [&*main; 2]
    );

    // Neither a question nor a commit changes the files.
    world.tutti(&["send", "What did you do?"]).ok();
    world.tutti(&["wait"]).ok();
    world.tutti(&["commit", "-m", "Write notes"]).ok();
    world.tutti(&["stop"]).ok();
    assert_eq!(world.card(1)["column"], "done");

    world.write(worktree.join("notes.txt"), "edited\nby hand\n");
    let card = world.card(1);
    assert_eq!((&card["column"], &card["approval"]), (&json!("review"), &json!(null)));
    assert_eq!(
        (&card["outcome"]["outdated"], &card["outcome"]["added"]),
        (&json!(true), &json!(2))
    );
    world.write(worktree.join("unseen.txt"), "slipped in\n");
    world.tutti(&["card", "approve", "1"]).exits(1).says("have changed since");
    world.tutti(&["card", "finish", "1"]).ok().says("failed with exit code 4");
    world.tutti(&["card", "approve", "1"]).ok();
    world.tutti(&["archive"]).ok();
    assert_eq!(world.card(1)["column"], "done");
}

#[test]
fn an_agent_that_waits_or_has_failed_has_not_finished() {
    let world = world();
    world.add_card("Asks", ASK);
    world.add_card("Fails", "false");
    world.add_card("Crashes", "");
    world.add_card("Exits well", "");
    world.tutti(&["card", "start", "1"]).ok();
    world.tutti(&["card", "start", "2"]).ok();
    world.tutti(&["card", "start", "3", "--", "sh", "-c", "exit 7"]).ok();
    world.tutti(&["card", "start", "4", "--", "sh", "-c", "echo \"$TUTTI_PROMPT\" > task"]).ok();
    let halted = [
        ("needs-you", "May I edit?"),
        ("failed", "the command failed"),
        ("failed", "the agent exited with code 7"),
    ];
    for (id, (state, reason)) in (1..).zip(halted) {
        let card = world.card_once(id, "state", state);
        assert_eq!((&card["column"], &card["reason"]), (&json!("doing"), &json!(reason)));
        world.tutti(&["card", "approve", &id.to_string()]).exits(1).says("has not finished");
    }
    world.tutti(&["card", "finish", "1"]).exits(1).says("still being worked on");
    assert_eq!(world.card_once(4, "column", "review")["outcome"]["files"], 1);
    assert!(world.read(world.worktree_of("exits-well").join("task")).starts_with("Exits well\n"));
}

#[test]
fn an_unapproved_check_does_not_run_and_a_failed_start_leaves_the_card_in_todo() {
    let world = world();
    world.commit("tutti.toml", "[check]\nrun = 'touch checked'\n");
    world.add_card("Idle", "true");
    world.tutti(&["card", "start", "1", "--require-setup"]).exits(3);
    world.tutti(&["card", "start", "1", "--base", "nowhere"]).exits(1);
    assert_eq!(world.card(1)["column"], "todo");
    world.tutti(&["card", "start", "1"]).ok();
    let check = &world.card_once(1, "column", "review")["outcome"]["check"];
    assert_eq!(check, &json!({"result": "not-run", "reason": "tutti.toml is not approved"}));
    assert!(!world.worktree_of("idle").join("checked").exists());
}

#[test]
fn stopping_a_session_during_its_check_does_not_strand_the_card() {
    let world = with_check("touch checking; sleep 600");
    world.add_card("Slow", "true");
    world.tutti(&["card", "start", "1"]).ok();
    eventually("the check runs", || world.worktree_of("slow").join("checking").exists());
    world.tutti(&["card", "list"]).ok().says("checking");
    world.tutti(&["stop"]).ok();
    let card = world.card_once(1, "column", "review");
    assert_eq!(
        (&card["outcome"]["check"]["result"], &card["report"]),
        (&json!("not-run"), &json!("I did as asked."))
    );
}

#[test]
fn a_check_by_hand_that_is_cut_off_does_not_strand_the_card() {
    let world = with_check("touch checking; sleep 600");
    world.add_card("Fails", "false");
    world.tutti(&["card", "start", "1"]).ok();
    world.card_once(1, "state", "failed");
    let mut finish = world.program("git-tutti").args(&["card", "finish", "1"]).command;
    let mut finish = finish.stdin(Stdio::null()).stdout(Stdio::null()).spawn().unwrap();
    eventually("the check runs", || world.worktree_of("fails").join("checking").exists());
    assert_eq!(world.card(1)["checking"], true);
    finish.kill().and_then(|()| finish.wait()).unwrap();
    assert_eq!(world.card_once(1, "column", "review")["outcome"]["check"]["result"], "not-run");
}

#[test]
fn a_turn_that_begins_during_a_check_by_hand_keeps_the_card_in_doing() {
    let world = with_check("touch checking; until [ -e go ]; do sleep 0.1; done");
    world.add_card("Fails", "false");
    world.tutti(&["card", "start", "1"]).ok();
    world.card_once(1, "state", "failed");
    let worktree = world.worktree_of("fails");
    std::thread::scope(|scope| {
        let finish = scope.spawn(|| world.tutti(&["card", "finish", "1", "--json"]).json());
        eventually("the check runs", || worktree.join("checking").exists());
        world.tutti(&["send", &format!("run: {ASK}")]).ok();
        world.card_once(1, "state", "needs-you");
        world.write(worktree.join("go"), "");
        assert_eq!(finish.join().unwrap()["column"], "doing");
    });
}

#[test]
fn board_run_keeps_to_its_number_of_jobs() {
    let world = world();
    let held = "until [ -e go ]; do sleep 0.1; done";
    for (title, script) in [("one", held), ("two", held), ("three", "true"), ("four", "false")] {
        world.add_card(title, script);
    }
    std::thread::scope(|scope| {
        let run = scope.spawn(|| world.tutti(&["board", "run", "--jobs", "2"]).exits(1));
        world.card_once(1, "state", "working");
        world.card_once(2, "state", "working");
        assert_eq!(world.card(3)["column"], "todo");
        world.write(world.worktree_of("one").join("go"), "");
        world.card_once(4, "state", "failed");
        assert_eq!(
            [1, 2, 3].map(|id| world.card(id)["column"].clone()),
            ["review", "doing", "review"]
        );
        world.write(world.worktree_of("two").join("go"), "");
        run.join().unwrap().says("card 2 is in review").says("1 card did not finish: 4");
    });
    world.tutti(&["board", "run"]).ok().says("nothing in todo");
}
