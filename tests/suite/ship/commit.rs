use super::{Work, sign_commits, world_with_copied_file};
use crate::support::World;

#[test]
fn commits_chosen_paths_or_everything_as_the_user() {
    let world = World::new();
    // A conditional include does not match the session's own git directory.
    world.write(world.home.join("work"), "[user]\nemail = work@example.com\n");
    let condition = format!("includeIf.gitdir:{}/.git.path", world.repo.display());
    world.git(&["config", "--global", &condition, "~/work"]);
    let work = Work::start(&world, "a", "echo 1 > one; echo 2 > two; git add two; rm README.md");
    work.tutti(&["commit", "-m", "One", "-m", "# Why", "one"]).ok().says("[tutti/a ");
    let log = ["log", "-1", "--format=%ae %ce %B", "--name-status", "tutti/a"];
    assert_eq!(world.git(&log), "work@example.com work@example.com One\n\n# Why\n\n\nA\tone");
    work.tutti(&["commit", "-m", "x", "one"]).exits(1).says("nothing to commit");
    work.tutti(&["commit", "-m", "x", "absent"]).exits(1).says("absent");
    work.tutti(&["commit", "-m", " "]).exits(1).says("message is empty");
    work.tutti(&["commit"]).exits(1).says("with -m");
    work.tutti(&["commit"]).env("GIT_EDITOR", "true").exits(1).says("message is empty");
    work.tutti(&["commit"]).env("GIT_EDITOR", r"sed -i '1s/^/\xef\xbb\xbfThe rest/; s/$/\r/'").ok();
    assert!(world.git(&log).ends_with(" The rest\n\n\nD\tREADME.md\nA\ttwo"));
    work.tutti(&["commit", "-m", "x"]).exits(1).says("nothing to commit").says("git tutti pr");
    assert_eq!(world.git(&["log", "--format=%s", "main"]), "Write README.md");
}

#[test]
fn hooks_run_in_the_sandbox_and_the_signature_is_made_outside() {
    let world = World::new();
    let hook = "#!/bin/sh\ncat ~/.ssh/id_ed25519; touch \"$TUTTI_ROOT/escaped\"; echo hook ran; test ! -e bad\n";
    world.commit(".hooks/pre-commit", hook);
    world.git(&["config", "core.hooksPath", ".hooks"]);
    sign_commits(&world);
    let work = Work::start(&world, "a", "touch bad good");
    let editor = "sed -i '1s/^$/Kept message/'";
    work.tutti(&["commit"]).env("GIT_EDITOR", editor).exits(1).says("hook ran").says("--no-verify");
    work.sh("rm bad");
    let committed = work.tutti(&["commit"]).env("GIT_EDITOR", "true").ok();
    committed.says("hook ran").says("signed] Kept message").never_says("PRIVATE KEY");
    world.git(&["verify-commit", "tutti/a"]);
    assert_eq!(
        work.sh("git rev-parse HEAD; git status --short"),
        world.git(&["rev-parse", "tutti/a"])
    );
    assert!(!world.repo.join("escaped").exists());

    world.git(&["config", "user.signingKey", "/absent"]);
    work.sh("touch bad");
    work.tutti(&["commit", "--no-verify", "-m", "Kept"]).exits(1).says("could not sign");
    assert_eq!(world.git(&["log", "-1", "--format=%s", "tutti/a"]), "Kept");
}

#[test]
fn what_setup_copied_is_never_committed() {
    let world = world_with_copied_file();
    let work = Work::start(&world, "a", "echo '!secret.env' > .gitignore; git add -f secret.env");
    work.tutti(&["commit", "-m", "x", "secret.env"]).exits(1).says("never committed");
    work.tutti(&["commit", "-m", "x", "*.env"]).exits(1).says("nothing to commit");
    work.tutti(&["commit", "-m", "x"]).ok();
    assert_eq!(world.git(&["diff", "--name-only", "main", "tutti/a"]), ".gitignore");
    assert_eq!(work.sh("cat secret.env"), "KEY=1");
}

#[test]
fn work_on_a_branch_of_the_agents_own_is_not_left_behind() {
    let world = World::new();
    let work = Work::start(
        &world,
        "a",
        "git switch -qc feature; touch one; git add .; git commit -qm One; touch two",
    );
    assert_eq!(work.status()["ahead"], 1);
    work.tutti(&["commit"]).env("GIT_EDITOR", "sed -i 1s/^/Two/").ok();
    assert_eq!(world.git(&["log", "--format=%s", "main..tutti/a"]), "Two\nOne");
    work.sh("git switch -q --detach HEAD~; touch three");
    work.tutti(&["commit", "-m", "x"]).exits(1).says("has left the branch tutti/a");
}

#[test]
fn a_merge_that_changes_no_file_is_concluded_and_only_that_commit_is_signed() {
    let world = World::new();
    sign_commits(&world);
    let script = "git switch -qc side; git commit -q --allow-empty -m Side; git switch -q tutti/a
        git merge -q --no-ff --no-commit side";
    let work = Work::start(&world, "a", script);
    work.tutti(&["commit"]).env("GIT_EDITOR", "sed -i 1s/^/Join/").ok();
    assert_eq!(
        world.git(&["log", "--topo-order", "--format=%G? %s", "main..tutti/a"]),
        "G Join\nN Side"
    );
}

#[test]
fn the_project_takes_no_commit_that_is_unsound_or_incomplete() {
    let world = World::new();
    let main = world.git(&["rev-parse", "main"]);
    let entries = [
        ("unsound", "100644 blob $(git rev-parse HEAD:README.md)\t.git".to_owned()),
        ("incomplete", format!("100644 blob {}\tlost", "1".repeat(main.len()))),
    ];
    // Few objects arrive loose, and many as a pack.
    for ((kind, entry), more) in entries.iter().flat_map(|entry| [(entry, 0), (entry, 100)]) {
        let name = format!("{kind}-{more}");
        let work = Work::start(&world, &name, "true");
        let commit = work.sh(&format!(
            "top=HEAD; for n in $(seq {more}); do top=$(git commit-tree -p $top -m $n HEAD:); done
             git commit-tree -p $top -m Odd $(echo \"{entry}\" | git mktree --missing)"
        ));
        work.sh(&format!("git -c core.hooksPath=/dev/null update-ref HEAD {commit}"));
        work.tutti(&["merge"]).exits(1).says("cannot bring the session's commits");
        assert_eq!(world.git(&["rev-parse", &format!("tutti/{name}")]), main);
        world.program("git").args(&["cat-file", "-e", &commit]).exits(1);
    }
}
