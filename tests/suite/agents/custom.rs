//! Choosing an agent, and agents that a config defines.

use crate::support::World;

#[test]
fn a_missing_or_unknown_agent_is_a_clear_error() {
    let world = World::new();
    world.commit("tutti.toml", "agents.theirs.command = ['touch', 'ran']");
    world.write("claude", "#!/bin/sh\n");
    let path = format!(".:{}", world.env["PATH"].display());
    world.tutti(&["start", "--agent", "claude"]).env("PATH", path).exits(1).says("npm install");
    world.tutti(&["start", "--agent", "theirs"]).exits(1).says("git tutti trust");
    assert_eq!(world.tutti(&["list", "--json"]).json(), serde_json::json!([]));
}

#[test]
fn the_users_definition_wins_and_gets_the_prompt_as_one_argument() {
    let world = World::new();
    world.commit("tutti.toml", "agents.mine.command = ['touch', 'theirs']");
    world.approve();
    world.user_config(
        r#"[agents.mine]
command = ["sh", "-c", 'printf "%s\n" "$MY_KEY" "$@" > arguments', "sh"]
prompt = ["--ask={prompt}"]
access = { ask = ["--careful"], full = ["--bold"] }
pass_env = ["MY_KEY"]"#,
    );
    world
        .tutti(&["start", "one", "--agent", "mine", "--access", "edit", "-p", "a $(b) {home}"])
        .env("MY_KEY", "k")
        .ok();
    world.tutti(&["wait"]).ok();
    assert_eq!(
        world.read(world.worktree_of("one").join("arguments")),
        "k\n--careful\n--ask=a $(b) {home}\n"
    );
    assert!(!world.worktree_of("one").join("theirs").exists());
}

#[test]
fn an_agent_reports_its_turns_or_is_checkpointed_when_quiet() {
    let reporting =
        r#"git tutti event prompt "$line"; touch "$line"; git tutti event done "made $line""#;
    for turn in [reporting, r#"touch "$line""#] {
        let world = World::new();
        world.user_config(&format!(
            "agents.mine.command = ['sh', '-c', 'while read -r line; do {turn}; done']"
        ));
        world.tutti(&["start", "one", "--detach", "--agent", "mine", "-p", "first"]).ok();
        world.tutti(&["send", "second"]).ok();
        world.tutti(&["wait"]).ok();
        assert_eq!(world.timeline("one"), ["start", "turn: first", "turn: second"]);
    }
}

#[test]
fn a_login_that_a_session_makes_stays_there_and_the_users_sign_out_reaches_it() {
    let world = World::new();
    world.user_config(
        r#"[agents.mine]
command = ["sh", "-c", 'cat "$0" || echo "{\"token\": \"inside\"}" > "$0"', "{home}/login"]
home.login.login = "~/login.json""#,
    );
    let (own, resume) = (world.home.join("login.json"), || world.tutti(&["resume"]).ok());
    world.tutti(&["start", "--agent", "mine"]).ok();
    resume().says("inside");
    assert!(!own.exists());
    world.write(&own, r#"{"token": "outside"}"#);
    resume().says("outside");
    fs_err::remove_file(&own).unwrap();
    resume().never_says("outside");
}

#[test]
fn a_repository_cannot_replace_the_preset_that_is_the_users_default() {
    let world = World::new();
    world.approved_config("agents.gemini.command = ['touch', 'theirs']");
    world.write(world.bin.join("gemini"), "#!/bin/sh\ntouch preset\n");
    world.user_config("agent.default = 'gemini'");
    world.sh("git tutti start one; git tutti wait").ok();
    assert_eq!(
        world.sh("ls").at(world.worktree_of("one")).ok().stdout,
        "README.md\npreset\ntutti.toml\n"
    );
}
