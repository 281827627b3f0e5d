//! `git tutti config`, and the user's own file.

use git_tutti::config::ProjectConfig;
use serde_json::json;

use crate::support::{World, in_private_network};

const CONFIG: &str = "# Top.\n[setup]   # once\nrun   = \"one\"  # why\n\n[dev.web]\nrun = 'serve'\nenv = { A = \"a\" }\n";

#[test]
fn set_keeps_comments_layout_and_line_endings() {
    for (mark, newline) in [("", "\n"), ("\u{feff}", "\r\n")] {
        let encoded = |text: &str| format!("{mark}{}", text.replace('\n', newline));
        let world = World::approving(&encoded(CONFIG));
        world.tutti(&["config", "set", "setup.run", "two"]).ok().says("Saved and approved");
        assert_eq!(world.read("tutti.toml"), encoded(&CONFIG.replace("\"one\"", "\"two\"")));
        assert_eq!(world.tutti(&["config", "get", "setup.run"]).ok().stdout, "two\n");
        assert_eq!(world.trust_state(), "approved");
    }
}

#[test]
fn a_file_from_windows_reads_as_the_clean_one() {
    let clean = "[setup]\nrun = '''\none\ntwo\n'''\n";
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    let read = |text: &str| ProjectConfig::parse(text.as_bytes()).unwrap().config;
    assert_eq!(read(&windows), read(clean));
}

#[test]
fn a_no_break_space_is_named() {
    let world = World::new();
    world.write("tutti.toml", "[setup]\nrun\u{a0}= 'one'\n");
    world.tutti(&["config", "check"]).exits(1).says("tutti.toml:2").says("no-break space");
}

