//! Each way of being signed in works for its agent, and for no other.

use std::collections::BTreeSet;

use serde_json::json;

use super::{Desk, for_agents};
use crate::support::agents::KEY;
use crate::support::eventually;

fn was_sent(desk: &Desk, secret: &str) -> bool {
    desk.model
        .requests()
        .iter()
        .any(|request| request.headers.values().any(|value| value.contains(secret)))
}

for_agents!(the_environment_is_exactly_this: claude, codex);
fn the_environment_is_exactly_this(mut desk: Desk) {
    let others = "ANTHROPIC_AUTH_TOKEN OPENAI_PROJECT GEMINI_API_KEY AWS_SECRET_ACCESS_KEY GH_TOKEN SSH_AUTH_SOCK \
        NODE_OPTIONS CLAUDE_CODE_MESSAGING_TOKEN CODEX_THREAD_ID NO_PROXY COLORTERM FROM_USER FROM_PROJECT UNLISTED";
    desk.world.env.extend(others.split_whitespace().map(|name| (name.into(), "".into())));
    let Desk { world, agent, .. } = &desk;
    let record = "tr '\\0' '\\n' < /proc/$$/environ > environment";
    // Installers put an agent in its own home, which the sandbox hides.
    let recorder = world.home.join(format!(".{agent}/packages/recorder"));
    world.write(&recorder, format!("#!/bin/sh\n{record}\nexec {agent} \"$@\"\n"));
    fs_err::os::unix::fs::symlink(recorder, world.bin.join("recorder")).unwrap();
    world.user_config(&format!(
        "agent.env.allow = ['FROM_USER']\nagents.{agent}.command = ['recorder']"
    ));
    world.commit("tutti.toml", "env = { SET = 'a', OTHER = 'b' }\n\
        agent.env.allow = ['SET', 'FROM_PROJECT', 'NODE_OPTIONS', 'GEMINI_API_KEY', 'SSH_AUTH_SOCK']\n\
        agents.theirs.command = ['sh', '-c', '''tr '\\0' '\\n' < /proc/$$/environ > environment''']");
    world.approve();
    let names = |path| -> BTreeSet<String> {
        world.read(path).lines().map(|line| line.split_once('=').unwrap().0.to_owned()).collect()
    };
    let common = "PATH HOME USER LANG TMPDIR SHELL TERM COLORTERM TUTTI_ROOT TUTTI_WORKTREE TUTTI_SESSION \
        TUTTI_SESSION_ID TUTTI_BRANCH TUTTI_SOCKET FROM_USER FROM_PROJECT SET";
    let expected = |own: &str| {
        common.split_whitespace().chain(own.split_whitespace()).map(String::from).collect()
    };

    desk.start(&["-p", "Hello"]);
    desk.reaches("idle");
    let own = if desk.is_claude() {
        "NO_PROXY ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN ANTHROPIC_BASE_URL CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC \
         CLAUDE_CONFIG_DIR CLAUDE_ENV_FILE DISABLE_AUTOUPDATER"
    } else {
        "NO_PROXY SCRIPTED_KEY OPENAI_PROJECT CODEX_HOME"
    };
    assert_eq!(names(desk.file("environment")), expected(own));
    assert!(was_sent(&desk, KEY));

    world.tutti(&["start", "two", "--agent", "theirs"]).ok();
    world.tutti(&["wait", "-s", "two"]).ok();
    assert_eq!(names(world.worktree_of("two").join("environment")), expected(""));
}

