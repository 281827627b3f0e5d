//! Runs the commands of an approved `tutti.toml`. Nothing else in git tutti does.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use indexmap::IndexMap;

use super::Session;
use super::log::LogWriter;
use super::pump::pump_while;
use crate::base::processes::{self, Family};
use crate::base::text::{self, PlainLines};
use crate::base::{Problem, files};
use crate::config::{RunIn, variables};
use crate::refuse;
use crate::sandbox::{self, Policy, Role};
use crate::trust::Approved;

const JOB_VARIABLE: &str = "TUTTI_JOB";
/// One shell for all of a list, so that what one command starts is there for the next.
const IN_TURN: &str = r#"for command do /bin/sh -c "$command" || exit; done"#;

/// Gets a command's output as it comes, in whole lines that are safe to show.
pub type Output<'a> = &'a (dyn Fn(&str) + Sync);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Job<'a> {
    Setup,
    Check,
    Teardown,
    Server(&'a str),
}

/// How a command of the repository ended.
#[derive(Clone, Debug)]
pub struct Ended {
    pub code: i32,
    /// The last lines of its output.
    pub tail: String,
    /// How many processes it left running, which have been ended.
    pub(super) leftovers: usize,
    /// The grant that the sandbox seems to have lacked.
    grant: Option<String>,
}

enum Rights {
    /// The user's own, in this folder.
    Full(PathBuf),
    Confined,
}

impl Ended {
    /// The error for a failure of `what`. It names the grant that the sandbox lacked, if one did.
    pub fn problem(&self, what: &str, fix: &str) -> Problem {
        let colon = if self.tail.is_empty() { "" } else { ":\n" };
        Problem::new(format!("{what} failed with exit code {}{colon}{}", self.code, self.tail))
            .fix(self.grant.as_ref().map_or(fix.to_owned(), |grant| format!("{grant}\nthen {fix}")))
    }
}

impl<'a> Job<'a> {
    fn name(self) -> &'a str {
        match self {
            Self::Setup => "setup",
            Self::Check => "check",
            Self::Teardown => "teardown",
            Self::Server(name) => name,
        }
    }
}

impl Session {
    /// Runs the project's check in the sandbox.
    pub fn check(&self, approved: &Approved, output: Output) -> Result<Ended> {
        self.require_worktree()?;
        if approved.config().check.run.is_empty() {
            refuse!("tutti.toml has no check"; "add one with `git tutti config set check.run COMMAND`");
        }
        self.run(approved, Job::Check, output)
    }

    /// Runs a job to its end, and then ends whatever it left running.
    pub(super) fn run(&self, approved: &Approved, job: Job, output: Output) -> Result<Ended> {
        let rights = self.rights(approved, job)?;
        let mut command = self.command(approved, job, &rights)?;
        let folder =
            if let Job::Server(_) = job { self.server_logs() } else { self.command_logs() };
        let mut log = LogWriter::open(&folder, job.name(), self.user.session.max_log_size.0)?;
        let (reader, writer) = std::io::pipe()?;
        command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
        let mut child = command.spawn().with_context(|| format!("cannot run {}", job.name()))?;
        drop(command);
        let mut lines = PlainLines::default();
        let show = |bytes: &[u8]| {
            log.write(bytes);
            output(&lines.push(bytes));
        };
        let (status, leftovers) =
            pump_while(reader, show, || (child.wait(), self.family(job).end()))?;
        output(&lines.finish());
        let was_sandboxed = matches!(rights, Rights::Confined) && self.is_sandboxed();
        let tail = log.tail();
        let grant = sandbox::explain_failure(&tail).filter(|_| was_sandboxed);
        Ok(Ended { code: processes::exit_code(status?), tail, leftovers, grant })
    }

    /// The processes of a job.
    pub(super) fn family(&self, job: Job) -> Family {
        Family::marked(JOB_VARIABLE, self.job_mark(job).as_ref())
    }

    fn job_mark(&self, job: Job) -> String {
        let session = crc32fast::hash(&self.record.private);
        match job {
            Job::Server(name) => format!("{session:08x}.dev.{name}"),
            // Several can run at once.
            Job::Check => format!("{session:08x}.check.{}", std::process::id()),
            Job::Setup | Job::Teardown => format!("{session:08x}.{}", job.name()),
        }
    }

    /// Whether setup would have the user's rights now.
    pub(super) fn setup_has_full_rights(&self, approved: &Approved) -> bool {
        !self.record.tainted && approved.compare_with(self.worktree()).is_ok()
    }

