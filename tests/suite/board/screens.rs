//! What the screens look like in a real terminal.

use std::path::Path;
use std::time::{Duration, Instant};

use super::{ASK, world};
use crate::support::{Tmux, World, patience};

const CART: &str = "def total(cart, tax):\n    # Tax is charged on the whole order.\n    return sum(cart) * (1 + tax)\n";
const EDIT: &str = "sed -i 's/cart, tax/cart, tax, coupon/; s/whole/discounted/' src/cart.py; \
    echo 'こんにちは 🎉' > greeting.txt; printf '\\033[2Jgone' > escape.txt; printf 'a\\0' > logo.png";

impl Tmux<'_> {
    /// Waits until the screen is as its snapshot, since a frame and the data in it arrive in pieces.
    /// To take new ones, set `INSTA_UPDATE=always` and a short `TUTTI_TEST_PATIENCE`.
    #[track_caller]
    fn snapshot(&self, world: &World, name: &str) {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/suite/board/snapshots");
        let stored =
            fs_err::read_to_string(folder.join(format!("suite__board__screens__{name}.snap")));
        let stored = stored.unwrap_or_default();
        let stored = stored.split_once("\n---\n").unwrap_or_default().1;
        let deadline = Instant::now() + patience();
        let screen = self.wait_until(name, |screen| {
            comparable(screen, world).trim_end() == stored.trim_end()
                || Instant::now() + Duration::from_secs(1) > deadline
        });
        insta::assert_snapshot!(name, comparable(&screen, world), name);
    }
}

/// Without what differs from run to run.
fn comparable(screen: &str, world: &World) -> String {
    let screen =
        (1..10).fold(screen.to_owned(), |it, age| it.replace(&format!(" {age}m "), "now "));
    let lines = screen.lines().map(|line| match line.split_once(world.top.to_str().unwrap()) {
        Some((before, _)) => format!("{before}[the project]\n"),
        None => format!("{}\n", line.trim_end()),
    });
    lines.collect()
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
    tmux.snapshot(&world, "no_sessions");
    world.write(
        "tutti.toml",
        "[setup]\nrun = \"npm ci\\u001b[2K\"\n[dev.web]\nrun = 'npm run dev'\n",
    );
    tmux.keys(&["4"]);
    tmux.snapshot(&world, "no_cards");
    tmux.keys(&["5"]);
    tmux.snapshot(&world, "setup");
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
    tmux.snapshot(&world, "sessions_small");
    tmux.keys(&["4"]);
    tmux.snapshot(&world, "board_small");
    tmux.keys(&["d"]);
    tmux.snapshot(&world, "changes_small");
    tmux.keys(&["?"]);
    tmux.snapshot(&world, "help");
    tmux.keys(&["q", "3"]);
    tmux.snapshot(&world, "checkpoints_small");

    tmux.resize(200, 60);
    tmux.snapshot(&world, "checkpoints_large");
    tmux.keys(&["2", "s"]);
    tmux.snapshot(&world, "changes_side_by_side");
    tmux.keys(&["4"]);
    tmux.snapshot(&world, "board_large");
    tmux.keys(&["1", "g"]);
    tmux.snapshot(&world, "sessions_large");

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
    let (function_name, new_words) = ("\x1b[38;5;4mtotal", "\x1b[7m, coupon");
    tmux.wait_until("syntax colours on the old line and the new", |_| {
        let screen = tmux.styled_screen();
        screen.matches(function_name).count() == 2 && screen.contains(new_words)
    });
    let screen = tmux.styled_screen();
    let palette = screen.split("\x1b[38;5;").skip(1).map(|rest| rest.split('m').next().unwrap());
    assert!(palette.map(|index| index.parse::<u8>().unwrap()).all(|index| index < 16));
    assert!(!screen.contains("[48;") && !screen.contains("[38;2;"), "{screen}");

    let tmux = world.terminal("NO_COLOR=1 git tutti review");
    tmux.wait_for("return sum");
    let screen = tmux.styled_screen();
    assert!(screen.contains(new_words) && !screen.contains("[38;"), "{screen}");
}
