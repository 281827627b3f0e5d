//! What crashes and other programs can leave wrong with a session, for `doctor`.

use anyhow::Result;

use super::{LIFECYCLE, Phase, Session};
use crate::base::Problem;
use crate::base::files::Lock;

pub enum Ailment {
    Mended(String),
    Found(Problem),
}

impl Session {
    /// With `repair`, it mends what needs no decision of the user's.
    pub fn ailments(&mut self, repair: bool) -> Result<Vec<Ailment>> {
        let Some(_lock) = Lock::if_free(&self.lock_path(LIFECYCLE))? else { return Ok(Vec::new()) };
        self.reload()?;
        let (name, phase, mut ailments) = (self.name(), self.record.phase, Vec::new());
        let found = |what: &str, fix: String| {
            Ailment::Found(Problem::new(format!("session {name}: {what}")).fix(fix))
        };
        if matches!(phase, Phase::Creating | Phase::Deleting) {
            let what = if phase == Phase::Creating { "start" } else { "deletion" };
            let fix = format!("run `git tutti prune -s {name}`");
            return Ok(vec![found(&format!("its {what} was cut off"), fix)]);
        }
        if phase == Phase::Open && !self.has_worktree() {
            let fix =
                format!("run `git tutti unarchive -s {name}` to make it from its last checkpoint");
            ailments.push(found("its worktree is missing", fix));
        } else if let Some(id) = self.checkpointer().unfinished_restore()? {
            let what = format!(
                "a restore or undo was cut off; checkpoint {id} has the files from before it"
            );
            ailments.push(found(&what, format!("run it again, or `git tutti undo -s {name}`")));
        }
        let mut mend = |what: &str, work: &dyn Fn() -> Result<()>| {
            ailments.push(match repair {
                true => work().map(|()| Ailment::Mended(format!("session {name}: {what}")))?,
                false => found(what, "run `git tutti doctor --fix`".into()),
            });
            anyhow::Ok(())
        };
        if self.project.commit(&self.pin())?.is_none() {
            let pin = ["update-ref".into(), self.pin(), self.record.base.to_string()];
            let work = || self.project.quiet_git(&pin).run();
            mend("the ref that keeps its base commit from `git gc` had gone", &work)?;
        }
        match (phase == Phase::Open, self.is_registered()) {
            (true, false) => mend("`git worktree list` had lost it", &|| self.register())?,
            (false, true) => mend("`git worktree list` still had it", &|| self.unregister())?,
            _ => {}
        }
        Ok(ailments)
    }
}