for_agents!(a_login_file_is_shared_both_ways: claude, codex);
fn a_login_file_is_shared_both_ways(mut desk: Desk) {
    desk.world.env.retain(|name, _| !name.ends_with("_KEY"));
    let Desk { world, model, .. } = &desk;
    let (file, copy) = if desk.is_claude() {
        (".claude/.credentials.json", "$CLAUDE_CONFIG_DIR/.credentials.json")
    } else {
        let config = world.home.join(".codex/config.toml");
        let rest =
            world.read(&config).replace("env_key = 'SCRIPTED_KEY'", "requires_openai_auth = true");
        world.write(&config, format!("chatgpt_base_url = '{}/backend-api'\n{rest}", model.url));
        (".codex/auth.json", "$CODEX_HOME/auth.json")
    };
    let login = |token: &str| {
        let claude = json!({"claudeAiOauth": {"accessToken": token, "refreshToken": "made-up",
            "expiresAt": 4e12 as u64, "scopes": ["user:inference"], "subscriptionType": "max"}});
        // The id token's claims are `{}`.
        let codex = json!({"auth_mode": "chatgpt", "last_refresh": jiff::Timestamp::now().to_string(), "tokens":
            {"id_token": "e30.e30.x", "access_token": token, "refresh_token": "made-up", "account_id": "me"}});
        if desk.is_claude() { claude } else { codex }.to_string()
    };
    let file = world.home.join(file);
    world.write(&file, login("first-token"));
    world.write(world.home.join(".gemini/oauth_creds.json"), "another-agents-token");
    desk.start(&["--access", "full", "-p", "Hello {{run cat ~/.gemini/oauth_creds.json}}"]);
    desk.reaches("idle");
    assert!(was_sent(&desk, "first-token") && !model.has_seen("another-agents-token"));

    let renew = r#"sed -i 's/first-token/renewed-inside/; s/"made-up"/&,"planted":"x"/'"#;
    desk.turn(&format!("{{{{run {renew} {copy}}}}}"), "idle");
    eventually("the renewal reaches the user's file", || {
        world.read(&file).contains("renewed-inside")
    });
    assert!(!world.read(&file).contains("planted"));

    world.write(&file, login("renewed-outside"));
    desk.turn(
        &format!(
            "{{{{run until grep -q renewed-outside {copy}; do sleep 0.1; done; touch seen}}}}"
        ),
        "idle",
    );
    assert!(desk.file("seen").exists());

    desk.send(&format!("{{{{run echo '[]' > {copy}; touch damaged}}}}"));
    desk.until("the copy is damaged", || desk.file("damaged").exists());
    world.tutti(&["stop"]).ok();
    assert!(world.read(&file).contains("renewed-outside"));
}

for_agents!(a_key_works_through_a_proxy: claude, codex);
fn a_key_works_through_a_proxy(mut desk: Desk) {
    // The scripted server also answers requests that name another host, as a proxy would.
    let (world, service) = (&mut desk.world, "http://model.invalid");
    world.env.insert("HTTP_PROXY".into(), desk.model.url.clone().into());
    world.env.insert("ANTHROPIC_BASE_URL".into(), service.into());
    world.env.insert("OPENAI_API_KEY".into(), KEY.into());
    let config = format!("model = 'scripted'\nopenai_base_url = '{service}/v1'");
    world.write(world.home.join(".codex/config.toml"), config);
    desk.start(&["-p", "Hello"]);
    desk.reaches("idle");
    assert!(was_sent(&desk, KEY) && was_sent(&desk, "model.invalid"));
    assert!(!desk.world.home.join(".codex/auth.json").exists());
}

for_agents!(a_cloud_provider_gets_its_credentials: claude);
fn a_cloud_provider_gets_its_credentials(mut desk: Desk) {
    let world = &mut desk.world;
    world.env.retain(|name, _| !name.starts_with("ANTHROPIC_"));
    let env = json!({"CLAUDE_CODE_USE_BEDROCK": "1", "ANTHROPIC_BEDROCK_BASE_URL": desk.model.url});
    world.write(world.home.join(".claude/settings.json"), json!({"env": env}).to_string());
    let profile = "[work]\naws_access_key_id = AKIAMADEUP\naws_secret_access_key = made-up\n";
    world.write(world.home.join(".aws/credentials"), profile);
    world
        .env
        .extend([("AWS_PROFILE".into(), "work".into()), ("AWS_REGION".into(), "us-east-1".into())]);
    desk.start(&["-p", "Hello"]);
    desk.until("a request is signed with the profile's key", || {
        was_sent(&desk, "Credential=AKIAMADEUP")
    });
}

for_agents!(one_question_is_answered_without_edits: claude, codex);
fn one_question_is_answered_without_edits(desk: Desk) {
    let wish = "{{write edited x}} {{say ```toml\n[check]\nrun = 'drafted'\n```}}";
    let asked = desk.world.tutti(&["config", "ask", "--agent", desk.agent, wish]).outcome();
    asked.says("run = 'drafted'");
    assert_eq!(desk.world.git(&["status", "--porcelain"]), "");
}
