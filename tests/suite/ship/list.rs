use serde_json::json;

use super::{Work, numbered_lines};
use crate::support::World;

#[test]
fn shows_sizes_commits_conflicts_and_overlaps_as_they_change() {
    let world = World::new();
    world.tutti(&["list"]).ok().says("no sessions");
    world.commit("shared", numbered_lines(20));
    let a = Work::start(
        &world,
        "a",
        "sed -i 's/line 2$/two/' shared; git commit -qam Two; seq 3 > new",
    );
    let b = Work::start(&world, "b", "sed -i 's/line 18/eighteen/' shared");
    let figures = |work: &Work| {
        let status = work.status();
        json!(["files", "added", "removed", "ahead", "behind", "conflicts"].map(|key| &status[key]))
    };
    assert_eq!(figures(&a), json!([2, 4, 1, 1, 0, []]));
    assert_eq!(b.status()["overlaps"], json!([{ "session": "a", "paths": ["shared"] }]));

    // A merge driver of the user's must not be run on an agent's files just to list them.
    world.commit(".gitattributes", "shared merge=own\n");
    world.git(&["config", "--global", "merge.own.driver", "touch ~/ran"]);
    world.commit("shared", numbered_lines(20).replace("line 18", "18"));
    assert_eq!(figures(&a), json!([2, 4, 1, 1, 2, []]));
    assert_eq!(figures(&b), json!([1, 1, 1, 0, 2, ["shared"]]));
    let listed = world.tutti(&["list"]).ok().says("+4 -1").says("↑1 ↓2");
    listed.says("b: would conflict with main in shared").says("a and b both change shared");
    b.tutti(&["status"])
        .ok()
        .says("0 ahead of and 2 behind main")
        .says("1 file, +1 -1, not all committed");
    assert!(!world.home.join("ran").exists());

    let c = Work::start(&world, "c", "echo more >> shared");
    world.tutti(&["list"]).ok().says("a, b and c all change shared").never_says("both");
    c.sh("git checkout -q shared");
    b.sh("git checkout -q shared");
    assert_eq!(figures(&b), json!([0, 0, 0, 0, 2, []]));
    a.tutti(&["archive"]).ok();
    world.tutti(&["list"]).ok().says("1 archived session").never_says("both change");
    a.tutti(&["status"]).ok().says("archived");
}