    fn rights(&self, approved: &Approved, job: Job) -> Result<Rights> {
        let config = approved.config();
        let place = match job {
            Job::Setup if self.setup_has_full_rights(approved) => {
                return Ok(Rights::Full(self.worktree().into()));
            }
            Job::Setup | Job::Check => RunIn::Session,
            Job::Teardown => config.teardown.place,
            Job::Server(name) => config.dev.get(name).map_or(RunIn::Session, |server| server.place),
        };
        if place == RunIn::Checkout {
            approved.compare_with(&self.project.root)?;
            return Ok(Rights::Full(self.project.root.clone()));
        }
        // Only the sandbox can show a file's approved bytes in place of its present ones.
        if matches!(job, Job::Setup | Job::Teardown) && !self.is_sandboxed() {
            approved.compare_with(self.worktree())?;
        }
        Ok(Rights::Confined)
    }

    fn command(&self, approved: &Approved, job: Job, rights: &Rights) -> Result<Command> {
        let config = approved.config();
        let server = if let Job::Server(name) = job { config.dev.get(name) } else { None };
        let scripts = match job {
            Job::Setup => &config.setup.run,
            Job::Check => &config.check.run,
            Job::Teardown => &config.teardown.run,
            Job::Server(name) => &server.with_context(|| format!("there is no server {name}"))?.run,
        };
        let role = if job == Job::Setup { Role::Setup } else { Role::Command };
        let (top, mut environment) = match rights {
            Rights::Full(top) => (top.as_path(), self.full_environment()),
            Rights::Confined => (self.worktree(), self.environment(role)?),
        };
        if let Some(port) = server.and(self.record.ports.get(job.name())) {
            environment.insert("PORT".into(), port.to_string().into());
        }
        add_expanded(
            &mut environment,
            config.env.iter().chain(server.iter().flat_map(|server| &server.env)),
        );
        environment.insert(JOB_VARIABLE.into(), self.job_mark(job).into());

        let mut command = Command::new("/bin/sh");
        command.args(["-c", IN_TURN, "sh"]).args(scripts).envs(environment);
        command.current_dir(working_folder(top, server.and_then(|server| server.dir.as_deref()))?);
        match (rights, job) {
            (Rights::Full(_), _) => Ok(command),
            (_, Job::Setup | Job::Teardown) => {
                let mut policy = self.policy(role)?;
                self.show_approved_files(approved, &mut policy)?;
                policy.wrap(command)
            }
            _ => self.policy(role)?.wrap(command),
        }
    }

    fn full_environment(&self) -> BTreeMap<OsString, OsString> {
        let ours = self.variables().into_iter().map(|(name, value)| (name.into(), value));
        let unlinked =
            [super::worktree::NO_HARD_LINKS].map(|(name, value)| (name.into(), value.into()));
        std::env::vars_os().chain(ours).chain(unlinked).collect()
    }

    /// The repository's `[env]`, as a confined command would get it.
    pub(super) fn project_env(&self, approved: &Approved) -> Result<Vec<(String, OsString)>> {
        let declared: &IndexMap<String, String> = &approved.config().env;
        let mut environment = self.environment(Role::Command)?;
        add_expanded(&mut environment, declared.iter());
        let value = |name: &String| Some((name.clone(), environment.remove(OsStr::new(name))?));
        Ok(declared.keys().filter_map(value).collect())
    }

    fn show_approved_files(&self, approved: &Approved, policy: &mut Policy) -> Result<()> {
        let folder = self.private().join("approved");
        files::create_private_folder(&folder)?;
        for (number, file) in approved.covered().iter().enumerate() {
            let copy = folder.join(number.to_string());
            files::replace(&copy, &file.content, if file.executable { 0o555 } else { 0o444 })?;
            policy.show_as(copy, self.worktree().join(file.path.path()));
        }
        Ok(())
    }
}

/// Each value can use the variables before it.
fn add_expanded<'a>(
    environment: &mut BTreeMap<OsString, OsString>,
    declared: impl Iterator<Item = (&'a String, &'a String)>,
) {
    for (name, value) in declared {
        let value = variables::expand(value, |name| environment.get(OsStr::new(name)).cloned());
        environment.insert(name.into(), value);
    }
}

fn working_folder(top: &Path, dir: Option<&str>) -> Result<PathBuf> {
    let Some(dir) = dir else { return Ok(top.into()) };
    match fs_err::canonicalize(top.join(dir)) {
        Ok(folder) if folder.starts_with(top) && folder.is_dir() => Ok(folder),
        _ => refuse!("`{}` is not a folder in {}", text::visible(dir), text::path(top);
            "correct the server's `dir` in tutti.toml"),
    }
}
