//! A scan of what the watcher reports must give what a scan of everything gives.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use fastrand::Rng;
use git_tutti::checkpoint::{Checkpointer, Subject};
use git_tutti::repo::Place;

use super::enlarge;
use crate::support::{World, eventually};

const NAMES: [&str; 5] = ["a", "b", "c", "x.log", "build"];
const RULES: [&str; 7] = ["*.log", "!x.log", "build/", "a", "/b/*", "!c", "**/b/c"];

/// A checkpointer for the main checkout, with its own cache.
fn checkpointer(world: &World, cache: &str) -> Checkpointer {
    let project = Place::of(&world.repo).unwrap().project;
    let subject = Subject {
        id: "test".into(),
        worktree: world.repo.clone(),
        git_dir: world.repo.join(".git"),
        scratch: world.top.join(cache),
        base: project.commit("HEAD").unwrap().unwrap(),
        umask: 0o022,
        provided: Vec::new(),
        provided_files: Vec::new(),
        max_file_size: 100,
    };
    Checkpointer::new(project, subject)
}

fn watching(world: &World) -> Checkpointer {
    let mut watched = checkpointer(world, "watched");
    watched.watch();
    watched.snapshot().unwrap();
    watched
}

fn random_path(world: &World, random: &mut Rng) -> PathBuf {
    let names = (0..random.usize(1..=3)).map(|_| NAMES[random.usize(..NAMES.len())]);
    world.repo.join(names.collect::<PathBuf>())
}

/// Many of these fail, as when a file is in a folder's way. That is one more thing to happen.
fn change_something(world: &World, random: &mut Rng) -> std::io::Result<()> {
    let (path, other) = (random_path(world, random), random_path(world, random));
    let folder = path.parent().unwrap();
    let rules = |random: &mut Rng| random.choose_multiple(RULES, 2).join("\n");
    let git = |args: &[&str]| drop(world.program("git").args(args).arg(&path).outcome());
    std::fs::create_dir_all(folder)?;
    match random.u8(..20) {
        0..5 => std::fs::write(&path, random.u32(..).to_string())?,
        5 => std::fs::write(&path, [0; 200])?,
        6 => std::fs::create_dir(&path)?,
        7 => std::fs::remove_file(&path)?,
        8 => std::fs::remove_dir_all(&path)?,
        9..12 => std::fs::rename(&path, other)?,
        12 => symlink("nowhere", &path)?,
        13 => std::fs::set_permissions(&path, PermissionsExt::from_mode(0o700 | random.u32(..64)))?,
        14 => std::fs::write(folder.join(".gitignore"), rules(random))?,
        15 => std::fs::remove_file(folder.join(".gitignore"))?,
        16 => std::fs::write(world.repo.join(".git/info/exclude"), rules(random))?,
        17 => git(&["add", "--force"]),
        18 => git(&["rm", "-r", "--cached", "--force"]),
        // A folder goes out of the watcher's sight, changes there, and comes back elsewhere.
        _ => {
            let away = world.top.join(random.u64(..).to_string());
            std::fs::rename(&path, &away)?;
            std::fs::write(away.join("c"), "away")?;
            std::fs::rename(away, other)?;
        }
    }
    Ok(())
}

#[test]
fn watched_and_scanned_snapshots_agree_after_random_changes() {
    let world = World::new();
    for path in ["a/b/c", "b/x.log", "build/a"] {
        world.write(path, "committed");
    }
    enlarge(&world, 1100);
    let (mut watched, mut scanned) = (watching(&world), checkpointer(&world, "scanned"));
    let mut seen = std::collections::HashSet::new();
    for seed in 0..300 {
        let mut random = Rng::with_seed(seed);
        for _ in 0..random.usize(1..8) {
            let _ = change_something(&world, &mut random);
        }
        let snapshot = watched.snapshot().unwrap();
        assert_eq!(snapshot, scanned.snapshot().unwrap(), "after seed {seed}");
        if seed % 30 == 0 {
            let fresh = checkpointer(&world, "never saved").snapshot().unwrap();
            assert_eq!(snapshot, fresh, "after seed {seed}");
            scanned.remember().unwrap();
        } else if seed % 7 == 0 {
            scanned = checkpointer(&world, "scanned");
        }
        seen.insert(snapshot.files);
    }
    assert!(seen.len() > 100, "only {} different trees", seen.len());
}

#[test]
fn nothing_is_missed_when_the_queue_overflows() {
    let world = World::new();
    enlarge(&world, 1100);
    let mut watched = watching(&world);
    let limit = fs_err::read_to_string("/proc/sys/fs/inotify/max_queued_events").unwrap();
    for number in 0..limit.trim().parse::<u32>().unwrap() / 2 + 1 {
        world.write(format!("bulk/0/{}", number % 2 * 20), "again");
    }
    world.write("bulk/1/1", "after the queue is full");
    assert_eq!(watched.snapshot().unwrap(), checkpointer(&world, "fresh").snapshot().unwrap());
}

#[test]
fn a_file_with_other_names_is_always_looked_at() {
    let world = World::new();
    enlarge(&world, 1100);
    let mut watched = watching(&world);
    let agrees = |watched: &mut Checkpointer| {
        watched.snapshot().unwrap() == checkpointer(&world, "fresh").snapshot().unwrap()
    };
    fs_err::hard_link(world.repo.join("bulk/1/1"), world.repo.join("twin")).unwrap();
    world.write("twin", "through the new name");
    assert!(agrees(&mut watched));

    let outside = world.top.join("outside");
    fs_err::hard_link(world.repo.join("bulk/2/2"), &outside).unwrap();
    world.write(&outside, "unheard of");
    assert_eq!(watched.missed_by_watcher().unwrap(), ["bulk/2/2".into()]);
    world.write(&outside, "and again");
    assert!(agrees(&mut watched));
}

#[test]
fn a_restore_that_went_by_the_watcher_is_completed_and_undone_whole() {
    let world = World::new();
    enlarge(&world, 10_000);
    world.user_config("session.spare_checkout = false");
    let worktree = world.detached_session("big", "");
    world.wait_for_state("big", "idle");
    let read = |path: &str| world.read(worktree.join(path));
    let write_unheard = |path: &Path, content: &str| {
        let outside = world.top.join("outside");
        fs_err::hard_link(path, &outside).unwrap();
        world.write(&outside, content);
        fs_err::remove_file(outside).unwrap();
    };
    // After a restore the watches are set, and no full scan is due.
    world.tutti(&["restore", "1"]).ok();
    world.tutti(&["undo"]).ok();
    world.write(worktree.join("bulk/1/1"), "heard");
    write_unheard(&worktree.join("bulk/2/2"), "unheard");

    world.tutti(&["restore", "1"]).ok();
    assert_eq!(read("bulk/1/1"), "bulk\n");
    eventually("the missed file is restored", || read("bulk/2/2") == "bulk\n");
    world.tutti(&["undo"]).ok();
    assert_eq!([read("bulk/1/1"), read("bulk/2/2")], ["heard", "unheard"]);
}
