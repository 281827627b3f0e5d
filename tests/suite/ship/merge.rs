use super::{Work, add_origin, numbered_lines, sign_commits, teammate_pushes};
use crate::support::World;

fn two_commits(name: &str) -> String {
    format!(
        "echo 1 > {name}; git add .; git commit -qm '{name} 1'; echo 2 >> {name}; git commit -qam '{name} 2'"
    )
}

#[test]
fn lands_by_fast_forward_merge_squash_or_rebase_and_pushes_nothing() {
    let world = World::new();
    add_origin(&world);
    sign_commits(&world);
    let all = ["a", "b", "c", "d"].map(|name| Work::start(&world, name, &two_commits(name)));
    world.write("README.md", "my own edit\n");
    for (work, flags) in all.iter().zip([&[][..], &[], &["--squash"], &["--rebase"]]) {
        work.tutti(&["merge"]).args(flags).ok().says("into main");
        assert_eq!(world.read(work.name), "1\n2\n");
        work.tutti(&["merge"]).args(flags).exits(1).says(work.name);
    }
    let log = world.git(&["log", "--first-parent", "--format=%G? %s", "origin/main..main"]);
    assert_eq!(log, "G d 2\nG d 1\nG c 1\nG Merge branch 'tutti/b'\nN a 2\nN a 1");
    assert_eq!(world.git(&["status", "--short"]), " M README.md");
    assert_eq!(
        world.git(&["ls-remote", "origin", "main"]).split('\t').next().unwrap(),
        world.git(&["rev-parse", "origin/main"])
    );
    world.git(&["fsck", "--no-dangling"]);
}

#[test]
fn refuses_conflicts_and_whatever_would_touch_uncommitted_work() {
    let world = World::new();
    world.commit(".gitignore", "*.local\n");
    let work = Work::start(
        &world,
        "a",
        "echo mine | tee README.md new a.local; git add -f .; git commit -qm Mine",
    );
    world.git(&["config", "merge.autoStash", "true"]);
    let main = world.git(&["rev-parse", "main"]);
    for path in ["README.md", "new", "a.local"] {
        world.write(path, "precious\n");
        work.tutti(&["merge"]).exits(1).says("would touch your uncommitted work").says(path);
        assert_eq!(
            (world.read(path), world.git(&["rev-parse", "main"])),
            ("precious\n".into(), main.clone())
        );
        world.sh("git checkout -q .; git clean -qfx").ok();
    }
    world.commit("README.md", "theirs\n");
    for strategy in ["--no-ff", "--squash", "--rebase"] {
        work.tutti(&["merge", strategy]).exits(1).says("conflicts with main in README.md");
    }
    assert_eq!(world.git(&["status", "--short"]), "");
    world
        .sh("git reset -q --hard HEAD~; GIT_SEQUENCE_EDITOR='echo break >' git rebase -qi HEAD")
        .ok();
    work.tutti(&["merge"]).exits(1).says("in the middle of rebasing");
}

#[test]
fn a_squash_holds_only_the_sessions_work_and_the_base_need_not_be_checked_out() {
    let world = World::new();
    add_origin(&world);
    let work = Work::start(&world, "a", &two_commits("a"));
    teammate_pushes(&world, "main", "touch theirs");
    work.tutti(&["sync"]).ok();
    world.git(&["switch", "--quiet", "--create", "elsewhere"]);
    work.tutti(&["merge", "--squash", "-m", "All of it"]).ok();
    let log = world.git(&["log", "--format=%s", "--name-only", "elsewhere..main"]);
    assert_eq!(log, "All of it\n\na\nTheir change\n\ntheirs");
    assert!(!world.repo.join("a").exists());
}

#[test]
fn a_merged_config_needs_review_and_a_merged_hook_does_not_run() {
    let world = World::new();
    world.commit("tutti.toml", "[setup]\nrun = 'true'\n");
    world.approve();
    world.git(&["config", "core.hooksPath", ".hooks"]);
    let script = r#"echo "[check]" >> tutti.toml; echo "run = 'true'" >> tutti.toml; mkdir .hooks
        printf '#!/bin/sh\ntouch ran\n' > .hooks/post-merge; chmod +x .hooks/*; git add .; git commit -qm Config"#;
    Work::start(&world, "a", script)
        .tutti(&["merge"])
        .ok()
        .says("review it with `git tutti trust`");
    assert_eq!(world.tutti(&["trust", "status", "--json"]).json()["state"], "changed");
    assert!(!world.repo.join("ran").exists());
}

#[test]
fn archive_merged_finds_squashes_and_spares_unfinished_work() {
    let world = World::new();
    world.commit("shared", numbered_lines(20));
    add_origin(&world);
    let start = |name| Work::start(&world, name, &two_commits(name));
    let (merged, busy, _open) = (start("merged"), start("busy"), start("open"));
    let squashed =
        Work::start(&world, "squashed", "sed -i s/line.5/five/ shared; git commit -qam Five");
    let (_untouched, synced) =
        (Work::start(&world, "untouched", "true"), Work::start(&world, "synced", "true"));
    squashed.tutti(&["push"]).ok();
    teammate_pushes(&world, "main", "git merge -q --squash origin/tutti/squashed");
    teammate_pushes(&world, "main", "sed -i s/five/FIVE/ shared");
    synced.tutti(&["sync"]).ok();
    world.git(&["merge", "--quiet", "tutti/merged"]);
    busy.tutti(&["merge", "--squash"]).ok();
    busy.sh("touch more");

    let archived = world.tutti(&["archive", "--merged"]).ok().stdout;
    assert_eq!(archived.lines().count(), 2, "{archived}");
    assert!(!merged.path.exists() && !squashed.path.exists());
}

#[test]
fn a_message_is_never_blank_or_silently_dropped_and_a_sessions_branch_is_no_target() {
    let world = World::new();
    Work::start(&world, "other", "true").tutti(&["archive"]).ok();
    let work = Work::start(&world, "a", "touch one; git add .; git commit -qm One");
    work.tutti(&["merge", "--into", "tutti/other"]).exits(1).says("branch of session other");
    work.tutti(&["merge", "--squash", "-m", " "]).exits(1).says("the message is empty");
    assert_eq!(world.git(&["rev-parse", "tutti/other"]), world.git(&["rev-parse", "main"]));
    work.tutti(&["merge", "-m", "Mine"]).ok().says("the message was not used");
}
