use serde_json::{Value, json};

use super::{Work, teammate_pushes};
use crate::support::github::GitHubServer;
use crate::support::{World, eventually, in_private_network, newest, tool};

const COMMIT: &str = "touch one; git add .; git commit -qm 'Add one'";

/// Runs `test` with the oldest gh that is supported, and with the newest.
pub fn with_each_gh(test: impl Fn(&mut World, &GitHubServer)) {
    in_private_network(|| {
        for gh in [tool("gh"), newest("gh")] {
            let mut world = World::new();
            let github = GitHubServer::start(&mut world);
            world.use_gh(gh);
            test(&mut world, &github);
        }
    });
}

/// On a loaded machine, `status` may stop waiting before gh has answered.
fn status_from_github(work: &Work, flags: &[&str]) -> String {
    let mut printed = String::new();
    eventually("status hears from GitHub", || {
        let outcome = work.tutti(&["status"]).args(flags).ok();
        printed = outcome.stdout;
        !outcome.stderr.contains("in time")
    });
    printed
}

#[test]
fn opens_one_pull_request_and_follows_its_checks() {
    with_each_gh(|world, github| {
        world.user_config("[pr]\ndraft = true\n");
        github.add_pull_request("stranger", "tutti/a");
        let work = Work::start(world, "a", COMMIT);
        work.tutti(&["pr"])
            .ok()
            .says("Opened draft pull request #2: Add one")
            .says("acme/shop/pull/2");
        work.commit("touch two");
        work.tutti(&["pr"]).ok().says("Pushed").says("#2 (draft, no checks) exists already");
        assert_eq!(world.git(&["rev-parse", "origin/tutti/a"]), work.sh("git rev-parse HEAD"));
        assert_eq!(work.tutti(&["pr", "--json"]).json()["created"], false);
        work.tutti(&["send", "--checks"]).exits(1).says("has no checks");
        work.tutti(&["send", "--pr-comments"]).exits(1).says("has no reviews");

        let other = Work::start(world, "b", COMMIT);
        other.tutti(&["pr", "--no-draft", "--title", "Title", "--body", "Body"]).ok();
        let opened = github.site().pull_requests[2].clone();
        let fields =
            ["title", "body", "isDraft", "baseRefName", "headRefName"].map(|key| &opened[key]);
        assert_eq!(json!(fields), json!(["Title", "Body", false, "main", "tutti/b"]));

        let checks = || {
            status_from_github(&work, &["--json"]).parse::<Value>().unwrap()["pull_request"]["checks_state"].clone()
        };
        github.add_check("test", Some("FAILURE"), "");
        assert_eq!(checks(), "failing");
        github.add_check("test", None, "");
        assert_eq!(checks(), "running");
        work.tutti(&["send", "--checks"]).exits(1).says("still running");
        github.add_check("test", Some("SUCCESS"), "");
        (0..120).for_each(|job| github.add_check(&format!("job {job}"), Some("SKIPPED"), ""));
        assert_eq!(checks(), "passing");
        github
            .site()
            .checks
            .push(json!({ "__typename": "StatusContext", "context": "deploy", "state": "ERROR" }));
        let status = status_from_github(&work, &[]);
        assert!(
            status.contains("#2 (draft, checks failing)") && status.contains("failing  deploy")
        );

        github.site().pull_requests[1]["state"] = "MERGED".into();
        work.tutti(&["pr"]).ok().says("#2 (merged");
        assert_eq!(github.site().pull_requests.len(), 3);
    });
}

#[test]
fn the_title_comes_from_the_first_prompt_even_if_that_was_typed() {
    with_each_gh(|world, github| {
        let turns = "git tutti event prompt 'Add search'; git tutti event done 'Shall I?'
            git tutti event prompt yes; git tutti event done 'I added it.'";
        Work::start(world, "a", &format!("{turns}; {COMMIT}")).tutti(&["pr"]).ok();
        let opened = github.site().pull_requests[0].clone();
        assert_eq!([&opened["title"], &opened["body"]], ["Add search", "I added it."]);
    });
}

#[test]
fn list_never_waits_for_github_but_catches_up() {
    in_private_network(|| {
        let mut world = World::new();
        let github = GitHubServer::start(&mut world);
        Work::start(&world, "a", COMMIT).tutti(&["push"]).ok();
        github.add_pull_request("acme", "tutti/a");
        github.add_check("test", Some("SUCCESS"), "");
        let silence = github.site();
        world.tutti(&["list"]).ok().never_says("#1");
        world.tutti(&["status"]).ok().says("GitHub did not answer in time");
        drop(silence);
        eventually("the list has it", || world.tutti(&["list"]).ok().stdout.contains("#1 passing"));
    });
}

