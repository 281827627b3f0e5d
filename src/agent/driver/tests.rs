//! The driver against drawn screens and a clock of its own. `tests/suite/agents` has the real agents.

use serde_json::json;

use super::*;
use crate::agent::Choice;
use crate::agent::saved_rules::SavedRules;
use crate::config::{AgentDefinition, UserConfig};

const RULE: &str = "────────";

struct Bench {
    driver: Driver,
    parser: vt100::Parser,
    now: Instant,
    last_output: Instant,
    typed: String,
    events: Vec<TurnEvent>,
    receipts: Vec<(u64, bool)>,
    replies: String,
}

impl Bench {
    /// The agent `name`, with `sh` standing in for its program.
    fn new(name: &str) -> Self {
        let mut user = UserConfig::default();
        user.agents.insert(
            name.into(),
            AgentDefinition { command: vec!["sh".into()], ..Default::default() },
        );
        Self::of(&crate::agent::choose(Some(name), None, &user, &|_| ()).unwrap(), &user)
    }

    fn of(choice: &Choice, user: &UserConfig) -> Self {
        let driver = Driver::new(&choice.resolve(None, user).unwrap(), &Launch::default());
        let now = Instant::now();
        let (typed, events, receipts, replies) = Default::default();
        Self {
            driver,
            parser: vt100::Parser::default(),
            now,
            last_output: now,
            typed,
            events,
            receipts,
            replies,
        }
    }

    fn idle_claude() -> Self {
        let mut bench = Self::new("claude");
        bench.show_input("", "").wait(1);
        assert!(bench.driver.is_settled() && !bench.driver.wants_ticks());
        bench
    }

    fn act(&mut self, action: impl FnOnce(&mut Driver) -> Vec<Step>) -> &mut Self {
        for step in action(&mut self.driver) {
            match step {
                Step::Type(keys) => self.typed += &String::from_utf8(keys).unwrap(),
                Step::Wake => {}
                Step::Event(event) => self.events.push(event),
                Step::Delivered(id) => self.receipts.push((id, true)),
                Step::Undeliverable(id, _) => self.receipts.push((id, false)),
                Step::Reply(reply) => self.replies += &String::from_utf8(reply).unwrap(),
                Step::Conversation(id) => assert!(uuid::Uuid::try_parse(&id).is_ok()),
            }
        }
        self
    }

    fn hook(&mut self, event: &str, prompt: &str) -> &mut Self {
        let json =
            json!({"hook_event_name": event, "prompt": prompt, "tool_name": "Bash"}).to_string();
        self.act(|driver| driver.report(json.as_bytes()))
    }

    fn show(&mut self, screen: &str) -> &mut Self {
        self.parser.process(format!("\x1b[H\x1b[2J{screen}").as_bytes());
        self.last_output = self.now;
        self.tick()
    }

    fn show_input(&mut self, text: &str, footer: &str) -> &mut Self {
        self.show(&format!("\x1b[?2004h{RULE}\r\n❯ {text}\r\n{RULE}\r\n{footer}"))
    }

    fn tick(&mut self) -> &mut Self {
        let screen = self.parser.screen().clone();
        let view =
            View { screen: &screen, title: "", last_output: self.last_output, now: self.now };
        self.act(|driver| driver.tick(&view))
    }

    /// Ticks only on request, as the supervisor does.
    fn wait(&mut self, seconds: u64) -> &mut Self {
        for _ in 0..seconds * 10 {
            self.now += Duration::from_millis(100);
            if self.driver.wants_ticks() {
                self.tick();
            }
        }
        self
    }
}

#[test]
fn a_plain_command_is_idle_whenever_it_is_quiet_and_takes_no_messages() {
    let mut bench = Bench::of(&Choice::command(vec!["sh".into()]), &UserConfig::default());
    bench.wait(3).show("more");
    assert_eq!(bench.driver.activity(), Activity::Working);
    bench.wait(3).act(|driver| driver.send(1, "rm x".into())).wait(3);
    assert_eq!(bench.events, [TurnEvent::Quiet, TurnEvent::Quiet]);
    assert_eq!((bench.typed.as_str(), bench.receipts.as_slice()), ("", [(1, false)].as_slice()));
    assert!(!bench.driver.wants_ticks());
}

