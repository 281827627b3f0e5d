//! Man pages, the command reference and shell completions, all made from the arguments' definitions.

use std::fmt::Write as _;
use std::io::{self, Write as _};
use std::path::PathBuf;

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::env::{Bash, CompleteEnv, EnvCompleter, Fish, Zsh};

use crate::base::text;
use crate::cli::{Arguments, console};

const PROGRAM: &str = "git-tutti";
const COMPLETE_VARIABLE: &str = "GIT_TUTTI_COMPLETE";

/// Git's bash completion calls this for `git tutti`, with its own words in front.
const BASH_IN_GIT: &str = r#"
_git_tutti() {
    local start=${__git_cmd_idx:-1}
    local COMP_WORDS=(git-tutti "${words[@]:start+1}") COMP_CWORD=$((cword - start))
    _clap_complete_git_tutti git-tutti "$cur"
}
"#;

/// Zsh loads the file as the function `_git-tutti`, and expects that first call to complete too.
const ZSH_IN_GIT: &str = r#"
if [[ ${funcstack[1]} == _git-tutti ]]; then
    _git-tutti() { _clap_dynamic_completer_git_tutti "$@" }
    _git-tutti "$@"
fi
"#;

/// Fish is meant to hand `git tutti` to the completions of `git-tutti`, but 3.6.0 does not.
const FISH_IN_GIT: &str = r#"
complete --keep-order --exclusive --command git --condition '__fish_git_using_command tutti' --arguments '(__git_tutti_complete)'
function __git_tutti_complete
    set -l words (commandline --current-process --tokenize --cut-at-cursor)
    set -e words[1..(contains --index -- tutti $words; or echo 2)]
    GIT_TUTTI_COMPLETE=fish git-tutti -- git-tutti $words (commandline --current-token)
end
"#;

/// Write the man pages, which `git tutti --help` needs
#[derive(clap::Args)]
pub struct Man {
    /// Where to write them, such as ~/.local/share/man/man1
    #[arg(required_unless_present = "markdown")]
    folder: Option<PathBuf>,
    /// Print the command reference as Markdown instead
    #[arg(long, conflicts_with = "folder")]
    markdown: bool,
}

/// Print the script that completes commands and session names in your shell
#[derive(clap::Args)]
pub struct Completions {
    /// The shell to print it for
    shell: Shell,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Shell {
    Bash,
    Zsh,
    Fish,
}

/// Prints candidates and exits, if a completion script started us.
pub fn complete_if_asked() {
    CompleteEnv::with_factory(Arguments::command).var(COMPLETE_VARIABLE).bin(PROGRAM).complete();
}

impl Completions {
    pub fn run(self) -> Result<()> {
        let (shell, in_git): (&dyn EnvCompleter, _) = match self.shell {
            Shell::Bash => (&Bash, BASH_IN_GIT),
            Shell::Zsh => (&Zsh, ZSH_IN_GIT),
            Shell::Fish => (&Fish, FISH_IN_GIT),
        };
        let mut out = io::stdout().lock();
        shell.write_registration(COMPLETE_VARIABLE, PROGRAM, PROGRAM, PROGRAM, &mut out)?;
        Ok(out.write_all(in_git.as_bytes())?)
    }
}

impl Man {
    pub fn run(self) -> Result<()> {
        let mut command = Arguments::command().disable_help_subcommand(true);
        let Some(folder) = self.folder else {
            command.build();
            let mut page = "# Commands\n\nMade by `git tutti man --markdown`. Every command also takes `-h`.\n".to_owned();
            describe(&mut page, &mut command)?;
            return Ok(io::stdout().write_all(page.as_bytes())?);
        };
        fs_err::create_dir_all(&folder)?;
        clap_mangen::generate_to(command, &folder)?;
        console::print(format!("Wrote the man pages to {}", text::path(folder)))
    }
}

fn describe(page: &mut String, command: &mut clap::Command) -> Result<()> {
    let usage = command.render_usage().to_string();
    let usage: Vec<_> = usage.trim_start_matches("Usage:").lines().map(str::trim).collect();
    let about = command
        .get_long_about()
        .or(command.get_about())
        .map(ToString::to_string)
        .unwrap_or_default();
    let name = command.get_bin_name().unwrap_or(PROGRAM);
    write!(page, "\n## {name}\n\n{about}\n\n```text\n{}\n```\n", usage.join("\n"))?;
    let is_listed = |argument: &&clap::Arg| !argument.is_hide_set() && argument.get_id() != "help";
    for (position, argument) in command.get_arguments().filter(is_listed).enumerate() {
        if position == 0 {
            page.push_str("\n| Argument | Meaning |\n|---|---|\n");
        }
        let short = argument
            .get_short()
            .filter(|_| argument.get_long().is_some())
            .map(|short| format!("`-{short}`, "));
        let mut help = argument.get_help().map(ToString::to_string).unwrap_or_default();
        let values: Vec<_> = argument
            .get_possible_values()
            .iter()
            .map(|value| format!("`{}`", value.get_name()))
            .collect();
        if !values.is_empty() && argument.get_action().takes_values() {
            write!(help, " ({})", values.join(", "))?;
        }
        let cells = [format!("{}`{argument}`", short.unwrap_or_default()), help]
            .map(|cell| cell.replace('|', "\\|"));
        writeln!(page, "| {} |", cells.join(" | "))?;
    }
    command
        .get_subcommands_mut()
        .filter(|command| !command.is_hide_set())
        .try_for_each(|command| describe(page, command))
}
