//! Turns, their checkpoints, interrupts and resuming.

use super::{Desk, for_agents};

for_agents!(two_turns_are_restored_and_the_restore_undone: claude, codex);
fn two_turns_are_restored_and_the_restore_undone(desk: Desk) {
    let prompts = [
        "First {{write one.txt 1}} {{say wrote-one}}",
        "Second {{write two.txt 2}} {{say wrote-two}}",
    ];
    let terminal =
        desk.world.terminal(&format!("git tutti start one --agent {} --access edit", desk.agent));
    terminal.wait_for("for shortcuts");
    for (prompt, answer) in prompts.iter().zip(["wrote-one", "wrote-two"]) {
        desk.reaches("idle");
        terminal.paste(prompt);
        terminal.wait_for(prompt);
        desk.press(&terminal, "Enter", || desk.model.has_seen(prompt));
        // The prompt holds the answer too, and Codex may repeat the prompt as a title.
        let asked = format!("say {answer}");
        terminal.wait_until(answer, |screen| screen.replace(&asked, "").contains(answer));
    }
    desk.reaches("idle");
    assert_eq!(desk.labels()[1..], prompts);
    desk.world.tutti(&["wait"]).ok().says("wrote-two");

    let first = desk.world.tutti(&["checkpoints", "--json"]).json()[1]["id"].to_string();
    desk.world.tutti(&["restore", &first]).ok();
    assert_eq!(desk.world.read(desk.file("one.txt")), "1\n");
    assert!(!desk.file("two.txt").exists());
    desk.world.tutti(&["undo"]).ok();
    assert_eq!(desk.world.read(desk.file("two.txt")), "2\n");
    let status = desk.world.program("git").args(&["status", "--porcelain"]).at(desk.file("")).ok();
    assert_eq!(status.stdout, "?? one.txt\n?? two.txt\n", "the agent left files of its own");

    // In a terminal with colours, Codex draws another input than when it starts detached.
    terminal.type_text("draft");
    terminal.wait_for("draft");
    desk.send("Third {{fail}}");
    terminal.keys(&["C-u"]);
    desk.reaches("failed");
    assert!(desk.model.has_seen("Third") && !desk.model.has_seen("draftThird"));
}

for_agents!(the_state_follows_errors_and_interrupts_that_fire_no_hook: claude, codex);
fn the_state_follows_errors_and_interrupts_that_fire_no_hook(desk: Desk) {
    desk.start(&["--access", "edit", "-p", "Break {{write before-error.txt x}} {{fail}}"]);
    desk.reaches("failed");
    desk.world.tutti(&["wait"]).exits(1).says("scripted failure");

    desk.turn("{{write before-esc.txt x}} {{hold}}", "working");
    desk.until("the file is written", || desk.file("before-esc.txt").exists());
    let terminal = desk.attach();
    terminal.wait_for("esc to interrupt");
    desk.press(&terminal, "Escape", || desk.state() == "idle");
    let labels = desk.labels();
    assert!(labels[1].starts_with("Break") && labels[2].contains("before-esc"), "{labels:?}");
}

for_agents!(restore_interrupts_the_turn_and_ends_its_commands: claude, codex);
fn restore_interrupts_the_turn_and_ends_its_commands(desk: Desk) {
    let scribble = "#!/bin/sh\nwhile :; do echo x >> \"$1\"; sleep 0.1; done\n";
    desk.world.commit("scribble", scribble);
    let background = if desk.is_claude() {
        r#"{{tool Bash {"command":"./scribble background.txt","run_in_background":true} }}"#
    } else {
        r#"{{tool exec_command {"cmd":"./scribble background.txt","yield_time_ms":300} }}"#
    };
    let detached = "{{run setsid ./scribble detached.txt >/dev/null 2>&1 </dev/null & sleep 0.5}}";
    desk.start(&[
        "--access",
        "full",
        "-p",
        &format!("Go {background} {detached} {{{{run ./scribble front.txt}}}}"),
    ]);
    let names = ["background.txt", "detached.txt", "front.txt"];
    desk.until("all three commands run", || names.iter().all(|name| desk.file(name).exists()));

    let start = desk.world.tutti(&["checkpoints", "--json"]).json()[0]["id"].to_string();
    desk.world.tutti(&["restore", &start]).exits(1).says("--interrupt");
    desk.world.tutti(&["restore", &start, "--interrupt"]).ok();
    assert_eq!(desk.state(), "idle");

    desk.turn("{{run sleep 0.5}}", "idle");
    assert!(names.iter().all(|name| !desk.file(name).exists()), "a command outlived the interrupt");
    let told = desk.model.requests().iter().any(|request| {
        request
            .body
            .to_string()
            .split(r#""text":"#)
            .any(|text| text.contains("restored") && text.contains("front.txt"))
    });
    assert!(told, "the agent was not told what was undone");

    desk.turn("{{hold}}", "working");
    desk.world.tutti(&["interrupt"]).ok();
    assert_eq!(desk.state(), "idle");
    desk.turn("Still there? {{say yes}}", "idle");
}

for_agents!(a_stopped_session_continues_its_conversation: claude, codex);
fn a_stopped_session_continues_its_conversation(desk: Desk) {
    desk.start(&[]);
    desk.reaches("idle");
    desk.world.tutti(&["stop"]).ok();
    // Nothing was said yet, so there is no conversation for the agent to find.
    desk.world.tutti(&["resume", "--detach"]).ok();
    desk.turn("Remember the heron", "idle");
    desk.world.tutti(&["stop"]).ok();

    desk.turn("{{write asked.txt x}}", "needs-you");
    let heard = desk.model.user_texts();
    assert_eq!(heard.iter().filter(|text| text.contains("heron")).count(), 1, "{heard:?}");
    assert!(!desk.file("asked.txt").exists());
}
