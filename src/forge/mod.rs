//! GitHub, through the user's `gh`. It holds the login: no token is ever read or stored here.

mod checks;
mod issues;
mod pull_requests;
mod repository;
mod threads;

use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use bstr::ByteSlice;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub use checks::{Check, ChecksState};
pub use issues::Issue;
pub use pull_requests::{NewPullRequest, PullRequest, PullRequestState};
pub use repository::Repository;
pub use threads::{Discussion, Remark, Thread};

use crate::base::{Problem, progress, text};
use crate::refuse;
use crate::repo::Project;

/// How `gh` exits when it has no login, as `gh help exit-codes` says.
const SIGNED_OUT: i32 = 4;

pub struct GitHub {
    /// Holds the issues and pull requests.
    pub repository: Repository,
    /// Where branches are pushed: the same repository, or the user's fork of it.
    pub origin: Repository,
    /// The name of `repository`'s remote.
    pub remote: String,
    program: PathBuf,
}

impl GitHub {
    /// The repository behind `origin`, or the one that `origin` is a fork of.
    pub fn of(project: &Project) -> Result<Self> {
        let addresses = repository::addresses(project, "origin")?;
        let Ok(program) = which::which("gh") else {
            refuse!("this needs gh, the GitHub CLI, which is not on your PATH";
                "install it from https://cli.github.com, then run `gh auth login`");
        };
        let origin = Repository::among(&addresses, &program)?;
        // Like gh: the remote chosen with `gh repo set-default`, or else `upstream`.
        let chosen = project.git_config()?.all().find_map(|(key, _)| {
            key.strip_prefix(b"remote.")?.strip_suffix(b".gh-resolved")?.to_str().ok()
        });
        let remote = chosen.unwrap_or("upstream");
        let parent = repository::addresses(project, remote)
            .and_then(|addresses| Repository::among(&addresses, &program));
        let (remote, repository) = match parent {
            Ok(parent) if parent.host == origin.host => (remote, parent),
            _ => ("origin", origin.clone()),
        };
        Ok(Self { repository, origin, remote: remote.into(), program })
    }

    /// Asks GitHub whether it accepts gh's login.
    pub fn check_login(&self) -> Result<()> {
        self.api(&["graphql", "--raw-field=query=query Viewer { viewer { login } }"]).map(drop)
    }

    /// `gh NOUN VERB ... --json FIELDS` on the repository.
    fn query<T: DeserializeOwned>(&self, args: &[&str], fields: &str) -> Result<T> {
        let repository = self.repository.flag();
        let output = self.run(&[args, &[&repository, "--json", fields]].concat(), "")?;
        serde_json::from_slice(&output).context("gh printed an answer of an unknown shape")
    }

    /// The `repository` of each page of a GraphQL query that takes `$owner`, `$name`, `$endCursor`
    /// and what `field`, a flag of `gh api`, sets. gh follows the first `pageInfo` in an answer.
    fn pages(&self, query: &str, field: &str) -> Result<Vec<Value>> {
        let pages = self.api(&[
            "graphql",
            "--paginate",
            &format!("--raw-field=query={query}"),
            &format!("--raw-field=owner={}", self.repository.owner),
            &format!("--raw-field=name={}", self.repository.name),
            field,
        ])?;
        // Each page is a JSON document of its own.
        let pages = serde_json::Deserializer::from_slice(&pages).into_iter::<Value>();
        pages.map(|page| Ok(page?["data"]["repository"].clone())).collect()
    }

    fn api(&self, args: &[&str]) -> Result<Vec<u8>> {
        self.run(&[&["api", "--hostname", &self.repository.host], args].concat(), "")
    }

    fn run(&self, args: &[&str], input: &str) -> Result<Vec<u8>> {
        let mut stdin = tempfile::tempfile()?;
        stdin.write_all(input.as_bytes())?;
        stdin.rewind()?;
        let output = command(&self.program).args(args).stdin(stdin).output();
        let output = output.context("cannot run gh")?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        let (said, host) = (output.stderr.trim().to_str_lossy(), &self.repository.host);
        let login = format!("sign in with `gh auth login --hostname {host}`");
        let problem = if output.status.code() == Some(SIGNED_OUT) {
            Problem::new(format!("gh is not signed in to {host}")).fix(login)
        } else if said.contains("HTTP 401") || said.contains("401 Unauthorized") {
            Problem::new(format!("{host} no longer accepts gh's login")).fix(login)
        } else {
            Problem::new(format!("gh failed for {}: {said}", self.repository))
        };
        Err(problem.into())
    }
}

/// Does work that waits for GitHub, and says so if that takes long.
pub fn asking<T>(work: impl FnOnce() -> T) -> T {
    progress::during("asking GitHub", work)
}

/// The first line of `gh --version`, unless gh is not on `PATH`.
pub fn version() -> Result<Option<String>> {
    let Ok(program) = which::which("gh") else { return Ok(None) };
    let output = command(&program).arg("--version").output().context("cannot run gh")?;
    Ok(output.stdout.lines().next().map(text::visible))
}

/// Runs outside any repository, so that gh has no reason to run git, and prints plain data.
fn command(program: &Path) -> Command {
    let mut command = Command::new(program);
    command.current_dir("/").stdin(Stdio::null());
    command.envs([("GH_PROMPT_DISABLED", "1"), ("GH_NO_UPDATE_NOTIFIER", "1"), ("NO_COLOR", "1")]);
    for name in ["GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_DEBUG", "DEBUG", "GH_REPO", "GIT_DIR"] {
        command.env_remove(name);
    }
    command
}
