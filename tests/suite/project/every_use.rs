//! A changed file does not run, whether or not a hook saw it change.

use super::limits::seeds;
use super::notices;
use crate::support::{Outcome, World};

fn config(word: &str) -> String {
    format!("[setup]\nrun = 'echo {word} >>\"$TUTTI_ROOT/../ran\"'\n")
}

impl World {
    fn start_requiring_setup(&self, name: &str) -> Outcome {
        self.tutti(&["start", name, "--require-setup", "--", "true"]).outcome()
    }
}

/// `main` has the approved file, and `origin/main` and `theirs` change it.
fn world_with_a_change_upstream() -> World {
    let world = World::approving(&config("approved"));
    world.write("../ran", "");
    world.commit_upstream("tutti.toml", &config("changed"));
    world.sh("git fetch -q; git branch theirs origin/main").ok();
    world
}

#[test]
fn no_git_operation_gets_a_changed_file_run() {
    let diverge = "echo mine >README.md; git commit -qam mine";
    let conflict = "cd ../upstream; echo theirs >README.md; git commit -qam theirs; cd ../repo; git fetch -q; \
                    echo mine >README.md; git commit -qam mine; git merge origin/main || true";
    for (operation, has_hook) in [
        ("git pull --ff-only", true),
        (&*format!("{diverge}; git pull --no-rebase --no-edit"), true),
        ("git pull --rebase", true),
        (&format!("{diverge}; git pull --rebase"), true),
        ("git rebase theirs", true),
        ("git merge --squash theirs", true),
        ("git switch theirs", true),
        ("git checkout theirs", true),
        ("git restore --source theirs tutti.toml", true),
        ("git checkout theirs -- tutti.toml", true),
        ("git merge --no-commit --no-ff theirs", false),
        (conflict, false),
        (&format!("{conflict}; git commit -qam resolved"), false),
        ("git reset --hard theirs", false),
        ("git show theirs:tutti.toml >tutti.toml; git stash; git stash pop", false),
        ("git cherry-pick theirs", false),
        ("git cherry-pick --no-commit theirs", false),
        ("git reset -q --hard theirs; git revert --no-edit HEAD; git revert --no-edit HEAD", false),
        ("git format-patch --stdout main..theirs | git am", false),
        ("git diff main theirs | git apply", false),
        ("git read-tree -m -u theirs", false),
        ("git -c core.hooksPath=/dev/null -c hook.tutti.enabled=false pull", false),
    ] {
        let world = world_with_a_change_upstream();
        assert_eq!(notices(&world.sh(operation).ok()), usize::from(has_hook), "{operation}");
        assert_eq!(world.read("tutti.toml"), config("changed"), "{operation}");
        assert_eq!(world.start_requiring_setup("a").code, 3, "{operation}");
        assert_eq!(world.read("../ran"), "", "{operation}");
    }
}

#[test]
fn a_stash_that_takes_the_approved_file_away_stops_it_too() {
    let world = World::new();
    world.commit("tutti.toml", config("committed"));
    world.write("tutti.toml", config("approved"));
    world.approve();
    world.git(&["stash"]);
    assert_eq!(world.start_requiring_setup("a").code, 3);
    assert!(!world.top.join("ran").exists());
}

#[test]
fn another_worktree_or_a_clone_with_our_hooks_runs_nothing_of_its_own() {
    let world = world_with_a_change_upstream();
    assert_eq!(notices(&world.sh("git worktree add ../linked theirs").ok()), 0);
    let started = world
        .tutti(&["start", "a", "--base", "theirs", "--require-setup", "--", "true"])
        .at(world.top.join("linked"))
        .outcome();
    assert_eq!(notices(&started), 0);
    world
        .sh("git tutti start b --require-setup -- git switch -c inside theirs")
        .at(world.top.join("linked"))
        .ok()
        .never_says(super::NOTICE);
    assert!(world.read("../ran").contains("approved") && !world.read("../ran").contains("changed"));
    assert_eq!(world.trust_state(), "approved");

    world.sh("git tutti install --global; git clone -q ../upstream ../clone").ok();
    world
        .tutti(&["start", "a", "--require-setup", "--", "true"])
        .at(world.top.join("clone"))
        .exits(3);
    assert!(!world.read("../ran").contains("changed"));
}

