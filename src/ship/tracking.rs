//! What a session has shipped, and its pull request as GitHub last described it.

use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::base::files::{self, Lock};
use crate::base::object_id::Id;
use crate::forge::{GitHub, PullRequest, PullRequestState};
use crate::session::Session;

/// The hidden command that calls [`refresh_in_background`].
pub const REFRESH_COMMAND: &str = "refresh-pull-requests";
const FRESH_FOR: Duration = Duration::from_secs(30);

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Shipped {
    /// The commit of the remote branch that the session last pushed or took in.
    pub remote_tip: Option<Id>,
    /// The session's commit that `merge` last landed.
    pub merged: Option<Id>,
    pub pull_request: Option<PullRequest>,
}

impl Shipped {
    pub fn read(session: &Session) -> Result<Self> {
        Ok(files::read_json(&file(session, "json"))?.unwrap_or_default())
    }

    pub fn change(session: &Session, change: impl FnOnce(&mut Self)) -> Result<()> {
        let _lock = Lock::exclusive(&file(session, "lock"))?;
        let mut shipped = Self::read(session)?;
        change(&mut shipped);
        files::write_json(&file(session, "json"), &shipped)?;
        // Screens watch the record.
        session.clone().update(|_| ())
    }

    /// Whether GitHub may have news about the session.
    fn is_followed(&self, session: &Session) -> bool {
        match &self.pull_request {
            Some(known) => known.state != PullRequestState::Merged,
            None => self.remote_tip.is_some() || session.record.pull_request.is_some(),
        }
    }
}

fn file(session: &Session, extension: &str) -> PathBuf {
    session.private().join("shipped").with_extension(extension)
}

pub fn remember(session: &Session, pull_request: &PullRequest) -> Result<()> {
    if Shipped::read(session)?.pull_request.as_ref() == Some(pull_request) {
        return Ok(());
    }
    Shipped::change(session, |shipped| shipped.pull_request = Some(pull_request.clone()))
}

/// Asks GitHub for the session's pull request, which may have been opened on the web.
pub fn refresh_pull_request(session: &Session, github: &GitHub) -> Result<Option<PullRequest>> {
    let known = Shipped::read(session)?.pull_request.map(|known| known.number);
    let number = known.or(session.record.pull_request);
    let mut found = number.map(|number| github.pull_request(number)).transpose()?;
    if session.record.pull_request.is_none() && !found.as_ref().is_some_and(PullRequest::is_open) {
        let branch = session.record.push_as.clone().unwrap_or_else(|| session.branch());
        found = github.open_pull_request_from(&branch)?.or(found);
    }
    found.iter().try_for_each(|found| remember(session, found))?;
    Ok(found)
}

/// Starts a process that refreshes the pull requests that have not been looked at lately, and
/// gives a way to hear whether it could. With `now`, it takes them all.
pub fn refresh_pull_requests(
    sessions: &[Session],
    now: bool,
) -> Option<std::sync::mpsc::Receiver<bool>> {
    let is_stale = |session: &Session| {
        let asked = fs_err::metadata(file(session, "asked")).and_then(|asked| asked.modified());
        !asked.is_ok_and(|asked| {
            SystemTime::now().duration_since(asked).is_ok_and(|age| age < FRESH_FOR)
        })
    };
    let due = sessions.iter().filter(|session| {
        !session.is_archived()
            && (now || is_stale(session))
            && Shipped::read(session).is_ok_and(|shipped| shipped.is_followed(session))
            && fs_err::write(file(session, "asked"), "\n").is_ok()
    });
    let due: Vec<_> = due.collect();
    let mut refresh = Command::new(std::env::current_exe().ok()?);
    refresh.current_dir(&due.first()?.project.root).args([REFRESH_COMMAND, "--"]);
    refresh.args(due.iter().map(|session| session.name())).process_group(0);
    let mut child =
        refresh.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok()?;
    let (ended, waiter) = std::sync::mpsc::channel();
    std::thread::spawn(move || child.wait().map(|status| ended.send(status.success())));
    Some(waiter)
}

/// Returns at once. The next overview has the news.
pub fn refresh_pull_requests_soon(sessions: &[Session]) {
    refresh_pull_requests(sessions, false);
}

/// Does nothing while an earlier call still waits for the network.
pub fn refresh_in_background(session: &Session) -> Result<()> {
    let Some(_alone) = Lock::if_free(&file(session, "asking"))? else { return Ok(()) };
    refresh_pull_request(session, &GitHub::of(&session.project)?).map(drop)
}