#[test]
fn set_reads_a_value_as_its_key_needs() {
    let world = World::new();
    for (key, typed, value) in [
        ("check.run", "true", json!("true")),
        ("setup.run", "[ -f x ] || y", json!("[ -f x ] || y")),
        ("setup.copy", r#"[".env", "a b"]"#, json!([".env", "a b"])),
        ("dev.web.run", "serve", json!("serve")),
        ("dev.web.port", "3000", json!(3000)),
        ("env.N", "3000", json!("3000")),
        ("agent.env.allow", "N", json!(["N"])),
        ("agents.mine.command", "aider --yes 'a b'", json!(["aider", "--yes", "a b"])),
    ] {
        world.tutti(&["config", "set", key, typed]).ok();
        assert_eq!(world.tutti(&["config", "get", key, "--json"]).json(), value);
    }
    let before = world.read("tutti.toml");
    world.tutti(&["config", "set", "setup.rnu", "x"]).exits(1).says("did you mean `run`?");
    world.tutti(&["config", "set", "agent.env.allow", "LD_PRELOAD"]).exits(1).says("cannot pass");
    world
        .tutti(&["config", "set", "dev.web.in", "nowhere"])
        .exits(1)
        .says("`session` or `checkout`");
    world.tutti(&["config", "set", "check.run.x", "y"]).exits(1);
    assert_eq!(world.read("tutti.toml"), before);
    world.tutti(&["config", "unset", "dev.web"]).ok();
    world.tutti(&["config", "get", "dev.web.run"]).exits(1).says("not set");
    assert_eq!(world.trust_state(), "approved");
}

#[test]
fn saving_one_key_does_not_approve_the_rest() {
    for (path, content) in [
        ("tutti.toml", "setup.run = 'pulled'\n"),
        ("setup.sh", "pulled\n"),
        (".worktreeinclude", ".env\n"),
    ] {
        let world = World::new();
        world.commit("setup.sh", "true\n");
        world.tutti(&["config", "set", "setup.run", "sh setup.sh"]).ok().says("Saved and approved");
        world.write(path, content);
        world.tutti(&["config", "set", "check.run", "mine"]).ok().says("not approved");
        assert!(world.read("tutti.toml").contains("mine"));
        assert_eq!(world.trust_state(), "changed", "{path}");
    }
}

#[test]
fn edit_approves_only_what_the_editor_wrote() {
    let world = World::approving(CONFIG);
    let edit = |script: &str| {
        world.write("../editor", format!("#!/bin/sh\n{script}\n"));
        world.tutti(&["config", "edit"]).env("EDITOR", world.top.join("editor"))
    };
    edit("sed -i s/one/two/ \"$1\"").ok().says("Saved and approved");
    let saved = world.read("tutti.toml");
    edit("echo '[' >>\"$1\"")
        .env("TMPDIR", &world.top)
        .exits(1)
        .says("tutti.toml:8")
        .says("your text is in");
    edit("echo '# x' >>\"$1\"; false").exits(1);
    assert_eq!((world.read("tutti.toml"), world.trust_state()), (saved, "approved".into()));

    edit("sed -i s/two/three/ \"$1\"; echo 'dir = \"pulled\"' >>tutti.toml")
        .ok()
        .says("not approved");
    let merged = world.read("tutti.toml");
    assert!(merged.contains("three") && merged.contains("pulled"));
    edit("true").ok().says("unchanged");
    assert_eq!(world.trust_state(), "changed");
}

#[test]
fn check_fails_on_what_a_session_would_only_ignore() {
    let world = World::new();
    world.tutti(&["config", "check"]).ok();
    world.write("tutti.toml", CONFIG);
    world.tutti(&["config", "check"]).ok();
    for (content, message) in [
        ("[setup\n", "tutti.toml:1: "),
        ("\n[chekc]\n", "tutti.toml:2: chekc: unknown key; did you mean `check`?"),
        ("agent.env.allow = ['OPENAI_BASE_URL']\n", "OPENAI_BASE_URL"),
        ("[env]\nXDG_CONFIG_HOME = 'x'\n", "tutti.toml:2: env.XDG_CONFIG_HOME"),
    ] {
        world.write("tutti.toml", content);
        world.tutti(&["config", "check"]).exits(1).says(message);
    }
}

#[test]
fn a_project_s_section_is_laid_over_the_user_s_settings() {
    let world = World::new();
    world.user_config("# Mine.\naccess = 'edit'\nsandbox.hide = ['~/a']\n[projects.'/elsewhere']\npr.draft = true\n");
    world.tutti(&["config", "set", "--here", "sandbox.hide", "~/b"]).ok();
    world.tutti(&["config", "set", "--here", "access", "full"]).ok();
    let settings = world.tutti(&["config", "get", "--user", "--json"]).json();
    assert_eq!(
        [&settings["access"], &settings["sandbox"]["hide"], &settings["pr"]["draft"]],
        [&json!("full"), &json!(["~/a", "~/b"]), &json!(false)]
    );
    assert_eq!(
        world.tutti(&["config", "get", "--user", "access"]).at(&world.home).ok().stdout,
        "edit\n"
    );
    assert!(!world.repo.join("tutti.toml").exists());
}

#[test]
fn a_project_s_section_replaces_an_agent_s_arguments_and_adds_to_its_grants() {
    let world = World::new();
    let agent = |word| {
        format!(
            "agents.mine = {{ prompt = ['{word}'], access.ask = ['{word}'], pass_env = ['{word}'] }}"
        )
    };
    world.user_config(&format!("{}\n[projects.{:?}]\n{}", agent("A"), world.repo, agent("B")));
    let mine = world.tutti(&["config", "get", "--user", "--json", "agents.mine"]).json();
    assert_eq!(
        json!([mine["prompt"], mine["access"]["ask"], mine["pass_env"]]),
        json!([["B"], ["B"], ["A", "B"]])
    );
}

#[test]
fn editing_the_user_s_config_overwrites_nothing_that_was_set_meanwhile() {
    let world = World::new();
    let editor = "git tutti config set --user sandbox.hide '~/a'; echo 'pr.draft = true' >>";
    let edit = world.tutti(&["config", "edit", "--user"]).env("EDITOR", editor);
    edit.env("TMPDIR", &world.top).exits(1).says("changed meanwhile").says("your text is in");
    world.tutti(&["config", "get", "--user", "sandbox.hide"]).ok().says("~/a");
}

#[test]
fn a_broken_user_config_is_named_with_its_line() {
    let world = World::new();
    for (content, message) in [
        ("\nacess = 'full'\n", "config.toml:2: unknown field `acess`"),
        ("[projects.'/elsewhere']\n\naccess = 'all'\n", "config.toml:3: unknown variant `all`"),
        ("[projects.relative]\n", "config.toml:1: "),
        ("[session]\ndetach_key = 'q'\n", "config.toml:2: expected a key such as"),
    ] {
        world.user_config(content);
        world.tutti(&["init"]).exits(1).says(message).says("config edit --user");
    }
    world.tutti(&["config", "set", "--user", "session.detach_key", "ctrl-q"]).ok();
    world.tutti(&["config", "check", "--user"]).ok();
}

#[test]
fn ask_shows_the_agent_s_draft_before_saving() {
    in_private_network(|| {
        let mut world = World::approving(CONFIG);
        let model = world.sign_in("claude");
        let draft = format!("{CONFIG}\n[dev.storybook]\nrun = \"storybook -p $PORT\"\n");
        world.write("../wish", format!("{{{{say Here:\n```toml\n{draft}```}}}}"));
        world
            .sh("git tutti config ask \"$(cat ../wish)\"")
            .ok()
            .says("+ │ [dev.storybook]")
            .says("nothing was saved");
        assert_eq!(world.read("tutti.toml"), CONFIG);
        assert!(model.requests().iter().any(|request| request.body.to_string().contains("# Top.")));

        let terminal = world.terminal("git tutti config ask \"$(cat ../wish)\"");
        terminal.wait_for("Save this?");
        terminal.keys(&["y"]);
        assert_eq!(terminal.exit_code(), 0);
        assert_eq!((world.read("tutti.toml"), world.trust_state()), (draft, "approved".into()));
    });
}

#[test]
fn the_drafting_agent_is_sandboxed_and_its_draft_is_checked() {
    let world = World::approving(CONFIG);
    world.write(world.home.join(".ssh/id_ed25519"), "key-text");
    world.write(world.home.join("sessions/file"), "another's work");
    let script = format!(
        "#!/bin/sh\necho x >>{}/tutti.toml\nprintf '```\\n# %s%s\\n```\\n' \"$(cat README.md)\" \"$(cat ~/.ssh/id_ed25519 ~/sessions/file)\"\n",
        world.repo.display()
    );
    world.write(world.bin.join("drafter"), script);
    world.write(world.bin.join("broken"), "#!/bin/sh\nprintf '```\\n[setup\\n```\\n'\n");
    world.user_config("paths.worktrees = 'sessions'\n[agents.drafter]\ncommand = ['drafter']\nanswer = []\n[agents.broken]\ncommand = ['broken']\nanswer = []\n");
    world.tutti(&["config", "ask", "--agent", "broken", "--write", "x"]).exits(1).says("not valid");
    world.tutti(&["config", "ask", "--agent", "drafter", "--write", "x"]).ok();
    assert_eq!((&*world.read("tutti.toml"), &*world.trust_state()), ("# hello\n", "changed"));
}
