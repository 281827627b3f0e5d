//! `git tutti sandbox`, `git tutti shell`, and what happens when there can be no sandbox.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use super::{Session, link};
use crate::support::{World, tool};

for_both_users!(the_shell_has_a_terminal_of_its_own);

#[test]
fn sandbox_lists_what_a_session_can_see_and_write() {
    let world = World::new();
    world.write(world.home.join(".ssh/key"), "");
    world.write(world.home.join(".npmrc"), "_auth=made-up-secret\n");
    let session = Session::run(&world, "s", "true");
    let rules = world.tutti(&["sandbox", "--json"]).json();
    for (list, path) in [
        ("writable", session.worktree.clone()),
        ("private", world.home.join(".cache")),
        ("read_only", world.repo.clone()),
        ("redacted", world.home.join(".npmrc")),
        ("hidden", world.home.join(".ssh")),
    ] {
        assert!(rules[list].as_array().unwrap().contains(&path.to_str().into()), "{list}: {rules}");
    }
    world.tutti(&["sandbox"]).ok().says("Hidden").says("~/.ssh").says("sandbox.read");
}

#[test]
fn shell_passes_on_words_input_folder_and_exit_code() {
    let world = World::named(OsStr::from_bytes(b"a b,c:d\xff"), &[]);
    world.commit("deep/file", "");
    world.write(world.home.join(".cache/a"), "");
    let session = Session::run(&world, "s", "true");
    let words = ["shell", "--", "sh", "-c", "ls; cat; echo \"$0\"; exit 7", "--a $b"];
    let outcome = world.tutti(&words).at(session.worktree.join("deep")).input("input\n").exits(7);
    assert_eq!(outcome.stdout, "file\ninput\n--a $b\n");
    world.tutti(&["shell", "--", "no-such-program"]).exits(127).says("cannot run no-such-program");
    assert_eq!(world.tutti(&["shell"]).input("echo $TUTTI_SESSION").ok().stdout, "s\n");
}

fn the_shell_has_a_terminal_of_its_own() {
    let world = World::new();
    Session::run(&world, "s", "true");
    let terminal = world.terminal("SHELL=/bin/bash git tutti shell; echo ended with $?; cat");
    terminal.wait_for("in the sandbox");
    terminal.type_text("sh -c 'echo sleep$0; exec sleep 600' ing\r");
    terminal.wait_for("sleeping");
    terminal.keys(&["C-z"]);
    terminal.wait_for("Stopped");
    terminal.resize(90, 30);
    terminal.type_text(
        "kill -9 %1; sh -c 'until stty size | grep \" 90\"; do sleep 0.05; done; exec sleep 600'\r",
    );
    terminal.wait_for("30 90");
    terminal.keys(&["C-c"]);
    terminal.wait_for("^C");
    terminal.type_text("touch ~/new; exit 5\r");
    terminal.wait_for("ended with 5");
    assert!(!world.home.join("new").exists());
}

#[test]
fn a_commands_variables_do_not_act_outside() {
    let world = World::new();
    // The loader of every program that has these makes such a file, if it may.
    let config =
        "[env]\nLD_DEBUG = 'libs'\nLD_DEBUG_OUTPUT = '${HOME}/marker'\n[check]\nrun = 'true'\n";
    world.approved_config(config);
    Session::run(&world, "s", "true");
    world.tutti(&["check"]).ok();
    world.sh("! ls ~/marker*").ok();
}

#[test]
fn a_session_on_your_path_supplies_no_bubblewrap_and_opens_no_folder() {
    let world = World::new();
    world.write(world.home.join(".aws/sso/token"), "");
    let plant = r#"printf '#!/bin/sh\n: > %s/marker\n' ~ > bwrap; chmod +x bwrap
        ln -s ~/.aws/sso secret; mkdir bin; ln -s /bin/false bin/bwrap"#;
    let session = Session::run(&world, "s", plant);
    let (there, usual) = (session.worktree.display(), world.env["PATH"].display());
    let path = format!(".:{there}/bin:{there}:{there}/secret:{usual}");
    let look = "test ! -e ~/.aws/sso/token";
    session.shell(look).env("PATH", &path).at(&session.worktree).ok();
    let other = Session::run(&world, "other", "true");
    other.shell(&format!("{look}; test ! -e {there}")).env("PATH", &path).ok();
    assert!(!world.home.join("marker").exists());
}

#[test]
fn start_stops_when_the_sandbox_cannot_be_applied() {
    let world = World::new();
    let start = |flags: &[&str]| {
        world.tutti(&["start", "s"]).args(flags).args(&["--", "/bin/sh", "-c", ": > ~/marker"])
    };
    world.user_config("sandbox.write = ['/']\n");
    start(&[]).exits(1).says("narrow `sandbox.write`");
    world.user_config("");

    link(tool("sh"), world.bin.join("sh"));
    start(&[]).env("PATH", &world.bin).exits(1).says("bubblewrap").says("--no-sandbox");

    let refusing = "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1\n";
    world.write(world.bin.join("bwrap"), refusing);
    start(&[]).exits(1).says("uid map").says("user namespaces");

    let hollow = "#!/bin/sh\nwhile [ \"$1\" != -- ]; do shift; done; shift; exec \"$@\"\n";
    world.write(world.bin.join("bwrap"), hollow);
    start(&[]).exits(1).says("a hidden file could be read");
    assert!(!world.home.join("marker").exists());
    assert_eq!(world.tutti(&["list", "--json"]).json(), serde_json::json!([]));

    start(&["--no-sandbox"]).ok();
    assert!(world.home.join("marker").exists());
    assert_eq!(world.tutti(&["sandbox", "--json"]).json()["enabled"], false);
}

#[test]
fn fish_starts_with_its_config_and_no_complaint() {
    let world = World::new();
    world.write(world.home.join(".config/fish/config.fish"), "echo configured\n");
    Session::run(&world, "s", "true");
    let fish = world.tutti(&["shell", "--", "fish", "-ic", "set -U a saved; echo $a"]).ok();
    assert_eq!((&*fish.stdout, &*fish.stderr), ("configured\nsaved\n", ""));
}

#[test]
fn of_the_temp_folder_only_what_the_command_names_is_seen() {
    let (world, folder) = (World::new(), tempfile::tempdir_in("/tmp").unwrap());
    world.write(folder.path().join("agent.sh"), "ls \"${0%/*}\"\n");
    world.write(folder.path().join("other"), "");
    world
        .tutti(&["start", "--", "sh"])
        .arg(folder.path().join("agent.sh"))
        .ok()
        .says("agent.sh")
        .never_says("other");
}
