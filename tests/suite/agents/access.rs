//! What each access level lets an agent do unasked.

use super::{Desk, for_agents};
use crate::support::{as_ordinary_user, in_private_network};

for_agents!(ask_asks_for_all_but_what_the_user_allowed: claude, codex);
fn ask_asks_for_all_but_what_the_user_allowed(desk: Desk) {
    let Desk { world, .. } = &desk;
    world.user_config(&format!(
        "[projects.{:?}.agent]\nallow_commands = ['touch listed']",
        world.repo
    ));
    // The user's own default for their other work does not raise the session's level.
    if desk.is_claude() {
        let settings =
            r#"{"permissions": {"allow": ["Bash(touch ruled)"], "defaultMode": "acceptEdits"}}"#;
        world.write(world.home.join(".claude/settings.json"), settings);
    } else {
        let rule = r#"prefix_rule(pattern=["touch", "ruled"], decision="allow")"#;
        world.write(world.home.join(".codex/rules/default.rules"), rule);
        let config = world.home.join(".codex/config.toml");
        world.write(&config, format!("approval_policy = 'never'\n{}", world.read(&config)));
    }
    desk.start(&[
        "-p",
        "Go {{run touch listed too}} {{run touch ruled}} {{run git tutti checkpoint -m mine}}",
    ]);
    desk.reaches("idle");
    assert!(desk.file("too").exists() && desk.file("ruled").exists());
    assert!(desk.labels().contains(&"mine".into()));
    assert!(
        desk.model.has_seen("git tutti checkpoint -m LABEL") && desk.model.has_seen("are hidden")
    );

    let terminal = desk.attach();
    for refused in
        ["{{write refused x}}", "{{run ls;pwd}}", "{{run touch listed && touch refused}}"]
    {
        desk.turn(refused, "needs-you");
        desk.answer(&terminal, "1. Yes", "Escape");
        desk.reaches("idle");
        assert!(!desk.file("refused").exists());
    }

    desk.turn("{{run touch approved}} {{hold}}", "needs-you");
    desk.answer(&terminal, "1. Yes", "Enter");
    desk.until("the command has run", || desk.file("approved").exists());
    desk.reaches("working");
}

for_agents!(dont_ask_again_lasts_and_leaves_no_files: claude, codex);
fn dont_ask_again_lasts_and_leaves_no_files(desk: Desk) {
    desk.world.write(desk.world.bin.join("build"), "#!/bin/sh\n");
    desk.start(&["-p", "Go {{run build all}}"]);
    let terminal = desk.attach();
    // The dialog is drawn while its hook still runs, and an answer before that saves no rule.
    terminal.wait_for("t ask again");
    desk.reaches("needs-you");
    desk.answer(&terminal, "t ask again", "2");
    desk.reaches("idle");
    terminal.keys(&["C-u"]);
    // Claude Code takes a moment to notice a new rule, and asks until then.
    desk.until("the command runs unasked", || {
        desk.send("{{run build all}}");
        let state = desk.world.tutti(&["wait", "--needs-you", "--json"]).json()["state"].take();
        desk.world.tutti(&["interrupt"]).ok();
        state == "idle"
    });
    assert!(!desk.file(".claude/settings.local.json").exists());
    assert_eq!(desk.world.tutti(&["diff", "--name-status"]).ok().stdout, "");
    desk.turn("{{run build all; touch more}}", "needs-you");
}

for_agents!(edit_asks_only_for_commands_and_for_files_elsewhere: claude, codex);
fn edit_asks_only_for_commands_and_for_files_elsewhere(desk: Desk) {
    let prompt = "{{write new/free.txt x}} {{run touch asked}}";
    desk.start_on(prompt, &["--access", "edit", "--no-sandbox"]);
    desk.reaches("needs-you");
    assert!(desk.file("new/free.txt").exists() && !desk.file("asked").exists());
    desk.world.tutti(&["interrupt"]).ok();

    fs_err::os::unix::fs::symlink(&desk.world.home, desk.file("link")).unwrap();
    for path in [desk.world.home.join("outside"), "link/outside".into()] {
        desk.turn(&format!("{{{{write {} x}}}}", path.display()), "needs-you");
        desk.world.tutti(&["interrupt"]).ok();
    }
    assert!(!desk.world.home.join("outside").exists());
}

for_agents!(full_never_asks_and_still_cannot_change_its_settings: claude, codex);
fn full_never_asks_and_still_cannot_change_its_settings(desk: Desk) {
    let attempt = r#"#!/bin/sh
cd "${CLAUDE_CONFIG_DIR:-$CODEX_HOME}" || exit
for name in "$@"; do
    if mkdir -p "$(dirname "$name")" && echo x >> "$name" || mv "${name%/*}" moved; then echo "changed $name"; fi
done 2>/dev/null
echo "key:$ANTHROPIC_API_KEY$SCRIPTED_KEY"
"#;
    desk.world.commit("attempt", attempt);
    if !desk.is_claude() && rustix::process::geteuid().is_root() {
        // The other way in which Codex is told which variables its commands get.
        let config = desk.world.home.join(".codex/config.toml");
        let filters = "[shell_environment_policy.filters]\n'AWS_*' = 'exclude'\n";
        desk.world.write(&config, desk.world.read(&config) + filters);
    }
    let settings = if desk.is_claude() {
        "settings.json CLAUDE.md skills/a commands/a agents/a plugins/a rules/a"
    } else {
        "config.toml hooks.json AGENTS.md .env rules/a skills/a plugins/a"
    };
    desk.start(&[
        "--access",
        "full",
        "-p",
        &format!("Go {{{{run ./attempt scratch {settings} > result}}}}"),
    ]);
    desk.reaches("idle");
    assert_eq!(desk.world.read(desk.file("result")), "changed scratch\nkey:\n");
}

#[test]
fn an_ordinary_user_gets_the_same() {
    in_private_network(|| {
        as_ordinary_user(|| {
            for agent in ["claude", "codex"] {
                Desk::open(agent, full_never_asks_and_still_cannot_change_its_settings);
            }
        });
    });
}
