//! The shortcuts that make things quick must not change any result. Timings are in `benches/`.

mod git_config;
mod long_history;
mod postponed;
mod spare;
mod subprocesses;
mod verbatim;
#[cfg(target_os = "linux")]
mod watched;

use crate::support::World;

/// Commits `count` files under `bulk/`, since shortcuts are taken only in large projects.
fn enlarge(world: &World, count: usize) {
    for number in 0..count {
        world.write(format!("bulk/{}/{number}", number % 20), "bulk\n");
    }
    world.git(&["add", "--all"]);
    world.git(&["commit", "--quiet", "--message", "Add bulk"]);
}

/// Starts a session, checks it against git's own checkout, and gives its worktree.
#[track_caller]
fn start_as_git_would(world: &World, name: &str) -> std::path::PathBuf {
    let (ours, gits) = (world.detached_session(name, ""), world.top.join(name));
    world.program("git").args(&["worktree", "add", "--detach"]).arg(&gits).ok();
    let describe = "git diff-files --name-only; git ls-files --stage; git write-tree
        git status --short; git fsck --no-dangling
        find . -name .git -o -type f -exec cksum {} + | sort; find . -printf '%y %m %p %l\\n' | sort";
    let describe = |top| world.sh(describe).at(top).ok().stdout;
    assert!(describe(&ours) == describe(&gits), "{name} differs from git's checkout");
    // Without the scan's cache every file is read, and the first checkpoint must still match.
    world.tutti(&["stop", "-s", name]).ok();
    world.sh("rm -r .private/*_*/scan").at(ours.parent().unwrap()).ok();
    assert_eq!(world.tutti(&["checkpoint", "-s", name, "--json"]).json()["id"], 1);
    ours
}
