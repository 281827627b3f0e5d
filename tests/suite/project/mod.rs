//! Config, consent, hooks and getting started.

mod config;
mod doctor;
mod every_use;
mod hook_neighbours;
mod hooks;
mod import;
mod init;
mod limits;
mod packaging;
mod review;
mod trust;

use crate::support::{Outcome, World};

/// What the hooks say when a consent ends.
const NOTICE: &str = "your approval";

impl World {
    fn trust_state(&self) -> String {
        self.tutti(&["trust", "status", "--json"]).json()["state"].as_str().unwrap().to_owned()
    }

    /// A world with this `tutti.toml` committed and approved.
    fn approving(config: &str) -> Self {
        let world = Self::new();
        world.approved_config(config);
        world
    }

    /// Has a teammate commit a file, which the next `git pull` brings.
    fn commit_upstream(&self, path: &str, content: &str) {
        let upstream = self.top.join("upstream");
        if !upstream.exists() {
            self.sh("git -c core.hooksPath=/dev/null clone -q --template= . ../upstream; git remote add origin ../upstream; git fetch -q; git branch -q -u origin/main").ok();
        }
        self.write(upstream.join(path), content);
        self.sh("git add -A; git -c core.hooksPath=/dev/null commit -qm upstream")
            .at(upstream)
            .ok();
    }

    fn pull(&self, path: &str, content: &str) -> Outcome {
        self.commit_upstream(path, content);
        self.sh("git pull -q --no-rebase --no-edit").ok()
    }
}

fn notices(outcome: &Outcome) -> usize {
    outcome.stdout.matches(NOTICE).count() + outcome.stderr.matches(NOTICE).count()
}
