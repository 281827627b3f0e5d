//! Nothing that a session started outlives it.

use rustix::process::{Pid, Signal};

use crate::support::{World, eventually, tool};

/// Leaves programs that have left their parent, session and environment, one of them deaf to TERM.
fn strays(world: &World) -> String {
    world.write(world.bin.join("stray"), "#!/bin/sh\nwhile :; do sleep 1; done\n");
    format!("(setsid env -i {0}/stray &); (setsid {0}/stray &)", world.bin.display())
}

fn count(world: &World) -> usize {
    let listed = world.program("ps").args(&["-eww", "-o", "args="]).ok().stdout;
    listed.lines().filter(|line| *line == format!("/bin/sh {}/stray", world.bin.display())).count()
}

#[test]
fn stop_and_archive_end_every_descendant_with_or_without_a_sandbox() {
    let world = World::new();
    let script = format!("{}; sleep 600", strays(&world));
    world.approved_config(&format!(
        "[dev.inside]\nrun = '{script}'\n[dev.outside]\nrun = '{script}'\nin = 'checkout'\n"
    ));
    for (flags, end) in [
        (&["a"][..], "stop"),
        (&["b", "--no-sandbox"], "stop"),
        (&["c", "--no-sandbox"], "archive"),
    ] {
        world.tutti(&[&["start", "-d"], flags, &["--", "sh", "-c", &script]].concat()).ok();
        eventually("the strays run", || count(&world) >= 6);
        world.tutti(&[end, "-s", flags[0]]).ok();
        assert_eq!(count(&world), 0, "{flags:?}");
    }
    assert_eq!(world.listed("a")["state"], "stopped");
}

#[test]
fn a_program_that_ignores_signals_is_killed_and_a_polite_one_may_finish() {
    let world = World::new();
    let worktree = world.detached_session(
        "one",
        "sh -c \"trap '' TERM HUP; touch deaf; while :; do sleep 1; done\" &
        trap 'echo saved > state' TERM HUP; touch polite; set +e; while :; do wait; done",
    );
    eventually("the traps are set", || {
        worktree.join("deaf").exists() && worktree.join("polite").exists()
    });
    world.tutti(&["stop"]).ok();
    assert_eq!(world.read(worktree.join("state")), "saved\n");
    assert_eq!(world.tutti(&["checkpoint", "--json"]).json()["created"], false);
}

#[test]
fn what_setup_leaves_running_never_meets_the_agent() {
    let world = World::new();
    world.write(world.bin.join("stray"), "#!/bin/sh\nwhile :; do sleep 1; done\n");
    world.approved_config("[setup]\nrun = '(setsid stray &)'\n");
    world.session_running("one", "true").says("that setup left running");
    assert_eq!(count(&world), 0);
}

#[test]
fn a_worktree_removed_by_hand_is_missing_and_its_programs_stop() {
    let world = World::new();
    let worktree = world.detached_session(
        "one",
        &format!("echo work > file; git tutti checkpoint; {}", strays(&world)),
    );
    eventually("the strays run", || count(&world) >= 2);
    fs_err::remove_dir_all(&worktree).unwrap();
    assert_eq!(world.listed("one")["state"], "missing");
    eventually("everything has ended", || {
        count(&world) == 0 && world.listed("one")["supervisor_pid"].is_null()
    });
    world.tutti(&["resume"]).exits(1).says("git tutti unarchive -s one");
    world.tutti(&["unarchive"]).ok();
    assert_eq!(world.read(worktree.join("file")), "work\n");
}

#[test]
fn a_killed_supervisor_takes_the_sandbox_with_it_and_resume_goes_on() {
    let world = World::new();
    let worktree = world.detached_session("one", &format!("echo run >> runs; {}", strays(&world)));
    eventually("the strays run", || count(&world) >= 2);
    let pid = world.listed("one")["supervisor_pid"].as_i64().unwrap();
    rustix::process::kill_process(Pid::from_raw(pid.try_into().unwrap()).unwrap(), Signal::KILL)
        .unwrap();
    eventually("the sandbox has ended", || count(&world) == 0);
    assert_eq!(world.listed("one")["state"], "stopped");
    world.tutti(&["resume", "--detach"]).ok();
    eventually("the agent runs again", || world.read(worktree.join("runs")) == "run\nrun\n");
    assert!(world.timeline("one").len() > 1, "the first run's work has a checkpoint");
}

/// There the leaders of our session and process group lie outside, and their ids read as 0.
#[test]
fn a_session_runs_in_a_container_that_was_entered_from_outside() {
    let world = World::new();
    let job = "git tutti start one -- sh -c 'echo confined > file'
        git tutti start two --no-sandbox -- sh -c 'echo free > file'
        cat \"$(git tutti path -s one)/file\" \"$(git tutti path -s two)/file\"";
    let mut enter = world.program(tool("unshare"));
    if !rustix::process::geteuid().is_root() {
        enter = enter.arg("--map-current-user");
    }
    let ran = enter.args(&["--pid", "--fork", "--mount-proc", "sh", "-ec", job]).ok();
    assert_eq!(ran.stdout, "confined\nfree\n");
}

#[test]
fn a_file_that_the_caller_left_open_reaches_neither_agent_nor_supervisor() {
    let world = World::new();
    world.write(world.home.join(".ssh/id_ed25519"), "key-text");
    for command in ["start one", "shell"] {
        let job =
            format!("git tutti {command} -- sh -c 'cat <&7 || echo closed' 7< ~/.ssh/id_ed25519");
        world.sh(&job).ok().says("closed").never_says("key-text");
    }
    world.sh("{ flock 7; git tutti start two --detach -- sleep 600; } 7> ../lock").ok();
    world.sh("flock --nonblock ../lock true").ok();
}

#[test]
fn a_session_needs_nothing_of_a_developers_shell() {
    let world = World::new();
    let job = "unset USER TERM LANG SHELL; umask 077; trap '' HUP INT QUIT TERM; chmod 700 ..
        git tutti start one --detach -- sh -c 'echo work > file; git add file; git commit -qm work
            git tutti event done; exec sleep 600' <&- >&- 2>&-
        git tutti wait; git tutti stop; git tutti restore 1; git tutti undo
        git tutti archive; git tutti unarchive";
    world.sh(job).ok();
    assert_eq!(world.read(world.worktree_of("one").join("file")), "work\n");
    assert_eq!(world.git(&["show", "tutti/one:file"]), "work");
}

#[test]
fn piped_input_arrives_byte_for_byte_and_waits_for_the_program() {
    let world = World::new();
    let mut input: Vec<u8> = (0..=255).cycle().take(300_000).collect();
    input.extend([b'x'; 9000]);
    world.tutti(&["start", "one", "--", "sh", "-c", "cat > got"]).input(input.clone()).ok();
    assert!(fs_err::read(world.worktree_of("one").join("got")).unwrap() == input);

    let job = "{ yes | head -c 20000000 && touch all-taken; } | git tutti start two -- sleep 1";
    world.sh(job).ok();
    assert!(!world.repo.join("all-taken").exists());
}
