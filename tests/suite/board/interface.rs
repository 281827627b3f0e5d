//! What keys and clicks do, in a real terminal.

use super::{ASK, world};
use crate::support::github::GitHubServer;
use crate::support::{World, eventually, in_private_network};

#[test]
fn it_needs_a_terminal_and_leaves_it_as_it_was() {
    let world = World::new();
    for (command, instead) in [(&[][..], "list"), (&["board"], "card list"), (&["review"], "diff")]
    {
        world.tutti(command).exits(2).says(&format!("`git tutti {instead}`"));
    }
    let script = "stty -g > before; git tutti; sh -c 'echo $$ > pid; exec git-tutti board'; \
        stty -g | cmp before && echo sane; read -r _";
    let tmux = world.terminal(script);
    tmux.wait_for("No sessions yet");
    tmux.keys(&["C-c"]);
    tmux.wait_for("No cards yet");
    world.sh("kill $(cat pid)").ok();
    tmux.wait_for("sane");
    let modes = ["alternate_on", "mouse_any_flag", "cursor_flag"].map(|mode| tmux.variable(mode));
    assert_eq!(modes, ["0", "0", "1"]);
}

#[test]
fn the_terminal_is_left_as_it_was_by_a_signal_during_or_after_an_attach() {
    let world = world();
    world.session_after("work", "true");
    for (signal, detaches) in [("TERM", true), ("INT", true), ("TERM", false)] {
        let script =
            "stty -g > before; sh -c 'echo $$ > pid; exec git-tutti'; stty -g | cmp before";
        let tmux = world.terminal(script);
        tmux.wait_for("enter attach");
        tmux.keys(&["Enter"]);
        tmux.wait_until("the agent's screen", |it| it.contains("ready>") && !it.contains('│'));
        if detaches {
            tmux.keys(&["C-\\"]);
            tmux.wait_for("enter attach");
        }
        world.sh(&format!("kill -{signal} $(cat pid)")).ok();
        assert_eq!(tmux.exit_code(), 0);
        assert_eq!(["alternate_on", "mouse_any_flag"].map(|mode| tmux.variable(mode)), ["0", "0"]);
    }
}

#[test]
fn sessions_are_started_messaged_stopped_and_archived() {
    let world = world();
    let tmux = world.terminal("git tutti");
    tmux.wait_for("No sessions yet");
    tmux.fill_in("n", "Agent: scripted", "Greet run: echo hello from the agent");
    tmux.wait_for_all(&["│hello from the agent", "Started greet"]);
    tmux.fill_in("m", "Message to greet-run-echo-hello", "run: echo $((6 * 7))");
    tmux.wait_for("│42");

    // With no key pressed, one that needs the user turns up, and comes first.
    world.tutti(&["start", "asker", "--detach", "-p", &format!("run: {ASK}")]).ok();
    world.session_after("newest", "true");
    tmux.wait_until("the one that asks to be first of three", |screen| {
        let rows: Vec<_> = screen.lines().skip(2).step_by(3).take(3).collect();
        rows.iter().zip(["│ asker", "│ newest", "│▌greet"]).all(|(row, it)| row.starts_with(it))
            && screen.contains("▲ needs you")
    });
    tmux.click("newest");
    tmux.wait_for("▌newest");
    tmux.type_text("/ASK");
    tmux.wait_for("No match");
    tmux.type_text("\x15ask\r");
    tmux.wait_for("needs you: May I edit?");
    tmux.click("end search");
    tmux.confirm("i", "Interrupt asker?");
    tmux.wait_for("Interrupted.");
    tmux.wait_until_gone("needs you");

    tmux.type_text("/newest\r");
    tmux.click("end search");
    tmux.confirm("x", "Stop newest?");
    tmux.wait_for_all(&["It last said", "Stopped."]);
    tmux.keys(&["A", "Enter"]);
    tmux.wait_for("Archive newest?");
    tmux.click("n no");
    tmux.wait_until_gone("Archive newest?");
    assert_eq!(world.listed("newest")["state"], "stopped");
    let worktree = world.worktree_of("newest");
    tmux.confirm("A", "Archive newest?");
    tmux.wait_for_all(&["Archived newest.", "Press enter to bring it back", "enter unarchive"]);
    assert!(!worktree.exists());
    tmux.keys(&["Enter"]);
    tmux.wait_for("newest is back");
    assert!(worktree.join("README.md").exists());
}

