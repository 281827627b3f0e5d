//! Finding the user's terminal again after the command that ran in it has ended.

use std::fs::File;
use std::io;
use std::os::unix::fs::MetadataExt;

use rustix::fs::{Mode, OFlags};
use serde::{Deserialize, Serialize};

use crate::base::bytes::Bytes;

/// It is not held open, which would keep a closed terminal from ending.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Device {
    path: Bytes,
    /// A later terminal may get the same path, but is made at another time.
    made: (i64, i64),
}

impl Device {
    /// The terminal of this process's stderr.
    pub(super) fn here() -> Option<Self> {
        Self::at(rustix::termios::ttyname(io::stderr(), Vec::new()).ok()?.into_bytes().into())
    }

    fn at(path: Bytes) -> Option<Self> {
        let node = path.path().metadata().ok()?;
        Some(Self { path, made: (node.ctime(), node.ctime_nsec()) })
    }

    /// `None` once that terminal has closed.
    pub fn open(&self) -> Option<File> {
        Self::at(self.path.clone()).filter(|now| now.made == self.made)?;
        let flags = OFlags::WRONLY | OFlags::NOCTTY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        Some(rustix::fs::open(self.path.path(), flags, Mode::empty()).ok()?.into())
    }
}
