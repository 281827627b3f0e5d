//! Titles, prompts, labels, branches and file names stay text wherever they go, and have limits.

use super::{comments, field_of_each};
use crate::checkpoints::session::Session;
use crate::support::World;

/// As an option or in a shell, it makes a file called `ran`. A terminal would change its title,
/// and show the rest backwards.
const HOSTILE: &str =
    "--output=ran $(touch ran)`touch ran`'\";touch ran;\x1b]0;title\x07\u{9b}2J\u{202e}%s{x}";
/// As much of that as a branch's name can hold.
const BRANCH: &str = "x$(touch${IFS}ran)`touch${IFS}ran`'\";\u{9b}2J\u{202e}";

/// Runs a command, which may fail, and checks what it printed.
#[track_caller]
fn shown(world: &World, args: &[&str]) -> i32 {
    // Without this, escape sequences would be stripped on their way into a pipe.
    let outcome = world.tutti(args).env("CLICOLOR_FORCE", "1").outcome();
    assert_ne!(outcome.code, 101, "{args:?}: {outcome:?}");
    for obeyed in ["\x1b]0;title", "\x07", "\u{9b}", "\u{202e}"] {
        let printed = [&*outcome.stdout, &outcome.stderr].concat();
        assert!(!printed.contains(obeyed), "{args:?} printed {obeyed:?}: {printed:?}");
    }
    outcome.code
}

#[track_caller]
fn assert_nothing_ran(world: &World) {
    assert_eq!(world.sh("find .. -name ran -o -name 'ran *'").ok().stdout, "");
}

#[test]
fn hostile_text_is_kept_whole_shown_escaped_and_never_run() {
    let world = World::named(format!("repo {HOSTILE}"), &[]);
    world.user_config(
        r#"[agents.mine]
command = ["sh", "-c", 'printf %s "$1" > asked; git tutti event prompt -- "$1"; git tutti event done -- "$1"', "sh"]
prompt = ["--ask={prompt}"]
access.ask = []"#,
    );
    let quoted = serde_json::to_string(HOSTILE).unwrap();
    world.approved_config(&format!(
        "[env]\nVALUE = {}\n[check]\nrun = 'printf %s \"$VALUE\" | tee value'\n",
        quoted.replace('$', "$$")
    ));
    world.git(&["switch", "--quiet", "--create", BRANCH]);
    let works = |args: &[&str]| assert_eq!(shown(&world, args), 0, "{args:?}");
    works(&["start", "work", "--agent", "mine", "--base", BRANCH, "-p", HOSTILE]);
    let session = Session::named(&world, "work");
    world.wait_for_state("work", "stopped");
    let asked = world.read(session.path.join("asked"));
    assert!(asked.contains(HOSTILE.split('\x1b').next().unwrap()), "{asked:?}");
    works(&["check"]);
    assert_eq!(world.read(session.path.join("value")), HOSTILE);

    world.write(session.path.join(HOSTILE), format!("{HOSTILE}\n"));
    world.sh("mkfifo \"./pipe $0\"").arg(HOSTILE).at(&session.path).ok();
    works(&["checkpoint", "-m", HOSTILE]);
    works(&["comment", "--", &format!("{HOSTILE}:1"), HOSTILE]);
    works(&["card", "add", "--body", HOSTILE, "--", HOSTILE]);
    works(&["commit", &format!("--message={HOSTILE}"), "--", HOSTILE]);
    let id = session.checkpoint();
    works(&["export", &id, &format!("{BRANCH}2")]);
    for command in [
        "list",
        "status",
        "checkpoints",
        "comments",
        "card list",
        "card show 1",
        "trust show",
        "diff",
    ] {
        let words: Vec<_> = command.split(' ').collect();
        works(&words);
        shown(&world, &[&words[..], &["--json"]].concat());
    }
    for args in [
        &["diff", "--stat"][..],
        &["diff", "--name-status"],
        &["logs"],
        &["restore", "1", "--", HOSTILE],
        &["undo"],
        &["sync"],
        &["merge"],
        &["archive"],
        &["prune", "--dry-run"],
    ] {
        works(args);
    }
    shown(&world, &["doctor"]);

    assert_eq!(world.read(HOSTILE), format!("{HOSTILE}\n"));
    assert_eq!(comments(&world, "work"), [HOSTILE]);
    assert!(field_of_each(&session.checkpoints().into(), "label").contains(&HOSTILE.into()));
    assert_eq!(world.git(&["log", "-1", "--format=%s", "tutti/work"]), HOSTILE);
    assert_nothing_ran(&world);
}

#[test]
fn hostile_arguments_are_refused_and_quoted_harmlessly() {
    let world = World::new();
    Session::stopped(&world);
    for command in [
        "start -- @",
        "start @",
        "start --base=@ -- true",
        "start --branch=@ -- true",
        "start --agent=@",
        "start --from-checkpoint=@ -- true",
        "status --session=@",
        "export 1 -- @",
        "restore 1 -- @",
        "restore -- @",
        "comment -- @ text",
        "commit -m text -- @",
        "logs -- @",
        "dev start -- @",
        "config get -- @",
        "config set -- @ @",
        "trust approve --digest=@",
        "card show -- @",
        "@",
    ] {
        let words: Vec<_> = command.split(' ').map(|word| word.replace('@', HOSTILE)).collect();
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        assert_ne!(shown(&world, &words), 0, "{command}");
    }
    assert_nothing_ran(&world);
}

#[test]
fn input_past_a_limit_is_refused_unread_under_a_memory_cap() {
    let world = World::new();
    Session::stopped(&world);
    let capped = |command: &str| world.sh(&format!("ulimit -v 1000000; {command}"));
    let long = "\"$(yes | head -c 130000)\"";
    for (command, limit) in [
        ("yes | git tutti send -".to_owned(), "1 MiB"),
        ("yes | git tutti card add title --body -".to_owned(), "iB"),
        ("yes | tr -d '\\n' | git tutti card import --stdin".to_owned(), "iB"),
        (format!("git tutti comment README.md:1 {long}"), "64"),
        (format!("git tutti start -p {long} -- true"), "120 KiB"),
    ] {
        let outcome = capped(&command).outcome().says(limit);
        assert!([1, 2].contains(&outcome.code), "{command}: {outcome:?}");
    }
    capped(&format!("git tutti checkpoint -m {long}")).ok();
    assert_eq!(world.timeline("work")[1].len(), "manual: ".len() + 4096);
}

#[test]
fn folders_nested_past_the_limit_are_named_and_left_alone() {
    let world = World::new();
    let session = Session::stopped(&world);
    let deep = format!("{}file", "d/".repeat(300));
    world.write(session.path.join(&deep), "deep\n");
    session.tutti(&["checkpoint"]).ok().says("nested too deeply");
    session.tutti(&["restore", "1"]).ok();
    session.tutti(&["archive"]).exits(1).says("nested too deeply");
    assert_eq!(world.read(session.path.join(&deep)), "deep\n");
}
