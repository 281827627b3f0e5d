//! The commands that Claude Code would run unasked, because it takes them to be read-only.
//!
//! A hook can make it ask, but its dialog then lacks "don't ask again". So the hook speaks up only
//! for these, and every other command gets the usual dialog.

use crate::base::shell::{Meaning, Quotes};

const PROGRAMS: &str = "alias arch base64 basename cal cat cd cmp column comm cut date df diff dirname du \
    echo env expand expr false fd fdfind file find fmt fold free getconf grep groups head help hexdump \
    history hostname id ifconfig info ip jq locale ls lsof man md5sum netstat nl nproc numfmt od paste \
    pgrep pr printenv printf ps pwd readlink realpath rev rg sed seq sha1sum sha256sum sleep sort ss stat \
    strings tac tail test tput tr tree true tsort type uname unexpand uniq uptime wc which whoami xargs";

/// Those of `git` and `docker`.
const SUBCOMMANDS: &str = "blame branch cat-file config describe diff for-each-ref grep images inspect log \
    logs ls-files ls-remote merge-base ps reflog remote rev-list rev-parse shortlog show stash status tag worktree";

/// Words that come before a command without changing what it may do.
const LEAD_INS: &str =
    "! { } builtin command do done elif else fi if nice nohup stdbuf then time timeout until while";

/// Whether each part of a command line is one of them. Too many is safe here.
pub(super) fn may_pass_unasked(command: &str) -> bool {
    let mut quotes = Quotes::default();
    let ends_part = |c: char| quotes.take(c) == Meaning::Bare && ";&|()`\n".contains(c);
    command.split(ends_part).all(|part| shlex::split(part).is_none_or(|words| is_read_only(&words)))
}

fn is_read_only(words: &[String]) -> bool {
    let is_in = |list: &str, word: &str| list.split_whitespace().any(|known| known == word);
    // No program's name: a variable, an option, a number, or the rest of a redirection.
    let is_aside = |word: &str| {
        word.contains('=') || word.starts_with(|c: char| c.is_ascii_digit() || "-<>".contains(c))
    };
    let start = words.iter().take_while(|word| is_in(LEAD_INS, word) || is_aside(word)).count();
    match &words[start..] {
        [] => true,
        [first, ..] if first == "for" => true,
        [_, flag] if is_in("--version --help -v -h", flag) => true,
        [program, rest @ ..] if is_in("git docker", program) => {
            let mut rest = rest.iter().map(String::as_str);
            while let Some(word) = rest.next() {
                match word {
                    "-C" | "-c" => drop(rest.next()),
                    _ if word.starts_with('-') => {}
                    _ => return is_in(SUBCOMMANDS, word),
                }
            }
            true
        }
        [program, ..] => is_in(PROGRAMS, program),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_line_of_nothing_but_such_commands_counts() {
        for command in [
            "ls",
            "cd src && grep -r 'a | b' . | head",
            "git status",
            "node --version",
            "ls; pwd",
            "ls|wc -l",
            "(cd a&&ls) 2>&1",
            "LANG=C timeout 5 ls",
            "git -C api --no-pager log",
            "for f in *; do cat \"$f\"; done",
            "echo \"a\nb\"",
        ] {
            assert!(may_pass_unasked(command), "{command}");
        }
        for command in
            ["npm test | tail", "git commit -m x", "ls\nmake", "ls;make", "echo \\';make"]
        {
            assert!(!may_pass_unasked(command), "{command}");
        }
    }
}
