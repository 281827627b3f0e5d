//! The error that users read: what happened, and the command that fixes it.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The documented exit codes for failures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Exit {
    Failed = 1,
    Usage = 2,
    NeedsApproval = 3,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Problem {
    pub what: String,
    pub fix: Option<String>,
    pub exit: Exit,
}

impl Problem {
    pub fn new(what: impl Into<String>) -> Self {
        Self { what: what.into(), fix: None, exit: Exit::Failed }
    }

    pub fn fix(self, fix: impl Into<String>) -> Self {
        Self { fix: Some(fix.into()), ..self }
    }

    pub fn exit(self, exit: Exit) -> Self {
        Self { exit, ..self }
    }

    /// Flattens an error and its causes, keeping the fix and exit code of any problem among them.
    pub fn of(error: &anyhow::Error) -> Self {
        let what = format!("{error:#}");
        match error.downcast_ref::<Self>() {
            Some(problem) => Self { what, ..problem.clone() },
            None => Self { fix: error.chain().find_map(usual_fix), ..Self::new(what) },
        }
    }
}

/// For what can go wrong with any file.
fn usual_fix(cause: &(dyn std::error::Error + 'static)) -> Option<String> {
    use std::io::ErrorKind::{PermissionDenied, QuotaExceeded, ReadOnlyFilesystem, StorageFull};
    let fix = match cause.downcast_ref::<std::io::Error>()?.kind() {
        StorageFull | QuotaExceeded => "free some space on that disk, and try again",
        PermissionDenied | ReadOnlyFilesystem => "check that path's owner, permissions and mount",
        _ => return None,
    };
    Some(fix.into())
}

impl fmt::Display for Problem {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.what)
    }
}

impl std::error::Error for Problem {}

/// Returns a [`Problem`]: `refuse!("what happened to {thing}"; "the fix")`, both format strings.
#[macro_export]
macro_rules! refuse {
    ($($what:expr),+; $($fix:expr),+ $(,)?) => {
        return Err($crate::base::Problem::new(format!($($what),+)).fix(format!($($fix),+)).into())
    };
}
