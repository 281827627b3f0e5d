//! The one thing that a private home shares with the user's own: the login.
//!
//! Agents renew their tokens, and an old token stops working once it is used. So a renewal in any
//! session must reach the user's file, and from there every other session.

use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::Result;
use serde_json::Value;

use super::home;
use crate::base::folder::{Folder, Status};
use crate::base::{bytes, files};

const PAUSE: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub(super) struct Login {
    /// The user's own file, a JSON object.
    pub own: PathBuf,
    pub home: PathBuf,
    /// Where the copy is, in `home`.
    pub name: String,
    /// Whether what the agent wrote is a renewal of the user's own login, which is null if absent.
    pub accepts: fn(own: &Value, written: &Value) -> bool,
}

/// Shares logins until it is dropped.
pub struct SharedLogin {
    stop: Option<mpsc::Sender<()>>,
    thread: Option<JoinHandle<()>>,
}

impl SharedLogin {
    pub(super) fn start(logins: Vec<Login>) -> Result<Self> {
        if logins.is_empty() {
            return Ok(Self { stop: None, thread: None });
        }
        let mut pairs = logins.into_iter().map(Pair::open).collect::<Result<Vec<_>>>()?;
        let (stop, stopped) = mpsc::channel();
        let thread = std::thread::spawn(move || {
            loop {
                let is_last = stopped.recv_timeout(PAUSE) != Err(RecvTimeoutError::Timeout);
                for pair in &mut pairs {
                    // A file that is being rewritten is tried again in a moment.
                    let _ = pair.reconcile();
                }
                if is_last {
                    break;
                }
            }
        });
        Ok(Self { stop: Some(stop), thread: Some(thread) })
    }
}

impl Drop for SharedLogin {
    fn drop(&mut self) {
        self.stop = None;
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

impl Login {
    /// Gives the private home the current login. A renewal that a crash kept from the user's file
    /// goes there first.
    pub fn seed(&self) -> Result<()> {
        Pair::open(self.clone()).map(drop)
    }
}

struct Pair {
    login: Login,
    home: Folder,
    /// What both files held when they last agreed.
    agreed: Vec<u8>,
}

impl Pair {
    fn open(login: Login) -> Result<Self> {
        let mut pair =
            Self { home: Folder::open(&login.home)?, agreed: home::read_own(&login.own)?, login };
        let own = fs_err::File::open(&pair.login.own).and_then(|file| Status::of(file.file()));
        if let (Ok(own), Ok((written, copy))) = (own, pair.read_copy())
            && copy.stamp.changed > own.stamp.changed
            && written != pair.agreed
        {
            pair.take_over(written)?;
        }
        pair.hand_down(pair.agreed.clone())?;
        Ok(pair)
    }

    fn reconcile(&mut self) -> Result<()> {
        let own = home::read_own(&self.login.own)?;
        if own != self.agreed {
            return self.hand_down(own);
        }
        let (written, _) = self.read_copy()?;
        if written != self.agreed { self.take_over(written) } else { Ok(()) }
    }

    fn read_copy(&self) -> std::io::Result<(Vec<u8>, Status)> {
        home::read_in(&self.home, self.login.name.as_bytes())
    }

    fn hand_down(&mut self, own: Vec<u8>) -> Result<()> {
        let name = self.login.name.as_bytes();
        if own.is_empty() {
            let (parent, name) = bytes::split(name);
            files::if_exists(
                self.home.descend(parent).and_then(|folder| folder.remove_file(name)),
            )?;
        } else {
            home::write_in(&self.home, name, &own, 0o600)?;
        }
        self.agreed = own;
        Ok(())
    }

    fn take_over(&mut self, written: Vec<u8>) -> Result<()> {
        let own = serde_json::from_slice(&self.agreed).unwrap_or_default();
        if serde_json::from_slice(&written).is_ok_and(|new| (self.login.accepts)(&own, &new)) {
            let path = fs_err::canonicalize(&self.login.own).unwrap_or(self.login.own.clone());
            path.parent().map(files::create_private_folder).transpose()?;
            files::write_durably(&path, &written, 0o600)?;
            self.agreed = written;
        }
        Ok(())
    }
}
