//! The paths that a shell command may be naming. Too many is safe; too few is not.

use std::collections::BTreeSet;

use crate::base::shell::{Meaning, Quotes};

/// Ways to say "the top of the checkout" at the start of a path.
const TOPS: [&str; 4] =
    ["$TUTTI_ROOT/", "${TUTTI_ROOT}/", "$TUTTI_WORKTREE/", "${TUTTI_WORKTREE}/"];
const HERE: [&str; 2] = ["$PWD/", "${PWD}/"];
const CHANGES_FOLDER: [&str; 6] = ["cd", "pushd", "-C", "--cwd", "--directory", "--prefix"];
/// Longer words cannot be paths.
const PATH_LIMIT: usize = 4096;

/// Each word of `command` as a path from the top, if it starts in `folder`.
pub(super) fn paths_in(command: &str, folder: &str) -> BTreeSet<String> {
    let whole = words(command);
    // A quoted word may be a command in turn, as after `sh -c`, or a flag with a value.
    let parts = whole.iter().flat_map(|word| word.split(|c| separates(c) || "='\"".contains(c)));
    let parts: Vec<String> = parts.filter(|part| !part.is_empty()).map(str::to_owned).collect();
    let mut paths = BTreeSet::new();
    for words in [whole, parts] {
        // A `cd` may or may not have been undone by the end of a subshell, so both folders count.
        let mut folders = [folder.to_owned(), folder.to_owned(), folder.to_owned()];
        let mut previous = "";
        for word in &words {
            let named = folders.each_ref().map(|folder| from_top(folder, word));
            if CHANGES_FOLDER.contains(&previous) {
                folders[1].clone_from(&named[0]);
                folders[2].clone_from(&named[2]);
            }
            paths.extend(named.into_iter().filter(|path| !path.is_empty()));
            previous = word;
        }
    }
    paths
}

fn from_top(folder: &str, word: &str) -> String {
    let after = |starts: &[&str]| starts.iter().find_map(|start| word.strip_prefix(start));
    let path = match after(&TOPS) {
        Some(path) => path.to_owned(),
        None if TOPS.iter().any(|top| top.strip_suffix('/') == Some(word)) => String::new(),
        None if folder.is_empty() || word.starts_with('/') => {
            after(&HERE).unwrap_or(word).to_owned()
        }
        None => format!("{folder}/{}", after(&HERE).unwrap_or(word)),
    };
    if path.len() > PATH_LIMIT { String::new() } else { path }
}

fn separates(c: char) -> bool {
    c.is_ascii_whitespace() || ";&|()<>`".contains(c)
}

/// Splits at blanks and operators, and removes quotes.
fn words(command: &str) -> Vec<String> {
    let mut words = Vec::new();
    let mut word = String::new();
    let mut quotes = Quotes::default();
    let mut chars = command.chars();
    while let Some(c) = chars.next() {
        match (quotes.take(c), c) {
            (Meaning::Quoting, _) => {}
            // An apostrophe in a comment opens no quote.
            (Meaning::Bare, '#') if word.is_empty() => {
                words.push(chars.by_ref().take_while(|c| *c != '\n').collect())
            }
            (Meaning::Bare, c) if separates(c) => words.push(std::mem::take(&mut word)),
            _ => word.push(c),
        }
    }
    words.push(word);
    words.retain(|word| !word.is_empty());
    words
}

#[cfg(test)]
mod tests {
    use super::paths_in;

    #[test]
    fn finds_a_script_however_the_command_names_it() {
        for (command, path) in [
            ("true;bin/a.sh&&true", "bin/a.sh"),
            ("sh 'my scripts/a.sh'", "my scripts/a.sh"),
            (r"sh my\ scripts/a.sh", "my scripts/a.sh"),
            ("bash -c \". bin/a.sh; go\"", "bin/a.sh"),
            ("echo \"$(bin/a.sh)\"", "bin/a.sh"),
            ("sh <bin/a.sh", "bin/a.sh"),
            ("node --require=bin/a.js", "bin/a.js"),
            ("\"$TUTTI_ROOT\"/bin/a.sh", "bin/a.sh"),
            ("cd api && cd bin && sh a.sh", "api/bin/a.sh"),
            ("(cd api; make); (cd web; sh a.sh)", "web/a.sh"),
            ("# don't\nsh 'a b.sh'", "a b.sh"),
        ] {
            assert!(paths_in(command, "").contains(path), "{command}");
        }
        assert!(paths_in("sh a.sh", "api").contains("api/a.sh"));
    }
}