#[test]
fn checkpoints_are_taken_restored_and_undone() {
    let world = world();
    world.session_after("work", "echo first turn > notes.txt");
    let notes = world.worktree_of("work").join("notes.txt");
    let tmux = world.terminal("git tutti");
    tmux.click("3 Checkpoints");
    tmux.wait_for("+ first turn");
    world.write(&notes, "by hand\n");
    tmux.fill_in("t", "Take a checkpoint", "my edit");
    tmux.wait_for_all(&["+ by hand", "my edit"]);
    tmux.keys(&["j"]);
    tmux.confirm("r", "Restore checkpoint 2?");
    tmux.wait_for_all(&["u undo", "Press u to take that back"]);
    assert_eq!(world.read(&notes), "first turn\n");
    tmux.confirm("u", "Take back the last restore?");
    eventually("the edit is back", || fs_err::read(&notes).is_ok_and(|it| it == b"by hand\n"));
}

#[test]
fn only_setup_commands_that_have_been_on_screen_are_approved() {
    let world = world();
    // Replaced in one step, so that the interface never reads half of it.
    let write_config = |last: &str| {
        let echoes: String = (0..40).map(|n| format!("'echo {n}', ")).collect();
        world.write("../next.toml", format!("[setup]\nrun = [{echoes}'{last}']\n"));
        world.sh("mv ../next.toml tutti.toml").ok();
    };
    let state = || world.tutti(&["trust", "status", "--json"]).json()["state"].clone();
    write_config("touch first");
    let tmux = world.terminal("git tutti");
    tmux.wait_for("not approved");
    tmux.confirm("n", "Review setup commands first?");
    tmux.wait_for("New session");
    tmux.keys(&["Enter"]);
    tmux.wait_for_all(&["Skipped, as it is not approved: setup", "Started scripted."]);

    tmux.keys(&["5"]);
    tmux.wait_for("echo 0");
    tmux.keys(&["G"]);
    tmux.wait_for("touch first");
    // The end has been on screen, but not the middle.
    tmux.keys(&["a"]);
    tmux.wait_for_all(&["There was more", "echo 20"]);
    write_config("touch second");
    tmux.wait_for("echo 0");
    tmux.keys(&["a"]);
    tmux.wait_for("It has changed since you first saw it");
    for next in ["echo 20", "touch second"] {
        tmux.keys(&["a"]);
        tmux.wait_for_all(&["There was more", next]);
    }
    assert_eq!(state(), "unapproved");
    tmux.confirm("a", "Run setup and dev servers now?");
    tmux.wait_for_all(&["They are set up", "✓ approved"]);
    assert!(world.worktree_of("scripted").join("second").exists());
    tmux.confirm("x", "Take your approval back?");
    tmux.wait_for("Revoked.");
    assert_ne!(state(), "approved");
}

#[test]
fn skills_and_servers_have_a_review_of_their_own() {
    let world = world();
    world.commit("tutti.toml", "[check]\nrun = 'true'\n");
    world.commit(".claude/skills/deploy/SKILL.md", "Ship on Fridays.\n");
    world.commit(".mcp.json", r#"{"mcpServers": {"docs": {"command": "serve-docs"}}}"#);
    let states = || {
        [&[][..], &["--extensions"]].map(|flags| {
            world.tutti(&["trust", "status", "--json"]).args(flags).json()["state"].clone()
        })
    };
    let tmux = world.terminal("git tutti");
    tmux.wait_for("No sessions yet");
    tmux.keys(&["5", "o"]);
    tmux.wait_for_all(&["Review skills and MCP servers", "docs: serve-docs", "deploy/SKILL.md"]);
    tmux.keys(&["v"]);
    tmux.wait_for("Ship on Fridays.");
    tmux.keys(&["a"]);
    tmux.wait_for("✓ approved");
    assert_eq!(states(), ["unapproved", "approved"]);
    tmux.confirm("x", "Take your approval back?");
    tmux.wait_for("Revoked.");
    assert_ne!(states()[1], "approved");
}

#[test]
fn issues_are_imported_by_number_or_label() {
    in_private_network(|| {
        let mut world = world();
        let github = GitHubServer::start(&mut world);
        github.add_issue(3, "Crash on save", "", &[]);
        github.add_issue(5, "Typo in help", "", &["good first issue"]);
        let tmux = world.terminal("git tutti board");
        tmux.wait_for("No cards yet");
        tmux.fill_in("I", "Their numbers", "good first");
        tmux.wait_for_all(&["Importing failed", "has no label `good first`"]);
        tmux.keys(&["Enter"]);
        tmux.fill_in("I", "› good first", " issue");
        tmux.wait_for_all(&["Imported 1 card.", "#1 Typo in help", "from a tracker"]);
        tmux.fill_in("I", "Their numbers", "#3, 5");
        tmux.wait_for_all(&["Imported 1 card, and skipped 1", "#2 Crash on save"]);
    });
}
