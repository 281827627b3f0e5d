//! Random work on a session's files, mixed with every command that saves or restores them.
//! `TUTTI_TEST_SEED=N` repeats one sequence.

mod edits;
mod expected;

use fastrand::Rng;

use super::files::{self, Entry};
use super::session::Session;
use crate::support::{World, as_ordinary_user, is_long};
use expected::Moment;

const STEPS: usize = 60;

struct Sequence<'a> {
    session: Session<'a>,
    random: Rng,
    is_watched: bool,
    checkpoints: Vec<(String, Moment)>,
    can_undo: bool,
}

#[test]
fn the_files_always_equal_the_model() {
    let seeds = match std::env::var("TUTTI_TEST_SEED").map(|seed| seed.parse().unwrap()) {
        Ok(seed) => seed..seed + 1,
        Err(_) => 0..if is_long() { 200 } else { 4 },
    };
    as_ordinary_user(|| seeds.for_each(run));
}

fn run(seed: u64) {
    println!("seed {seed}");
    let world = World::new();
    for path in expected::BASE {
        world.commit(path, if path == ".gitignore" { "*.log\n" } else { path });
    }
    let is_watched = seed % 2 == 1;
    if is_watched {
        // Smaller projects are scanned in full: for checkpoints, and up to the second size for restores.
        let (folder, count) = (files::PADDING, if seed % 20 == 19 { 10_100 } else { 1_100 });
        world.user_config("session.spare_checkout = false");
        let fill = format!("mkdir {folder}; cd {folder}; seq {count} | xargs touch");
        world.sh(&format!("{fill}; git add .; git commit -qm {folder}")).ok();
    }
    let session =
        if is_watched { Session::running_as(&world, "work") } else { Session::stopped(&world) };
    let checkpoints = vec![("1".into(), Moment::of(&session))];
    let random = Rng::with_seed(seed);
    let mut sequence = Sequence { session, random, is_watched, checkpoints, can_undo: false };
    for _ in 0..STEPS {
        sequence.step();
    }
}

impl Sequence<'_> {
    fn step(&mut self) {
        match self.random.u8(..40) {
            0..6 => self.checkpoint(),
            6..13 => self.restore(),
            13..15 if self.can_undo => self.undo_twice(),
            15 => self.archive(),
            16..19 => self.git(),
            _ => (0..3).for_each(|_| edits::edit(&self.session, &mut self.random)),
        }
    }

    fn checkpoint(&mut self) {
        let id =
            self.session.tutti(&["checkpoint", "-m", "step", "--json"]).json()["id"].to_string();
        println!("checkpoint {id}");
        self.checkpoints.push((id, Moment::of(&self.session)));
    }

    fn restore(&mut self) {
        let (id, target) = self.random.choice(&self.checkpoints).unwrap();
        let (session, now) = (&self.session, Moment::of(&self.session));
        let (restore, git_state) = (session.tutti(&["restore", id]), session.git_state());
        println!("restore {id}");
        let Some(expected) = now.restored_to(target) else {
            restore.exits(1).says("a nested repository");
            return session.assert_has(&now.files, "after a refused restore");
        };
        restore.ok();
        session.assert_has(&expected, "after restore");
        self.can_undo = true;
        if self.random.bool() {
            println!("undo");
            session.tutti(&["undo"]).ok();
            session.assert_has(&now.files, "after undo");
        }
        files::assert_same(&session.git_state(), &git_state, "in the git directory");
    }

    /// Whatever has happened since the restore, an undo loses none of it.
    fn undo_twice(&self) {
        println!("undo twice");
        let before = self.session.files();
        let first = self.session.tutti(&["undo"]).outcome();
        if first.code == 0 {
            self.session.tutti(&["undo"]).ok();
        } else {
            first.says("a nested repository");
        }
        self.session.assert_has(&before, "after undoing an undo");
    }

    fn archive(&self) {
        println!("archive");
        let (session, now) = (&self.session, Moment::of(&self.session));
        if matches!(
            now.files.get("nested/.git".as_ref() as &std::path::Path),
            Some(Entry::Folder { .. })
        ) {
            session.tutti(&["archive"]).exits(1).says("a nested repository's history");
            session.assert_has(&now.files, "after a refused archive");
        } else {
            session.tutti(&["archive"]).ok();
            session.tutti(&["unarchive"]).ok();
            session.assert_has(&now.archived(), "after unarchive");
        }
        if self.is_watched {
            session.resume();
        }
    }

    fn git(&mut self) {
        let forget = "git reflog expire --expire=now --all; git gc -q --prune=now";
        let script = match self.random.u8(..5) {
            0 => "git add -A . ':!nested'; git commit -q --allow-empty -m work".into(),
            1 => "git add -A . ':!nested'; git commit -q --allow-empty --amend -m again".into(),
            2 => "git add -Af . ':!nested'".into(),
            3 => "git read-tree --empty".into(),
            _ => {
                let world = self.session.world;
                self.session.tutti(&["diff", "--stat"]).ok();
                world.tutti(&["prune", "--yes"]).ok();
                format!("cd \"$HOME/../repo\"; {forget}")
            }
        };
        println!("{script}");
        self.session.sh(&script);
    }
}