#[test]
fn a_hook_manager_that_overwrites_our_hooks_lets_nothing_through() {
    let world = world_with_a_change_upstream();
    world.install(&["lefthook"]);
    world.write("lefthook.yml", "post-merge:\n  commands:\n    theirs:\n      run: 'true'\n");
    // No manager overwrites a hook in git's config, so that form is removed by hand.
    world.sh("lefthook install; git config --remove-section hook.tutti || true").ok();
    assert_eq!(notices(&world.sh("git pull").ok()), 0);
    assert_eq!(world.start_requiring_setup("a").code, 3);
    world.tutti(&["start", "a", "--", "true"]).ok().says("setup");
    assert_eq!(world.read("../ran"), "");
    world.approve();
    assert_eq!(world.start_requiring_setup("b").code, 0);
    assert_eq!(world.read("../ran"), "changed\n");
}

#[test]
fn an_invalid_file_does_not_stop_a_session() {
    let world = World::approving(&config("approved"));
    world.write("tutti.toml", format!("{}[oops\n", config("approved")));
    let started = world.tutti(&["start", "a", "--", "true"]).ok();
    assert_eq!(started.stderr.matches("tutti.toml:3: ").count(), 1);
    assert!(!world.top.join("ran").exists());
}

#[test]
fn start_mentions_a_file_that_init_can_import() {
    let world = World::new();
    world.write("conductor.json", "{}");
    world.tutti(&["start", "a", "--", "true"]).ok().says("git tutti init --from conductor");
}

/// The model knows one thing: which bytes the user approved last, unless that was seen to end.
#[test]
fn over_random_histories_only_approved_bytes_run() {
    let (mut runs, mut refusals) = (0, 0);
    for seed in seeds(4) {
        let mut random = fastrand::Rng::with_seed(seed);
        let version = |file: &str, number: u8| match file {
            "tutti.toml" => format!("setup.run = 'sh setup.sh config{number}'\n"),
            _ => format!("echo \"RAN $1 script{number}\"\n"),
        };
        let world = World::new();
        ["setup.sh", "tutti.toml"].iter().for_each(|file| world.commit(file, version(file, 0)));
        world.commit_upstream("other", "");
        let files = || [world.read("tutti.toml"), world.read("setup.sh")];
        let mut approved = None;
        let mut history = Vec::new();
        for step in 0..40 {
            let file = random.choice(["tutti.toml", "setup.sh"]).unwrap();
            let (text, branch) = (version(file, random.u8(..2)), random.u8(..2));
            let action = match random.u8(..16) {
                0 | 1 => {
                    world.write(file, &text);
                    "true".into()
                }
                2 | 3 => {
                    world.write("../upstream/other", step.to_string());
                    world.commit_upstream(file, &text);
                    format!(
                        "git pull {} -X theirs origin main",
                        random.choice(["--rebase", "--no-rebase --no-edit"]).unwrap()
                    )
                }
                4 => format!("git switch b{branch} || git switch -c b{branch}"),
                5 => format!(
                    "git reset --hard {}",
                    random.choice(["HEAD", "origin/main", "main"]).unwrap()
                ),
                6 => random
                    .choice([
                        "git stash",
                        "git commit -am mine",
                        "git tutti uninstall",
                        "git tutti trust revoke",
                    ])
                    .unwrap()
                    .to_owned(),
                7 => {
                    world.sh("rm -rf ../copy; cp -a . ../copy; cd ../copy; git tutti start copied --require-setup -- true").exits(3).never_says("RAN");
                    "true".into()
                }
                8..=10 => {
                    world.approve();
                    approved = Some(files());
                    "true".into()
                }
                _ => {
                    approved.take_if(|approved| *approved != files());
                    let started = world.tutti(&["start", &format!("s{step}"), "--", "true"]).ok();
                    let output = started.stdout + &started.stderr;
                    let ran: Vec<_> = output
                        .lines()
                        .filter_map(|line| Some(line.split_once("RAN ")?.1.trim()))
                        .collect();
                    let number = |file: &str, text: &str| u8::from(text == version(file, 1));
                    let expected = approved.iter().map(|[config, script]| {
                        format!(
                            "config{} script{}",
                            number("tutti.toml", config),
                            number("setup.sh", script)
                        )
                    });
                    assert_eq!(
                        ran,
                        expected.collect::<Vec<_>>(),
                        "seed {seed}, step {step}, after {history:?}:\n{output}"
                    );
                    *(if ran.is_empty() { &mut refusals } else { &mut runs }) += 1;
                    "true".into()
                }
            };
            let outcome = world.sh(&action).outcome();
            let is_noticed = notices(&outcome) > 0 && !action.contains("revoke");
            assert!(
                !is_noticed || approved.as_ref().is_some_and(|approved| *approved != files()),
                "seed {seed}: {action} revoked for nothing"
            );
            if is_noticed || action.contains("revoke") {
                approved = None;
            }
            history.push(action);
        }
        println!("after seed {seed}: {runs} runs, {refusals} refusals");
    }
    assert!(runs > 5 && refusals > 5, "{runs} runs, {refusals} refusals");
}
