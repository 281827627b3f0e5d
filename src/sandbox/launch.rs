//! Starting a program under a policy.
//!
//! The program's variables travel under other names, so that none of them (`LD_PRELOAD`, say)
//! acts on the back end, which has the user's rights. Inside, this program runs once more, gives
//! them their names back, and becomes the program.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::sync::OnceLock;

use anyhow::{Context, Result};

use super::bubblewrap::{self, Plan};
use super::policy::{Policy, Walls};
use super::rules::Rule;
use super::{Role, pnpm, protected, seatbelt, temp_folder};
use crate::base::{Notify, text};

const PREFIX: &str = "TUTTI_INSIDE_";

/// Linux allows 128 KiB in one argument.
const MAX_ARGUMENT: usize = 100_000;

/// The hidden subcommands through which a wrapped command passes.
#[derive(clap::Subcommand)]
pub enum Stage {
    #[command(name = "sandbox-build", hide = true)]
    Build {
        #[arg(long)]
        plan: Vec<OsString>,
        #[arg(last = true, required = true)]
        command: Vec<OsString>,
    },
    #[command(name = "sandbox-enter", hide = true)]
    Enter {
        #[arg(long)]
        confined: bool,
        #[arg(long)]
        terminal: bool,
        #[arg(last = true, required = true)]
        command: Vec<OsString>,
    },
}

/// This program's path, as it was before any upgrade replaced the file.
pub fn this_program() -> Result<&'static Path> {
    static PATH: OnceLock<PathBuf> = OnceLock::new();
    if let Some(path) = PATH.get() {
        return Ok(path);
    }
    let path = env::current_exe().context("cannot find git-tutti's own program")?;
    Ok(PATH.get_or_init(|| path))
}

pub fn wrap(policy: &Policy, command: &Command) -> Result<Command> {
    let mut variables: Vec<(OsString, OsString)> =
        command.get_envs().filter_map(|(name, value)| Some((name.into(), value?.into()))).collect();
    let folder = command.get_current_dir();
    let mut wrapped = match &policy.walls {
        Some(walls) => {
            let walls = &with_named_files(walls, command);
            protected::prepare(&walls.rules)?;
            let folder = folder.unwrap_or(walls.worktree.path());
            let mut outer = if cfg!(target_os = "macos") {
                seatbelt::command(walls, &mut variables)?
            } else {
                through_bubblewrap(walls, folder, &mut variables)?
            };
            outer.current_dir(folder).arg(this_program()?).args(["sandbox-enter", "--confined"]);
            outer
        }
        None => {
            let mut outer = Command::new(this_program()?);
            outer.current_dir(folder.unwrap_or(Path::new("."))).arg("sandbox-enter");
            outer
        }
    };
    wrapped.args(policy.in_terminal.then_some("--terminal"));
    wrapped.arg("--").arg(command.get_program()).args(command.get_args()).env_clear();
    for (name, value) in variables {
        wrapped.env([OsStr::new(PREFIX), &name].join(OsStr::new("")), value);
    }
    Ok(wrapped)
}

/// `/tmp` starts empty, but a file there that the command names, as in `sh /tmp/agent.sh`, is shown.
fn with_named_files(walls: &Walls, command: &Command) -> Walls {
    let mut walls = walls.clone();
    for word in [command.get_program()].into_iter().chain(command.get_args()).map(Path::new) {
        if walls.role != Role::Git
            && word.starts_with("/tmp")
            && word.is_file()
            && *walls.rules.deciding(&walls.rules.real(word)).1 == Rule::Scratch
        {
            walls.rules.set(word, Rule::Read);
        }
    }
    walls
}

fn through_bubblewrap(
    walls: &Walls,
    folder: &Path,
    variables: &mut Vec<(OsString, OsString)>,
) -> Result<Command> {
    if let Some(store) = &walls.pnpm_store {
        // In front, so that the caller's own value wins.
        variables.insert(0, (pnpm::STORE_VARIABLE.into(), store.path().into()));
    }
    let temp = temp_folder(walls.private.path());
    for (name, value) in variables {
        if name == "TMPDIR" && walls.rules.real(value.as_ref()) == temp {
            *value = bubblewrap::SHORT_TEMP.into();
        }
    }
    let mut outer = Command::new(this_program()?);
    outer.arg("sandbox-build");
    for part in serde_json::to_vec(&Plan::new(walls, folder)?)?.chunks(MAX_ARGUMENT) {
        outer.arg(OsStr::from_bytes(&[b"--plan=", part].concat()));
    }
    outer.arg("--");
    Ok(outer)
}

impl Stage {
    /// Returns only if the program could not be started.
    pub fn run(self, notify: Notify) -> Result<ExitCode> {
        match self {
            Self::Build { plan, command } => {
                let plan: Plan = serde_json::from_slice(plan.join(OsStr::new("")).as_bytes())
                    .context("git tutti was upgraded while this session ran; stop and resume it")?;
                match plan.exec(&command)? {}
            }
            Self::Enter { confined, terminal, command } => {
                if confined {
                    cut_off_abstract_sockets()?;
                }
                lead_session(terminal)?;
                become_program(&command, notify)
            }
        }
    }
}

/// Fails with the code that a shell would give.
fn become_program(command: &[OsString], notify: Notify) -> Result<ExitCode> {
    let (program, arguments) = command.split_first().context("no program was given")?;
    let variables = env::vars_os().filter_map(|(name, value)| {
        let name = name.as_bytes().strip_prefix(PREFIX.as_bytes())?;
        Some((OsStr::from_bytes(name).to_owned(), value))
    });
    let error = Command::new(program).args(arguments).env_clear().envs(variables).exec();
    notify(&format!("cannot run {}: {error}", text::path(program)));
    Ok(ExitCode::from(if error.kind() == std::io::ErrorKind::NotFound { 127 } else { 126 }))
}

/// Without a session of its own, a program could type into the user's terminal.
fn lead_session(takes_terminal: bool) -> Result<()> {
    rustix::process::setsid().context("cannot leave the terminal's session")?;
    if takes_terminal {
        rustix::process::ioctl_tiocsctty(std::io::stdin()).context("cannot take the terminal")?;
    }
    Ok(())
}

/// They belong to the network, which stays open, and X11 and D-Bus listen on them. A kernel before
/// 6.12 cannot do this, and lets it pass.
#[cfg(target_os = "linux")]
fn cut_off_abstract_sockets() -> Result<()> {
    use landlock::{Ruleset, RulesetAttr, Scope};
    Ruleset::default().scope(Scope::AbstractUnixSocket)?.create()?.restrict_self()?;
    Ok(())
}

#[cfg(not(target_os = "linux"))]
fn cut_off_abstract_sockets() -> Result<()> {
    Ok(())
}
