//! A checkpoint is found without reading all the later ones.

use crate::support::World;

#[test]
fn each_checkpoint_is_found() {
    let world = World::new();
    world.session_running("one", "echo 2 >count");
    let count = world.worktree_of("one").join("count");
    for id in 3..=21 {
        world.write(&count, format!("{id}\n"));
        assert_eq!(world.tutti(&["checkpoint", "--json"]).json()["id"], id);
    }
    for id in 2..=21 {
        world.tutti(&["restore", &id.to_string()]).ok();
        assert_eq!(world.read(&count), format!("{id}\n"));
    }
    for id in ["0", "99"] {
        world.tutti(&["restore", id]).exits(1).says("there is no checkpoint");
    }
    let log = "git --git-dir .git/tutti/store log --glob 'refs/tutti/checkpoints/*'";
    let sixteenth = world.sh(&format!("{log} --format=%H --grep '^checkpoint 16$'")).ok().stdout;
    let leading_there = format!("{log} --format=%s --grep 'Shortcut: {}'", sixteenth.trim());
    assert_eq!(
        world.sh(&leading_there).ok().stdout,
        "checkpoint 24\ncheckpoint 20\ncheckpoint 18\ncheckpoint 17\n"
    );
}
