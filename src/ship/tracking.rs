//! What a session has shipped, and its pull request as GitHub last described it.

use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::name_on_origin;
use crate::base::files::{self, Lock};
use crate::base::object_id::Id;
use crate::forge::{GitHub, PullRequest, PullRequestState, asking};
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
}

/// Whether GitHub may have news about the session.
fn is_followed(session: &Session) -> bool {
    !session.is_archived()
        && Shipped::read(session).is_ok_and(|shipped| match shipped.pull_request {
            Some(known) => known.state != PullRequestState::Merged,
            None => shipped.remote_tip.is_some() || session.record.pull_request.is_some(),
        })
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
        found = github.open_pull_request_from(&name_on_origin(session))?.or(found);
    }
    found.iter().try_for_each(|found| remember(session, found))?;
    Ok(found)
}

/// Asks GitHub about the pull request of a session that need not have one, or be on GitHub at all.
pub fn refresh_pull_request_within(session: &Session, patience: Duration) -> Result<()> {
    if !is_followed(session) {
        return Ok(());
    }
    let (session, (answer, answered)) = (session.clone(), mpsc::channel());
    let refresh = move || match GitHub::of(&session.project) {
        Err(_) if Shipped::read(&session)?.pull_request.is_none() => Ok(()),
        github => refresh_pull_request(&session, &github?).map(drop),
    };
    std::thread::spawn(move || answer.send(refresh()));
    asking(|| answered.recv_timeout(patience)).ok().context("GitHub did not answer in time")?
}

/// Starts a process that refreshes the pull requests that have not been looked at lately, and
/// returns at once. The next overview has the news.
pub fn refresh_pull_requests_soon(sessions: &[Session]) {
    let is_due = |session: &&Session| {
        let asked = file(session, "asked");
        let age = || asked.metadata().ok()?.modified().ok()?.elapsed().ok();
        age().is_none_or(|age| age >= FRESH_FOR)
            && is_followed(session)
            && fs_err::write(&asked, "\n").is_ok()
    };
    let due: Vec<_> = sessions.iter().filter(is_due).collect();
    let (Some(first), Ok(program)) = (due.first(), std::env::current_exe()) else { return };
    let mut refresh = Command::new(program);
    refresh.current_dir(&first.project.root).args([REFRESH_COMMAND, "--"]);
    refresh.args(due.iter().map(|session| session.name())).process_group(0);
    refresh.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    if let Ok(mut child) = refresh.spawn() {
        std::thread::spawn(move || child.wait());
    }
}

/// Does nothing while an earlier call still waits for the network.
pub fn refresh_in_background(session: &Session) -> Result<()> {
    let Some(_alone) = Lock::if_free(&file(session, "asking"))? else { return Ok(()) };
    refresh_pull_request(session, &GitHub::of(&session.project)?).map(drop)
}
