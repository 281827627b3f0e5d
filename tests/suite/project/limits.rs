//! Oversized and mangled files. `TUTTI_TEST_LONG=1` tries a hundred times as many.

use std::ffi::OsString;

use git_tutti::config::ProjectConfig;
use git_tutti::config::import::Tool;
use git_tutti::config::variables::{EXPANSION_LIMIT, expand};

use super::import::{CONDUCTOR, CURSOR, TYBA, WORKMUX, WORKTRUNK};
use crate::support::{World, is_long, our_part};

pub fn seeds(usual: u64) -> impl Iterator<Item = u64> {
    our_part(0..if is_long() { usual * 100 } else { usual })
}

const PIECES: [&str; 26] = [
    "$", "${", "}", "$$", "A", "_b", "9", "é", "\"", "'", "\\", "\n", "\r\n", "{{", "}}", "|", "[",
    "]", " ", ".", "=", "#", "\\u0000", "\\u001b", "../", "- ",
];

fn mangle(text: &str, random: &mut fastrand::Rng) -> Vec<u8> {
    let mut bytes = Vec::from(text);
    for _ in 0..random.usize(1..4) {
        let start = random.usize(..=bytes.len());
        let end = (start + random.usize(..12)).min(bytes.len());
        let replacement = match random.u8(..8) {
            0 => vec![random.u8(..)],
            1 => bytes[start..end].repeat(2),
            2 => Vec::new(),
            _ => [random.choice(PIECES).unwrap().as_bytes(), &bytes[start..end]].concat(),
        };
        bytes.splice(start..end, replacement);
    }
    bytes
}

#[test]
fn input_past_a_limit_is_refused_under_a_memory_cap() {
    let world = World::new();
    let capped = |command: &str| world.sh(&format!("ulimit -v 1000000; git tutti {command}"));
    let servers: String = (0..101).map(|number| format!("dev.s{number}.run = 'x'\n")).collect();
    for (content, message) in [
        (format!("a = {}", "[".repeat(500_000)), "tutti.toml:1"),
        (format!("a = {}", "{a=".repeat(300_000)), "tutti.toml:1"),
        (format!("{}a = 1", "a.".repeat(500_000)), "tutti.toml"),
        (servers, "more than 100 dev servers"),
    ] {
        world.write("tutti.toml", content);
        capped("config check").exits(1).says(message);
    }
    capped("trust status; truncate -s 20G tutti.toml; git tutti trust status")
        .ok()
        .says("invalid: tutti.toml: it is larger than 1.0 MiB");
    world.write("tutti.toml", "setup.inputs = ['huge']");
    world.sh("truncate -s 20G huge").ok();
    capped("trust status").ok().says("larger than 64 MiB");

    world.sh("rm tutti.toml huge").ok();
    let aliases: String = (1..40)
        .map(|level| format!("a{level}: &a{level} [*a{0}, *a{0}, *a{0}]\n", level - 1))
        .collect();
    for yaml in [format!("a0: &a0 [x]\n{aliases}"), format!("a: {}", "[".repeat(500_000))] {
        world.write(".workmux.yaml", yaml);
        capped("init --from workmux").exits(1).says(".workmux.yaml");
    }
    world.write("conductor.json", "[".repeat(500_000));
    capped("init --from conductor").exits(1).says("conductor.json");
}

#[test]
fn a_mangled_config_is_refused_in_one_harmless_line_or_means_what_it_shows() {
    let sample = Tool::Conductor.translate("a.toml", CONDUCTOR.as_bytes(), &[]).unwrap().text
        + &TYBA.replace("a b", "B");
    let mut valid = 0;
    for seed in seeds(2000) {
        match ProjectConfig::parse(&mangle(&sample, &mut fastrand::Rng::with_seed(seed))) {
            Ok(parsed) => {
                let again = ProjectConfig::parse(parsed.config.render(&[]).as_bytes());
                assert_eq!(again.unwrap().config, parsed.config, "seed {seed}");
                valid += 1;
            }
            Err(invalid) => assert!(!invalid.to_string().contains(char::is_control), "seed {seed}"),
        }
    }
    assert!(valid > 100, "{valid}");
}

#[test]
fn an_import_fails_or_gives_a_clean_config() {
    for (tool, sample) in Tool::ALL.into_iter().zip([CONDUCTOR, WORKTRUNK, CURSOR, WORKMUX, TYBA]) {
        let mut valid = 0;
        for seed in seeds(600) {
            let bytes = mangle(sample, &mut fastrand::Rng::with_seed(seed));
            let Ok(draft) = tool.translate(tool.files()[0], &bytes, &[]) else { continue };
            assert_eq!(
                ProjectConfig::parse(draft.text.as_bytes()).unwrap().ignored,
                [],
                "{tool:?} {seed}"
            );
            assert!(!draft.notes.concat().contains(char::is_control), "{tool:?} {seed}");
            valid += 1;
        }
        assert!(valid > 30, "{tool:?} {valid}");
    }
}

#[test]
fn expansion_is_one_pass_over_names() {
    let lookup = |name: &str| (name == "A").then(|| OsString::from("<$A>"));
    assert_eq!(
        expand("$A ${A}b $Ab $$A $(id) ${A:-x} ${ $1 $", lookup),
        "<$A> <$A>b  $A $(id) ${A:-x} ${ $1 $"
    );
    for seed in seeds(5000) {
        let mut random = fastrand::Rng::with_seed(seed);
        let text: String = (0..random.usize(..12))
            .map(|_| random.choice(&PIECES[..10]).unwrap().to_owned())
            .collect();
        assert_eq!(expand(&text.replace('$', "$$"), lookup), *text, "escaping keeps {text:?}");
        assert_eq!(expand("${V}", |_| Some(text.clone().into())), *text, "a value stays {text:?}");
        assert!(expand(&text, |_| None).len() <= text.len(), "{text:?}");
    }
}

#[test]
fn values_that_double_each_other_stay_small() {
    let mut value = OsString::from("x");
    for _ in 0..64 {
        value = expand("$V$V", |_| Some(value.clone()));
        assert!(value.len() <= EXPANSION_LIMIT);
    }
}
