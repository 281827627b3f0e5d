//! The programs that `tests/tools/install.sh` installs.

use std::path::PathBuf;

use super::World;

/// Where the tools are. A test that changes its user must pass this on as `TUTTI_TEST_TOOLS`.
pub fn folder() -> PathBuf {
    let default =
        || format!("/var/tmp/git-tutti-test-tools-{}", rustix::process::getuid().as_raw());
    std::env::var_os("TUTTI_TEST_TOOLS").map_or_else(|| default().into(), PathBuf::from)
}

/// A pinned program, or else the system's. An agent never comes from the developer's `PATH`.
#[track_caller]
pub fn tool(name: &str) -> PathBuf {
    let pinned = ["claude", "codex", "gemini", "husky", "lefthook", "pnpm", "vite"];
    let path = if pinned.contains(&name) {
        Some(folder().join("npm/node_modules/.bin").join(name))
    } else if ["aider", "pre-commit"].contains(&name) {
        Some(folder().join("python/bin").join(name))
    } else {
        which::which(name).or_else(|_| which::which_in(name, Some("/usr/sbin:/sbin"), "/")).ok()
    };
    installed(name, path)
}

/// The newest release of `git` or `gh`.
#[track_caller]
pub fn newest(name: &str) -> PathBuf {
    installed(name, Some(folder().join("newest/bin").join(name)))
}

#[track_caller]
fn installed(name: &str, path: Option<PathBuf>) -> PathBuf {
    match path {
        Some(path) if path.is_file() => path,
        _ => panic!("this test needs {name}; `tests/run.sh` installs it"),
    }
}

impl World {
    /// Puts these tools on the world's `PATH`, with the `node` that many of them start.
    #[track_caller]
    pub fn install(&self, names: &[&str]) {
        for name in names.iter().chain(&["node"]) {
            let link = self.bin.join(name);
            if !link.exists() {
                fs_err::os::unix::fs::symlink(tool(name), link).unwrap();
            }
        }
    }
}
