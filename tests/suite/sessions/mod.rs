//! Starting, running and putting away sessions.

mod archive;
mod branches;
mod origins;
mod processes;
mod servers;
mod setup;
mod start;
mod terminal;
mod turns;
