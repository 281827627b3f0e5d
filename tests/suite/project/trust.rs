//! What an approval covers, and how it ends.

use crate::support::World;

const CONFIG: &str = "[setup]\nrun = \"echo one\"\n";

#[test]
fn the_digest_of_a_lone_file_is_its_sha256() {
    let world = World::new();
    assert_eq!(world.trust_state(), "absent");
    world.write("tutti.toml", CONFIG);
    let status = world.tutti(&["trust", "status", "--json"]).json();
    assert_eq!(status["state"], "unapproved");
    assert_eq!(status["digest"], world.sh("sha256sum tutti.toml").ok().stdout[..64]);
    assert!(!world.repo.join(".git/tutti").exists(), "looking must not create a store");
}

#[test]
fn a_script_approves_only_by_the_right_digest() {
    let world = World::new();
    world.write("tutti.toml", CONFIG);
    world.tutti(&["trust", "approve"]).input("a\ny\n").exits(3).says("--digest");
    world.tutti(&["trust"]).exits(3).says("echo one");
    world.tutti(&["trust", "approve", "--digest", &"0".repeat(64)]).exits(3);
    assert_eq!(world.trust_state(), "unapproved");
    world.approve();
    assert_eq!(world.trust_state(), "approved");
}

#[test]
fn going_back_does_not_revive_a_consent() {
    let world = World::approving(CONFIG);
    world.write("tutti.toml", format!("{CONFIG}# a comment\n"));
    assert_eq!(world.trust_state(), "changed");
    world.tutti(&["trust", "show"]).ok().says("Only comments and layout changed");
    world.write("tutti.toml", CONFIG);
    assert_eq!(world.trust_state(), "changed");
    world.tutti(&["trust", "show"]).ok().says("You approved exactly this on 2");
    world.approve();
    world.tutti(&["trust", "revoke"]).ok();
    assert_eq!(world.trust_state(), "unapproved");
    let log = world.tutti(&["trust", "log", "--json"]).json();
    let events: Vec<_> = log.as_array().unwrap().iter().map(|record| &record["event"]).collect();
    assert_eq!(events, ["approved", "changed", "approved", "revoked"]);
}

#[test]
fn every_covered_file_ends_the_consent_and_no_other_does() {
    let world = World::new();
    let covered = [
        "a.sh",
        "api/b.sh",
        "lib/c.sh",
        "globbed/d.sh",
        "down.sh",
        "db/compose.yml",
        "real/e.sh",
        ".worktreeinclude",
    ];
    let uncovered = ["check.sh", "server.sh", "other.sh"];
    covered.iter().chain(&uncovered).for_each(|path| world.write(path, "true\n"));
    world.sh("ln -s real linked; git add -A; echo secret >untracked.sh").ok();
    world.write(
        "tutti.toml",
        r#"
        setup.run = ["./a.sh;true", "cd api && sh b.sh", "sh linked/e.sh untracked.sh"]
        setup.inputs = ["lib", "globbed/*.sh"]
        teardown.run = '"$TUTTI_ROOT/down.sh"'
        check.run = "./check.sh"
        dev.web.run = "./server.sh"
        dev.db = { run = "docker compose -f compose.yml up", dir = "db", in = "checkout" }
        "#,
    );
    world.approve();
    uncovered.iter().chain(&["untracked.sh"]).for_each(|path| world.write(path, "changed\n"));
    assert_eq!(world.trust_state(), "approved");
    let edits = covered.map(|path| format!("echo more >>{path}"));
    let others = [
        "chmod +x a.sh",
        "echo new >lib/new.sh",
        "git add untracked.sh",
        "cp -r real real2; ln -sfn real2 linked",
        "rm down.sh",
    ];
    for change in edits.iter().map(String::as_str).chain(others) {
        world.sh(change).ok();
        assert_eq!(world.trust_state(), "changed", "{change}");
        world.approve();
    }
}

#[test]
fn a_submodules_scripts_are_covered_like_any_others() {
    let world = World::new();
    crate::checkpoints::session::add_submodule(&world);
    for config in ["setup.run = 'sh lib/lib.txt'", "setup.inputs = ['lib']"] {
        world.approved_config(config);
        world.sh("echo more >> lib/lib.txt").ok();
        assert_eq!(world.trust_state(), "changed", "{config}");
    }
}

#[test]
fn secrets_never_reach_the_review_or_the_store() {
    let world = World::new();
    world.write(world.home.join("key"), "home-secret\n");
    world.write(".env", "env-secret\n");
    world.commit(".gitignore", ".env\n");
    world.sh("ln -s ~/key a.sh; ln -s .env b.sh; git add a.sh b.sh").ok();
    world.write("tutti.toml", "setup.run = 'sh a.sh b.sh .env'\nsetup.inputs = ['.env', 'b.sh', '.git/config']\nagent.env.allow = ['TOKEN']\n");
    world.approve();
    let shown = world.tutti(&["trust", "show", "--files"]).env("TOKEN", "variable-secret").ok();
    shown.says("TOKEN").says("covers nothing").never_says("-secret").never_says("[core]");
    world
        .sh("git -C .git/tutti/store cat-file --batch-all-objects --batch")
        .ok()
        .says("setup.run")
        .never_says("-secret");
}

#[test]
fn worktreeinclude_needs_approval_alone() {
    let world = World::new();
    world.write(".worktreeinclude", ".env\n");
    assert_eq!(world.trust_state(), "unapproved");
    world.tutti(&["trust", "show"]).ok().says(".env").says("the agent can read this");
}

