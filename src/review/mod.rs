//! Diffs, and what a reviewer adds to them: comments and seen marks.
//!
//! Everything here is computed from stored objects. No textconv, external diff or filter runs.

mod anchor;
mod binary_patch;
mod change;
mod comments;
mod diff;
mod hunks;
mod names;
mod patch;
mod renames;
mod seen;
mod summary;

pub use change::{FileChange, Rename, Side, Status, Version, changed_files};
pub use comments::{Comment, Comments};
pub use diff::{Content, Diff};
pub use hunks::{Counts, Hunk, Line, LineKind};
pub use patch::{Look, Printer};
pub use seen::Seen;
