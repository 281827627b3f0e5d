//! From an agent and a session to the exact command and environment.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context as _, Result};
use bstr::ByteSlice;

use super::adapter::Purpose;
use super::login::{Login, SharedLogin};
use super::saved_rules::SavedRules;
use super::{Agent, custom, environment, message};
use crate::base::processes::Family;
use crate::base::{Notify, files, text};
use crate::config::{Access, UserConfig};
use crate::refuse;
use crate::repo::Project;
use crate::trust::Approved;

/// Linux refuses an argument of 128 KiB. A longer first prompt is typed instead.
const LONGEST_ARGUMENT: usize = 100_000;

/// An agent gives this variable to its commands, and not to its own helpers such as MCP servers.
const COMMAND_MARK: &str = "TUTTI_AGENT_COMMAND";

/// These only reach the supervisor's socket for the agent.
const OUR_COMMANDS: [&str; 4] =
    ["git tutti checkpoint", "git tutti checkpoints", "git tutti diff", "git tutti logs"];

type Confine<'a> = &'a dyn Fn(Command, &[PathBuf]) -> Result<Command>;

pub struct Context<'a> {
    pub project: &'a Project,
    pub user: &'a UserConfig,
    pub approved: Option<&'a Approved>,
    pub worktree: &'a Path,
    /// The agent's private home. It outlives a launch, and the agent can write there.
    pub home: &'a Path,
    /// A folder for files of ours, which the agent can only read.
    pub settings: &'a Path,
    /// The git tutti program, for hooks.
    pub executable: &'a Path,
    pub access: Access,
    pub prompt: Option<&'a str>,
    /// The conversation to resume.
    pub conversation: Option<&'a str>,
    pub sandboxed: bool,
    /// The session's own variables: the `TUTTI_*` ones, and `TMPDIR`.
    pub variables: &'a [(String, OsString)],
    /// The approved `[env]`, expanded.
    pub project_env: &'a [(String, OsString)],
    /// Puts a command in the session's sandbox, with exactly the variables that are set on it,
    /// and with these further paths readable.
    pub confine: Confine<'a>,
    pub notify: Notify<'a>,
}

#[derive(Default)]
pub struct Launch {
    pub command: Vec<OsString>,
    /// The whole environment.
    pub env: BTreeMap<OsString, OsString>,
    /// Existing paths that this agent needs, and that the sandbox might otherwise hide.
    pub readable: Vec<PathBuf>,
    /// Paths in writable folders that must stay read-only, even if they are absent.
    pub protected: Vec<PathBuf>,
    pub conversation: Option<String>,
    pub(super) logins: Vec<Login>,
    /// The first prompt, if it is among the arguments.
    pub(super) given_prompt: Option<String>,
    /// The first prompt, if it must be typed.
    pub(super) prompt_to_type: Option<String>,
    /// The folder in which we approve edits on the user's behalf.
    pub(super) free_edits: Option<PathBuf>,
    pub(super) saved_rules: Option<SavedRules>,
    /// The commands that the agent runs, wherever they have detached themselves to.
    pub(super) commands: Option<Family>,
}

impl Context<'_> {
    /// Writes a file that the agent can only read, and gives its path.
    pub(super) fn save(&self, name: &str, content: impl AsRef<[u8]>) -> Result<PathBuf> {
        let path = self.settings.join(name);
        files::replace(&path, content.as_ref(), 0o600).map(|()| path)
    }

    /// The commands that need no approval, with any further arguments.
    pub(super) fn allowed_commands(&self) -> impl Iterator<Item = &str> {
        let users = self.user.agent.allow_commands.iter().map(|command| command.trim());
        OUR_COMMANDS.into_iter().chain(users).filter(|command| !command.is_empty())
    }
}

impl Agent {
    pub fn launch(&self, context: &Context) -> Result<Launch> {
        self.prepare(context, Purpose::Terminal)
    }

