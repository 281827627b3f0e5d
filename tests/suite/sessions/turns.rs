//! What the supervisor does with the turns that an agent reports.

use crate::support::{World, eventually};

#[test]
fn each_turn_that_changes_files_gets_a_checkpoint_with_its_prompt() {
    let world = World::new();
    world.session_running("one", "e='git tutti event'
        $e prompt first; echo 1 > file; $e done
        $e prompt 'only a question'; $e done
        echo between > file
        $e prompt second; echo 2 > file; git tutti checkpoint -m halfway; echo 3 > file; $e failed oops
        $e prompt 'cut short'; echo 4 > file");
    assert_eq!(
        world.timeline("one"),
        [
            "start",
            "turn: first",
            "before-turn",
            "manual: halfway",
            "turn: second",
            "exit: cut short"
        ]
    );
    assert_eq!(
        world.tutti(&["checkpoint", "--json"]).json(),
        serde_json::json!({"id": 6, "created": false})
    );
}

#[test]
fn restore_waits_for_the_turn_and_the_agent_hears_of_it() {
    let world = World::new();
    let worktree = world.detached_session(
        "one",
        "git tutti event prompt work; echo 1 > file
        until test -e go; do sleep 0.05; done; git tutti event done 'All done.'
        until test -e restored; do sleep 0.05; done; git tutti event prompt more > told",
    );
    eventually("the turn has begun", || worktree.join("file").exists());
    world.tutti(&["restore", "1"]).exits(1).says("--interrupt");
    world.tutti(&["wait", "--timeout", "1"]).exits(1).says("has not ended in time");
    world.write(worktree.join("go"), "");
    assert_eq!(world.tutti(&["wait"]).ok().stdout, "All done.\n");
    world.tutti(&["restore", "1"]).ok();
    world.write(worktree.join("restored"), "");
    let told = || fs_err::read_to_string(worktree.join("told")).unwrap_or_default();
    eventually("the agent is told", || {
        told().contains("restored files to checkpoint 1") && told().contains("Removed: file, go.")
    });
}

#[test]
fn an_agent_is_told_which_commands_are_not_its_to_run() {
    let start = ["start", "--", "git", "tutti", "restore", "1"];
    World::new().tutti(&start).exits(1).says("is the user's to run").says("git tutti checkpoint");
}

#[test]
fn a_program_that_has_given_no_sign_of_work_does_not_hold_up_a_restore() {
    let world = World::new();
    let worktree = world.detached_session("one", "");
    world.write(worktree.join("file"), "");
    world.tutti(&["restore", "1"]).ok();
    assert!(!worktree.join("file").exists());
}

#[test]
fn wait_reports_a_question_and_a_failure() {
    let world = World::new();
    world.detached_session("asks", "git tutti event prompt x; git tutti event needs-you 'May I?'");
    world.wait_for_state("asks", "needs-you");
    assert_eq!(
        world.tutti(&["wait", "-s", "asks", "--needs-you", "--json"]).json()["reason"],
        "May I?"
    );
    let fails = "git tutti event prompt x; git tutti event failed 'No credit'; sleep 600";
    world
        .tutti(&["start", "fails", "--wait", "--", "sh", "-c", fails])
        .exits(1)
        .says("has failed: No credit");
}

#[test]
fn the_timeout_of_wait_holds_during_setup() {
    let world = World::new();
    world.approved_config("setup.run = 'cd ~; touch begun; until test -e go; do sleep 0.05; done'");
    std::thread::scope(|scope| {
        scope.spawn(|| world.session_running("one", "true"));
        eventually("setup runs", || world.home.join("begun").exists());
        let waited = world.tutti(&["wait", "--timeout", "0"]).outcome();
        world.write(world.home.join("go"), "");
        waited.says("has not ended in time");
    });
}

#[test]
fn a_plain_command_takes_an_interrupt_but_no_message() {
    let world = World::new();
    let worktree = world.detached_session("one", "touch begun");
    eventually("it runs", || worktree.join("begun").exists());
    world.tutti(&["send", "hello"]).exits(1).says("takes no messages").says("git tutti attach");
    world.tutti(&["interrupt"]).ok().says("is interrupted");
    world.tutti(&["wait"]).exits(1).says("code 130").never_says("hello");
    world.tutti(&["interrupt"]).ok().says("is not running");
}

#[test]
fn one_command_that_looks_at_a_session_does_not_mislead_another() {
    let world = World::new();
    world.approved_config("setup.run = 'false'");
    world.tutti(&["start", "one", "--", "true"]).exits(1);
    let looking =
        "flock --shared $(find .git/tutti -name 'one*lifecycle*') git tutti status --json";
    assert_eq!(world.sh(looking).json()["state"], "failed");
}
