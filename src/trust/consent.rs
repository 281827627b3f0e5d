//! The check that comes before every use.

use anyhow::Result;
use serde::Serialize;

use super::approved::{Approved, Request};
use super::ledger::{Event, Ledger, Standing};
use super::{ApprovedExtensions, Subject, extensions};
use crate::base::{Exit, Problem, text};
use crate::config::{Invalid, PROJECT_FILE, WORKTREE_INCLUDE};
use crate::refuse;
use crate::repo::Project;
use crate::store::Store;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Absent,
    Unapproved,
    Approved,
    /// It was approved, and has been seen to change since.
    Changed,
    Invalid,
}

/// What the main checkout asked for at one moment, and whether the user had agreed to it.
#[derive(Clone, Debug)]
pub struct Consent {
    pub(super) subject: Subject,
    pub(super) request: Result<Request, Invalid>,
    state: State,
    approved: Option<Approved>,
}

/// Reads and hashes `tutti.toml` and what it covers. A consent that no longer fits ends here.
pub fn check(project: &Project) -> Result<Consent> {
    examine(project, Subject::Config)
}

/// Like [`check`], for either subject.
pub fn examine(project: &Project, subject: Subject) -> Result<Consent> {
    let ledger = Ledger::of(project, subject);
    // Read before the files, so that an approval given meanwhile is not ended for an older text.
    let standing = ledger.standing()?;
    let request = read(project, subject, &standing);
    let fits = fits(&standing, &request);
    if !fits {
        ledger.end(&standing, Event::Changed)?;
    }
    let state = match nothing_to_approve(&request) {
        Some(state) => state,
        None => recorded_state(project, &ledger, &standing, fits)?,
    };
    Ok(Consent::new(subject, request, state))
}

fn read(project: &Project, subject: Subject, standing: &Standing) -> Result<Request, Invalid> {
    match subject {
        Subject::Config => {
            let known = standing.live.as_ref().map(|live| live.paths.clone());
            Request::read(&project.root, &known.unwrap_or_default())
        }
        Subject::Extensions => match extensions::read(&project.root) {
            Ok(bundle) => Ok(Request { bundle, ..Request::default() }),
            Err(error) => Err(Invalid::whole("agent extensions", format!("{error:#}"))),
        },
    }
}

fn nothing_to_approve(request: &Result<Request, Invalid>) -> Option<State> {
    match request {
        Err(_) => Some(State::Invalid),
        Ok(request) => request.bundle.is_empty().then_some(State::Absent),
    }
}

fn fits(standing: &Standing, request: &Result<Request, Invalid>) -> bool {
    matches!((&standing.live, request), (Some(live), Ok(request)) if live.digest == request.bundle.digest())
}

fn recorded_state(
    project: &Project,
    ledger: &Ledger,
    standing: &Standing,
    fits: bool,
) -> Result<State> {
    let Some(store) = Store::open(project)? else { return Ok(State::Unapproved) };
    let Some(newest) = ledger.history(&store)?.next() else { return Ok(State::Unapproved) };
    let record = newest.note.record;
    let is_in_force = record.event == Event::Approved
        && record.counter == standing.counter
        && standing.live.as_ref().is_some_and(|live| live.digest == record.digest);
    Ok(match (fits, is_in_force) {
        (true, true) => State::Approved,
        (false, _) if standing.counter > 0 && !standing.revoked_by_user => State::Changed,
        _ => State::Unapproved,
    })
}

/// Ends a consent whose files have changed, and then gives what is there now. While nothing has
/// changed, this does not open the store.
pub fn notice_change(project: &Project, subject: Subject) -> Result<Option<Consent>> {
    notice_change_unless(project, subject, || Ok(false))
}

/// Like [`notice_change`], but a change that `is_passing` ends nothing.
pub fn notice_change_unless(
    project: &Project,
    subject: Subject,
    is_passing: impl Fn() -> Result<bool>,
) -> Result<Option<Consent>> {
    let ledger = Ledger::of(project, subject);
    let standing = ledger.standing()?;
    if standing.live.is_none() {
        return Ok(None);
    }
    let request = read(project, subject, &standing);
    if fits(&standing, &request) || is_passing()? || !ledger.end(&standing, Event::Changed)? {
        return Ok(None);
    }
    let state = nothing_to_approve(&request).unwrap_or(State::Changed);
    Ok(Some(Consent::new(subject, request, state)))
}

/// Takes an approval back, and says whether there was one.
pub fn revoke(project: &Project, subject: Subject) -> Result<bool> {
    let ledger = Ledger::of(project, subject);
    ledger.end(&ledger.standing()?, Event::Revoked)
}

