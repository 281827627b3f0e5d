//! Many commands at once, and files that change while they are read.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use git_tutti::base::files::{Lock, remove_all};

use super::{assert_sound, comments, field_of_each};
use crate::checkpoints::session::Session;
use crate::support::{World, eventually, is_long};

/// Runs `work` while another thread repeats `meanwhile`.
fn while_repeating<T: Send>(
    meanwhile: impl Fn(usize) + Sync,
    work: impl FnOnce() -> T + Send,
) -> T {
    std::thread::scope(|scope| {
        let worker = scope.spawn(work);
        (0..).take_while(|round| *round == 0 || !worker.is_finished()).for_each(&meanwhile);
        worker.join().unwrap()
    })
}

fn in_parallel<T: Send>(count: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    std::thread::scope(|scope| {
        let work = &work;
        let threads: Vec<_> = (0..count).map(|number| scope.spawn(move || work(number))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

/// How many of the kernel's lines about locks on `file` have `mark`. Those that wait have `->`.
fn locks(world: &World, file: &Path, mark: &str) -> usize {
    let inode = format!(":{} ", file.metadata().unwrap().ino());
    let all = world.read("/proc/locks");
    all.lines().filter(|line| line.contains(mark) && line.contains(&inode)).count()
}

#[test]
fn twenty_sessions_work_while_the_user_pulls_collects_garbage_and_prunes() {
    let world = World::new();
    world.sh("git clone -q . ../origin; git remote add origin ../origin").ok();
    let turns = if is_long() { 8 } else { 2 };
    let sessions: Vec<_> = in_parallel(20, |number| match number % 4 {
        0 => Session::running_as(&world, &format!("s{number}")),
        _ => Session::stopped_as(&world, &format!("s{number}")),
    });
    let user = |round: usize| {
        world
            .sh(&format!(
                "(cd ../origin; echo {round} > news; git add .; git commit -qm news)
             git pull -q --ff-only origin main; git gc -q"
            ))
            .ok();
        world.session_running("brief", "echo turn 1 > file");
        world.tutti(&["archive", "-s", "brief"]).ok();
        world.tutti(&["prune", "--yes"]).ok();
    };
    let agent = |number: usize| {
        let session: &Session = &sessions[number];
        let turn = |turn| {
            session.sh(&format!("echo turn {turn} > file; echo {number} {turn} > own"));
            session.tutti(&["comment", "own:1", &format!("turn {turn}")]).ok();
            let taken = (session.checkpoint(), session.files());
            session.sh("git add -A; git commit -qm turn");
            world.tutti(&["list"]).ok();
            taken
        };
        (0..turns).map(turn).collect::<Vec<_>>()
    };
    let taken = while_repeating(user, || in_parallel(20, agent));
    for (session, taken) in sessions.iter().zip(taken) {
        assert_eq!(comments(&world, &session.name).len(), turns);
        let branch = format!("tutti/{}", session.name);
        assert_eq!(world.git(&["rev-parse", &branch]), session.sh("git rev-parse HEAD"));
        for (id, files) in taken {
            session.tutti(&["restore", &id]).ok();
            session.assert_has(&files, &format!("at checkpoint {id} of {}", session.name));
        }
    }
    assert_sound(&world);
}

#[test]
fn notes_written_in_parallel_all_survive() {
    let world = World::new();
    let session = Session::stopped(&world);
    let mut texts = in_parallel(40, |number| {
        let text = format!("note {number}");
        session.tutti(&["comment", "README.md:1", &text]).ok();
        session.tutti(&["checkpoint", "-m", &text]).ok();
        world.tutti(&["card", "add", &text]).ok();
        text
    });
    texts.sort();
    let labels = field_of_each(&session.checkpoints()[1..].into(), "label");
    let titles = field_of_each(&world.tutti(&["card", "list", "--json"]).json(), "title");
    for mut found in [comments(&world, "work"), labels, titles] {
        found.sort();
        assert_eq!(found, texts);
    }
    assert_sound(&world);
}

#[test]
fn files_that_change_during_a_snapshot_are_right_in_the_next() {
    let world = World::new();
    for session in [Session::stopped(&world), Session::running_as(&world, "watched")] {
        let is_folder = AtomicBool::new(false);
        let churn = |round: usize| {
            let path = |name: &str| session.path.join(name);
            // Sizes on both sides of the one from which files are streamed.
            world.write(path("large"), vec![round as u8; [9 << 20, 10, 1 << 20][round % 3]]);
            remove_all(&path("swapped")).unwrap();
            match is_folder.fetch_not(Ordering::Relaxed) {
                true => world.write(path("swapped"), round.to_string()),
                false => (0..20).for_each(|n| world.write(path(&format!("swapped/{n}/file")), "x")),
            }
        };
        let count = if is_long() { 100 } else { 10 };
        let during =
            while_repeating(churn, || Vec::from_iter((0..count).map(|_| session.checkpoint())));
        let (id, files) = (session.checkpoint(), session.files());
        for id in during.iter().chain([&id]) {
            session.tutti(&["restore", id]).ok();
        }
        assert!(session.files() == files);
    }
    assert_sound(&world);
}

#[test]
fn a_restore_that_waited_out_a_prune_still_saves_what_it_overwrites() {
    let world = World::new();
    let session = Session::stopped(&world);
    Session::stopped_as(&world, "old").tutti(&["archive"]).ok();
    session.sh("echo unsaved > README.md");
    // Now the store has the file, and no checkpoint needs it.
    session.tutti(&["diff"]).ok();
    let lock = world.sh("ls .git/tutti/store/locks/checkpoints.work_*").ok().stdout;
    let lock = world.repo.join(lock.trim_end());
    let held = Lock::exclusive(&lock).unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| session.tutti(&["restore", "1"]).ok());
        eventually("the restore waits", || locks(&world, &lock, "->") > 0);
        world.tutti(&["prune", "--yes"]).ok();
        drop(held);
    });
    session.tutti(&["undo"]).ok();
    assert_eq!(session.sh("cat README.md"), "unsaved");
}

#[test]
fn a_prune_takes_nothing_from_a_command_that_reads_unsaved_files() {
    let world = World::new();
    let session = Session::stopped(&world);
    let lock = world.repo.join(".git/tutti/store/locks/objects");
    let readers: [(&[&str], _); 3] = [
        (&["diff", "-s", "work"], "+unsaved"),
        (&["comment", "-s", "work", "README.md:1", "Why?"], "Added comment"),
        (&["list", "--json"], r#""added": 1"#),
    ];
    for (round, (command, expected)) in readers.into_iter().enumerate() {
        Session::stopped_as(&world, "old").tutti(&["archive"]).ok();
        // The large file makes the snapshot last.
        session.sh(&format!("echo unsaved {round} > README.md; head -c 9M /dev/urandom > large"));
        let held = Lock::shared(&lock).unwrap();
        std::thread::scope(|scope| {
            scope.spawn(|| world.tutti(&["prune", "--yes"]).ok());
            eventually("the prune waits", || locks(&world, &lock, "->") > 0);
            let reader = scope.spawn(|| world.tutti(command).ok().says(expected));
            eventually("the snapshot is under way", || {
                locks(&world, &lock, "READ") > 1 || reader.is_finished()
            });
            drop(held);
        });
    }
}
