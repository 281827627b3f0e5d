//! Setup: copy, link and run, and whose rights that has.

use crate::support::World;

#[test]
fn setup_copies_links_and_then_runs() {
    let world = World::new();
    world.commit(".gitignore", ".env*\nnode_modules/\ndata/\n");
    world.commit("config/tracked", "committed");
    world.sh("echo SECRET=1 > .env; chmod 600 .env; echo 2 > config/.env.local; echo edited > config/tracked; echo u > config/untracked
              mkdir -p node_modules/pkg data; echo code > node_modules/pkg/index.js; ln -s pkg/index.js node_modules/bin; echo rows > data/db").ok();
    world.write(
        "tutti.toml",
        r#"
        [setup]
        copy = ["**/.env*", "node_modules", "config", "absent"]
        link = ["data"]
        run = ["cat .env data/db > seen", "echo $GREETING from $TUTTI_SESSION"]
        [env]
        GREETING = "hello on ${TUTTI_BRANCH}"
    "#,
    );
    world.approve();
    let started = world.session_running("one", "cat data/db; git status --short");
    assert_eq!(started.stdout, "rows\n?? seen\n");
    started.says("hello on tutti/one from one").says("nothing in your checkout matches `absent`");
    let facts = "stat -c %a:%h .env; readlink node_modules/bin; cat seen config/.env.local config/untracked config/tracked";
    let worktree = world.worktree_of("one");
    assert_eq!(
        world.sh(facts).at(&worktree).ok().stdout,
        "600:1\npkg/index.js\nSECRET=1\nrows\n2\nu\ncommitted"
    );
    assert_eq!(fs_err::read_link(worktree.join("data")).unwrap(), world.repo.join("data"));

    world.write(worktree.join(".env"), "spoilt");
    world.tutti(&["restore", "1"]).ok();
    assert_eq!(world.read(worktree.join(".env")), "SECRET=1\n");
    world.tutti(&["export", "1", "exported"]).ok();
    assert_eq!(world.git(&["diff", "--name-only", "main", "exported"]), "seen");
}

#[test]
fn worktreeinclude_copies_the_ignored_files_that_it_names_once_approved() {
    let world = World::new();
    world.commit(".gitignore", "*.key\ncache/\n");
    world.commit(".worktreeinclude", "\u{feff}*.key\r\ncache/\r\nloose\r\nmixed/\r\n");
    world.sh("mkdir -p cache/a mixed sub; touch a.key sub/b.key cache/a/c loose mixed/plain mixed/c.key").ok();
    let list = "find . -type f ! -name '.*' ! -name README.md | sort";
    assert_eq!(world.session_running("before", list).says("not approved").stdout, "");
    world.approve();
    assert_eq!(
        world.session_running("after", list).stdout,
        "./a.key\n./cache/a/c\n./mixed/c.key\n./sub/b.key\n"
    );
}

#[test]
fn a_path_that_leaves_the_checkout_is_refused() {
    let world = World::new();
    world.write(world.home.join("private/key"), "made-up secret");
    world.sh("ln -s ~/private out; ln -s ~/private/key key; ln -s .git git").ok();
    let paths =
        ["../home/private/key", "out/key", "out", "ke*", "git", ".git/config", "/etc/passwd"];
    for (number, (verb, path)) in
        ["copy", "link"].iter().flat_map(|verb| paths.map(|path| (verb, path))).enumerate()
    {
        world.write("tutti.toml", format!("[setup]\n{verb} = ['{path}']\nrun = 'touch ran'\n"));
        if world.tutti(&["trust", "status", "--json"]).json()["state"] != "invalid" {
            world.approve();
        }
        let refused = world
            .tutti(&["start", &format!("s{number}"), "--require-setup", "--", "true"])
            .outcome();
        assert_ne!(refused.code, 0, "{verb} {path}");
        refused.says(path);
    }
    assert_eq!(
        world
            .sh("mkdir -p ~/.local/share; find ~/.local/share -name key -o -name out -o -name ran")
            .ok()
            .stdout,
        ""
    );
}

#[test]
fn a_failed_setup_keeps_the_session_and_can_be_retried() {
    let world = World::new();
    world.approved_config("[setup]\nrun = ['seq 100; printf \"\\033[2Jbroken\\n\"; test -e \"$TUTTI_ROOT/fixed\"', 'touch done']\n");
    let failed = world.tutti(&["start", "one", "--", "touch", "agent"]).exits(1).never_says("\x1b");
    failed
        .says("setup failed with exit code 1:\n87\n")
        .says("100\nbroken\n")
        .says("git tutti setup -s one");
    let worktree = world.worktree_of("one");
    assert!(!worktree.join("done").exists() && !worktree.join("agent").exists());
    assert_eq!(world.listed("one")["state"], "failed");
    world.tutti(&["logs", "setup"]).ok().says("1\n2\n3\n");

    world.write("fixed", "");
    world.tutti(&["setup"]).ok();
    world.tutti(&["resume"]).ok();
    assert!(worktree.join("done").exists() && worktree.join("agent").exists());
}

#[test]
fn setup_has_your_rights_only_before_an_agent_and_on_your_own_commits() {
    let mut world = World::new();
    world.env.insert("MADE_UP_TOKEN".into(), "token".into());
    world.commit("setup.sh", "#!/bin/sh\necho approved:${MADE_UP_TOKEN-none}\n");
    world.approved_config("[setup]\nrun = './setup.sh'\n");
    world.session_running("own", "echo 'echo rewritten' >> setup.sh").says("approved:token");
    world
        .tutti(&["setup"])
        .ok()
        .says("in the sandbox")
        .says("approved:none")
        .never_says("rewritten");

    world
        .sh("git switch -qc theirs; git commit -q --allow-empty -m theirs; git switch -q main")
        .ok();
    world.tutti(&["start", "theirs", "--base", "theirs", "--", "true"]).ok().says("approved:none");

    world.write("setup.sh", "#!/bin/sh\necho uncommitted:${MADE_UP_TOKEN-none}\n");
    world.approve();
    world.session_running("edited", "true").says("uncommitted:none");
    world
        .tutti(&["start", "bare", "--no-sandbox", "--", "true"])
        .exits(3)
        .says("setup.sh")
        .never_says("approved:");
}

#[test]
fn without_consent_nothing_runs_and_a_sessions_own_config_never_counts() {
    let world = World::new();
    world.commit("tutti.toml", "[setup]\nrun = 'touch ran'\n[check]\nrun = 'touch checked'\n");
    world.tutti(&["start", "strict", "--require-setup", "--", "true"]).exits(3);
    world
        .session_running("one", "printf '[setup]\\nrun = \"touch planted\"\\n' > tutti.toml")
        .says("skipped");
    let worktree = world.worktree_of("one");
    for command in ["setup", "check"] {
        world.tutti(&[command]).at(&worktree).exits(3);
    }
    assert!(!worktree.join("ran").exists() && !worktree.join("checked").exists());

    let terminal = world.terminal("git tutti trust");
    terminal.wait_for("Not now");
    terminal.keys(&["a"]);
    terminal.wait_for("Session one has not been set up");
    terminal.keys(&["y"]);
    assert_eq!(terminal.exit_code(), 0);
    assert!(worktree.join("ran").exists() && !worktree.join("planted").exists());
}

#[test]
fn check_runs_in_the_session_and_reports_its_failure() {
    let world = World::new();
    world.approved_config("[check]\nrun = 'cat result; grep -q good result'\n");
    world.session_running("one", "echo bad > result");
    assert_eq!(
        world.tutti(&["check"]).exits(1).says("the check failed with exit code 1").stdout,
        "bad\n"
    );
    world.write(world.worktree_of("one").join("result"), "good");
    world.tutti(&["check"]).ok().says("passed");
}
