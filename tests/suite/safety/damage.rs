//! A full disk, a read-only store and damaged files: each is named, with a repair that works.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::{assert_sound, comments, field_of_each};
use crate::checkpoints::files::{self, Entry};
use crate::checkpoints::session::Session;
use crate::support::{World, as_ordinary_user, is_long, rerun_through, tool};

const STORE: &str = ".git/tutti/store";
const REPAIR: &str = "git tutti doctor --fix";

/// Checkpoint N has `file` with the content N, for N from 2 to 4.
fn with_some_history(world: &World) -> Session<'_> {
    let session = Session::stopped(world);
    for id in ["2", "3", "4"] {
        session.sh(&format!("echo {id} > file"));
        assert_eq!(session.checkpoint(), id);
        session.tutti(&["comment", "README.md:1", id]).ok();
        world.tutti(&["card", "add", id]).ok();
    }
    session
}

#[track_caller]
fn assert_history_is_whole(session: &Session) {
    for id in ["2", "3", "4"] {
        session.tutti(&["restore", id]).ok();
        assert_eq!(session.sh("cat file"), id);
    }
    assert_eq!(comments(session.world, "work"), ["2", "3", "4"]);
    let cards = session.world.tutti(&["card", "list", "--json"]).json();
    assert_eq!(field_of_each(&cards, "title"), ["2", "3", "4"]);
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let all = files::read(folder).into_iter();
    let files = all.filter(|(_, entry)| matches!(entry, Entry::File { .. }));
    files.map(|(path, _)| folder.join(path)).collect()
}

fn change(path: &Path, how: impl FnOnce(&mut Vec<u8>)) {
    let mut content = fs_err::read(path).unwrap();
    how(&mut content);
    fs_err::remove_file(path).unwrap();
    fs_err::write(path, content).unwrap();
}

/// Every command works or names the repair, and the worktree stays as it is.
#[track_caller]
fn use_and_repair(session: &Session) {
    let (world, files) = (session.world, session.files());
    for command in ["checkpoints", "comments", "diff", "card list", "list", "checkpoint", "prune"] {
        let outcome = world.tutti(&command.split(' ').collect::<Vec<_>>()).outcome();
        assert!(outcome.code == 0 || outcome.stderr.contains(REPAIR), "{command}: {outcome:?}");
    }
    world.git(&["fsck"]);
    world.tutti(&["doctor"]).exits(1).says(REPAIR);
    world.tutti(&["doctor", "--fix"]).ok();
    session.assert_has(&files, "after the repair");
}

#[test]
fn truncated_refs_indexes_and_the_format_file_are_rebuilt_without_loss() {
    let world = World::new();
    let session = with_some_history(&world);
    let store = world.repo.join(STORE);
    for (part, suffix, length) in [
        ("refs/tutti", "", 0),
        ("refs/notes", "", 17),
        ("refs", "", 39),
        ("objects", ".idx", 1040),
        ("objects", ".idx", 0),
        ("", "tutti.json", 5),
    ] {
        println!("{part} {suffix} cut to {length}");
        for file in files_in(&store.join(part)) {
            if file.to_str().unwrap().ends_with(suffix) && !file.starts_with(store.join("damaged"))
            {
                change(&file, |content| content.truncate(length));
            }
        }
        use_and_repair(&session);
        assert_history_is_whole(&session);
    }
    assert_sound(&world);
}

#[test]
fn a_damaged_pack_costs_only_what_was_in_it() {
    let cut: fn(&mut Vec<u8>) = |content| content.truncate(content.len() / 2);
    let flip: fn(&mut Vec<u8>) = |content| content[20] ^= 0x55;
    // The packs are those of the checkout, the start, and each checkpoint, comment and card.
    let packs = if is_long() { Vec::from_iter(0..11) } else { vec![0, 4, 5] };
    for (pack, how) in
        packs.into_iter().flat_map(|pack| [cut, flip, Vec::clear].map(|how| (pack, how)))
    {
        let world = World::new();
        let session = with_some_history(&world);
        let oldest_first = world.sh(&format!("ls -tr {STORE}/objects/pack/*.pack")).ok().stdout;
        println!("pack {pack} of {}", oldest_first.lines().count());
        change(&world.repo.join(oldest_first.lines().nth(pack).unwrap()), how);
        use_and_repair(&session);

        session.sh("echo 3 > file");
        session.round_trip("echo 5 > file");
        let restores = |id: &&str| {
            session.tutti(&["restore", id]).outcome().code == 0
                && session.sh("cat file || :") == *id
        };
        assert!(["2", "3", "4"].into_iter().filter(restores).count() >= 2);
        assert!(comments(&world, "work").len() >= 2);
        assert!(world.tutti(&["card", "list", "--json"]).json().as_array().unwrap().len() >= 2);
        session.tutti(&["diff"]).ok();
    }
}

#[test]
fn the_loss_of_an_earlier_commit_of_notes_is_found_and_repaired() {
    let world = World::new();
    let session = with_some_history(&world);
    world
        .sh(&format!(
            "cd {STORE}; old=$(ls objects/pack/*)
             lost=$(git rev-parse $(git rev-parse --glob='refs/notes/checkpoints/*')^)
             git cat-file --batch-all-objects --batch-check='%(objectname)' | grep -v $lost |
                 git pack-objects -q objects/pack/pack
             rm -f $old"
        ))
        .ok();
    use_and_repair(&session);
    assert_history_is_whole(&session);
    assert_sound(&world);
}

