use super::{
    Work, add_origin, sign_commits, teammate_pushes, track_with_lfs, world_with_copied_file,
};
use crate::support::World;

fn on_origin(world: &World, args: &[&str]) -> String {
    world.git(&[&["-C", "../origin.git"], args].concat())
}

#[test]
fn pushes_only_the_branch_and_sets_its_upstream() {
    let world = World::new();
    let work = Work::start(&world, "a", "true");
    work.tutti(&["push"]).exits(1).says("no remote called origin").says("git remote add");
    add_origin(&world);
    world.sh("git tag -am tag v1; git config push.followTags true").ok();
    work.tutti(&["push"]).exits(1).says("no commits");
    work.sh("touch one two");
    work.tutti(&["push"]).exits(1).says("git tutti commit");
    work.tutti(&["commit", "-m", "One", "one"]).ok();
    work.tutti(&["push"])
        .ok()
        .says("to tutti/a on origin")
        .says("uncommitted changes stay in the session: two");
    assert_eq!(
        on_origin(&world, &["for-each-ref", "--format=%(refname)"]),
        "refs/heads/main\nrefs/heads/tutti/a"
    );
    assert_eq!(world.git(&["rev-parse", "--abbrev-ref", "tutti/a@{upstream}"]), "origin/tutti/a");
    work.tutti(&["push"]).ok().says("is up to date");
    work.tutti(&["status"]).ok().never_says("GitHub");
    work.commit("touch unsigned");
    world.git(&["config", "gpg.program", "false"]);
    work.tutti(&["push", "--sign"]).exits(1).says("nothing was pushed").says("--no-sign");

    world.write("../origin.git/hooks/pre-receive", "#!/bin/sh\necho closed for today; exit 1\n");
    work.commit("touch three");
    work.tutti(&["push"]).exits(1).says("origin rejected the push").says("closed for today");
}

#[test]
fn forces_only_when_asked_and_never_over_someone_elses_commit() {
    let world = World::new();
    add_origin(&world);
    let work = Work::start(&world, "a", "touch one; git add .; git commit -qm One");
    work.tutti(&["push"]).ok();
    work.sh("git commit -q --amend -m Reworded");
    work.tutti(&["push"]).exits(1).says("rejected").says("--force");
    work.tutti(&["push", "--force"]).ok();
    assert_eq!(on_origin(&world, &["log", "--format=%s", "main..tutti/a"]), "Reworded");

    teammate_pushes(&world, "tutti/a", "touch theirs");
    world.git(&["fetch", "--quiet"]);
    work.commit("touch two");
    work.tutti(&["push", "--force"]).exits(1).says("has never had").says("git tutti sync");
    work.tutti(&["sync"]).ok().says("merged in the remote's tutti/a");
    work.tutti(&["push"]).ok();
    assert_eq!(on_origin(&world, &["diff", "--name-only", "main", "tutti/a"]), "one\ntheirs\ntwo");
}

#[test]
fn a_continued_branch_goes_under_its_own_name_and_a_namesake_is_left_alone() {
    let world = World::new();
    add_origin(&world);
    world.git(&["push", "--quiet", "origin", "main:feature", "main:tutti/b"]);
    let script = "git commit -q --allow-empty -m Mine";
    let continued = Work::start_with(&world, "a", &["--branch", "feature"], script);
    teammate_pushes(&world, "feature", "touch theirs");
    world.git(&["fetch", "--quiet"]);
    continued.tutti(&["push", "--force"]).exits(1).says("has never had");
    continued.tutti(&["sync"]).ok();
    continued.tutti(&["push"]).ok().says("to feature on origin");

    teammate_pushes(&world, "tutti/b", "touch theirs");
    let namesake = Work::start(&world, "b", script);
    namesake.tutti(&["push"]).exits(1).says("that session b did not push");
    namesake.tutti(&["sync"]).ok().says("up to date");
    namesake.tutti(&["push", "--force"]).ok();
}

#[test]
fn offers_to_sign_the_agents_commits_but_not_those_already_pushed() {
    let world = World::new();
    add_origin(&world);
    sign_commits(&world);
    let work = Work::start(&world, "a", "git commit -q --allow-empty -m Pushed");
    work.tutti(&["push"]).ok().says("1 unsigned commit; --sign");
    work.sh("git commit -q --allow-empty -m One --author 'Agent <agent@example.com>' --date '1000000000 +0200'
             git commit -q --allow-empty -m Two");
    let terminal = world.terminal("git tutti push; echo ended $?");
    terminal.wait_for("Sign the session's 2 unsigned commits as you?");
    terminal.keys(&["y"]);
    terminal.wait_for("ended 0");
    let log = on_origin(&world, &["log", "--format=%G? %s %an", "main..tutti/a"]);
    assert_eq!(log, "G Two Tester\nG One Agent\nN Pushed Tester");
    assert_eq!(work.sh("git log -1 --format=%ad --date=raw HEAD~"), "1000000000 +0200");
    assert_eq!(work.sh("git rev-parse HEAD"), on_origin(&world, &["rev-parse", "tutti/a"]));
}

#[test]
fn lfs_objects_go_along_without_the_lfs_hook() {
    let world = World::new();
    track_with_lfs(&world);
    world.git(&["config", "core.hooksPath", "/dev/null"]);
    let origin = add_origin(&world);
    world.git(&["remote", "set-url", "origin", &format!("file://{}", origin.display())]);
    let work = Work::start(&world, "a", "echo large > a.bin");
    work.tutti(&["commit", "-m", "Add"]).ok();
    work.tutti(&["push"]).ok();
    teammate_pushes(&world, "tutti/a", "cp a.bin copy.txt");
    assert_eq!(on_origin(&world, &["show", "tutti/a:copy.txt"]), "large");

    teammate_pushes(&world, "main", "git lfs install >/dev/null; echo theirs > b.bin");
    work.tutti(&["sync"]).ok();
    assert_eq!(work.sh("cat b.bin"), "theirs");
    assert_eq!(work.changes(&[]), ["A a.bin", "A copy.txt"]);
    work.tutti(&["merge"]).ok();
    assert_eq!(world.read("a.bin"), "large\n");
}

#[test]
fn a_copied_file_that_the_agent_committed_does_not_leave_unasked() {
    let world = world_with_copied_file();
    add_origin(&world);
    let script = "git add -f secret.env; git commit -qm Oops; git rm -q --cached secret.env; git commit -qm Undo";
    let work = Work::start(&world, "a", script);
    for command in ["push", "merge"] {
        work.tutti(&[command]).exits(1).says("commits add secret.env");
    }
    assert_eq!(on_origin(&world, &["branch", "--list", "tutti/*"]), "");
    work.tutti(&["push", "--with-copied-files"]).ok();

    let script =
        "git add -f secret.env; git update-ref HEAD $(git commit-tree -m Root $(git write-tree))";
    Work::start(&world, "b", script).tutti(&["push"]).exits(1).says("commits add secret.env");
}
