//! Crashes, damage, races, odd repositories and hostile text lose nothing.

mod damage;
mod format;
mod killer;
mod kills;
mod moves;
mod races;
mod repositories;
mod text;

use crate::support::World;

/// Checks that `doctor` finds nothing wrong with the store or a session, nor git with the project.
#[track_caller]
fn assert_sound(world: &World) {
    let findings = world.tutti(&["doctor", "--json"]).outcome().stdout;
    let findings: Vec<serde_json::Value> = serde_json::from_str(&findings).unwrap();
    for check in ["store", "sessions"] {
        let finding = findings.iter().find(|finding| finding["check"] == check).unwrap();
        assert_eq!(finding["level"], "ok", "{finding:#}");
    }
    world.sh("git fsck --no-dangling; git status; git worktree list; git gc --quiet").ok();
}

/// The text of each of a session's comments.
#[track_caller]
fn comments(world: &World, session: &str) -> Vec<String> {
    field_of_each(&world.tutti(&["comments", "-s", session, "--json"]).json(), "text")
}

#[track_caller]
fn field_of_each(list: &serde_json::Value, field: &str) -> Vec<String> {
    list.as_array().unwrap().iter().map(|one| one[field].as_str().unwrap_or("").into()).collect()
}
