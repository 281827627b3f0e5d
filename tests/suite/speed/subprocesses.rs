//! Starting git costs more than most of our commands do, so each has a budget for it.

use crate::support::World;

/// Puts a git first on `PATH` that notes each run in `log`.
fn note_git_runs(world: &World) {
    let (real, git) = (which::which("git").unwrap(), world.bin.join("git"));
    fs_err::remove_file(&git).unwrap();
    let log = world.top.join("log");
    // In the sandbox the log is read-only, so those runs are noted by bubblewrap's stand-in.
    let script = |program: &std::path::Path| {
        format!(
            "#!/bin/sh\n{{ echo \"${{0##*/}} $*\" | tail -c 100 >>'{}'; }} 2>/dev/null\nexec '{}' \"$@\"\n",
            log.display(),
            program.display()
        )
    };
    world.write(git, script(&real));
    if let Ok(bubblewrap) = which::which("bwrap") {
        world.write(world.bin.join("bwrap"), script(&bubblewrap));
    }
}

#[track_caller]
fn runs_at_most(world: &World, budget: usize, args: &[&str]) -> usize {
    world.write(world.top.join("log"), "");
    world.program("git-tutti").args(args).ok();
    let log = world.read(world.top.join("log"));
    assert!(log.lines().count() <= budget, "{args:?} ran more than {budget}:\n{log}");
    log.lines().count()
}

#[test]
fn commands_keep_to_their_budgets() {
    let world = World::new();
    world.approved_config("[check]\nrun = 'true'\n");
    let worktree = world.detached_session("one", "");
    world.wait_for_state("one", "idle");
    note_git_runs(&world);
    let edit = || world.write(worktree.join("README.md"), fastrand::u64(..).to_string());
    // Git's config is read once.
    runs_at_most(&world, 1, &["diff"]);
    let everyday = ["checkpoint", "restore 1", "undo", "diff", "list", "status", "checkpoints"];
    for last in ["stop", "archive"] {
        for line in everyday.into_iter().chain(["hook", "path", last]) {
            edit();
            runs_at_most(&world, 0, &Vec::from_iter(line.split(' ')));
        }
    }
    let count = runs_at_most(&world, 11, &["start", "two", "--detach", "--", "sleep", "600"]);
    assert!(count > 0, "no run of git was noted");
    world.write(world.worktree_of("two").join("README.md"), "edited");
    runs_at_most(&world, 9, &["commit", "-s", "two", "-m", "Edit"]);
}