    /// Asks `context.prompt` once, without a terminal. The agent may read files, but not edit.
    pub fn answer(&self, context: &Context) -> Result<String> {
        if !self.can_answer() {
            refuse!("{} cannot answer a question without a terminal", text::visible(self.name());
                "use claude or codex, or set `answer` for this agent in your own config");
        }
        let launch = self.prepare(context, Purpose::Answer)?;
        let _login = launch.share_login()?;
        let question = self.as_message(context.prompt.unwrap_or_default());
        let mut command = launch.confined(context, &launch.command[1..])?;
        let mut child = command.stderr(Stdio::piped()).spawn().context("cannot start the agent")?;
        let stdin = child.stdin.take();
        std::thread::spawn(move || stdin.map(|mut stdin| stdin.write_all(question.as_bytes())));
        let output = child.wait_with_output()?;
        if !output.status.success() {
            let said = [output.stdout, output.stderr].concat();
            let last = said.trim().lines().next_back().unwrap_or_default();
            refuse!("{} gave no answer: {}", text::visible(self.name()), text::harmless(last);
                "run it on its own to check that you are signed in");
        }
        Ok(output.stdout.trim().to_str_lossy().into_owned())
    }

    fn prepare(&self, context: &Context, purpose: Purpose) -> Result<Launch> {
        files::create_private_folder(context.home)?;
        files::create_private_folder(context.settings)?;
        let program = context.worktree.join(&self.program);
        if !program.is_file() {
            refuse!("there is no program at {}", text::path(&self.program);
                "give its path from the top of the repository, and commit it or copy it in setup");
        }
        let mut launch = Launch { env: environment::common(context), ..Launch::default() };
        launch.command.push(program.clone().into());
        launch.command.extend(self.arguments.iter().cloned());
        launch.prompt_to_type =
            context.prompt.filter(|text| !text.trim().is_empty()).map(Into::into);
        if let Some(definition) = &self.definition {
            launch.show_program(&self.program);
            custom::grant(definition, context, &mut launch);
        }
        self.adapter.prepare(context, purpose, &mut launch)?;
        launch
            .env
            .extend(context.variables.iter().map(|(name, value)| (name.into(), value.clone())));
        launch.readable.retain(|path| path.exists());
        Ok(launch)
    }

    pub(super) fn as_message(&self, text: &str) -> String {
        message::plain(text, self.adapter.abilities().attaches_files)
    }
}

impl Launch {
    /// Keeps the private copy of the login and the user's own in step, until the value is dropped.
    pub fn share_login(&self) -> Result<SharedLogin> {
        SharedLogin::start(self.logins.clone())
    }

    pub(super) fn args(&mut self, args: impl IntoIterator<Item: AsRef<OsStr>>) {
        self.command.extend(args.into_iter().map(|arg| arg.as_ref().to_owned()));
    }

    pub(super) fn set(&mut self, name: &str, value: impl AsRef<OsStr>) {
        self.env.insert(name.into(), value.as_ref().to_owned());
    }

    /// The name and value of a variable that the caller must have the agent give its commands.
    pub(super) fn mark_commands(&mut self) -> (&'static str, String) {
        let value = uuid::Uuid::new_v4().simple().to_string();
        self.commands = Some(Family::marked(COMMAND_MARK, value.as_ref()));
        (COMMAND_MARK, value)
    }

    /// The first prompt as an argument, which the caller must then pass.
    pub(super) fn take_prompt(&mut self, attaches_files: bool) -> Option<String> {
        let argument = message::plain(self.prompt_to_type.as_ref()?, attaches_files);
        if argument.len() > LONGEST_ARGUMENT {
            return None;
        }
        self.given_prompt = self.prompt_to_type.take();
        Some(argument)
    }

    /// The agent's program with other arguments, in the sandbox, on pipes.
    pub(super) fn confined(&self, context: &Context, args: &[OsString]) -> Result<Command> {
        let mut command = Command::new(&self.command[0]);
        command.args(args).current_dir(context.worktree).env_clear().envs(&self.env);
        command.envs(context.variables.iter().map(|(name, value)| (name, value)));
        let mut command = (context.confine)(command, &self.readable)?;
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        Ok(command)
    }

    fn show_program(&mut self, program: &Path) {
        // A link in the worktree could point at anything.
        let Some(Ok(real)) = program.is_absolute().then(|| fs_err::canonicalize(program)) else {
            return;
        };
        let packages = real.ancestors().filter(|folder| folder.ends_with("node_modules")).last();
        self.readable.push(packages.unwrap_or(&real).to_owned());
    }
}
