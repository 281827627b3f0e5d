//! Builds and runs git commands.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use anyhow::{Context, Result, anyhow};
use bstr::ByteSlice;
use gix::ObjectId;

use crate::base::{Problem, bytes};

/// Hooks and aliases pass these on, and they would send our commands to another repository.
const REPOSITORY_VARIABLES: &[&str] = &[
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

pub struct Git {
    command: Command,
    input: Option<Vec<u8>>,
    /// Standard input and output, for more than should be held in memory.
    files: (Option<File>, Option<File>),
    /// The subcommand, for messages.
    verb: String,
}

impl Git {
    /// `git ARGS`, run in `folder`.
    pub fn at(folder: &Path, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        let mut command = Command::new("git");
        command.current_dir(folder);
        for name in REPOSITORY_VARIABLES {
            command.env_remove(name);
        }
        Self { command, input: None, files: (None, None), verb: String::new() }.args(args)
    }

    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        let word = arg.as_ref().to_string_lossy();
        if self.verb.is_empty() && !word.starts_with('-') && !word.contains('=') {
            self.verb = word.into_owned();
        }
        self.command.arg(arg);
        self
    }

    pub fn args(self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        args.into_iter().fold(self, Self::arg)
    }

    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Lets this one command read the objects in other folders.
    pub fn borrowing<'a>(self, folders: impl IntoIterator<Item = &'a Path>) -> Self {
        let list: Vec<_> = folders.into_iter().map(Self::quoted).collect();
        self.env("GIT_ALTERNATE_OBJECT_DIRECTORIES", bytes::as_path(&list.join(&b':')))
    }

    /// A path in double quotes, as git's config and alternates read it.
    pub fn quoted(path: &Path) -> Vec<u8> {
        let escaped =
            bytes::of_path(path).replace("\\", "\\\\").replace("\"", "\\\"").replace("\n", "\\n");
        [b"\"", escaped.as_slice(), b"\""].concat()
    }

    pub fn input(self, input: impl Into<Vec<u8>>) -> Self {
        Self { input: Some(input.into()), ..self }
    }

    pub fn input_from(self, file: File) -> Self {
        Self { files: (Some(file), self.files.1), ..self }
    }

    pub fn output_to(self, file: File) -> Self {
        Self { files: (self.files.0, Some(file)), ..self }
    }

    /// Runs through another program, such as the sandbox.
    pub fn through(self, wrap: impl FnOnce(Command) -> Result<Command>) -> Result<Self> {
        Ok(Self { command: wrap(self.command)?, ..self })
    }

    /// For callers that stream the output or hand over the terminal.
    pub fn into_command(self) -> Command {
        self.command
    }

    /// Everything that git printed, and how it ended.
    pub fn outcome(mut self) -> Result<Output> {
        let stdin = if self.input.is_some() { Stdio::piped() } else { Stdio::null() };
        let stdin = self.files.0.map_or(stdin, Stdio::from);
        let stdout = self.files.1.map_or(Stdio::piped(), Stdio::from);
        let spawned = self.command.stdin(stdin).stdout(stdout).stderr(Stdio::piped()).spawn();
        let mut child = spawned.map_err(|error| {
            Problem::new(format!("cannot run `git {}`: {error}", self.verb))
                .fix("check that git 2.39 or later is on your PATH")
        })?;
        std::thread::scope(|scope| {
            if let (Some(mut stdin), Some(input)) = (child.stdin.take(), self.input) {
                // If git stops reading, its exit status says why.
                scope.spawn(move || stdin.write_all(&input));
            }
            Ok(child.wait_with_output()?)
        })
    }

    /// What git printed. A failure is an error that quotes git.
    pub fn output(self) -> Result<Vec<u8>> {
        let verb = self.verb.clone();
        let output = self.outcome()?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        let said = if output.stderr.is_empty() { &output.stdout } else { &output.stderr };
        Err(anyhow!("`git {verb}` failed: {}", said.trim().as_bstr()))
    }

    pub fn run(self) -> Result<()> {
        self.output().map(drop)
    }

    /// The output without its final newline.
    pub fn line(self) -> Result<Vec<u8>> {
        self.output().map(without_newline)
    }

    /// Like [`Self::line`], for questions that git answers with "no" by failing.
    pub fn answer(self) -> Result<Option<Vec<u8>>> {
        let output = self.outcome()?;
        Ok(output.status.success().then(|| without_newline(output.stdout)))
    }

    pub fn succeeds(self) -> Result<bool> {
        Ok(self.answer()?.is_some())
    }

    /// The output of a command that was given `-z`.
    pub fn fields(self) -> Result<Vec<Vec<u8>>> {
        Ok(self
            .output()?
            .split_str("\0")
            .filter(|field| !field.is_empty())
            .map(Vec::from)
            .collect())
    }

    pub fn id(self) -> Result<ObjectId> {
        ObjectId::from_hex(&self.line()?).context("git did not print an object id")
    }

    /// The ids that git prints, one to a line.
    pub fn ids(self) -> Result<Vec<ObjectId>> {
        let ids: Result<_, _> = self.output()?.lines().map(ObjectId::from_hex).collect();
        ids.context("git did not print object ids")
    }
}

fn without_newline(mut line: Vec<u8>) -> Vec<u8> {
    line.pop_if(|byte| *byte == b'\n');
    line
}
