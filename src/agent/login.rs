//! The one thing that a private home shares with the user's own: the login.
//!
//! Agents renew their tokens, and an old token stops working once it is used. So a renewal in any
//! session must reach the user's file, and from there every other session. An agent can write
//! anything in its copy, so only new values for the tokens that the user's file has are taken.

use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::Result;
use serde_json::Value;

use super::{Context, home};
use crate::base::folder::{Folder, Status};
use crate::base::{bytes, files};

const PAUSE: Duration = Duration::from_millis(500);
const LONGEST_TOKEN: usize = 16 << 10;

#[derive(Clone)]
pub(super) struct Login {
    /// The user's own file, a JSON object.
    own: PathBuf,
    home: PathBuf,
    /// Where the copy is, in `home`.
    name: String,
    /// Exists while the copy comes from us, and is not a login that was made in the session.
    receipt: PathBuf,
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
    /// Gives the private home the user's login `own`, as `name`. A renewal that a crash kept from
    /// the user's file goes there first.
    pub fn seed(context: &Context, name: &str, own: PathBuf) -> Result<Self> {
        let receipt = context.settings.join(format!("{}.given", name.replace('/', "-")));
        Ok(Pair::open(Self { own, home: context.home.into(), name: name.into(), receipt })?.login)
    }

    /// Replaces the copy. With no content, it takes back a copy that came from us.
    pub fn hand_down(&self, content: &[u8]) -> Result<()> {
        let (home, name) = (Folder::open(&self.home)?, self.name.as_bytes());
        if !content.is_empty() {
            files::replace(&self.receipt, b"", 0o600)?;
            home::write_in(&home, name, content, 0o600)?;
        } else if self.receipt.exists() {
            let (parent, name) = bytes::split(name);
            files::if_exists(home.descend(parent).and_then(|folder| folder.remove_file(name)))?;
            files::remove_all(&self.receipt)?;
        }
        Ok(())
    }

    fn read_copy(&self) -> Result<(Vec<u8>, Status)> {
        Ok(home::read_in(&Folder::open(&self.home)?, self.name.as_bytes())?)
    }
}

struct Pair {
    login: Login,
    /// What the user's file held when it was last looked at.
    own: Vec<u8>,
}

impl Pair {
    fn open(login: Login) -> Result<Self> {
        let mut pair = Self { own: home::read_own(&login.own)?, login };
        let own = fs_err::File::open(&pair.login.own).and_then(|file| Status::of(file.file()));
        if let (Ok(own), Ok((written, copy))) = (own, pair.login.read_copy())
            && copy.stamp.changed > own.stamp.changed
        {
            pair.take_renewal(&written)?;
        }
        pair.login.hand_down(&pair.own)?;
        Ok(pair)
    }

    fn reconcile(&mut self) -> Result<()> {
        let own = home::read_own(&self.login.own)?;
        if own == self.own {
            return self.take_renewal(&self.login.read_copy()?.0);
        }
        self.login.hand_down(&own)?;
        self.own = own;
        Ok(())
    }

    fn take_renewal(&mut self, written: &[u8]) -> Result<()> {
        let parse = serde_json::from_slice::<Value>;
        let (Ok(mut own), Ok(written)) = (parse(&self.own), parse(written)) else { return Ok(()) };
        if renew(&mut own, &written) {
            let renewed = serde_json::to_vec_pretty(&own)?;
            files::write_durably(&fs_err::canonicalize(&self.login.own)?, &renewed, 0o600)?;
            self.own = renewed;
        }
        Ok(())
    }
}

/// Gives each token in `own` its value in `written`, with its dates. Says whether any changed.
fn renew(own: &mut Value, written: &Value) -> bool {
    let Some(fields) = own.as_object_mut() else { return false };
    let is_account = |key: &&String| key.to_lowercase().contains("account");
    if fields.keys().filter(is_account).any(|key| fields[key] != written[key]) {
        return false;
    }
    let mut is_renewed = false;
    for (key, value) in fields {
        let (new, key) = (&written[key], key.to_lowercase());
        let is_renewable = key.ends_with("token") || key.contains("expir") || key == "last_refresh";
        let is_alike = match new {
            Value::String(text) => value.is_string() && is_token(text),
            _ => value.is_number() && new.is_number(),
        };
        if is_renewable && is_alike && value != new {
            (*value, is_renewed) = (new.clone(), true);
        }
        is_renewed |= renew(value, new);
    }
    is_renewed
}

/// Dates pass too.
fn is_token(text: &str) -> bool {
    (1..=LONGEST_TOKEN).contains(&text.len())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-._~+/=:".contains(c))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_tokens_and_their_dates_are_taken() {
        let login = |token: &str, expiry: u64, url: &str| {
            json!({"oauth": {"accessToken": token, "expiresAt": expiry, "token_uri": url},
                "account_id": "me", "API_KEY": null})
        };
        let mut own = login("old", 1, "ours");
        let mut written = login("new", 2, "theirs");
        (written["API_KEY"], written["addedToken"]) = ("planted".into(), "planted".into());
        assert!(renew(&mut own, &written));
        assert_eq!(own, login("new", 2, "ours"));

        let mut foreign = login("newer", 3, "ours");
        foreign["account_id"] = "another".into();
        for written in [written, foreign, login("$(a b)", 2, ""), login("", 2, ""), json!([])] {
            assert!(!renew(&mut own, &written), "{written}");
        }
    }
}
