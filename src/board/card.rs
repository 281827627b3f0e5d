//! What is stored about a card.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::agent::outside_text;
use crate::base::object_id::Id;
use crate::base::{Problem, text};
use crate::session::Session;

const MAX_TITLE_SIZE: usize = 1 << 10;
const MAX_URL_SIZE: usize = 2 << 10;
/// With the title, it has to fit in an agent's first prompt.
const MAX_BODY_SIZE: usize = 100 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Column {
    Todo,
    Doing,
    Review,
    Done,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    /// The user wrote it.
    Local,
    /// Anyone may have written it.
    Tracker,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Card {
    pub id: u32,
    pub title: String,
    pub body: String,
    pub url: Option<String>,
    pub origin: Origin,
    pub column: Column,
    pub created: Timestamp,
    pub session: Option<String>,
    /// Tells its session from a later one of the same name.
    pub session_id: Option<String>,
    /// The agent's last message.
    pub report: Option<String>,
    /// The agent has finished, and the project's check has not.
    pub checking: bool,
    pub outcome: Option<Outcome>,
    pub approval: Option<Approval>,
    /// Those that later work has ended, oldest first.
    pub earlier_approvals: Vec<Approval>,
}

/// What the agent's work came to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub files: usize,
    pub added: usize,
    pub removed: usize,
    pub check: Check,
    /// The files have changed since the report and the check.
    pub outdated: bool,
    /// The files that the numbers are about.
    pub(super) tree: Id,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "result", rename_all = "kebab-case")]
pub enum Check {
    Passed,
    Failed { code: i32, output: String },
    NotRun { reason: String },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Approval {
    pub by: String,
    pub checkpoint: u32,
    pub time: Timestamp,
}

/// The text of a new card, known to be within the limits.
#[derive(Clone, Debug)]
pub struct Draft {
    title: String,
    body: String,
    url: Option<String>,
    origin: Origin,
}

impl Draft {
    /// The first line of `text` is the title, and the rest the body.
    pub fn local(text: &str) -> Result<Self, Problem> {
        let (title, body) = text.split_once('\n').unwrap_or((text, ""));
        Self::new(title, body, "", Origin::Local)
    }

    pub fn from_tracker(title: &str, body: &str, url: &str) -> Result<Self, Problem> {
        Self::new(title, body, url, Origin::Tracker)
    }

    fn new(title: &str, body: &str, url: &str, origin: Origin) -> Result<Self, Problem> {
        let title = title.split_whitespace().collect::<Vec<_>>().join(" ");
        let body = body.replace("\r\n", "\n").trim_start_matches('\n').trim_end().to_owned();
        let url = url.trim();
        if title.is_empty() {
            return Err(Problem::new("the title is empty").fix("say in a line what is to be done"));
        }
        for (part, text, limit) in [
            ("title", &*title, MAX_TITLE_SIZE),
            ("body", &body, MAX_BODY_SIZE),
            ("url", url, MAX_URL_SIZE),
        ] {
            // Escaped controls take more room, and that is how the agent gets them.
            if text.len() > limit || text::harmless(text).len() > limit {
                let problem = Problem::new(format!("the {part} is over {} KiB", limit >> 10));
                return Err(problem.fix("shorten it, or move the details to a file and name that"));
            }
        }
        Ok(Self { title, body, url: (!url.is_empty()).then(|| url.to_owned()), origin })
    }

    pub(super) fn into_card(self, id: u32) -> Card {
        Card {
            id,
            title: self.title,
            body: self.body,
            url: self.url,
            origin: self.origin,
            column: Column::Todo,
            created: Timestamp::now(),
            session: None,
            session_id: None,
            report: None,
            checking: false,
            outcome: None,
            approval: None,
            earlier_approvals: Vec::new(),
        }
    }
}

impl Card {
    pub fn session_among<'a>(&self, sessions: &'a [Session]) -> Option<&'a Session> {
        sessions.iter().find(|session| self.is_in(session))
    }

    pub fn is_in(&self, session: &Session) -> bool {
        self.session_id.as_ref() == Some(&session.record.id)
    }

    /// Its longer texts under their headings, with what a reviewer wants first.
    pub fn texts(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let output = match self.outcome.as_ref().map(|outcome| &outcome.check) {
            Some(Check::Failed { output, .. }) if self.column != Column::Doing => output,
            _ => "",
        };
        let report = self.report.as_deref().unwrap_or_default();
        let texts = [("Report", report), ("Check output", output), ("Task", &self.body)];
        texts.into_iter().filter(|(_, text)| !text.trim().is_empty())
    }

    pub(super) fn prompt(&self) -> String {
        let text = format!("{}\n\n{}", self.title, self.body).trim_end().to_owned();
        if self.origin == Origin::Local {
            return text;
        }
        // The address is the tracker's to choose too, so it goes inside.
        let text = self.url.as_ref().map_or(text.clone(), |url| format!("{text}\n\n{url}"));
        let marked = outside_text("an issue tracker", &text);
        format!("Work on the issue in card {}.\n\n{marked}", self.id)
    }

    /// An approval lasts only while the card is in `done`.
    pub(super) fn move_to(&mut self, column: Column) {
        self.earlier_approvals.extend(self.approval.take());
        (self.column, self.checking) = (column, false);
    }
}

impl Column {
    pub const ALL: [Self; 4] = [Self::Todo, Self::Doing, Self::Review, Self::Done];
}

impl Outcome {
    /// What someone who approves it should know.
    pub fn caution(&self) -> Option<&'static str> {
        match self.check {
            _ if self.outdated => Some("Its files have changed since the report and the check."),
            Check::Failed { .. } => Some("Its check failed."),
            _ => None,
        }
    }

    pub fn summary(&self) -> String {
        format!("{}, +{} -{}", text::count(self.files, "file"), self.added, self.removed)
    }
}

impl Check {
    pub fn verdict(&self) -> &'static str {
        match self {
            Self::Passed => "check passed",
            Self::Failed { .. } => "check failed",
            Self::NotRun { .. } => "not checked",
        }
    }
}

impl fmt::Display for Check {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Passed => write!(out, "passed"),
            Self::Failed { code, .. } => write!(out, "failed with exit code {code}"),
            Self::NotRun { reason } => write!(out, "not run: {reason}"),
        }
    }
}

impl fmt::Display for Approval {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let time = self.time.to_zoned_datetime(jiff::tz::TimeZone::system());
        write!(out, "checkpoint {} by {} on {}", self.checkpoint, self.by, time.strftime("%F"))
    }
}

impl fmt::Display for Column {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(out)
    }
}
