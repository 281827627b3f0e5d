//! Which commits were made in a session. History cannot say once the base branch has them: a
//! session whose work was merged looks like one that only caught up. Its reflog can.

use std::collections::HashSet;

use anyhow::Result;
use bstr::ByteSlice;
use gix::ObjectId;

use crate::base::files;
use crate::session::Session;
use crate::store::Store;

const REFLOG_LIMIT: u64 = 64 << 20;

pub fn commits_made_in(session: &Session) -> HashSet<ObjectId> {
    let log = files::read_regular(&session.git_dir().join("logs/HEAD"), REFLOG_LIMIT);
    let made = |line: &[u8]| {
        let (ids, message) = line.split_once_str("\t")?;
        makes_a_commit(message).then(|| ObjectId::from_hex(ids.fields().nth(1)?).ok())?
    };
    log.unwrap_or_default().lines().filter_map(made).collect()
}

fn makes_a_commit(message: &[u8]) -> bool {
    let (action, detail) = message.split_once_str(": ").unwrap_or((message, b""));
    let only_moves =
        ["checkout", "reset", "branch"].iter().any(|verb| action.starts_with_str(verb))
            || ["(start)", "(finish)", "(abort)", "(reset)"]
                .iter()
                .any(|step| action.ends_with_str(step))
            || detail.to_ascii_lowercase().starts_with(b"fast-forward");
    !only_moves
}

/// The commits on which the session's own, up to `heads`, were made.
pub fn foundations(session: &Session, store: &Store, heads: &[ObjectId]) -> Result<Vec<ObjectId>> {
    let (own, mut visited) = (commits_made_in(session), HashSet::new());
    let (mut pending, mut found) = (heads.to_vec(), Vec::new());
    while let Some(id) = pending.pop() {
        if !visited.insert(id) {
            continue;
        }
        if own.contains(&id) && store.objects.has(id)? {
            let bytes = store.objects.read(id)?;
            pending.extend(gix::objs::CommitRef::from_bytes(&bytes, store.objects.hash)?.parents());
        } else {
            found.push(id);
        }
    }
    Ok(found)
}
