//! `git tutti doctor`

use serde_json::Value;

use crate::support::{World, in_private_network};

/// The findings of one check.
fn findings(world: &World, check: &str, exit: i32) -> Vec<Value> {
    let all: Vec<Value> =
        serde_json::from_str(&world.tutti(&["doctor", "--json"]).exits(exit).stdout).unwrap();
    assert!(
        all.iter().all(|finding| finding["level"] == "ok" || finding["fix"].is_string()),
        "{all:?}"
    );
    all.into_iter().filter(|finding| finding["check"] == check).collect()
}

#[test]
fn a_healthy_project_has_no_problems_and_names_its_agents() {
    in_private_network(|| {
        let world = World::approving("check.run = 'true'\n");
        assert_eq!(findings(&world, "agents", 0)[0]["level"], "warning");
        world.install(&["claude", "codex"]);
        world.tutti(&["start", "a", "--", "true"]).ok();
        world
            .tutti(&["doctor"])
            .ok()
            .says("claude 2.")
            .says("codex 0.")
            .says("gh version")
            .never_says("warning");
    });
}

#[test]
fn each_problem_comes_with_its_fix() {
    in_private_network(|| {
        let world = World::approving("check.run = 'true'\n");
        world
            .sh("git tutti uninstall; git remote add origin https://github.com/example/example")
            .ok();
        assert_eq!(findings(&world, "hooks", 1)[0]["level"], "problem");
        world.tutti(&["doctor", "--fix"]).ok().says("fixed").says("gh auth login");

        world.write(
            world.bin.join("bwrap"),
            "#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2; exit 1\n",
        );
        assert_eq!(findings(&world, "sandbox", 1)[0]["level"], "problem");
        world.user_config("\nnonsense\n");
        assert!(
            findings(&world, "your config", 1)[0]["message"]
                .as_str()
                .unwrap()
                .contains("config.toml:2")
        );
        world.sh("rm -f .git/tutti/store/objects/pack/*").ok();
        assert_eq!(findings(&world, "store", 1)[0]["level"], "problem");
    });
}
