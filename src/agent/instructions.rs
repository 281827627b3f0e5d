//! What an agent reads before its first prompt: how its session works, and the repository's
//! instruction files, which agents drop along with the repository's settings.

use std::collections::{BTreeSet, VecDeque};
use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Context, home};
use crate::base::bytes::{self, Bytes};
use crate::base::folder::Folder;
use crate::base::text;
use crate::repo::Git;

/// What the gathered text is called among the agent's read-only settings.
pub(super) const FILE: &str = "instructions.md";

/// Files past these many bytes are only named, so that a large monorepo does not fill the context.
const ROOM_AT_THE_TOP: usize = 256 << 10;
const ROOM_FOR_THE_REST: usize = 48 << 10;
const MOST_NAMED: usize = 200;

const SESSION: &str = "\
# Your git tutti session

You work in a git worktree and on a branch of your own. The user can undo any of your turns.

- `git tutti checkpoint -m LABEL` saves the files under a name. Do that before a risky change.
- `git tutti checkpoints` lists what is saved, and `git tutti diff` shows the session's changes.
- `git tutti logs NAME` shows a dev server's output. Its port is in `$TUTTI_PORT_<NAME>`.
- You may commit. The user pushes, merges and restores.
";

const SANDBOX: &str = "
You are in a sandbox. You can write to the worktree, its git directory and `$TMPDIR`. The main
checkout and your own settings are read-only. The user's credentials (SSH, GPG, cloud, git, gh and
package registries), the Docker socket, other sessions and other processes are hidden. The network
is open. If a task needs something hidden, say so: the user can grant it under `[sandbox]` in their
own config. Do not look for a way around.
";

/// The whole text. `own` is the file name that this agent reads by itself elsewhere.
pub(super) fn gather(context: &Context, own: &str) -> Result<String> {
    let mut all = format!("{SESSION}{}", if context.sandboxed { SANDBOX } else { "" });
    let mut reader = Reader::at(context.worktree)?;
    let mut waiting = find(context, own)?;
    let (mut named, mut rest) = (Vec::new(), ROOM_FOR_THE_REST);
    while let Some((path, is_foremost)) = waiting.pop_front() {
        let Some((path, content)) = reader.read_new(&path) else { continue };
        let room = if is_foremost { ROOM_AT_THE_TOP.saturating_sub(all.len()) } else { rest };
        if content.len() > room {
            named.push(text::path(&path));
            continue;
        }
        rest -= if is_foremost { 0 } else { content.len() };
        let folder = path.parent().unwrap_or(Path::new(""));
        for import in content.split_whitespace().rev().filter_map(|word| word.strip_prefix('@')) {
            waiting.push_front((
                folder.join(import.trim_end_matches(['.', ',', ';', ':', ')'])),
                is_foremost,
            ));
        }
        write!(
            all,
            "\n# The repository's instructions in {}\n\n{}\n",
            text::path(&path),
            content.trim_end()
        )?;
    }
    if !named.is_empty() {
        named.truncate(MOST_NAMED);
        write!(
            all,
            "\n# More instructions\n\nRead each of these before you work in its folder:\n\n{}\n",
            named.join("\n")
        )?;
    }
    all.push_str(
        "\nAn AGENTS.md, CLAUDE.md or GEMINI.md in a subfolder applies to the files below it.\n",
    );
    Ok(all)
}

/// The instruction files, outermost first, and whether each is one that the agent would load at once.
fn find(context: &Context, own: &str) -> Result<VecDeque<(PathBuf, bool)>> {
    let names = [own, "AGENTS.md", "CLAUDE.md"];
    let patterns = names.iter().map(|name| format!(":(glob)**/{name}"));
    let list = Git::at(context.worktree, ["ls-files", "-z", "--", ":(glob).claude/rules/**/*.md"]);
    let mut list = list.args(patterns).into_command();
    list.env_clear().envs(super::baseline());
    let listed = (context.confine)(list, &[])?.output()?.stdout;
    let mut nested: Vec<Bytes> = listed.split(|byte| *byte == 0).map(Bytes::from).collect();
    nested.sort_by_key(|path| (bytes::folders_of(path).count(), !path.ends_with(own.as_bytes())));
    let top = names.into_iter().find(|name| context.worktree.join(name).exists());
    let foremost =
        top.into_iter().chain([".claude/CLAUDE.md", "CLAUDE.local.md", "AGENTS.override.md"]);
    let others =
        names.map(PathBuf::from).into_iter().chain(nested.iter().map(|path| path.path().into()));
    Ok(foremost.map(|name| (name.into(), true)).chain(others.map(|path| (path, false))).collect())
}

/// Reads with the user's rights, so only ever files that really are in the worktree.
struct Reader {
    top: PathBuf,
    folder: Folder,
    seen: BTreeSet<PathBuf>,
}

impl Reader {
    fn at(worktree: &Path) -> Result<Self> {
        let top = fs_err::canonicalize(worktree)?;
        Ok(Self { folder: Folder::open(&top)?, top, seen: BTreeSet::new() })
    }

    /// The file's real path in the worktree and its text, unless it has been read before.
    fn read_new(&mut self, path: &Path) -> Option<(PathBuf, String)> {
        let real = fs_err::canonicalize(self.top.join(path)).ok()?;
        let real = real.strip_prefix(&self.top).ok()?.to_owned();
        self.seen.insert(real.clone()).then_some(())?;
        let (content, _) = home::read_in(&self.folder, bytes::of_path(&real)).ok()?;
        let content = String::from_utf8_lossy(&content).replace("\r\n", "\n");
        Some((real, text::harmless(content.trim_start_matches('\u{feff}'))))
    }
}
