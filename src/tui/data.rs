//! What the screens show, and how each part of it is read.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use super::diff::Document;
use crate::agent;
use crate::board::{self, Listed};
use crate::checkpoint::Details;
use crate::config::UserConfig;
use crate::repo::{Place, Project};
use crate::review::Comment;
use crate::session::{Session, State, Status};
use crate::ship::{self, Overview, Range};
use crate::trust::review::{Review, Section};
use crate::trust::{self, Consent, Subject};

pub struct Data {
    pub listing: Listing,
    /// The name of the session that the screens are about.
    pub selected: Option<String>,
    /// By session name, like the next two.
    pub overviews: HashMap<String, Overview>,
    pub checkpoints: HashMap<String, Vec<Details>>,
    pub preview: Option<(String, Box<vt100::Screen>)>,
    pub setup: Setup,
}

/// What takes no subprocess to read.
pub struct Listing {
    pub project: Project,
    /// Those that need the user first.
    pub sessions: Vec<Entry>,
    pub cards: Vec<Listed>,
}

pub struct Entry {
    pub session: Session,
    pub status: Status,
}

#[derive(Default)]
pub struct Setup {
    pub requests: Vec<Request>,
    /// Those that are installed, with the default first.
    pub agents: Vec<String>,
}

/// Something that the repository asks to run.
pub struct Request {
    pub consent: Consent,
    pub review: Option<Review>,
    pub files: Vec<Section>,
}

/// Which diff a screen shows: a session's name, and a range of its work.
pub type DiffKey = (String, Range);

pub struct LoadedDiff {
    pub document: Arc<Document>,
    pub comments: Vec<Comment>,
}

impl Data {
    pub fn entry(&self, name: &str) -> Option<&Entry> {
        self.listing.sessions.iter().find(|entry| entry.session.name() == name)
    }

    pub fn current(&self) -> Option<&Entry> {
        self.entry(self.selected.as_ref()?)
    }

    pub fn card_of(&self, session: &Session) -> Option<&Listed> {
        self.listing.cards.iter().find(|listed| listed.card.is_in(session))
    }
}

impl Listing {
    /// The project is found anew each time, as it keeps the git config that it first read.
    pub fn read(root: &Path) -> Result<Self> {
        let project = Place::of(root)?.project;
        let all = Session::all(&project)?;
        let cards = board::list(&project, &all)?;
        let entry = |session: Session| Ok(Entry { status: session.status()?, session });
        let mut sessions = all.into_iter().rev().map(entry).collect::<Result<Vec<_>>>()?;
        sessions.sort_by_key(|entry| match entry.status.state {
            State::NeedsYou => 0,
            State::Failed | State::Missing => 1,
            // One rank, so that the list does not shuffle at every turn.
            State::Idle | State::Working | State::Starting => 2,
            State::Stopped => 3,
            State::Archived => 4,
        });
        Ok(Self { project, sessions, cards })
    }
}

impl Setup {
    pub fn read(project: &Project) -> Result<Self> {
        let mut requests = Vec::new();
        for subject in Subject::ALL {
            let consent = trust::examine(project, subject)?;
            let review = consent.review(project)?;
            let files = review.as_ref().map(Review::details).unwrap_or_default();
            if subject == Subject::Config || consent.state() != trust::State::Absent {
                requests.push(Request { consent, review, files });
            }
        }
        let (approved, user) = (requests[0].consent.approved(), UserConfig::load(project)?);
        let choose = |name: Option<&str>| agent::choose(name, approved, &user, &|_| {});
        let mut agents = vec![choose(None)?.name().to_owned()];
        for name in agent::known_agents(approved, &user) {
            if !agents.contains(&name) && choose(Some(&name)).is_ok() {
                agents.push(name);
            }
        }
        Ok(Self { requests, agents })
    }
}

impl LoadedDiff {
    /// `shown` is kept if the files are the same, and with it its colours.
    pub fn read(session: &Session, range: Range, shown: Option<Arc<Document>>) -> Result<Self> {
        let diff = ship::diff(session, range)?;
        let comments =
            if range == Range::Base { ship::comments(session)?.placed(&diff)? } else { Vec::new() };
        let is_same = |shown: &Arc<Document>| {
            shown.diff.files == diff.files && shown.diff.left_out == diff.left_out
        };
        let document = match shown.filter(is_same) {
            Some(document) => document,
            None => Arc::new(Document::read(diff)?),
        };
        Ok(Self { document, comments })
    }
}
