//! What the screens look like in a real terminal.

use super::{ASK, world};
use crate::support::{Tmux, World};

const CART: &str = "def total(cart, tax):\n    # Tax is charged on the whole order.\n    return sum(cart) * (1 + tax)\n";
const EDIT: &str = "sed -i 's/cart, tax/cart, tax, coupon/; s/whole/discounted/' src/cart.py; \
    echo 'こんにちは 🎉' > greeting.txt; printf '\\033[2Jgone' > escape.txt; printf 'a\\0' > logo.png";

impl Tmux<'_> {
    /// Compares the screen with its snapshot once it shows all of `texts`.
    #[track_caller]
    fn snapshot(&self, world: &World, name: &str, texts: &[&str]) {
        let right_edge = self.variable("pane_width").parse::<usize>().unwrap() - 1;
        let previous = std::cell::RefCell::default();
        let screen = self.wait_until(&texts.join(", "), |screen| {
            // After a resize, the old frame is there until the new one is drawn.
            let is_redrawn = screen.lines().any(|line| line.chars().nth(right_edge) == Some('╯'));
            // A frame arrives in pieces.
            let is_still = previous.replace(screen.to_owned()) == screen;
            is_redrawn && is_still && texts.iter().all(|text| screen.contains(text))
        });
        let top = world.top.to_str().unwrap();
        let screen =
            (1..10).fold(screen, |screen, age| screen.replace(&format!(" {age}m "), "now "));
        let lines = screen.lines().map(|line| match line.split_once(top) {
            Some((before, _)) => format!("{before}[the project]\n"),
            None => format!("{}\n", line.trim_end()),
        });
        insta::assert_snapshot!(name, lines.collect::<String>(), name);
    }
}

fn open(world: &World) -> Tmux<'_> {
    let tmux = world.terminal("read -r _; git tutti && echo it has quit; read -r _");
    tmux.resize(80, 24);
    tmux.keys(&["Enter"]);
    tmux
}

#[test]
fn empty_screens_say_what_to_do_and_a_banner_leads_to_the_review() {
    let world = world();
    let tmux = open(&world);
    tmux.snapshot(&world, "no_sessions", &["No sessions yet"]);
    world.write(
        "tutti.toml",
        "[setup]\nrun = \"npm ci\\u001b[2K\"\n[dev.web]\nrun = 'npm run dev'\n",
    );
    tmux.keys(&["4"]);
    tmux.snapshot(&world, "no_cards", &["No cards yet", "not approved"]);
    tmux.keys(&["5"]);
    tmux.snapshot(&world, "setup", &["Digest"]);
}

#[test]
fn busy_screens_read_well_small_and_large() {
    let world = world();
    world.commit("src/cart.py", CART);
    world.approved_config("[check]\nrun = 'test ! -e broken'\n");
    let cards = [
        ("Fix the login redirect", ASK),
        ("Accept coupons", EDIT),
        ("Drop XML", "touch broken"),
        ("Tidy", "true"),
    ];
    for (id, (title, script)) in (1..).zip(cards) {
        world.add_card(title, script);
        world.tutti(&["card", "start", &id.to_string()]).ok();
    }
    world.card_once(1, "state", "needs-you");
    (2..=4).for_each(|id| drop(world.card_once(id, "column", "review")));
    world.tutti(&["card", "approve", "4"]).ok();
    world.add_card("請求書を日本語に翻訳する 🎉 and more", "true");
    world
        .tutti(&[
            "comment",
            "-s",
            "accept-coupons",
            "src/cart.py:1",
            "Make it optional. 省略可能に",
        ])
        .ok();

    let tmux = open(&world);
    tmux.snapshot(&world, "sessions_small", &["│May I edit?", "+4 -2"]);
    tmux.keys(&["4"]);
    tmux.snapshot(&world, "board_small", &["Report"]);
    tmux.keys(&["d"]);
    tmux.snapshot(&world, "changes_small", &["binary"]);
    tmux.keys(&["?"]);
    tmux.snapshot(&world, "help", &["Keys: Changes"]);
    tmux.keys(&["q", "3"]);
    tmux.snapshot(&world, "checkpoints_small", &["A escape.txt"]);

    tmux.resize(200, 60);
    tmux.snapshot(&world, "checkpoints_large", &["discounted order"]);
    tmux.keys(&["2", "s"]);
    tmux.snapshot(&world, "changes_side_by_side", &["not sent yet", " │  3       return"]);
    tmux.keys(&["4"]);
    tmux.snapshot(&world, "board_large", &["Report"]);
    tmux.keys(&["1", "g"]);
    tmux.snapshot(&world, "sessions_large", &["│May I edit?"]);

    for (columns, rows) in [(40, 12), (41, 13), (10, 3), (120, 12), (60, 20)] {
        tmux.resize(columns, rows);
        tmux.keys(&["1", "j", "2", "G", "s", "3", "4", "Enter", "q", "5", "?", "q"]);
    }
    tmux.keys(&["4"]);
    tmux.wait_for("To do");
    tmux.keys(&["q"]);
    tmux.wait_for("it has quit");
}

#[test]
fn a_diff_has_the_terminals_own_colours_or_none_and_marks_words_either_way() {
    let world = world();
    world.commit("src/cart.py", CART);
    world.session_after("coupons", EDIT);
    let tmux = world.terminal("git tutti review");
    let function_name = "\x1b[38;5;4mtotal";
    tmux.wait_until("syntax colours", |_| tmux.styled_screen().contains(function_name));
    let screen = tmux.styled_screen();
    assert!(screen.contains("\x1b[7m, coupon"), "{screen}");
    let palette = screen.split("\x1b[38;5;").skip(1).map(|rest| rest.split('m').next().unwrap());
    assert!(palette.map(|index| index.parse::<u8>().unwrap()).all(|index| index < 16));
    assert!(!screen.contains("[48;") && !screen.contains("[38;2;"), "{screen}");

    let tmux = world.terminal("NO_COLOR=1 git tutti review");
    tmux.wait_for("discounted");
    let screen = tmux.styled_screen();
    assert!(screen.contains("\x1b[7m, coupon") && !screen.contains("[38;"), "{screen}");
}
