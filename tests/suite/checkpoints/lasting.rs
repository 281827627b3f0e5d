//! Checkpoints outlast whatever the project's git deletes, and never travel with it.

use super::session::Session;
use crate::support::World;

fn packs(world: &World) -> usize {
    let names = fs_err::read_dir(world.repo.join(".git/tutti/store/objects/pack")).unwrap();
    names.filter(|entry| entry.as_ref().unwrap().path().extension().unwrap() == "idx").count()
}

#[test]
fn every_checkpoint_restores_after_packing_rewriting_and_gc() {
    let world = World::new();
    world.commit("folder/only-in-the-base", "base\n");
    let session = Session::stopped(&world);
    let mut taken = vec![("1".to_owned(), session.files())];
    for turn in 0..36 {
        // The project has these objects when the checkpoint is taken, and loses them later.
        let commit = if turn % 6 == 0 { "git add -A; git commit -qm turn" } else { "" };
        session.sh(&format!("echo {turn} | tee turn folder/file-{turn}; {commit}"));
        taken.push((session.checkpoint(), session.files()));
    }
    assert!(packs(&world) < 32, "the store was never packed");
    let other = Session::stopped_as(&world, "other");
    other.sh("echo 0 > shared-with-work; echo own > own");
    other.tutti(&["archive"]).ok();
    world.tutti(&["prune", "--yes"]).ok();

    let committed = world.git(&["rev-parse", "tutti/work:turn"]);
    let forget = "git reflog expire --expire=now --all; git gc -q --prune=now";
    world.sh("git rm -qr folder; git commit -q --amend --allow-empty -m rewritten").ok();
    session.sh(&format!(
        "git fetch -q \"$HOME/../repo\" main; git reset -q --hard FETCH_HEAD; {forget}"
    ));
    world.sh(forget).ok();
    world.program("git").args(&["cat-file", "-e", &committed]).exits(1);

    for (id, files) in &taken {
        session.tutti(&["restore", id]).ok();
        session.assert_has(files, &format!("at checkpoint {id}"));
    }
    world.git(&["fsck", "--strict"]);
}

#[test]
fn no_checkpoint_is_in_the_log_a_mirror_or_a_clone() {
    let world = World::new();
    let log = world.git(&["log", "--all", "--format=%H"]);
    let session = Session::stopped(&world);
    session.round_trip("echo private > notes");
    assert_eq!(world.git(&["log", "--all", "--format=%H"]), log);

    let objects = "cat-file --batch-all-objects --batch-check";
    let expected = world.sh(&format!("git {objects}")).ok().stdout;
    assert_eq!(expected.lines().count(), 3, "a commit, its tree and its file");
    world
        .sh("git init -q --bare ../mirror; git push -q --mirror ../mirror; git clone -q . ../clone")
        .ok();
    for copy in ["mirror", "clone"] {
        assert_eq!(world.sh(&format!("git -C ../{copy} {objects}")).ok().stdout, expected);
    }
}

#[test]
fn the_first_checkpoint_copies_no_file_into_the_store() {
    let world = World::new();
    world.commit(
        "large",
        std::iter::repeat_with(|| fastrand::u8(..)).take(1 << 20).collect::<Vec<_>>(),
    );
    Session::stopped(&world);
    let sizes = world.sh("cat .git/tutti/store/objects/pack/* | wc -c").ok().stdout;
    assert!(sizes.trim().parse::<usize>().unwrap() < 1 << 16, "{sizes}");
}
