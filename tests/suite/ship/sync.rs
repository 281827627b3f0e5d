use super::{Work, add_origin, teammate_pushes};
use crate::support::World;

#[test]
fn rebases_until_pushed_merges_after_and_keeps_uncommitted_work() {
    let world = World::new();
    add_origin(&world);
    let script =
        "touch mine; git add .; git commit -qm Mine; echo edit >> README.md; echo new > new";
    let (fresh, pushed) =
        (Work::start(&world, "fresh", script), Work::start(&world, "pushed", script));
    pushed.tutti(&["push"]).ok();
    let main = world.git(&["rev-parse", "main"]);
    teammate_pushes(&world, "main", "touch theirs; echo new > new");
    fresh.sh("echo later > later");

    let synced = world.tutti(&["sync", "--all"]).ok();
    synced.says("fresh: rebased onto origin/main").says("pushed: merged in origin/main");
    assert_eq!(world.git(&["log", "--format=%s", "main..tutti/fresh"]), "Mine\nTheir change");
    assert_eq!(fresh.changes(&[]), ["M README.md", "A later", "A mine"]);
    assert_eq!(pushed.changes(&["--uncommitted"]), ["M README.md"]);
    fresh.tutti(&["checkpoints"]).ok().says("before-sync");
    pushed.tutti(&["push"]).ok();
    fresh.tutti(&["sync"]).ok().says("up to date");
    assert_eq!(world.git(&["rev-parse", "main"]), main);
}

#[test]
fn a_conflict_changes_nothing_unless_the_user_takes_it_on() {
    let world = World::new();
    let committed = Work::start(
        &world,
        "committed",
        "echo mine > README.md; git commit -qam Mine; touch loose",
    );
    let uncommitted = Work::start(&world, "uncommitted", "echo mine > README.md; echo mine > new");
    world.commit("README.md", "theirs\n");
    world.commit("new", "theirs\n");
    for work in [&committed, &uncommitted] {
        let state = || work.sh("git rev-parse HEAD; git status --short; cat README.md");
        let before = state();
        work.tutti(&["sync"]).exits(1).says("conflicts with main in README.md").says("--agent");
        work.tutti(&["sync", "--agent"]).exits(1).says("takes no messages");
        assert_eq!(state(), before);
        work.tutti(&["sync", "--keep-conflicts"]).exits(1).says("Resolve them in its worktree");
        work.tutti(&["commit", "-m", "x"]).exits(1).says("conflict markers in README.md");
        work.tutti(&["sync"]).exits(1).says(work.name);
        work.sh("echo both > README.md; echo theirs > new");
        work.tutti(&["commit", "-m", "Resolve"]).ok();
        work.tutti(&["sync"]).ok().says("up to date");
    }
    assert_eq!(committed.changes(&[]), ["M README.md", "A loose"]);
    assert_eq!(uncommitted.changes(&[]), ["M README.md"]);
}

#[test]
fn merges_when_only_an_early_commit_would_conflict() {
    let world = World::new();
    let script = "echo try > README.md; git commit -qam Try; echo hello > README.md; touch kept; git add .; git commit -qm Back; echo x > kept";
    let work = Work::start(&world, "a", script);
    world.commit("README.md", "theirs\n");
    work.tutti(&["sync", "--rebase"]).exits(1).says("left as it was");
    work.tutti(&["sync"]).ok().says("merged in main");
    assert_eq!(work.sh("cat README.md kept"), "theirs\nx");

    let work = Work::start(&world, "b", "echo mine > README.md; git commit -qam Mine");
    world.commit("README.md", "newer\n");
    work.tutti(&["sync", "--rebase", "--keep-conflicts"]).exits(1).says("git rebase --continue");
}

#[test]
fn a_submodule_follows_the_base() {
    let world = World::new();
    world
        .sh("git config --global protocol.file.allow always; git clone -q . ../library
              git submodule -q add \"$PWD/../library\" lib; git commit -qm Library")
        .ok();
    add_origin(&world);
    let work = Work::start(&world, "a", "touch mine");
    world.sh("cd ../library; echo newer > README.md; git commit -qam Newer").ok();
    teammate_pushes(&world, "main", "git submodule -q update --init --remote");
    work.tutti(&["sync"]).ok().never_says("old commit");
    assert_eq!(work.sh("cat lib/README.md; git status --short"), "newer\n?? mine");
    assert_eq!(work.changes(&[]), ["A mine"]);
}

#[test]
fn an_ignored_file_is_not_overwritten_and_a_failed_fetch_is_explained() {
    let world = World::new();
    world.commit(".gitignore", "local.db\n");
    let origin = add_origin(&world);
    let work = Work::start(&world, "a", "echo precious > local.db");
    world.commit("local.db", "theirs\n");
    fs_err::remove_dir_all(origin).unwrap();
    work.tutti(&["sync"]).exits(1).says("--no-fetch");
    work.tutti(&["sync", "--no-fetch"]).exits(1).says("would overwrite ignored ones");
    assert_eq!(work.sh("cat local.db"), "precious");
}
