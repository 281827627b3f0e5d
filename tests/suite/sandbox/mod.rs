//! The sandbox, tried from inside with made-up secrets and marker files.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::support::{Run, World, eventually};

/// Makes two tests of each function, since bubblewrap works differently for root.
macro_rules! for_both_users {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            #[test]
            fn as_this_user() {
                super::$test();
            }

            #[test]
            fn as_ordinary_user() {
                crate::support::as_ordinary_user(super::$test);
            }
        }
    )+};
}

mod commands;
mod hidden;
mod later_git;
mod read_only;
mod work;
mod writable;

/// A session whose agent is a shell script.
struct Session<'a> {
    world: &'a World,
    name: &'static str,
    worktree: PathBuf,
    /// What the agent printed, if it ran in the foreground.
    said: String,
}

impl<'a> Session<'a> {
    /// Runs the agent to its end. The script goes on after an error, and must end well.
    fn run(world: &'a World, name: &'static str, script: &str) -> Self {
        let said = world.session_running(name, &format!("set +e; exec 2>&1; {script}")).stdout;
        Self { said, ..Self::found(world, name) }
    }

    /// Starts an agent that waits, and runs the script at [`Self::go`].
    fn waiting(world: &'a World, name: &'static str, script: &str) -> Self {
        let script = format!(
            "touch ready; until [ -e go ]; do sleep 0.05; done; ({script}\n) </dev/null >said 2>&1; touch done"
        );
        world.tutti(&["start", name, "--detach", "--", "sh", "-c", &script]).ok();
        let session = Self::found(world, name);
        eventually("the agent runs", || session.worktree.join("ready").exists());
        session
    }

    /// Gives what the script printed.
    fn go(&self) -> String {
        self.world.write(self.worktree.join("go"), "");
        eventually("the agent is done", || self.worktree.join("done").exists());
        self.world.read(self.worktree.join("said"))
    }

    fn found(world: &'a World, name: &'static str) -> Self {
        Self { world, name, worktree: world.worktree_of(name), said: String::new() }
    }

    /// A script in `git tutti shell`, which stops at its first error.
    fn shell(&self, script: &str) -> Run {
        self.world.tutti(&["shell", "-s", self.name, "--", "sh", "-ec", script])
    }

    fn git_dir(&self) -> PathBuf {
        self.world.repo.join(format!(".git/tutti/sessions/{}.git", self.name))
    }
}

/// The mode and bytes of everything at these paths, but for what lies in a folder named in `skip`.
fn contents(paths: &[PathBuf], skip: &[&str]) -> BTreeMap<PathBuf, (u32, String)> {
    fn add(path: &Path, skip: &[&str], found: &mut BTreeMap<PathBuf, (u32, String)>) {
        let Ok(about) = path.symlink_metadata() else { return };
        let bytes = if about.is_file() { fs_err::read(path).unwrap() } else { Vec::new() };
        found.insert(path.into(), (about.mode(), bytes.escape_ascii().to_string()));
        for entry in about.is_dir().then(|| fs_err::read_dir(path).unwrap()).into_iter().flatten() {
            let path = entry.unwrap().path();
            if !skip.iter().any(|name| path.ends_with(name)) {
                add(&path, skip, found);
            }
        }
    }
    let mut found = BTreeMap::new();
    paths.iter().for_each(|path| add(path, skip, &mut found));
    found
}

fn link(target: impl AsRef<Path>, at: impl AsRef<Path>) {
    fs_err::create_dir_all(at.as_ref().parent().unwrap()).unwrap();
    fs_err::os::unix::fs::symlink(target, at).unwrap();
}
