//! The commands that Claude Code would run unasked, because it takes them to be read-only.
//!
//! A hook can make it ask, but its dialog then lacks "don't ask again". So the hook speaks up only
//! for these, and every other command gets the usual dialog.

const PROGRAMS: &str = "alias arch base64 basename cal cat cd cmp column comm cut date df diff dirname du \
    echo env expand expr false fd fdfind file find fmt fold free getconf grep groups head help hexdump \
    history hostname id ifconfig info ip jq locale ls lsof man md5sum netstat nl nproc numfmt od paste \
    pgrep pr printenv printf ps pwd readlink realpath rev rg sed seq sha1sum sha256sum sleep sort ss stat \
    strings tac tail test tput tr tree true tsort type uname unexpand uniq uptime wc which whoami xargs";

/// Those of `git` and `docker`.
const SUBCOMMANDS: &str = "blame branch cat-file config describe diff for-each-ref grep images inspect log \
    logs ls-files ls-remote merge-base ps reflog remote rev-list rev-parse shortlog show stash status tag worktree";

/// Whether each part of a command line is one of them. Too many is safe here.
pub(super) fn may_pass_unasked(command: &str) -> bool {
    let is_in = |list: &str, word: &str| list.split_whitespace().any(|known| known == word);
    let is_read_only = |words: &[String]| match words {
        [] => true,
        [program, next, ..] if ["git", "docker"].contains(&program.as_str()) => {
            is_in(SUBCOMMANDS, next)
        }
        [_, flag] if ["--version", "--help", "-v", "-h"].contains(&flag.as_str()) => true,
        [program, ..] => is_in(PROGRAMS, program),
    };
    let is_operator = |word: &String| ["|", "||", "&&", ";"].contains(&word.as_str());
    let line_passes =
        |line| shlex::split(line).is_none_or(|words| words.split(is_operator).all(is_read_only));
    command.lines().all(line_passes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_line_of_nothing_but_such_commands_counts() {
        for command in ["ls", "cd src && grep -r 'a | b' . | head", "git status", "node --version"]
        {
            assert!(may_pass_unasked(command), "{command}");
        }
        for command in ["npm test | tail", "git commit -m x", "ls\nmake"] {
            assert!(!may_pass_unasked(command), "{command}");
        }
    }
}