#[test]
fn a_message_waits_for_the_turn_the_dialog_and_the_draft() {
    let mut bench = Bench::idle_claude();
    bench.hook("UserPromptSubmit", "one").show_input("", "esc to interrupt");
    bench.act(|driver| driver.send(1, "two".into())).wait(60);
    bench.hook("PermissionRequest", "").show("❯ 1. Yes").wait(60);
    assert_eq!(bench.driver.activity(), Activity::NeedsYou);
    bench.show_input("", "esc to interrupt");
    assert_eq!(bench.driver.activity(), Activity::Working);
    bench.hook("Stop", "").show_input("half", "").wait(60);
    assert!(bench.driver.waits_for_draft());
    bench.show("a menu").wait(60);
    assert_eq!(bench.typed, "");
    bench.show_input("\x1b[2mTry this\x1b[m", "").wait(1).hook("UserPromptSubmit", "two").wait(60);
    assert_eq!(bench.typed, "\x1b[200~two\x1b[201~\r");
    assert_eq!(bench.receipts, [(1, true)]);
}

#[test]
fn an_unconfirmed_message_is_never_typed_again() {
    let mut bench = Bench::idle_claude();
    bench.act(|driver| driver.send(1, "lost".into())).wait(1).show("❯ 1. Yes").wait(60);
    bench.show_input("", "").wait(60);
    assert_eq!(bench.typed, "\x1b[200~lost\x1b[201~\r");
    assert_eq!(bench.receipts, [(1, false)]);
}

#[test]
fn an_interrupt_holds_messages_and_keeps_the_agent_from_waking_itself() {
    let mut bench = Bench::idle_claude();
    bench.hook("UserPromptSubmit", "one").show_input("", "esc to interrupt");
    bench.act(|driver| driver.send(1, "two".into())).driver.hold_messages(true);
    // Another command's hold comes and goes meanwhile.
    [true, false].into_iter().for_each(|hold| bench.driver.hold_messages(hold));
    bench.driver.interrupt();
    bench.wait(1);
    assert!(!bench.driver.is_settled());
    // The prompt that the agent put back would keep every message out.
    bench.show_input("one", "").wait(1).show_input("", "").wait(5);
    assert_eq!(bench.typed, "\x1b\x03");
    assert!(bench.driver.is_settled());
    bench.hook("UserPromptSubmit", "<task-notification>");
    assert!(bench.replies.contains("block"));
    assert_eq!(bench.events, [TurnEvent::Prompt("one".into()), TurnEvent::Interrupted]);
}

#[test]
fn a_custom_agent_gets_one_line_and_only_when_nothing_is_typed() {
    let mut bench = Bench::new("mine");
    bench.wait(3).act(|driver| driver.user_typed(b"half")).driver.tell_with_next_prompt("Note.");
    bench.act(|driver| driver.send(1, "a\n!b".into())).wait(9);
    assert_eq!(bench.typed, "");
    bench.act(|driver| driver.user_typed(b"\x15")).wait(9);
    assert_eq!(
        (bench.typed.as_str(), bench.receipts.as_slice()),
        ("Note.  a !b\r", [(1, true)].as_slice())
    );
}

#[test]
fn a_first_prompt_that_cannot_be_typed_fails_the_turn() {
    let mut bench = Bench::new("mine");
    bench.driver.mailbox.add(None, "long ".repeat(1000));
    bench.wait(9);
    assert_eq!((bench.typed.as_str(), bench.driver.activity()), ("", Activity::Failed));
}

