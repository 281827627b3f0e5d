//! From a new card to a sign-off, with real keys and clicks and the real Claude Code.

use std::path::Path;

use crate::support::{Tmux, World, in_private_network};

/// Lets the agent write `file`.
fn say_yes_and_detach(tmux: &Tmux, file: &Path) {
    let is_asking = |screen: &str| screen.contains("Do you want");
    tmux.wait_until("the agent's own screen", |it| is_asking(it) && !it.contains("1 Sessions"));
    // Claude Code ignores keys for a moment after it shows a question.
    tmux.wait_until("the answer to be taken", |_| {
        tmux.keys(&["Enter"]);
        file.exists()
    });
    tmux.keys(&["C-\\"]);
}

#[test]
fn a_card_goes_from_todo_to_done_without_leaving_the_interface() {
    in_private_network(|| {
        let mut world = World::new();
        let model = world.sign_in("claude");
        world.commit("tutti.toml", "[check]\nrun = 'test -e tested.txt'\n");
        let main = world.git(&["rev-parse", "main"]);
        let tmux = world.terminal("git tutti && echo it has quit; read -r _");
        tmux.click("setup commands that you have not approved");
        tmux.wait_for("test -e tested.txt");
        tmux.keys(&["a"]);
        tmux.wait_for_all(&["✓ approved", "Approved tutti.toml."]);

        tmux.click("4 Board");
        tmux.click("Add a card");
        tmux.wait_for("New card");
        tmux.paste("Greet people\n{{write greet.py print('hello')}} {{say I wrote a greeting.}}");
        tmux.keys(&["Enter"]);
        tmux.click("s start");
        tmux.wait_for("▲ needs you");
        assert_eq!(world.card(1)["column"], "doing");

        tmux.keys(&["1"]);
        tmux.wait_for("Do you want to create greet.py?");
        tmux.keys(&["Enter"]);
        let worktree = world.worktree_of("greet-people");
        say_yes_and_detach(&tmux, &worktree.join("greet.py"));
        tmux.click("4 Board");
        tmux.wait_for_all(&["✗ check failed", "I wrote a greeting."]);

        tmux.keys(&["d"]);
        tmux.click("+ print('hello')");
        tmux.wait_for("Comment on greet.py:1");
        tmux.type_text("Test this, 日本語も\r");
        tmux.wait_for("1 comment to send");
        tmux.fill_in("b", "Send card 1 back", "{{write tested.txt yes}} {{say It is tested now.}}");
        tmux.wait_for("line 1 · sent");
        tmux.wait_for("▲ needs you");
        let message =
            model.user_texts().into_iter().find(|text| text.contains("tested.txt")).unwrap();
        for part in ["greet.py", "print('hello')", "Test this, 日本語も"] {
            assert!(message.contains(part), "{message}");
        }

        tmux.keys(&["4"]);
        tmux.click("o attach");
        say_yes_and_detach(&tmux, &worktree.join("tested.txt"));
        tmux.wait_for("✓ check passed");
        tmux.keys(&["Enter"]);
        tmux.wait_for_all(&["esc close", "It is tested now."]);
        tmux.confirm("a", "Approve card 1?");
        tmux.wait_for("✓ approved");
        tmux.keys(&["q"]);
        tmux.wait_for("it has quit");
        assert_eq!(world.card(1)["approval"]["by"], "Tester <tester@example.com>");
        assert_eq!(world.git(&["rev-parse", "main"]), main);
    });
}