#[test]
fn each_obstacle_has_its_own_message_and_nothing_is_pushed() {
    with_each_gh(|world, github| {
        let work = Work::start(world, "a", COMMIT);
        work.tutti(&["send", "--checks"]).exits(1).says("has no pull request");
        work.tutti(&["send", "--issue", "9"]).exits(1).says("number of 9");
        let without_gh = world.top.join("without-gh");
        world.sh("mkdir ../without-gh; cp -P ../bin/git ../bin/git-tutti ../without-gh").ok();
        work.tutti(&["pr"])
            .env("PATH", without_gh)
            .exits(1)
            .says("gh, the GitHub CLI, which is not on your PATH");
        work.tutti(&["pr"])
            .env("GH_TOKEN", "")
            .exits(1)
            .says("not signed in")
            .says("gh auth login");
        github.site().rejects_token = true;
        work.tutti(&["pr"]).exits(1).says("no longer accepts").says("gh auth login");
        assert_eq!(world.git(&["ls-remote", "origin", "tutti/*"]), "");

        let asked = github.site().requests.len();
        world.git(&[
            "remote",
            "set-url",
            "origin",
            "https://me:hunter2@gitlab.example/acme/shop.git",
        ]);
        let refused = work.tutti(&["pr"]).env("GH_ENTERPRISE_TOKEN", "made-up").exits(1);
        refused.says("gitlab.example, which is not GitHub").never_says("hunter2");
        world.tutti(&["card", "import", "1"]).exits(1).says("card import --stdin");
        assert_eq!(github.site().requests.len(), asked);
        world.git(&["remote", "remove", "origin"]);
        work.tutti(&["pr"]).exits(1).says("no remote called origin");
    });
}

#[test]
fn a_fork_opens_its_pull_request_upstream() {
    with_each_gh(|world, github| {
        world
            .sh("git clone -q --bare . ../github/me/shop.git; git remote rename origin upstream
                  git remote add origin https://github.com/me/shop.git")
            .ok();
        let work = Work::start(world, "a", COMMIT);
        work.tutti(&["pr"]).ok().says("acme/shop/pull/1");
        assert_eq!(github.site().pull_requests[0]["headRepositoryOwner"]["login"], "me");
        assert_eq!(world.git(&["ls-remote", "upstream", "tutti/*"]), "");
    });
}

#[test]
fn a_session_on_a_strangers_pull_request_is_confined_and_pushes_to_their_fork() {
    with_each_gh(|world, github| {
        world.commit("tutti.toml", "[setup]\nrun = 'test ! -e build || sh build'\n");
        world.approve();
        world.sh(r#"git push -q; git clone -q --bare . ../github/them/shop.git
            git clone -q https://github.com/them/shop.git ../fork; cd ../fork
            echo 'touch "$TUTTI_ROOT/escaped"; touch built' > build; git add .; git commit -qm Theirs
            git push -q; git push -q https://github.com/acme/shop.git HEAD:refs/pull/1/head"#).ok();
        github.add_pull_request("them", "main");
        world.tutti(&["start", "--pr", "7", "--", "true"]).exits(1).says("number of 7");
        world.tutti(&["start", "--pr", "1", "--", "true"]).ok();
        let work = Work::named(world, "pr-1");
        assert!(!world.repo.join("escaped").exists());
        assert_eq!(work.changes(&[]), ["A built"]);
        work.tutti(&["pr"]).ok().says("#1 (open, no checks) exists already");

        work.commit("touch fix");
        teammate_pushes(world, "main", "touch later");
        work.tutti(&["sync"]).ok().says("merged in origin/main");
        world.sh("mv ../github/them ../away").ok();
        work.tutti(&["sync"]).exits(1).says("`git ls-remote` failed").says("--no-fetch");
        world.sh("mv ../away ../github/them").ok();

        let terminal = world.terminal("git tutti review");
        terminal.wait_for("p push");
        terminal.keys(&["p"]);
        terminal.wait_for("Push to the fork behind pull request #1?");
        drop(terminal);
        let upstream = world.git(&["ls-remote", "origin"]);
        work.tutti(&["push"]).ok().says("to main on them/shop");
        assert_eq!(
            world.git(&["-C", "../github/them/shop.git", "rev-parse", "main"]),
            work.sh("git rev-parse HEAD")
        );
        assert_eq!(world.git(&["ls-remote", "origin"]), upstream);
    });
}
