//! Attaching and detaching, in a real terminal.

use rustix::process::{Pid, Signal};

use crate::support::{Tmux, World, eventually};

/// Takes over the screen as a full-screen agent does, and writes down every byte that it is sent.
const FULL_SCREEN: &str = r#"#!/bin/sh
stty raw -echo
printf '\033[?1049h\033[?2004h\033[?1000h\033[?1006h\033[?1h\033[?25l\033[>1u\033[5;10H\033[31mred\033[m plain'
exec cat > typed
"#;

/// The terminal's modes that a full-screen agent changes.
fn modes(terminal: &Tmux) -> String {
    ["alternate_on", "mouse_standard_flag", "mouse_sgr_flag", "keypad_cursor_flag", "cursor_flag"]
        .map(|name| terminal.variable(name))
        .concat()
}

/// Runs `command`, and then says whether the terminal's settings are as before.
fn then_check(command: &str) -> String {
    format!(
        "before=$(stty -g); {command}; code=$?; test \"$before\" = \"$(stty -g)\" && echo sane after $code; sleep 600"
    )
}

#[test]
fn detach_and_attach_keep_the_screen_the_modes_and_every_key() {
    let world = World::new();
    world.write(world.bin.join("agent"), FULL_SCREEN);
    let first = world.terminal(&then_check("git tutti start one -- agent"));
    first.wait_for("red plain");
    let shown = first.styled_screen();
    assert_eq!(modes(&first), "11110");
    first.keys(&["C-\\"]);
    first.wait_for("sane after 0");
    first.wait_for("git tutti attach -s one");
    assert_eq!(modes(&first), "00001");

    let second = world.terminal("git tutti attach");
    second.wait_for("red plain");
    assert_eq!((second.styled_screen(), modes(&second)), (shown, "11110".into()));
    // Shift+Enter, a click, Ctrl-C, Ctrl-Z and an arrow.
    second.type_text("é\x1b[13;2u\x1b[<0;3;4M\x03\x1a");
    second.keys(&["Up"]);
    let pasted = "a line\r".repeat(20_000);
    second.paste(&pasted);
    let (typed, expected) = (
        world.worktree_of("one").join("typed"),
        format!("é\x1b[13;2u\x1b[<0;3;4M\x03\x1a\x1bOA\x1b[200~{pasted}\x1b[201~"),
    );
    eventually("every key has arrived", || world.read(&typed) == expected);
}

#[test]
fn the_agent_gets_the_size_resizes_and_ctrl_c() {
    let world = World::new();
    world.write(world.bin.join("agent"), "#!/bin/sh\ntrap 'stty size' WINCH; trap 'exit 42' INT; stty size; while :; do sleep 0.1; done\n");
    let terminal = world.terminal(&then_check("git tutti start one -- agent"));
    terminal.wait_for("40 120");
    terminal.resize(90, 30);
    terminal.wait_for("30 90");
    terminal.keys(&["C-c"]);
    terminal.wait_for("sane after 42");
}

#[test]
fn closing_the_terminal_detaches_and_what_scrolled_away_comes_back() {
    let world = World::new();
    let first = world
        .terminal("git tutti start one -- sh -c 'seq 100; read word; echo got $word; sleep 600'");
    first.wait_for("99\n100");
    drop(first);
    let second = world.terminal(&then_check("git tutti attach"));
    second.wait_for("99\n100");
    let numbers: String = (1..=100).map(|number| format!("{number}\n")).collect();
    assert!(second.history().contains(&numbers), "{}", second.history());

    let third = world.terminal("git tutti attach");
    second.wait_for("another terminal has attached");
    second.wait_for("sane after 0");
    third.wait_for("99\n100");
    third.keys(&["hello", "Enter"]);
    third.wait_for("got hello");
}

#[test]
fn the_terminal_is_sane_after_the_agent_or_its_supervisor_is_killed() {
    let world = World::new();
    world.write(world.bin.join("agent"), FULL_SCREEN);
    let stopped = world.terminal(&then_check("git tutti start one -- agent"));
    stopped.wait_for("red plain");
    world.tutti(&["stop"]).ok();
    stopped.wait_for("sane after");
    assert_eq!(modes(&stopped), "00001");

    let killed = world.terminal(&then_check("git tutti resume"));
    killed.wait_for("red plain");
    let pid = world.listed("one")["supervisor_pid"].as_i64().unwrap();
    rustix::process::kill_process(Pid::from_raw(pid.try_into().unwrap()).unwrap(), Signal::KILL)
        .unwrap();
    killed.wait_for("sane after 1");
    killed.wait_for("git tutti resume -s one");
    assert_eq!(modes(&killed), "00001");
}

#[test]
fn a_detached_agent_gets_answers_from_its_terminal() {
    let world = World::new();
    let worktree = world
        .detached_session("one", r"stty raw -echo; printf '\033[3;7H\033[6n'; head -c 6 > answer");
    eventually("it has been answered", || {
        fs_err::read(worktree.join("answer")).is_ok_and(|answer| answer == b"\x1b[3;7R")
    });
}

#[test]
fn a_session_that_needs_you_rings_and_notifies() {
    let mut world = World::new();
    let script = "until test -e go; do sleep 0.05; done; git tutti event needs-you \"$(printf 'run <rm>\\033[2J')\"; sleep 600";
    world.write(world.bin.join("agent"), format!("#!/bin/sh\n{script}\n"));
    let terminal = world.terminal("git tutti start one --detach -- agent; sleep 600");
    terminal.wait_for("in the background");
    let received = world.top.join("received");
    terminal.command(&["pipe-pane", &format!("cat > {}", received.display())]).ok();
    world.write(world.worktree_of("one").join("go"), "");
    let expected = "\x1b]9;Session one needs you: run <rm>\\u{1b}[2J\x1b\\\x07";
    eventually("the terminal is told", || {
        fs_err::read_to_string(&received).is_ok_and(|text| text == expected)
    });
    drop(terminal);

    world.env.insert("DISPLAY".into(), ":made-up".into());
    world.write(world.bin.join("notify-send"), "#!/bin/sh\nprintf '%s|' \"$@\" > ~/notified\n");
    world.detached_session("two", "git tutti event prompt go; git tutti event done");
    let notified = world.home.join("notified");
    eventually("the desktop is told", || {
        fs_err::read_to_string(&notified)
            .is_ok_and(|text| text == "--|git tutti|Session two has finished its turn|")
    });
}
