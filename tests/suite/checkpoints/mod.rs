//! Checkpoints hold every byte, and restore and undo lose none.

pub mod files;
mod lasting;
mod model;
mod reported;
mod restoring;
mod saving;
pub mod session;
