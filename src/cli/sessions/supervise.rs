//! The supervisor's process, and who hears what happens in it.

use anyhow::Result;

use crate::repo::Place;
use crate::session::{self, Observer, Session};

const OBSERVER: Observer = Observer {
    events: &[crate::ship::note_delivery, crate::board::observe],
    diff: crate::cli::ship::diff_query::answer_user,
    agents_diff: crate::cli::ship::diff_query::answer_agent,
};

pub fn run(name: &str) -> Result<()> {
    session::supervise(Session::named(&Place::here()?.project, name)?, OBSERVER)
}
