//! A throwaway home with one project in it, and ways to run things there.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

pub const BINARY: &str = env!("CARGO_BIN_EXE_git-tutti");

pub struct World {
    /// Holds all the rest.
    pub top: PathBuf,
    pub home: PathBuf,
    /// The main checkout, on `main` with one commit of `README.md`.
    pub repo: PathBuf,
    /// First on `PATH`, for a test's own programs.
    pub bin: PathBuf,
    /// The whole environment of every command.
    pub env: BTreeMap<String, OsString>,
    _folder: tempfile::TempDir,
}

impl World {
    pub fn new() -> Self {
        Self::named("repo", &[])
    }

    /// A world whose checkout has this folder name, made with these flags for `git init`.
    pub fn named(name: impl AsRef<Path>, init_flags: &[&str]) -> Self {
        // The modes that tests expect must not depend on the developer's shell.
        rustix::process::umask(rustix::fs::Mode::from_raw_mode(0o022));
        let folder = tempfile::Builder::new().prefix("tutti-test-").tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        let (home, repo, bin) = (top.join("home"), top.join(name), top.join("bin"));
        for folder in [&home, &repo, &bin] {
            fs_err::create_dir_all(folder).unwrap();
        }
        fs_err::os::unix::fs::symlink(BINARY, bin.join("git-tutti")).unwrap();
        // Only system folders, so that no agent of the developer's is ever found.
        let path = std::env::join_paths([&bin, Path::new("/usr/bin"), Path::new("/bin")]).unwrap();
        let fixed = [
            ("USER", "tester"),
            ("LANG", "C.UTF-8"),
            ("SHELL", "/bin/sh"),
            ("TERM", "xterm-256color"),
            ("GIT_CONFIG_NOSYSTEM", "1"),
        ];
        let mut env: BTreeMap<String, OsString> =
            fixed.map(|(name, value)| (name.into(), value.into())).into();
        env.extend([("HOME".into(), home.clone().into()), ("PATH".into(), path)]);
        let world = Self { top, home, repo, bin, env, _folder: folder };
        world.write(
            world.home.join(".gitconfig"),
            "[user]\nname = Tester\nemail = tester@example.com\n[init]\ndefaultBranch = main\n",
        );
        // Newer gits would otherwise go on changing a repository after a commit has returned.
        let config = world.home.join(".gitconfig");
        world.write(&config, world.read(&config) + "[maintenance]\nautoDetach = false\n");
        // These two let the whole suite run on another git, and on other repository formats.
        world.use_git(
            which::which(std::env::var_os("TUTTI_TEST_GIT").unwrap_or("git".into())).unwrap(),
        );
        let settings = std::env::var("TUTTI_TEST_GIT_CONFIG").unwrap_or_default();
        for (key, value) in settings.split_whitespace().filter_map(|pair| pair.split_once('=')) {
            world.git(&["config", "--global", key, value]);
        }
        world.git(&[&["init", "--quiet"], init_flags].concat());
        world.commit("README.md", "hello\n");
        world
    }

    /// Makes `git` mean this program from now on.
    pub fn use_git(&self, git: impl AsRef<Path>) {
        let _ = fs_err::remove_file(self.bin.join("git"));
        fs_err::os::unix::fs::symlink(git, self.bin.join("git")).unwrap();
    }