#[test]
fn consent_does_not_travel() {
    let world = World::approving(CONFIG);
    world.sh("cp -a . ../copy; git clone -q . ../clone; git clone -q --mirror . ../mirror.git; git clone -q ../mirror.git ../second").ok();
    for folder in ["copy", "clone", "second"] {
        let status = world.tutti(&["trust", "status", "--json"]).at(world.top.join(folder)).json();
        assert_eq!(status["state"], "unapproved", "{folder}");
    }
    let elsewhere = world
        .tutti(&["trust", "status", "--json"])
        .env("XDG_STATE_HOME", world.top.join("other-machine"));
    assert_eq!(elsewhere.json()["state"], "unapproved");
    assert_eq!(world.trust_state(), "approved");
    assert_eq!(world.git(&["for-each-ref", "--format=%(refname)"]), "refs/heads/main");
    world.sh("mv .git ../old.git; git init -q").ok();
    assert_eq!(world.trust_state(), "unapproved", "another repository in the same place");
}

#[test]
fn a_revoked_record_cannot_be_put_back() {
    let world = World::approving(CONFIG);
    let put_back = "rm -rf .git/tutti/store; cp -a ../saved .git/tutti/store";
    world.sh(&format!("cp -a .git/tutti/store ../saved; git tutti trust revoke; {put_back}")).ok();
    assert_eq!(world.trust_state(), "unapproved");
    world.approve();
    world.sh(put_back).ok();
    assert_eq!(world.trust_state(), "unapproved");
}

#[test]
fn a_damaged_record_holds_no_consent_and_approving_mends_it() {
    let world = World::approving(CONFIG);
    for damage in [
        ": >.git/tutti/store/refs/tutti/trust/config",
        ": >.git/tutti/store/refs/notes/trust/config",
        ": >~/.local/state/git-tutti/trust/key",
        "truncate -s 5 ~/.local/state/git-tutti/trust/*.json",
    ] {
        world.sh(damage).ok();
        assert_eq!(world.trust_state(), "unapproved", "{damage}");
        world.approve();
        assert_eq!(world.trust_state(), "approved", "{damage}");
    }
}

#[test]
fn only_the_main_checkout_counts() {
    let world = World::approving(CONFIG);
    world.git(&["worktree", "add", "-q", "../linked"]);
    world.write("../linked/tutti.toml", "setup.run = 'echo other'\n");
    world
        .tutti(&["trust"])
        .at(world.top.join("linked"))
        .ok()
        .says("echo one")
        .says("approved:")
        .never_says("other");
}

#[test]
fn an_invalid_file_is_named_with_its_line() {
    let world = World::approving(CONFIG);
    for (content, message) in [
        ("\n[setup\n", "tutti.toml:2: "),
        (
            "[setup]\n\nrun = 3\n",
            "tutti.toml:3: invalid type: integer `3`, expected a string or a list of strings",
        ),
        ("[agent.env]\nallow = ['A-B']\n", "tutti.toml:2: `A-B` is not a variable name"),
        ("[[agent]]\nname = 'x'\n", "tutti.toml:1: `agent` must be a table"),
        ("[dev.'../x']\nrun = 'x'\n", "the name `../x` must"),
        (
            "dev.a-b.run = 'x'\ndev.a_b.run = 'x'\n",
            "tutti.toml:2: `a-b` and `a_b` would share TUTTI_PORT_A_B",
        ),
        (
            "dev.a = { run = 'x', after = 'b' }\ndev.b = { run = 'x', after = 'a' }\n",
            "goes in a circle",
        ),
        ("setup.after = ['db']\n", "there is no [dev.db]"),
        ("dev.a = { run = 'x', dir = '../..' }\n", "without `..`"),
        ("check.run = \"a\\u0000b\"\n", "NUL"),
    ] {
        world.write("tutti.toml", content);
        assert_eq!(world.trust_state(), "invalid");
        world.tutti(&["trust", "approve", "--digest", "0"]).exits(1).says(message);
    }
    for make in ["mkfifo tutti.toml", "mkdir tutti.toml", "ln -s README.md tutti.toml"] {
        world.sh(&format!("rm -r tutti.toml; {make}")).ok();
        world
            .tutti(&["trust", "status"])
            .ok()
            .says("invalid: tutti.toml: it is not a regular file");
    }
}

#[test]
fn extensions_have_a_consent_of_their_own() {
    let world = World::approving(CONFIG);
    let status = || world.tutti(&["trust", "status", "--extensions", "--json"]).json();
    assert_eq!(status()["state"], "absent");
    world.write(".agents/skills/deploy/SKILL.md", "Deploy it.\n");
    world.write(".claude/settings.json", "{}");
    world.write(
        ".mcp.json",
        r#"{"mcpServers": {"db": {"command": "npx", "args": ["db-mcp"], "env": {"A": "b"}}}}"#,
    );
    world.sh("ln -s ../.agents/skills .claude/skills; git add -A; git commit -qm extensions").ok();
    assert_eq!(status()["state"], "unapproved");
    let shown = world.tutti(&["trust", "show", "--extensions"]).ok();
    shown.says("db: npx db-mcp").says(".claude/skills/deploy/SKILL.md").never_says("settings.json");
    world
        .tutti(&[
            "trust",
            "approve",
            "--extensions",
            "--digest",
            status()["digest"].as_str().unwrap(),
        ])
        .ok();
    assert_eq!(super::notices(&world.pull(".claude/settings.json", "{ }")), 0);
    assert_eq!(status()["state"], "approved");
    world.pull(".agents/skills/deploy/run.sh", "true\n").says("git tutti trust --extensions");
    assert_eq!(status()["state"], "changed");
    assert_eq!(world.trust_state(), "approved");
}
