//! The supervisor's process, and who hears what happens in it.

use anyhow::{Result, bail};

use crate::repo::Place;
use crate::session::{self, Observer, Session};

const OBSERVER: Observer = Observer { events: &[], diff: |_, _| bail!("use `git diff` here") };

pub fn run(name: &str) -> Result<()> {
    session::supervise(Session::named(&Place::here()?.project, name)?, OBSERVER)
}
