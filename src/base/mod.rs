//! Errors, text and file handling that every other module shares.

pub mod bytes;
pub mod files;
pub mod folder;
pub mod object_id;
mod problem;
pub mod processes;
pub mod progress;
pub mod shell;
pub mod signals;
pub mod text;

pub use problem::{Exit, Problem};

/// Where the library sends remarks that are not results. Each call carries one sentence or a few.
pub type Notify<'a> = &'a (dyn Fn(&str) + Sync);
