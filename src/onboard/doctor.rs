//! Checking everything that git tutti relies on.

use std::process::{Command, Stdio};

use anyhow::Result;
use serde::Serialize;

use super::hooks::{self, Hooks};
use super::scratch::Scratch;
use crate::base::{Problem, text};
use crate::config::UserConfig;
use crate::repo::Project;
use crate::session::{Ailment, Session};
use crate::store::{self, Store};
use crate::trust::{self, State};
use crate::{agent, forge, refuse};

const OLDEST_GIT: (u32, u32) = (2, 39);
/// The versions that the tests run. Older ones may lack the flags that we launch them with.
const TESTED_AGENTS: [(&str, [u32; 2]); 2] = [("claude", [2, 1]), ("codex", [0, 182])];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Ok,
    Fixed,
    /// Something that not everybody needs is missing.
    Warning,
    Problem,
}

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub check: &'static str,
    pub level: Level,
    pub message: String,
    pub fix: Option<String>,
}

/// What one check found, before it has its name.
struct Verdict(Level, String, Option<String>);

fn fine(message: impl Into<String>) -> Verdict {
    Verdict(Level::Ok, message.into(), None)
}

fn warning(message: impl Into<String>, fix: impl Into<String>) -> Verdict {
    Verdict(Level::Warning, message.into(), Some(fix.into()))
}

/// With `repair`, it mends what can be mended without losing anything or touching what others see.
pub fn examine(project: &Project, repair: bool) -> Vec<Finding> {
    let user = UserConfig::load(project);
    // First, since the other checks read it.
    let store = store(project, repair);
    let mut verdicts = vec![("git", git()), ("program", program())];
    verdicts.push((
        "your config",
        user.as_ref().map(|_| fine("valid")).map_err(|error| Problem::of(error).into()),
    ));
    verdicts.extend([
        ("tutti.toml", config(project)),
        ("hooks", hooks(project, repair)),
        ("store", store),
    ]);
    if let Ok(user) = &user {
        let sessions = sessions(project, repair)
            .map_or_else(|error| vec![Err(error)], |all| all.into_iter().map(Ok).collect());
        verdicts.extend(sessions.into_iter().map(|verdict| ("sessions", verdict)));
        verdicts.push(("sandbox", sandbox(project, user)));
        verdicts.extend(agents(user).into_iter().map(|verdict| ("agents", verdict)));
    }
    verdicts.push(("gh", gh(project)));
    let finding = |(check, verdict): (_, Result<Verdict>)| {
        let Verdict(level, message, fix) = verdict.unwrap_or_else(|error| {
            let problem = Problem::of(&error);
            Verdict(Level::Problem, problem.what, problem.fix)
        });
        Finding { check, level, message, fix }
    };
    verdicts.into_iter().map(finding).collect()
}

fn git() -> Result<Verdict> {
    let (major, minor) = hooks::git_version()?;
    if (major, minor) < OLDEST_GIT {
        refuse!("git {major}.{minor} is too old"; "install git {}.{} or later", OLDEST_GIT.0, OLDEST_GIT.1);
    }
    Ok(fine(format!("version {major}.{minor}")))
}

fn program() -> Result<Verdict> {
    Ok(match which::which("git-tutti") {
        Ok(path) => fine(format!("version {}, at {}", env!("CARGO_PKG_VERSION"), text::path(path))),
        Err(_) => warning(
            "git-tutti is not on your PATH, so git and the hooks cannot find it",
            "add its folder to PATH",
        ),
    })
}

fn config(project: &Project) -> Result<Verdict> {
    let consent = trust::check(project)?;
    Ok(match consent.require() {
        Ok(None) => fine("there is none; `git tutti init` proposes one"),
        Ok(Some(_)) => fine("approved"),
        Err(error) if consent.state() == State::Invalid => return Err(error),
        Err(error) => warning(error.to_string(), Problem::of(&error).fix.unwrap_or_default()),
    })
}

fn hooks(project: &Project, repair: bool) -> Result<Verdict> {
    let hooks = Hooks::of(project)?;
    let (missing, may_repair) = (hooks.missing()?.join(", "), repair && hooks.is_private()?);
    if hooks.blocks_lfs() {
        if !may_repair {
            refuse!("our hooks keep those of Git LFS from being installed";
                "run `git tutti doctor --fix`, or `git tutti uninstall && git lfs update && git tutti install`");
        }
        hooks.let_lfs_in()?;
        return Ok(Verdict(
            Level::Fixed,
            "installed the hooks of Git LFS beside ours".into(),
            None,
        ));
    }
    if missing.is_empty() {
        return Ok(fine("installed"));
    }
    if may_repair {
        return Ok(Verdict(Level::Fixed, hooks.install()?.unwrap_or_default(), None));
    }
    let level = if trust::check(project)?.state() == State::Absent {
        Level::Warning
    } else {
        Level::Problem
    };
    let message = format!("not installed, or replaced by a hook manager: {missing}");
    Ok(Verdict(
        level,
        message,
        Some("run `git tutti install`; `git tutti install --team` survives a hook manager".into()),
    ))
}

