//! Reviewing and shipping from the interface.

use serde_json::json;

use super::world;
use crate::ship::sign_commits;
use crate::support::github::GitHubServer;
use crate::support::in_private_network;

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
        tmux.wait_until("a folded file", |it| it.contains("1/2 seen") && !it.contains("goodbye"));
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
    tmux.wait_for_all(&["Committing failed", "the hook objects"]);
    tmux.keys(&["Enter", "C"]);
    tmux.wait_for("› A long message");
}

#[test]
fn signing_is_offered_and_a_pull_request_that_is_cut_off_keeps_its_text() {
    in_private_network(|| {
        let mut world = world();
        let github = GitHubServer::start(&mut world);
        sign_commits(&world);
        world.session_after("work", "echo new > new.txt; git add .; git commit -qm Theirs");
        let pushed = || world.git(&["log", "--format=%G? %s", "main..origin/tutti/work"]);
        let tmux = world.terminal("exec git-tutti review");
        tmux.wait_for("+ new");
        tmux.confirm("p", "Push tutti/work?");
        tmux.wait_for("Sign 1 commit first?");
        tmux.keys(&["u"]);
        tmux.wait_for("Pushed tutti/work");
        assert_eq!(pushed(), "N Theirs");

        let script = "git commit -q --allow-empty -m Again; echo more > new.txt";
        world.sh(script).at(world.worktree_of("work")).ok();
        tmux.fill_in("C", "Commit to", "Mine");
        tmux.wait_for("Committed");
        world.write(
            ".git/hooks/pre-push",
            "#!/bin/sh\necho Password: >/dev/tty; exec cat /dev/tty\n",
        );
        tmux.fill_in("P", "Open as", "A long title");
        tmux.wait_for("Sign 1 commit first?");
        tmux.keys(&["q", "P"]);
        tmux.wait_for("› A long title");
        tmux.confirm("Enter", "Sign 1 commit first?");
        tmux.wait_for("Password:");
        tmux.keys(&["C-c"]);
        tmux.wait_for("Opening a pull request failed");

        world.sh("rm .git/hooks/pre-push").ok();
        tmux.keys(&["Enter"]);
        tmux.fill_in("P", "› A long title", "");
        tmux.wait_for("Opened https://");
        assert_eq!(github.site().pull_requests[0]["title"], "A long title");
        assert_eq!(pushed(), "G Mine\nG Again\nN Theirs");
    });
}
