//! Titles, prompts, labels and branch names reach GitHub as they are, whatever gh could make of them.

use serde_json::{Value, json};

use super::Work;
use super::pull_requests::with_each_gh;
use crate::support::World;
use crate::support::github::GitHubServer;

/// An option, a file to read, placeholders, a number, a list and a search, all of gh's own syntax.
fn texts(world: &World) -> Vec<String> {
    world.write("private.txt", "not for GitHub");
    let file = format!("@{}/private.txt", world.repo.display());
    let others = [
        "--repo=other/place",
        "@-",
        "{owner}/{repo} {branch} :owner",
        "12",
        "bug,docs",
        "it's \"x\" label:\"bug\" \\ $(touch ran)\nsecond[]=line",
    ];
    others.map(String::from).into_iter().chain([file]).collect()
}

/// Gives the pull request that was opened last, and closes it to make way for another.
fn take_opened(github: &GitHubServer) -> Value {
    let mut site = github.site();
    let opened = site.pull_requests.last_mut().unwrap();
    opened["state"] = "CLOSED".into();
    opened.clone()
}

#[track_caller]
fn assert_nothing_else_was_asked(github: &GitHubServer) {
    for (line, body) in &github.site().requests {
        assert!(!body.to_string().contains("not for GitHub"), "{line} {body}");
        let variables = &body["variables"];
        for (key, ours) in [("owner", "acme"), ("repo", "shop"), ("name", "shop")] {
            assert!(variables[key].is_null() || variables[key] == ours, "{line} {body}");
        }
    }
}

#[test]
fn titles_bodies_and_prompts_stay_text() {
    with_each_gh(|world, github| {
        let texts = texts(world);
        let prompt = texts.join("\n");
        let work =
            Work::start_with(world, "a", &["-p", &prompt], "git commit --allow-empty -qm Work");
        work.tutti(&["pr"]).ok();
        let opened = take_opened(github);
        assert_eq!(opened["title"], texts[0]);
        assert_eq!(opened["body"], format!("Prompt:\n\n> {}", prompt.replace('\n', "\n> ")));

        for text in &texts {
            work.sh("git commit --allow-empty -qm More");
            work.tutti(&["pr", "--title", text, "--body", text]).ok();
            let opened = take_opened(github);
            assert_eq!([&opened["title"], &opened["body"]], [text, text]);
        }
        assert_nothing_else_was_asked(github);
    });
}

#[test]
fn branch_names_stay_text() {
    with_each_gh(|world, github| {
        for (name, branch) in [("a", "{owner}/@file,'\"$(x)#1"), ("b", "12")] {
            let base = format!("--web/{branch}");
            world.git(&["push", "--quiet", "origin", &format!("main:refs/heads/{branch}")]);
            let script = "git commit --allow-empty --allow-empty-message -qm ''";
            let work = Work::start_with(world, name, &["--branch", branch], script);
            work.tutti(&["pr", &format!("--base={base}")]).ok();
            work.tutti(&["pr"]).ok().says("exists already");
            let opened = take_opened(github);
            let fields = ["headRefName", "baseRefName", "title"].map(|key| &opened[key]);
            assert_eq!(json!(fields), json!([branch, base, name]));
        }
        assert_nothing_else_was_asked(github);
    });
}

#[test]
fn a_label_finds_only_its_own_issues() {
    with_each_gh(|world, github| {
        (100..201).for_each(|number| github.add_issue(number, "Many", "", &["bug"]));
        github.add_issue(99, "Other", "", &["docs"]);
        let import =
            |label: &str| world.tutti(&["card", "import", "--json", &format!("--label={label}")]);
        for (number, label) in (1..).zip(texts(world)) {
            github.add_issue(number, &label, "", &[&label]);
            let cards = import(&label).json();
            let url = format!("https://github.com/acme/shop/issues/{number}");
            assert_eq!(json!([cards[0]["url"], cards[1]]), json!([url, null]), "{label}");
        }
        for absent in ["", "bgu"] {
            import(absent).exits(1).says("has no label");
        }
        assert_eq!(import("bug").json().as_array().unwrap().len(), 101);
        assert_nothing_else_was_asked(github);
    });
}
