//! Every release opens what earlier ones wrote, and leaves alone what later ones did.

use std::process::Command;

use super::{assert_sound, comments, field_of_each};
use crate::checkpoints::files;
use crate::checkpoints::session::Session;
use crate::support::{World, rerun_through, tool};

/// `tests/formats/write.sh` says what is in it.
#[test]
fn everything_in_a_store_of_format_1_opens() {
    let archive = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/formats/1.tar.gz");
    let mut enter = Command::new(tool("unshare"));
    enter.args(["--map-root-user", "--mount", "--"]);
    rerun_through("TUTTI_TEST_OWN_MOUNTS", enter, || {
        let mut world = World::new();
        let unpack = world.sh("mount -t tmpfs tmpfs /media; tar -xzpf - -C /media");
        unpack.input(fs_err::read(archive).unwrap()).ok();
        world.repo = "/media/project".into();
        world.env.insert("HOME".into(), "/media/home".into());

        assert_eq!(world.tutti(&["trust", "status", "--json"]).json()["state"], "approved");
        let log = world.tutti(&["trust", "log", "--json"]).json();
        assert_eq!(field_of_each(&log, "event"), ["approved", "revoked", "approved"]);
        let cards = world.tutti(&["card", "list", "--json"]).json();
        assert_eq!(field_of_each(&cards, "title"), ["Write the manual", "Fix the login"]);
        world.tutti(&["card", "show", "2"]).ok().says("It hangs.").says("https://example.com/1");

        assert_eq!(world.listed("archived")["state"], "archived");
        assert_eq!(world.timeline("archived"), ["start", "turn: Add a tool", "archive: archived"]);
        assert_eq!(comments(&world, "archived"), ["Name it better"]);
        world.tutti(&["unarchive", "-s", "archived"]).ok();
        let archived = Session::named(&world, "archived");
        let look = "cat link caf* run.log .env; stat -c %a tool empty; git log -1 --format=%s";
        assert_eq!(archived.sh(look), "tool\nodd\nline\nsecret\n750\n755\nAdd a tool");
        archived.tutti(&["diff", "--turn", "1"]).ok().says("+tool");

        let open = Session::named(&world, "open");
        assert_eq!(open.checkpoints()[1]["skipped"][0], "pipe");
        assert_eq!(open.sh("cat README.md .env"), "hello\nsecret");
        open.tutti(&["undo"]).ok();
        assert_eq!(open.sh("cat README.md .env"), "edited\nchanged");

        for session in [archived, open] {
            for checkpoint in session.checkpoints() {
                session.tutti(&["restore", &checkpoint["id"].to_string()]).ok();
            }
            session.round_trip("echo today > README.md");
        }
        assert_sound(&world);
    });
}

#[test]
fn a_store_from_a_newer_version_is_refused_untouched() {
    let world = World::new();
    world.approved_config("check.run = 'true'\n");
    let session = Session::stopped(&world);
    session.sh("echo edit > README.md");
    world.write(".git/tutti/store/tutti.json", r#"{"version": 2, "more": []}"#);
    let everything = || files::read(&world.top);
    let before = everything();
    for command in [
        "start other -- true",
        "list",
        "checkpoint",
        "checkpoints",
        "restore 1",
        "comment README.md:1 text",
        "archive",
        "prune --yes",
        "card add title",
        "trust revoke",
    ] {
        let words: Vec<_> = command.split(' ').collect();
        world.tutti(&words).exits(1).says("has format 2").says("upgrade git tutti");
        files::assert_same(&everything(), &before, command);
    }
    let store = files::read(&world.repo.join(".git/tutti"));
    world.tutti(&["doctor", "--fix"]).exits(1).says("has format 2");
    files::assert_same(&files::read(&world.repo.join(".git/tutti")), &store, "after doctor");
}
