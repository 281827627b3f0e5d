//! Jobs on a session's checkpoints.

use crate::base::text;
use crate::checkpoint::Kind;
use crate::session::{Restore, RestoreTarget, Session};
use crate::tui::data::Entry;
use crate::tui::dialog::Dialog;
use crate::tui::effect::Effect;

pub fn take(session: &Session) -> Effect {
    let session = session.clone();
    let take = move |label: String, _| {
        Effect::background("Taking a checkpoint", move |console| {
            let taken =
                session.checkpoint(Kind::Manual, Some(label).filter(|label| !label.is_empty()))?;
            taken.notices().for_each(|notice| (console.notify)(&notice));
            let news = if taken.created { "Took" } else { "Nothing has changed since" };
            Ok(Effect::say(format!("{news} checkpoint {}.", taken.id)))
        })
    };
    Dialog::input("Take a checkpoint", "Give it a label if you like.", take)
        .may_be_empty(true)
        .into()
}

/// Without an `id`, it takes back the last restore.
pub fn restore(entry: &Entry, id: Option<u32>) -> Effect {
    let session = entry.session.clone();
    let interrupt = entry.status.state.is_in_turn();
    let job = Effect::background("Restoring", move |console| {
        let target = id
            .map_or(RestoreTarget::Undo, |id| RestoreTarget::Checkpoint { id, paths: Vec::new() });
        let restored = session.restore(Restore { target, interrupt })?;
        let later = session.commits_since(&restored)?;
        if !later.is_empty() {
            (console.notify)(&format!(
                "These later commits stay on the branch: {}.",
                text::some_of(later)
            ));
        }
        let (written, removed) =
            (text::count(restored.written.len(), "file"), restored.removed.len());
        Ok(Effect::say(format!(
            "Wrote {written} and removed {removed}. Press u to take that back."
        )))
    });
    let question =
        id.map_or("Take back the last restore?".into(), |id| format!("Restore checkpoint {id}?"));
    let first = if interrupt { "This interrupts the agent first. " } else { "" };
    let detail = format!(
        "{first}Whatever it overwrites or removes is saved in a new checkpoint. Commits stay."
    );
    Dialog::confirm(question, &detail, job).into()
}
