//! What keys and clicks do, in a real terminal.

use serde_json::json;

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
fn sessions_are_started_messaged_stopped_and_archived() {
    let world = world();
    let tmux = world.terminal("git tutti");
    tmux.wait_for("No sessions yet");
    tmux.fill_in("n", "Agent: scripted", "Greet run: echo hello from the agent");
    tmux.wait_for("│hello from the agent");
    tmux.fill_in("m", "Message to greet-run-echo-hello", "run: echo $((6 * 7))");
    tmux.wait_for("│42");

    // With no key pressed, one that needs the user turns up, and comes first.
    world.tutti(&["start", "asker", "--detach", "-p", &format!("run: {ASK}")]).ok();
    world.session_after("newest", "true");
    tmux.wait_for("▲ needs you");
    assert!(tmux.position_of("asker").1 < tmux.position_of("newest").1);
    tmux.type_text("/ASK");
    tmux.wait_for("No match");
    tmux.type_text("\x15ask\r");
    tmux.wait_for("needs you: May I edit?");
    tmux.click("end search");
    tmux.confirm("i", "Interrupt asker?");
    tmux.wait_until_gone("needs you");

    tmux.click("newest");
    tmux.confirm("x", "Stop newest?");
    tmux.wait_for("It last said");
    tmux.keys(&["A", "Enter"]);
    tmux.wait_for("Archive newest?");
    tmux.click("n no");
    tmux.wait_until_gone("Archive newest?");
    assert_eq!(world.listed("newest")["state"], "stopped");
    let worktree = world.worktree_of("newest");
    tmux.confirm("A", "Archive newest?");
    tmux.wait_for("enter unarchive");
    assert!(!worktree.exists());
    tmux.keys(&["Enter"]);
    tmux.wait_for("newest is back");
    assert!(worktree.join("README.md").exists());
}

#[test]
fn changes_are_commented_on_marked_seen_and_shipped() {
    in_private_network(|| {
        let mut world = world();
        let github = GitHubServer::start(&mut world);
        world.session_after("work", "echo goodbye > README.md; seq -f 'row %g' 5000 > rows.txt");
        let tmux = world.terminal("git tutti review");
        let ((column, from), (_, to)) = (tmux.position_of("row 2"), tmux.position_of("row 4"));
        tmux.type_text(&format!(
            "\x1b[<0;{column};{from}M\x1b[<32;{column};{to}M\x1b[<0;{column};{to}m"
        ));
        tmux.wait_for("Comment on rows.txt:2-4");
        tmux.type_text("Half a");
        tmux.click("esc cancel");
        tmux.keys(&["v", "k", "k"]);
        tmux.fill_in("c", "Half a", " thought");
        tmux.wait_for("lines 2-4 · not sent yet");
        tmux.click("- hello");
        tmux.wait_for("Comment on README.md:1 (old)");
        tmux.type_text("Keep this\r");
        tmux.click("old line 1");
        tmux.fill_in("c", "Edit comment", " line");
        tmux.wait_for("┃ Keep this line");
        let comments = world.tutti(&["comments", "--json"]).json();
        let places = comments
            .as_array()
            .unwrap()
            .iter()
            .map(|it| json!([it["side"], it["line"], it["end_line"], it["text"]]));
        assert_eq!(
            json!(places.collect::<Vec<_>>()),
            json!([["old", 1, 1, "Keep this line"], ["new", 2, 4, "Half a thought"]])
        );
        tmux.click("old line 1");
        tmux.confirm("x", "Delete this comment?");
        tmux.wait_for("1 comment to send");

        tmux.keys(&["g", "Space"]);
        assert!(!tmux.wait_for("1/2 seen").contains("goodbye"));
        world.write(world.worktree_of("work").join("README.md"), "edited by hand\n");
        tmux.wait_for("0/2 seen");
        tmux.type_text("/row 4321\r");
        tmux.wait_for("row 4322");
        // More than a terminal hands over at once.
        tmux.type_text(&format!("G{}", "\x1b[<64;60;20M".repeat(200)));
        tmux.wait_for("row 4400");

        tmux.fill_in("C", "Commit to tutti/work", "Add rows");
        tmux.wait_for("Committed");
        assert_eq!(world.git(&["log", "-1", "--format=%s", "tutti/work"]), "Add rows");
        assert_eq!(world.git(&["ls-remote", "origin", "tutti/work"]), "");
        tmux.confirm("p", "Push tutti/work?");
        tmux.wait_for("Pushed tutti/work to origin");
        assert!(
            world
                .git(&["ls-remote", "origin", "tutti/work"])
                .starts_with(&world.git(&["rev-parse", "tutti/work"]))
        );
        github.add_check("lint", Some("FAILURE"), "");
        tmux.fill_in("P", "Open as: ready for review", "\tRows");
        tmux.wait_for("Opened https://github.com/acme/shop/pull/");
        tmux.keys(&["1"]);
        tmux.wait_for("draft ✗ failing: CI / lint");
    });
}

#[test]
fn a_failure_is_explained_and_what_was_typed_is_kept() {
    let world = world();
    world.write(".git/hooks/pre-commit", "#!/bin/sh\necho the hook objects; exit 1\n");
    world.session_after("work", "echo new > new.txt");
    let tmux = world.terminal("git tutti review");
    tmux.wait_for("new.txt");
    tmux.fill_in("C", "Commit to", "A long message");
    assert!(tmux.wait_for("Committing failed").contains("the hook objects"));
    tmux.keys(&["Enter", "C"]);
    tmux.wait_for("› A long message");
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
    assert!(tmux.wait_for("+ by hand").contains("my edit"));
    tmux.keys(&["j"]);
    tmux.confirm("r", "Restore checkpoint 2?");
    tmux.wait_for("u undo");
    eventually("the turn's file is back", || world.read(&notes) == "first turn\n");
    tmux.confirm("u", "Take back the last restore?");
    eventually("the edit is back", || world.read(&notes) == "by hand\n");
}

#[test]
fn only_setup_commands_that_have_been_on_screen_are_approved() {
    let world = world();
    let config = |last: &str| {
        format!(
            "[setup]\nrun = [{}'{last}']\n",
            (0..20).map(|n| format!("'echo {n}', ")).collect::<String>()
        )
    };
    let state = || world.tutti(&["trust", "status", "--json"]).json()["state"].clone();
    world.write("tutti.toml", config("touch first"));
    let tmux = world.terminal("git tutti");
    tmux.wait_for("not approved");
    tmux.confirm("n", "Review setup commands first?");
    tmux.wait_for("New session");
    tmux.keys(&["Enter"]);
    tmux.wait_for("Skipped, as it is not approved: setup");

    tmux.keys(&["5"]);
    assert!(!tmux.wait_for("echo 0").contains("touch first"));
    tmux.keys(&["a"]);
    tmux.wait_for("touch first");
    world.write("tutti.toml", config("touch second"));
    tmux.wait_until_gone("touch first");
    tmux.keys(&["G"]);
    tmux.wait_for("touch second");
    tmux.keys(&["a"]);
    tmux.wait_for("It has changed since you first saw it");
    assert_eq!(state(), "unapproved");
    tmux.confirm("a", "Run setup and dev servers now?");
    tmux.wait_for("They are set up");
    assert!(world.worktree_of("scripted").join("second").exists());
    tmux.confirm("x", "Take your approval back?");
    eventually("the approval has ended", || state() != "approved");
}
