//! `start`: the session that it makes, and bad input.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::process::Command;

use crate::support::{World, rerun_through, tool};

/// Nothing of any session is left: no record, worktree, ref or registration.
#[track_caller]
fn assert_no_trace(world: &World) {
    assert_eq!(world.tutti(&["list", "--json"]).json(), serde_json::json!([]));
    assert_eq!(world.git(&["for-each-ref", "refs/heads/tutti", "refs/tutti"]), "");
    assert_eq!(world.git(&["worktree", "list"]).lines().count(), 1);
    assert_eq!(world.sh("find ~ -name README.md").ok().stdout, "");
}

#[test]
fn a_session_is_a_listed_worktree_on_its_own_branch() {
    let world = World::new();
    world
        .session_running("one", "git status --short --branch; echo $TUTTI_SESSION $TUTTI_BRANCH")
        .says("## tutti/one\none tutti/one\n");
    let (listed, worktree) = (world.listed("one"), world.worktree_of("one"));
    assert_eq!(
        (&listed["branch"], &listed["state"], &listed["agent"]),
        (&"tutti/one".into(), &"stopped".into(), &"sh".into())
    );
    assert!(worktree.starts_with(world.home.join(".local/share/git-tutti")));
    assert!(world.git(&["worktree", "list"]).contains("[tutti/one] locked"));
    world.program("git").args(&["branch", "-D", "tutti/one"]).exits(1);
    assert_eq!(world.git(&["status", "--short"]), "");
    world.git(&["fsck", "--strict"]);
}

#[test]
fn a_foreground_start_passes_on_input_output_and_the_exit_code() {
    let world = World::new();
    let outcome = world
        .tutti(&["start", "cat", "--", "sh", "-c", "cat; echo oops >&2; exit 7"])
        .input("a\nb")
        .exits(7);
    assert!(outcome.stderr.ends_with("oops\n"), "{outcome:?}");
    assert_eq!(outcome.stdout, "a\nb");
    assert_eq!(world.listed("cat")["state"], "failed");
    let long = world.session_running("long", "seq 200000").stdout;
    assert_eq!((long.lines().count(), long.lines().last()), (200_000, Some("200000")));
}

#[test]
fn without_an_agent_it_opens_the_shell_and_says_so() {
    World::new().tutti(&["start"]).input("echo $((6 * 7))\n").ok().says("shell").says("42");
}

#[test]
fn commands_work_from_any_folder_and_ask_which_session_is_meant() {
    let world = World::new();
    world.commit("deep/er/file", "");
    world.tutti(&["path"]).exits(1).says("git tutti start");
    world.session_running("one", "true");
    world.tutti(&["path"]).at(world.repo.join("deep/er")).ok().says("/one\n");
    world.session_running("two", "true");
    world.tutti(&["path"]).exits(2).says("one, two").says("-s NAME");
    world.tutti(&["path"]).at(world.worktree_of("two").join("deep")).ok().says("/two\n");
    world.tutti(&["path", "-s", "three"]).exits(1).says("the sessions are one, two");
    let terminal = world.terminal("git tutti path");
    terminal.wait_for("Which session?");
    terminal.keys(&["2"]);
    terminal.wait_for("/two");
}

#[test]
fn bad_input_is_explained_and_leaves_nothing() {
    let world = World::new();
    let start = |args: &[&str]| world.tutti(&[&["start"], args, &["--", "true"]].concat());
    start(&[]).at(&world.home).exits(1).says("is not in a git repository");
    world.sh("git init -q ../empty; git clone -q --bare . ../bare.git").ok();
    start(&[]).at(world.top.join("empty")).exits(1).says("has no commits yet");
    start(&[]).at(world.top.join("bare.git")).exits(1).says("bare repository");
    for name in ["a b", "../up", "a/b", "x.lock", ".hidden", "a\x1b[2J", "", &"n".repeat(65)] {
        start(&[name]).exits(2).says("not a valid session name").never_says("\x1b");
    }
    start(&["--base", "nowhere"]).exits(1).says("names no commit");
    start(&["--base=--all"]).exits(1).says("names no commit");
    start(&["-p", &"x".repeat(125 << 10)]).exits(2).says("120 KiB");
    world.tutti(&["start", "--agent", "claude"]).exits(1).says("claude");
    world.tutti(&["start", "--", "no-such-program"]).exits(1).says("no-such-program");
    assert_no_trace(&world);
}