    /// A program, to be run in the main checkout.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Run {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.env).current_dir(&self.repo);
        Run { command, input: Vec::new() }
    }

    /// `git tutti ARGS`.
    pub fn tutti(&self, args: &[&str]) -> Run {
        self.program("git").arg("tutti").args(args)
    }

    /// Runs git in the main checkout. It must succeed; this gives its trimmed output.
    pub fn git(&self, args: &[&str]) -> String {
        self.program("git").args(args).ok().stdout.trim_end().to_owned()
    }

    /// A shell script that stops at its first error.
    pub fn sh(&self, script: &str) -> Run {
        self.program("sh").args(&["-ec", script])
    }

    /// Writes a file and its folders. A relative path is in the main checkout, and a script is made executable.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.repo.join(path);
        fs_err::create_dir_all(path.parent().unwrap()).unwrap();
        let mut file = fs_err::File::create(&path).unwrap();
        file.write_all(content.as_ref()).unwrap();
        if content.as_ref().starts_with(b"#!") {
            file.set_permissions(PermissionsExt::from_mode(0o755)).unwrap();
            // A child that another test is just starting shares the open file, which cannot be run
            // meanwhile. It shares this lock for just as long.
            file.lock().unwrap();
            drop(file);
            fs_err::File::open(&path).unwrap().lock().unwrap();
        }
    }

    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs_err::read_to_string(self.repo.join(path)).unwrap()
    }

    pub fn commit(&self, path: &str, content: impl AsRef<[u8]>) {
        self.write(path, content);
        self.git(&["add", "--force", "--", path]);
        self.git(&["commit", "--quiet", "--message", &format!("Write {path}")]);
    }

    pub fn user_config(&self, toml: &str) {
        self.write(self.home.join(".config/git-tutti/config.toml"), toml);
    }

    /// Approves the main checkout's config as a script would.
    pub fn approve(&self) {
        self.approve_with(&[]);
    }

    /// The same with flags for `trust`, such as `--extensions`.
    pub fn approve_with(&self, flags: &[&str]) {
        let status = self.tutti(&["trust", "status", "--json"]).args(flags).json();
        self.tutti(&["trust", "approve", "--digest", status["digest"].as_str().unwrap()])
            .args(flags)
            .ok();
    }
}

impl Drop for World {
    fn drop(&mut self) {
        if self.repo.join(".git/tutti/sessions").exists() {
            let _ = self.tutti(&["stop", "--all"]).command.output();
        }
        let _ = git_tutti::base::files::remove_all(&self.top);
    }
}

#[must_use]
pub struct Run {
    pub command: Command,
    input: Vec<u8>,
}

#[derive(Debug)]
pub struct Outcome {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.command.arg(arg);
        self
    }

    pub fn args(mut self, args: &[&str]) -> Self {
        self.command.args(args);
        self
    }

    pub fn at(mut self, folder: impl AsRef<Path>) -> Self {
        self.command.current_dir(folder);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn input(self, input: impl Into<Vec<u8>>) -> Self {
        Self { input: input.into(), ..self }
    }

    pub fn outcome(mut self) -> Outcome {
        let mut child = self
            .command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut stdin = child.stdin.take().unwrap();
        std::thread::spawn(move || stdin.write_all(&self.input));
        let output = child.wait_with_output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Outcome {
            code: output.status.code().unwrap_or(-1),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Outcome {
        let args: Vec<_> = self.command.get_args().map(OsStr::to_owned).collect();
        let outcome = self.outcome();
        assert_eq!(
            outcome.code, code,
            "{args:?}\n--- stdout\n{}\n--- stderr\n{}",
            outcome.stdout, outcome.stderr
        );
        outcome
    }

    #[track_caller]
    pub fn ok(self) -> Outcome {
        self.exits(0)
    }

    #[track_caller]
    pub fn json(self) -> serde_json::Value {
        serde_json::from_str(&self.ok().stdout).unwrap()
    }
}

impl Outcome {
    /// Checks that stdout or stderr holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no {text:?} in:\n{}{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(
            !self.stdout.contains(text) && !self.stderr.contains(text),
            "{text:?} in:\n{}{}",
            self.stdout,
            self.stderr
        );
        self
    }
}

/// How long a wait lasts before it counts as a hang. `TUTTI_TEST_PATIENCE` sets it, in seconds.
pub fn patience() -> Duration {
    Duration::from_secs(
        std::env::var("TUTTI_TEST_PATIENCE").map_or(90, |text| text.parse().unwrap()),
    )
}

/// Waits for something that happens in another process. The limit only ends a hang.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + patience();
    while !holds() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// Whether the randomised and crash tests are to run in their long mode.
pub fn is_long() -> bool {
    std::env::var_os("TUTTI_TEST_LONG").is_some()
}

/// The seeds or rounds that this run is to do: with `TUTTI_TEST_PART=2/5`, the second of every five.
pub fn our_part<T>(all: impl IntoIterator<Item = T>) -> impl Iterator<Item = T> {
    let part = std::env::var("TUTTI_TEST_PART").unwrap_or("1/1".into());
    let (number, count) = part.split_once('/').unwrap();
    all.into_iter().skip(number.parse::<usize>().unwrap() - 1).step_by(count.parse().unwrap())
}
