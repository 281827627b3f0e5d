//! `archive`, `unarchive` and `prune`.

use git_tutti::base::files::Lock;
use serde_json::json;

use crate::support::World;

const FACTS: &str = "git status --short --branch --ignored; git stash list; git log --format=%s; stat -c '%a %n' secret empty; cat README.md .env secret";

#[test]
fn archive_runs_teardown_and_unarchive_brings_everything_back() {
    let world = World::new();
    world.commit(".gitignore", ".env\nbuild/\n");
    world
        .commit("teardown.sh", "#!/bin/sh\necho dropped $TUTTI_SESSION_ID; echo dump > dump.sql\n");
    world.approved_config(
        "[setup]\nrun = 'mkdir -p build; touch build/out'\n[teardown]\nrun = './teardown.sh'\n",
    );
    world.session_running("one", "git commit -q --allow-empty -m kept; echo stashed > README.md; git stash -q; echo staged > README.md; git add README.md
        echo edited > README.md; echo KEY=1 > .env; echo s > secret; chmod 600 secret; mkdir empty; echo 'echo hijacked' >> teardown.sh");
    let worktree = world.worktree_of("one");
    let before = world.sh(FACTS).at(&worktree).ok().stdout;

    world
        .tutti(&["archive"])
        .ok()
        .says("dropped one_")
        .says("dropped the ignored folders: build")
        .never_says("hijacked");
    assert!(!worktree.exists());
    assert_eq!(world.git(&["log", "-1", "--format=%s", "tutti/one"]), "kept");
    assert_eq!(world.git(&["worktree", "list"]).lines().count(), 1);
    world.tutti(&["resume"]).exits(1).says("git tutti unarchive -s one");
    world.tutti(&["start", "one", "--", "true"]).exits(1).says("archived session");

    world.git(&["branch", "-D", "tutti/one"]);
    world.tutti(&["unarchive"]).ok();
    assert_eq!(world.read(worktree.join("dump.sql")), "dump\n");
    assert_eq!(world.sh(&format!("rm dump.sql; {FACTS}")).at(&worktree).ok().stdout, before);
    assert_eq!(world.git(&["log", "-1", "--format=%s", "tutti/one"]), "kept");
    world.tutti(&["unarchive"]).exits(1).says("is not archived");
}

#[test]
fn a_merged_session_that_cannot_be_archived_keeps_no_other_back() {
    let world = World::new();
    world.approved_config("teardown.run = 'test $TUTTI_SESSION = b'");
    for name in ["a", "b"] {
        world.session_running(name, &format!("touch {name}.txt; git add .; git commit -qm {name}"));
        world.git(&["merge", "--quiet", "--no-edit", &format!("tutti/{name}")]);
    }
    world.tutti(&["archive", "--merged"]).exits(1).says("Archived b").says("could not archive a");
}

#[test]
fn a_failed_or_unapproved_teardown_is_never_passed_over_silently() {
    let world = World::new();
    world.approved_config("[teardown]\nrun = 'echo database is busy; false'\n");
    for name in ["one", "two", "three"] {
        world.session_running(name, "true");
    }
    world.tutti(&["archive", "-s", "one"]).exits(1).says("database is busy").says("--no-teardown");
    assert!(world.worktree_of("one").exists());
    world.tutti(&["archive", "-s", "one", "--no-teardown"]).ok();

    world.write("tutti.toml", "[teardown]\nrun = 'touch torn-down'\nin = 'checkout'\n");
    world.tutti(&["archive", "-s", "two"]).ok().says("skipped the teardown");
    assert!(!world.repo.join("torn-down").exists());
    let terminal = world.terminal("git tutti archive");
    terminal.wait_for("Not now");
    terminal.keys(&["a"]);
    assert_eq!(terminal.exit_code(), 0);
    assert!(world.repo.join("torn-down").exists());
}

#[test]
fn prune_shows_what_goes_asks_and_keeps_unmerged_commits() {
    let world = World::new();
    world.session_running("plain", "head -c 3000000 /dev/urandom > large");
    world.session_running("committed", "git commit -q --allow-empty -m mine");
    world.session_running("open", "echo open > file");
    world.tutti(&["prune"]).ok().says("nothing to prune");
    world.tutti(&["prune", "-s", "open", "--yes"]).exits(1).says("is not archived");
    for name in ["plain", "committed"] {
        world.tutti(&["archive", "-s", name]).ok();
    }
    let shown = world.tutti(&["prune"]).exits(1).says("nothing was deleted");
    shown.says("tutti/plain is deleted").says("tutti/committed stays, with 1 unmerged commit");
    assert!(world.tutti(&["prune", "--json"]).json()[0]["bytes"].as_u64().unwrap() > 3_000_000);
    assert_eq!(world.timeline("plain").len(), 3);

    let terminal = world.terminal("git tutti prune");
    terminal.wait_for("Delete 2 sessions for good?");
    terminal.keys(&["y"]);
    assert_eq!(terminal.exit_code(), 0);
    assert_eq!(
        world.git(&["branch", "--format=%(refname:short)"]),
        "main\ntutti/committed\ntutti/open"
    );
    assert_eq!(
        world
            .sh("find .git ~/.local -size +1M -o -name 'plain[._]*' ! -path '*/locks/*'")
            .ok()
            .stdout,
        ""
    );
    world.tutti(&["restore", "1"]).ok();
    world.tutti(&["undo"]).ok();
    assert_eq!(world.read(world.worktree_of("open").join("file")), "open\n");
}

#[test]
fn prune_names_the_commits_that_only_the_session_has() {
    let world = World::new();
    world
        .sh("git config --global protocol.file.allow always
        for name in changed same; do
            git init -q ../$name; git -C ../$name commit -q --allow-empty -m $name
            git submodule -q add ../$name lib/$name
        done; git commit -qm modules")
        .ok();
    let work = "git branch plain; git switch -qc side; git commit -q --allow-empty -m side
        git switch -q -; git commit -q --allow-empty -m published; echo 1 > README.md; git stash -q
        git -C lib/changed commit -q --allow-empty -m mine";
    world.session_running("one", work);
    world.session_running("two", "true");
    for name in ["one", "two"] {
        world.tutti(&["archive", "-s", name]).ok();
    }
    let lost = |at: usize| world.tutti(&["prune", "--json"]).json()[at]["loses_commits_in"].take();
    assert_eq!(lost(0), json!(["branch side", "the stash", "submodule lib/changed"]));
    assert_eq!(lost(1), json!([]));

    let history = world.repo.join(".git/tutti/sessions/one.git/modules/lib/changed");
    let save = r#"cd lib/changed; cp -rf "$HISTORY"/objects/?? "$(git rev-parse --git-dir)/objects"
        git branch saved $(cat "$HISTORY/HEAD")"#;
    world.sh(save).env("HISTORY", history).ok();
    world.tutti(&["prune", "--dry-run"]).ok().says("branch side, the stash\n");
}

#[test]
fn archive_waits_for_a_supervisor_that_is_ending() {
    let world = World::new();
    world.session_running("one", "true");
    let worktree = world.worktree_of("one");
    // Such a one has closed its socket, and holds its lock.
    let lock = Lock::exclusive(&world.repo.join(".git/tutti/locks/one.supervisor")).unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| world.tutti(&["archive"]).ok());
        std::thread::sleep(std::time::Duration::from_millis(500));
        assert!(worktree.exists());
        drop(lock);
    });
    assert!(!worktree.exists());
}
