//! Reviewing a session's work, and shipping it.

mod comments;
mod commit;
mod delivery;
mod diff;
mod github_text;
mod list;
mod merge;
mod pull_requests;
mod push;
mod sync;
mod waiting;

use std::path::PathBuf;

use crate::support::{Run, World};

/// A session whose agent has ended, so that a test can act in its place.
struct Work<'a> {
    world: &'a World,
    name: &'a str,
    path: PathBuf,
}

impl<'a> Work<'a> {
    #[track_caller]
    fn start(world: &'a World, name: &'a str, script: &str) -> Self {
        Self::start_with(world, name, &[], script)
    }

    /// `script` runs as the agent, in the sandbox.
    #[track_caller]
    fn start_with(world: &'a World, name: &'a str, flags: &[&str], script: &str) -> Self {
        world.tutti(&["start", name]).args(flags).args(&["--", "sh", "-ec", script]).ok();
        Self::named(world, name)
    }

    #[track_caller]
    fn named(world: &'a World, name: &'a str) -> Self {
        Self { world, name, path: world.worktree_of(name) }
    }

    /// `git tutti COMMAND -s NAME ARGS`.
    fn tutti(&self, args: &[&str]) -> Run {
        self.world.tutti(&[args[0], "-s", self.name]).args(&args[1..])
    }

    #[track_caller]
    fn sh(&self, script: &str) -> String {
        self.world.sh(script).at(&self.path).ok().stdout.trim_end().to_owned()
    }

    #[track_caller]
    fn commit(&self, script: &str) {
        self.sh(script);
        self.tutti(&["commit", "-m", script]).ok();
    }

    /// The output of `diff --name-status`, with spaces for its tabs.
    #[track_caller]
    fn changes(&self, flags: &[&str]) -> Vec<String> {
        let listed = self.tutti(&["diff", "--name-status"]).args(flags).ok().stdout;
        listed.lines().map(|line| line.replace('\t', " ")).collect()
    }

    #[track_caller]
    fn status(&self) -> serde_json::Value {
        self.tutti(&["status", "--json"]).json()
    }
}

/// Gives the project a bare repository as `origin`, and gives that one's path.
fn add_origin(world: &World) -> PathBuf {
    world.sh("git init -q --bare ../origin.git && git remote add origin \"$PWD/../origin.git\" && git push -qu origin main").ok();
    world.top.join("origin.git")
}

/// Runs `script` in a teammate's fresh clone of `branch`, commits and pushes.
#[track_caller]
fn teammate_pushes(world: &World, branch: &str, script: &str) {
    world.sh(&format!(
        "rm -rf ../theirs; git clone -q -b {branch} \"$(git remote get-url origin)\" ../theirs; cd ../theirs
         {script}
         git add -A; git commit -qm 'Their change'; git push -q origin HEAD"
    )).ok();
}

/// Makes the user sign commits with an SSH key, which the sandbox hides.
pub fn sign_commits(world: &World) {
    world.sh(
        r#"mkdir -p ~/.ssh; ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/id_ed25519
           echo "tester@example.com $(cat ~/.ssh/id_ed25519.pub)" > ~/signers
           git config --global gpg.format ssh; git config --global user.signingKey ~/.ssh/id_ed25519
           git config --global gpg.ssh.allowedSignersFile ~/signers; git config --global commit.gpgSign true"#,
    ).ok();
}

fn track_with_lfs(world: &World) {
    world.git(&["lfs", "install", "--skip-repo"]);
    world.commit(".gitattributes", "*.bin filter=lfs diff=lfs merge=lfs -text\n");
}

/// A project whose approved setup copies the untracked, not ignored `secret.env`.
fn world_with_copied_file() -> World {
    let world = World::new();
    world.commit("tutti.toml", "[setup]\ncopy = ['secret.env']\n");
    world.write("secret.env", "KEY=1\n");
    world.approve();
    world
}

fn numbered_lines(count: usize) -> String {
    (1..=count).map(|number| format!("line {number}\n")).collect()
}