#[test]
fn doctor_finds_what_other_programs_took_from_a_session() {
    let world = World::new();
    let session = with_some_history(&world);
    world.sh("rm -r .git/worktrees; git update-ref -d $(git for-each-ref --format='%(refname)' refs/tutti)").ok();
    world.tutti(&["doctor"]).exits(1).says("base commit").says("`git worktree list` had lost it");
    world.tutti(&["doctor", "--fix"]).ok();
    fs_err::remove_dir_all(&session.path).unwrap();
    world.tutti(&["doctor", "--fix"]).exits(1).says("git tutti unarchive -s work");
    session.tutti(&["unarchive"]).ok();
    assert_history_is_whole(&session);
    assert_sound(&world);
}

#[test]
fn a_read_only_store_can_be_read_and_stops_whatever_would_lose_files() {
    as_ordinary_user(|| {
        let world = World::new();
        let session = with_some_history(&world);
        session.sh("echo unsaved > file");
        let files = session.files();
        world.sh(&format!("chmod -R a-w {STORE}")).ok();
        assert_eq!(session.checkpoints().len(), 4);
        for command in [&["checkpoint"][..], &["restore", "2"], &["archive"]] {
            session.tutti(command).exits(1).says(STORE).says("permissions");
        }
        world.tutti(&["start", "other", "--", "true"]).exits(1).says("permissions");
        session.assert_has(&files, "after the refusals");
        world.sh(&format!("chmod -R u+w {STORE}")).ok();
        world.session_running("other", "true");
        assert_history_is_whole(&session);
        assert_sound(&world);
    });
}

/// Runs `test` with a way to give a small disk at `folder` this many KiB of free space.
fn on_a_small_disk(folder: &str, test: impl FnOnce(&World, &dyn Fn(Option<usize>))) {
    let mut enter = Command::new(tool("unshare"));
    enter.args(["--map-root-user", "--mount", "--"]);
    rerun_through("TUTTI_TEST_OWN_MOUNTS", enter, || {
        let world = World::new();
        let disk = world.top.join(folder);
        fs_err::create_dir_all(&disk).unwrap();
        let mount = world.program(tool("mount")).args(&["-t", "tmpfs", "-o", "size=8m", "tmpfs"]);
        world.sh("cp -a . ~/../kept").at(&disk).ok();
        mount.arg(&disk).ok();
        world.sh("cp -a ~/../kept/. .").at(&disk).ok();
        test(&world, &|free| {
            let fill =
                free.map(|free| format!("cat /dev/zero > filler || truncate -s -{free}K filler"));
            world.sh(&fill.unwrap_or("rm filler".into())).at(&disk).ok();
        });
        world.program(tool("umount")).arg("--lazy").arg(&disk).ok();
    });
}

#[test]
fn a_full_disk_under_the_store_stops_a_restore_before_it_writes() {
    on_a_small_disk("repo/.git", |world, leave_free| {
        let (session, mut refusals) = (with_some_history(world), 0);
        for free in (0..=40).step_by(4) {
            session.sh("head -c 9000 /dev/urandom > file");
            let files = session.files();
            leave_free(Some(free));
            let outcome = session.tutti(&["restore", "2"]).outcome();
            leave_free(None);
            if outcome.code == 0 || session.files() != files {
                assert_eq!(session.sh("cat file"), "2");
                session.tutti(&["undo"]).ok();
            } else {
                outcome.says("No space left").says("free some space");
                refusals += 1;
            }
            session.assert_has(&files, &format!("with {free} KiB free"));
        }
        assert!((1..11).contains(&refusals), "{refusals}");
        assert_history_is_whole(&session);
        assert_sound(world);
    });
}

#[test]
fn a_full_disk_under_the_worktree_leaves_a_restore_that_can_be_finished_and_undone() {
    on_a_small_disk("home/.local/share", |world, leave_free| {
        let session = Session::stopped(world);
        session.sh("for n in $(seq 8); do head -c 100000 /dev/urandom > $n; done");
        let (id, old) = (session.checkpoint(), session.files());
        session.sh("for n in $(seq 8); do echo edited > $n; done");
        let new = session.files();
        leave_free(Some(400));
        session
            .tutti(&["restore", &id])
            .env("RAYON_NUM_THREADS", "1")
            .exits(1)
            .says("No space left")
            .says("git tutti undo");
        leave_free(None);
        assert!(session.files() != old && session.files() != new);
        world.tutti(&["doctor"]).exits(1).says("a restore or undo was cut off");

        session.sh("echo by hand > 1");
        let mut expected = new;
        expected.extend(session.files().into_iter().filter(|(path, _)| path == Path::new("1")));
        session.tutti(&["restore", &id]).ok();
        session.assert_has(&old, "after restoring again");
        session.tutti(&["undo"]).ok();
        session.assert_has(&expected, "after undo");
        assert_sound(world);
    });
}

#[test]
fn prune_removes_abandoned_temporary_files_and_none_that_may_be_in_use() {
    let world = World::new();
    Session::stopped(&world);
    world
        .sh("mkdir -p $(echo ~/.local/share/git-tutti/*/.private/work_*)/trash/.tmpBin/worktree
             cd .git/tutti; mkdir .tmpOld .tmpNew; touch -d yesterday .tmpOld sessions/.tmpOld")
        .ok();
    let left = || world.sh("find .. -name '.tmp*' -printf '%f\\n' | sort").ok().stdout;
    world.tutti(&["prune", "--dry-run"]).ok();
    assert_eq!(left(), ".tmpBin\n.tmpNew\n.tmpOld\n.tmpOld\n");
    world.tutti(&["prune"]).ok();
    assert_eq!(left(), ".tmpNew\n");
}
