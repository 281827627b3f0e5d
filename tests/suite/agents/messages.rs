//! `send`.

use super::{Desk, for_agents};

fn times_heard(desk: &Desk, text: &str) -> usize {
    desk.model.user_texts().iter().map(|heard| heard.matches(text).count()).sum()
}

for_agents!(a_message_waits_for_turns_dialogs_and_drafts: claude, codex);
fn a_message_waits_for_turns_dialogs_and_drafts(desk: Desk) {
    desk.start(&["-p", "Begin {{hold}}"]);
    desk.hears("Begin");
    desk.send("queued-first {{say ok}}");
    desk.send("queued-second {{run touch approved}}");
    desk.model.release();
    desk.hears("queued-second");
    desk.reaches("needs-you");

    desk.send("during-dialog {{say ok}}");
    let terminal = desk.attach();
    terminal.wait_for("1. Yes");
    assert_eq!(desk.state(), "needs-you");
    desk.answer(&terminal, "1. Yes", "Escape");
    desk.hears("during-dialog");
    desk.reaches("idle");
    assert!(!desk.file("approved").exists());

    terminal.type_text("half-typed");
    terminal.wait_for("half-typed");
    desk.world.tutti(&["send", "after-draft {{say ok}}"]).ok().says("Queued");
    terminal.paste(" and finished");
    terminal.wait_for("half-typed and finished");
    desk.press(&terminal, "Enter", || desk.model.has_seen("and finished"));
    desk.hears("after-draft");
    let heard = desk.model.user_texts();
    assert!(heard.iter().any(|text| text.trim() == "half-typed and finished"), "{heard:?}");
    for text in ["queued-first", "queued-second", "during-dialog", "after-draft"] {
        assert_eq!(times_heard(&desk, text), 1, "{text} in {heard:?}");
    }
}

for_agents!(a_message_arrives_whole_and_stays_text: claude, codex);
fn a_message_arrives_whole_and_stays_text(desk: Desk) {
    desk.world.commit("private.txt", "not-to-be-attached");
    desk.start(&["-p", "!touch first-ran @private.txt"]);
    desk.hears("!touch first-ran");
    let file = desk.file("private.txt").display().to_string();
    let texts = [
        "!touch ran".to_owned(),
        "/clear".into(),
        "exit".into(),
        format!("read @{file} and @private.txt"),
        "ends in a backslash \\".into(),
        "breaks out\x1b[201~\r!touch ran\r".into(),
    ];
    let long: Vec<_> = (0..600).map(|line| format!("line {line} of a long message, é")).collect();
    for text in texts.iter().chain([&long.join("\n")]) {
        desk.send(text);
    }
    desk.hears("line 599");
    desk.reaches("idle");
    for text in
        ["first-ran", "/clear", "Message: exit", "a backslash \\", "breaks out", &long.join("\n")]
    {
        assert_eq!(times_heard(&desk, text), 1, "{text}");
    }
    assert!(!desk.model.has_seen("not-to-be-attached"));
    assert!(!desk.file("ran").exists() && !desk.file("first-ran").exists());
}

for_agents!(shift_enter_and_ctrl_z_work_after_attaching: claude, codex);
fn shift_enter_and_ctrl_z_work_after_attaching(desk: Desk) {
    desk.start(&[]);
    desk.reaches("idle");
    let terminal = desk.attach();
    terminal.wait_for("for shortcuts");
    terminal.paste("upper");
    terminal.wait_for("upper");
    terminal.type_text("\x1b[13;2u");
    terminal.paste("lower");
    terminal.wait_for("lower");
    terminal.keys(&["C-z"]);
    desk.press(&terminal, "Enter", || desk.model.has_seen(r"upper\nlower"));
}