impl Consent {
    pub(super) fn new(subject: Subject, request: Result<Request, Invalid>, state: State) -> Self {
        let usable = request
            .as_ref()
            .ok()
            .filter(|_| (subject, state) == (Subject::Config, State::Approved));
        let approved = usable.map(|request| Approved::new(request.config.clone(), &request.bundle));
        Self { subject, request, state, approved }
    }

    pub fn subject(&self) -> Subject {
        self.subject
    }

    pub fn state(&self) -> State {
        self.state
    }

    /// Whether there is something for the user to approve.
    pub fn is_due(&self) -> bool {
        matches!(self.state, State::Unapproved | State::Changed)
    }

    pub fn digest(&self) -> Option<String> {
        let request = self.request.as_ref().ok().filter(|request| !request.bundle.is_empty());
        request.map(|request| request.bundle.digest())
    }

    pub fn approved(&self) -> Option<&Approved> {
        self.approved.as_ref()
    }

    pub fn into_approved(self) -> Option<Approved> {
        self.approved
    }

    pub(super) fn into_extensions(self) -> Option<ApprovedExtensions> {
        let is_usable = (self.subject, self.state) == (Subject::Extensions, State::Approved);
        self.request.ok().filter(|_| is_usable).map(|request| ApprovedExtensions(request.bundle))
    }

    /// The place and cause, if the file is invalid.
    pub fn problem(&self) -> Option<String> {
        self.request.as_ref().err().map(Invalid::to_string)
    }

    /// What to call the thing that needs approval.
    pub fn title(&self) -> &'static str {
        let has = |name| {
            self.request.as_ref().is_ok_and(|request| request.bundle.content(name).is_some())
        };
        match self.subject {
            Subject::Extensions => "the set of agent extensions",
            Subject::Config if has(WORKTREE_INCLUDE) && !has(PROJECT_FILE) => WORKTREE_INCLUDE,
            Subject::Config => PROJECT_FILE,
        }
    }

    /// What stays undone for lack of consent, such as `setup` and `dev servers (api, web)`.
    pub fn skipped(&self) -> Vec<String> {
        let (Ok(Request { config, bundle, .. }), true) = (&self.request, self.is_due()) else {
            return Vec::new();
        };
        let setup = &config.setup;
        let copies = !setup.copy.is_empty() || bundle.content(WORKTREE_INCLUDE).is_some();
        let parts = [
            (copies, "copying files".to_owned()),
            (!setup.link.is_empty(), "linking files".to_owned()),
            (!setup.run.is_empty(), "setup".to_owned()),
            (!config.dev.is_empty(), format!("dev servers ({})", text::some_of(config.dev.keys()))),
            (!config.check.run.is_empty(), "check".to_owned()),
            (!config.teardown.run.is_empty(), "teardown".to_owned()),
            (!config.agent.env.allow.is_empty(), "the agent's variables".to_owned()),
            (config.agent.default.is_some(), "the default agent".to_owned()),
            (
                !config.agents.is_empty(),
                format!("custom agents ({})", text::some_of(config.agents.keys())),
            ),
        ];
        parts.into_iter().filter_map(|(is_asked_for, part)| is_asked_for.then_some(part)).collect()
    }

    /// Whether a teardown waits for approval.
    pub fn skips_teardown(&self) -> bool {
        self.is_due()
            && self.request.as_ref().is_ok_and(|request| !request.config.teardown.run.is_empty())
    }

    /// For callers that cannot go on without the file. It is `None` when there is no file.
    pub fn require(&self) -> Result<Option<&Approved>> {
        let review = format!("review it with `{}`", self.subject.command());
        let problem = match (self.problem(), self.state) {
            (Some(problem), _) => {
                Problem::new(problem).fix("correct it with `git tutti config edit`")
            }
            (_, State::Unapproved) => {
                Problem::new(format!("{} is not approved", self.title())).fix(review)
            }
            (_, State::Changed) => {
                Problem::new(format!("{} has changed since you approved it", self.title()))
                    .fix(review)
            }
            _ => return Ok(self.approved()),
        };
        Err(problem.exit(Exit::NeedsApproval).into())
    }

    /// Records the user's yes to the bytes that this value holds, which are those that were shown.
    /// Refuses if the checkout has moved on meanwhile.
    pub fn approve(self, project: &Project) -> Result<Self> {
        let (Ok(request), true) = (&self.request, self.is_due()) else {
            return self.require().map(drop).map(|()| self);
        };
        let unchanged = |now: Self| {
            if now.digest() != self.digest() {
                refuse!("{} changed while you were reviewing it", self.title(); "review it again with `{}`", self.subject.command());
            }
            anyhow::Ok(now)
        };
        unchanged(examine(project, self.subject)?)?;
        Ledger::of(project, self.subject).approve(&request.bundle)?;
        unchanged(examine(project, self.subject)?)
    }
}
