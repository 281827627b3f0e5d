//! Running a test without root's rights, under which the sandbox is built in another way.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use git_tutti::base::{bytes, text};

use super::{BINARY, rerun_through, tool};

/// `daemon`, which has the passwd entry that some tools ask for. Not `nobody`: in a user namespace
/// every other user's files look like its own.
const ORDINARY: &str = "1";

/// Runs `test` as a user other than root. Call it first thing, on the test's own thread.
pub fn as_ordinary_user(test: impl FnOnce()) {
    if !rustix::process::geteuid().is_root() {
        return test();
    }
    // Root's home is mounted in it, so it is never removed with its contents.
    let stash = tempfile::tempdir().unwrap().keep();
    let script = format!("{}exec \"$@\"", opening_commands(&stash));
    let mut enter = Command::new(tool("unshare"));
    enter
        .args(["--mount", "--propagation", "private", "sh", "-ec", &script, "sh"])
        .arg(tool("setpriv"));
    enter.args(["--reuid", ORDINARY, "--regid", ORDINARY, "--clear-groups"]).current_dir("/");
    enter.env_remove("TMPDIR");
    rerun_through("TUTTI_TEST_ORDINARY_USER", enter, test);
    fs_err::remove_dir(stash).unwrap();
}

/// The build and the toolchain may lie in root's home. In a mount namespace of the test's own,
/// these commands replace each such closed folder by an open one that holds only them.
fn opening_commands(stash: &Path) -> String {
    let test_program = std::env::current_exe().unwrap();
    let toolchain = Path::new(env!("CARGO")).ancestors().nth(2).unwrap();
    let is_closed = |folder: &&Path| folder.metadata().unwrap().permissions().mode() & 0o001 == 0;
    let line = |words: &[&Path]| {
        let words = text::shell_words(words.iter().map(|word| bytes::of_path(word))).unwrap();
        String::from_utf8(words).unwrap()
    };
    let mut script = format!("umask 022\nmount -t tmpfs -o mode=700 stash {}\n", line(&[stash]));
    let mut opened = BTreeSet::new();
    for needed in [Path::new(BINARY).parent().unwrap(), test_program.parent().unwrap(), toolchain] {
        let Some(closed) = needed.ancestors().filter(is_closed).last() else { continue };
        let stashed = |path: &Path| stash.join(path.strip_prefix("/").unwrap());
        if opened.insert(closed) {
            script += &format!("mkdir -p {}\n", line(&[&stashed(closed)]));
            script += &format!("mount --rbind {}\n", line(&[closed, &stashed(closed)]));
            script += &format!("mount -t tmpfs -o mode=755 open {}\n", line(&[closed]));
        }
        script += &format!("mkdir -p {}\n", line(&[needed]));
        script += &format!("mount --rbind {}\n", line(&[&stashed(needed), needed]));
    }
    script
}
