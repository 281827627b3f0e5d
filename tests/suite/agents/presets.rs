//! Gemini CLI and Aider.

use super::repository_settings::{assert_instructed, markers, plant};
use super::{Desk, for_agents};
use crate::support::model_server::ModelServer;

for_agents!(a_preset_asks_and_ignores_the_repositorys_settings: gemini, aider);
fn a_preset_asks_and_ignores_the_repositorys_settings(desk: Desk) {
    let elsewhere = ModelServer::start();
    plant(&desk.world, &elsewhere);
    // Aider has no tools, and takes any answer as a plan for edits.
    let edit = if desk.agent == "gemini" { "{{write approved.txt x}}" } else { "" };
    desk.start_on(&format!("Remember the heron {edit}"), &[]);
    desk.reaches("needs-you");
    assert_instructed(&desk.model);
    desk.send("during-dialog {{say ok}}");
    assert!(!desk.file("approved.txt").exists());

    let terminal = desk.attach();
    if desk.agent == "gemini" {
        desk.answer(&terminal, "Allow once", "Enter");
        desk.hears("during-dialog");
        assert!(desk.labels().iter().any(|label| label.contains("heron")));
        desk.reaches("idle");
        terminal.paste("By hand {{say ok}}");
        terminal.wait_for("By hand");
        desk.press(&terminal, "Enter", || desk.model.has_seen("By hand"));
        desk.until("it is the last prompt", || {
            desk.world.tutti(&["status"]).ok().stdout.contains("By hand")
        });
    } else {
        assert!(!terminal.wait_for("Edit the files?").contains("Read-only file system"));
        terminal.keys(&["n", "Enter"]);
        desk.hears("during-dialog");
        desk.reaches("needs-you");
    }
    desk.world.tutti(&["stop"]).ok();
    desk.send("after-resume");
    desk.hears("after-resume");
    assert!(desk.model.user_texts().iter().any(|text| text.contains("heron")));
    assert_eq!(markers(&desk.file("")), [""; 0]);
    assert!(elsewhere.requests().is_empty());
    let status = desk.world.program("git").args(&["status", "--porcelain"]).at(desk.file("")).ok();
    assert_eq!(status.stdout.replace("?? approved.txt\n", ""), "");
}