#[test]
fn a_rule_that_an_agent_saves_for_itself_allows_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let (saved, settings) =
        (folder.path().join(".claude/settings.local.json"), folder.path().join("ours"));
    fs_err::create_dir(folder.path().join(".claude")).unwrap();
    fs_err::write(&settings, "").unwrap();
    let rules = SavedRules::new(folder.path().into(), settings.clone(), json!({}), Vec::new());
    let mut bench = Bench::idle_claude();
    bench.driver.approvals =
        Approvals::new(&Launch { saved_rules: Some(rules), ..Launch::default() });
    let save = |rules: &[&str]| {
        fs_err::write(&saved, json!({"permissions": {"allow": rules}}).to_string()).unwrap()
    };
    let ask = |bench: &mut Bench, tool: &str| {
        let request = json!({"hook_event_name": "PermissionRequest", "permission_suggestions": [{"rules": [{"toolName": tool}]}]});
        bench.act(|driver| driver.report(request.to_string().as_bytes())).show("a dialog");
    };
    ask(&mut bench, "Unanswered");
    save(&["Unanswered", "Planted"]);
    bench.tick();
    ask(&mut bench, "Planted");
    bench.act(|driver| driver.user_typed(b"3")).tick();
    ask(&mut bench, "Chosen");
    save(&["Unanswered", "Planted", "Chosen", "Unoffered"]);
    bench.act(|driver| driver.user_typed(b"2")).tick();
    let written = fs_err::read(&settings).unwrap();
    let parsed: serde_json::Value = serde_json::from_slice(&written).unwrap();
    assert_eq!(parsed, json!({"permissions": {"allow": ["Chosen"]}}));

    // If it is offered again, Claude Code has missed it, and the same file is written again.
    fs_err::write(&settings, "").unwrap();
    ask(&mut bench, "Chosen");
    assert_eq!(fs_err::read(&settings).unwrap(), written);
}

#[test]
fn no_report_and_no_screen_breaks_the_driver() {
    const PIECES: &[&str] = &[
        "UserPromptSubmit",
        "PermissionRequest",
        "Stop",
        "StopFailure",
        "Interrupt",
        "apply_patch",
        "<task-notification>",
        "--resume",
        "../../x",
        "3c191332-b431-4cdf-9936-3a3b6dff5419",
        "\0",
        "é",
        "",
        "*** Add File: ",
        "\r\n",
        "\r\n────\r\n",
        "❯ ",
        "› ",
        "■ ",
        "\x1b[201~",
        "\x1b[2m",
        "@",
        "!",
        "esc to interrupt",
    ];
    const KEYS: &[&str] = &[
        "hook_event_name",
        "hook_event_name",
        "prompt",
        "session_id",
        "tool_name",
        "tool_input",
        "command",
        "last_assistant_message",
        "error",
        "agent_id",
    ];
    fn text(random: &mut fastrand::Rng, most: usize) -> String {
        (0..random.usize(1..=most)).map(|_| PIECES[random.usize(..PIECES.len())]).collect()
    }
    fn value(random: &mut fastrand::Rng, depth: u8) -> serde_json::Value {
        match if depth == 0 { 0 } else { random.u8(depth..10) } {
            0 | 1 => (0..6)
                .map(|_| (KEYS[random.usize(..KEYS.len())], value(random, depth + 1)))
                .collect(),
            2 => json!([random.i64(..), null]),
            3 => text(random, 6).into(),
            _ => text(random, 1).into(),
        }
    }
    let mut events = 0;
    for seed in 0..90 {
        let random = &mut fastrand::Rng::with_seed(seed);
        let mut bench = Bench::new(["claude", "codex", "mine"][seed as usize % 3]);
        bench.driver.approvals =
            Approvals::new(&Launch { free_edits: Some("/nowhere".into()), ..Launch::default() });
        for id in 0..120 {
            let mut json = value(random, 0).to_string().into_bytes();
            let at = random.usize(..json.len());
            match random.u8(..12) {
                0 => json.truncate(at),
                1 => json[at] = random.u8(..),
                2 => _ = bench.show(&text(random, 12)),
                3 => _ = bench.show_input("", "").wait(1),
                4 => _ = bench.act(|driver| driver.send(id, text(random, 6))),
                5 => _ = bench.act(|driver| driver.user_typed(text(random, 2).as_bytes())),
                6 if id % 4 == 0 => bench.driver.interrupt(),
                _ => {}
            }
            bench.act(|driver| driver.report(&json));
        }
        let settled: std::collections::BTreeSet<_> =
            bench.receipts.iter().map(|(id, _)| id).collect();
        assert_eq!(settled.len(), bench.receipts.len(), "seed {seed}: a message was settled twice");
        let count = |mark| bench.typed.matches(mark).count();
        assert_eq!(count("\x1b[200~"), count("\x1b[201~"), "seed {seed}: text ended its own paste");
        assert!(
            !bench.replies.contains("allow"),
            "seed {seed}: approved an edit outside the worktree"
        );
        events += bench.events.len();
    }
    assert!(events > 500, "only {events} reports were understood");
}