#[test]
fn a_taken_name_is_refused_and_a_made_one_gets_a_number() {
    let world = World::new();
    world.session_running("one", "echo mine > file");
    world.tutti(&["start", "one", "--", "true"]).exits(1).says("exists already");
    assert_eq!(world.read(world.worktree_of("one").join("file")), "mine\n");
    world.git(&["branch", "tutti/two"]);
    world
        .tutti(&["start", "two", "--", "true"])
        .exits(1)
        .says("the branch tutti/two exists already");
    world.git(&["rev-parse", "tutti/two"]);
    for name in ["fix-login-bug is", "fix-login-bug-2 is"] {
        world.tutti(&["start", "-p", "Fix the login bug", "--", "true"]).ok().says(name);
    }
}

#[test]
fn odd_paths_and_a_detached_head_work() {
    let name = OsStr::from_bytes(b"my r\xc3\xa9po \xff 'q\"");
    let mut world = World::named(name, &[]);
    world.env.insert("XDG_DATA_HOME".into(), world.home.join(name).into());
    world.git(&["switch", "--quiet", "--detach"]);
    world.session_running(
        "café",
        "printf x > \"$(printf 'n\\377 e')\"; git add -A; git commit -qm odd",
    );
    assert_eq!(world.git(&["log", "-1", "--format=%s", "tutti/café"]), "odd");
    let file = world.worktree_of("café").join(OsStr::from_bytes(b"n\xff e"));
    world.tutti(&["restore", "1"]).ok().says("these later commits stay on the branch").says(" odd");
    assert!(!file.exists());
    world.tutti(&["undo"]).ok();
    world.tutti(&["archive"]).ok();
    world.tutti(&["unarchive"]).ok();
    assert_eq!(world.read(file), "x");
}

#[test]
fn a_socket_path_that_is_too_long_for_the_system_works() {
    let mut world = World::new();
    world.env.insert("XDG_DATA_HOME".into(), world.home.join("long".repeat(50)).into());
    world.session_running("long", "touch file; git tutti checkpoint -m inside");
    assert_eq!(world.timeline("long"), ["start", "manual: inside"]);
}

#[test]
fn twenty_starts_at_once_give_twenty_sessions_with_their_own_ports() {
    let world = World::new();
    world.approved_config(
        "[dev.web]\nrun = 'sleep 600'\nport = 18431\n[dev.api]\nrun = 'sleep 600'\n",
    );
    std::thread::scope(|scope| {
        for _ in 0..20 {
            scope.spawn(|| {
                world
                    .tutti(&["start", "-d", "-p", "same", "--", "sleep", "600"])
                    .ok()
                    .never_says("lock")
            });
        }
    });
    let all = world.tutti(&["list", "--json"]).json();
    let all = all.as_array().unwrap();
    let ports: HashSet<_> = all
        .iter()
        .flat_map(|one| one["servers"].as_array().unwrap())
        .map(|server| &server["port"])
        .collect();
    assert_eq!((all.len(), ports.len()), (20, 40));
    assert!(all.iter().all(|one| one["agent_running"] == true), "{all:?}");
    assert_eq!(world.git(&["worktree", "list"]).lines().count(), 21);
}

#[test]
fn a_full_disk_leaves_no_half_made_session() {
    let mut enter = Command::new(tool("unshare"));
    enter.args(["--map-root-user", "--mount", "--"]);
    rerun_through("TUTTI_TEST_OWN_MOUNTS", enter, || {
        let world = World::new();
        world.commit("large", vec![b'x'; 4 << 20]);
        let data = world.home.join(".local/share");
        fs_err::create_dir_all(&data).unwrap();
        world
            .program(tool("mount"))
            .args(&["-t", "tmpfs", "-o", "size=1m", "tmpfs"])
            .arg(&data)
            .ok();
        world.tutti(&["start", "full", "--", "true"]).exits(1).says("the disk may be full");
        assert_no_trace(&world);
        world.program(tool("mount")).args(&["-o", "remount,size=20m"]).arg(&data).ok();
        world.session_running("full", "test -s large");
        world.program(tool("umount")).arg("--lazy").arg(&data).ok();
    });
}

#[test]
fn the_shell_function_changes_into_a_session() {
    let world = World::named("my repo", &[]);
    world.session_running("one", "true");
    let expected = format!("{}\n", world.worktree_of("one").display());
    for (shell, load) in [
        ("bash", r#"eval "$(git tutti shell-init)""#),
        ("zsh", r#"eval "$(git tutti shell-init zsh)""#),
        ("fish", "git tutti shell-init fish | source"),
    ] {
        for change in ["tutti cd one", "tutti cd", "tutti cd one; tutti cd none"] {
            let ran =
                world.program(tool(shell)).args(&["-c", &format!("{load}; {change}; pwd")]).ok();
            assert_eq!(ran.stdout, expected, "{shell}: {change}");
        }
    }
}
