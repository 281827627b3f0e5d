//! `git tutti shell-init`

use anyhow::Result;

use crate::cli::console;

const POSIX: &str = r#"tutti() {
    if [ "${1-}" = cd ]; then
        set -- "$(git tutti path ${2+--session} ${2+"$2"})" && [ -n "$1" ] && cd -- "$1"
    else
        git tutti "$@"
    fi
}"#;

const FISH: &str = r#"function tutti --wraps git-tutti
    if test "$argv[1]" = cd
        set -l path (git tutti path --session=$argv[2..2]); and cd $path
    else
        git tutti $argv
    end
end"#;

/// Print a shell function `tutti`, with which `tutti cd NAME` changes into a session
///
/// Any other `tutti ARGS` runs `git tutti ARGS`. For bash or zsh, put this in your startup file:
/// eval "$(git tutti shell-init)". For fish: git tutti shell-init fish | source
#[derive(clap::Args)]
pub struct Arguments {
    #[arg(default_value = "sh")]
    shell: Shell,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Shell {
    Sh,
    Bash,
    Zsh,
    Fish,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    console::print(if arguments.shell == Shell::Fish { FISH } else { POSIX })
}