fn store(project: &Project, repair: bool) -> Result<Verdict> {
    let mut repairs = if repair { store::repair(project)? } else { Vec::new() };
    let Some(store) = Store::open(project)? else { return Ok(fine("not needed yet")) };
    let path = text::path(store.path());
    if tempfile::tempfile_in(store.path()).is_err() {
        refuse!("cannot write to {path}"; "check its permissions, and the space on its disk");
    }
    store.verify()?;
    let lacks_files = !store.git(&[], ["rev-list", "--quiet", "--objects", "--all"]).succeeds()?;
    repairs.extend(lacks_files.then(|| "some checkpoints lack files that were lost".to_owned()));
    Ok(match repairs.join("\n") {
        report if lacks_files => warning(
            report,
            "restore the rest of such a checkpoint with `git tutti restore ID -- PATH...`",
        ),
        report if report.is_empty() => fine("every checkpoint and record can be reached"),
        report => Verdict(Level::Fixed, report, None),
    })
}

fn sessions(project: &Project, repair: bool) -> Result<Vec<Verdict>> {
    let (sessions, mut verdicts) = (Session::all(project)?, Vec::new());
    let count = text::count(sessions.len(), "session");
    for mut session in sessions {
        verdicts.extend(session.ailments(repair)?.into_iter().map(|ailment| match ailment {
            Ailment::Mended(what) => Verdict(Level::Fixed, what, None),
            Ailment::Found(problem) => Verdict(Level::Problem, problem.what, problem.fix),
        }));
    }
    Ok(if verdicts.is_empty() { vec![fine(count)] } else { verdicts })
}

fn sandbox(project: &Project, user: &UserConfig) -> Result<Verdict> {
    if !user.sandbox.enabled {
        return Ok(warning(
            "turned off, so agents run with all your rights",
            "run `git tutti config unset --user sandbox.enabled`",
        ));
    }
    let scratch = Scratch::new(project)?;
    scratch.policy(project, user)?.probe()?;
    Ok(fine("works"))
}

/// Only pull requests and imported issues need it, so nothing here is a problem.
fn gh(project: &Project) -> Result<Verdict> {
    let Some(version) = forge::version()? else {
        return Ok(warning(
            "not installed; pull requests need it",
            "install it from https://cli.github.com",
        ));
    };
    let Ok(github) = forge::GitHub::of(project) else {
        return Ok(fine(format!("{version}; origin is not on GitHub")));
    };
    Ok(match github.check_login() {
        Ok(()) => fine(format!("{version}, signed in")),
        Err(error) => warning(
            error.to_string(),
            Problem::of(&error).fix.unwrap_or("check with `gh auth status`".into()),
        ),
    })
}

fn agents(user: &UserConfig) -> Vec<Result<Verdict>> {
    let mut verdicts = Vec::new();
    for name in agent::known_agents(None, user) {
        match agent::choose(Some(&name), None, user, &|_| {})
            .and_then(|choice| choice.resolve(None, user))
        {
            Ok(agent) => verdicts.push(agent_version(&agent)),
            Err(error)
                if user.agents.contains_key(&name)
                    || user.agent.default.as_ref() == Some(&name) =>
            {
                verdicts.push(Ok(warning(
                    error.to_string(),
                    "install it, or remove it with `git tutti config edit --user`",
                )));
            }
            Err(_) => {}
        }
    }
    if verdicts.is_empty() {
        let fix =
            "run `npm install -g @anthropic-ai/claude-code` or `npm install -g @openai/codex`";
        verdicts.push(Ok(warning("none is installed, so sessions open your shell", fix)));
    }
    verdicts
}

/// Only a built-in agent is started: nobody knows what another does with `--version`.
fn agent_version(agent: &agent::Agent) -> Result<Verdict> {
    let (name, program) = (text::visible(agent.name()), text::path(agent.program()));
    let Some((_, tested)) = TESTED_AGENTS.into_iter().find(|(known, _)| *known == name) else {
        return Ok(fine(format!("{name}, at {program}")));
    };
    let output = Command::new(agent.program())
        .arg("--version")
        .current_dir("/")
        .stdin(Stdio::null())
        .output();
    let said = output.map(|output| text::harmless(output.stdout)).unwrap_or_default();
    let Some(version) =
        said.split_whitespace().find(|word| word.starts_with(|c: char| c.is_ascii_digit()))
    else {
        refuse!("{program} does not start"; "install {name} again");
    };
    let numbers: Vec<u32> = version.split('.').map_while(|number| number.parse().ok()).collect();
    Ok(if numbers[..] < tested[..] {
        warning(
            format!("{name} {version} is older than the tested {}.{}", tested[0], tested[1]),
            format!("upgrade {name}"),
        )
    } else {
        fine(format!("{name} {version}"))
    })
}
