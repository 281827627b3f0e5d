//! What the user is shown before approving, as data for any screen. All text in it is escaped.

mod config;
mod details;
mod extensions;

use std::collections::HashMap;

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;

pub use details::diff;

use super::approved::Request;
use super::bundle::Bundle;
use super::ledger::{self, Event, Ledger};
use super::{Consent, Subject};
use crate::base::text;
use crate::config::{PROJECT_FILE, ProjectConfig};
use crate::repo::Project;
use crate::store::Store;

#[derive(Clone, Debug, Serialize)]
pub struct Review {
    pub title: String,
    /// How this compares with earlier approvals, in a sentence.
    pub remark: Option<String>,
    pub sections: Vec<Section>,
    pub digest: String,
    #[serde(skip)]
    now: Bundle,
    #[serde(skip)]
    before: Option<Bundle>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Section {
    pub title: String,
    pub lines: Vec<Line>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Line {
    pub mark: Mark,
    /// What kind of thing this is, such as `run` or `copy`.
    pub label: String,
    /// One row for each line of the value. Wrap them; never cut them short.
    pub rows: Vec<String>,
    pub note: Option<String>,
    /// Whether the note deserves a second look.
    pub is_warning: bool,
    /// Finds the same line in an earlier review.
    #[serde(skip)]
    identity: String,
    /// Counts when comparing, and is not shown.
    #[serde(skip)]
    hidden: Vec<u8>,
}

/// How a line differs from what was last approved. A first review has only `Same`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Mark {
    Same,
    New,
    Changed,
    Removed,
}

impl Consent {
    /// `None` if there is nothing valid to review.
    pub fn review(&self, project: &Project) -> Result<Option<Review>> {
        let (Ok(request), Some(digest)) = (&self.request, self.digest()) else { return Ok(None) };
        let mut review = Review {
            title: format!("{} in {}", self.title(), text::path(&project.root)),
            remark: None,
            sections: sections(self.subject, request),
            digest,
            now: request.bundle.clone(),
            before: None,
        };
        let Some(store) = Store::open(project)? else { return Ok(Some(review)) };
        let ledger = Ledger::of(project, self.subject);
        let approvals: Vec<_> = ledger
            .history(&store)?
            .filter(|entry| entry.note.record.event == Event::Approved)
            .collect();
        let Some(last) = approvals.first() else { return Ok(Some(review)) };
        review.before = ledger::bundle_of(&store, last);
        if let Some(before) = &review.before {
            let parsed = before
                .content(PROJECT_FILE)
                .and_then(|text| ProjectConfig::parse(text).ok())
                .unwrap_or_default();
            let earlier =
                Request { bundle: before.clone(), config: parsed.config, ignored: parsed.ignored };
            mark(&mut review.sections, sections(self.subject, &earlier));
        }
        let since = date(last.note.record.time);
        review.remark =
            Some(match approvals.iter().find(|entry| entry.note.record.digest == review.digest) {
                Some(same) => {
                    format!("You approved exactly this on {}.", date(same.note.record.time))
                }
                None if review.differs_only_in_layout() => {
                    format!("Only comments and layout changed since you approved it on {since}.")
                }
                None => format!("It has changed since you approved it on {since}."),
            });
        Ok(Some(review))
    }
}

impl Review {
    fn differs_only_in_layout(&self) -> bool {
        let Some(before) = &self.before else { return false };
        let meaning = |bundle: &Bundle| {
            let text = bundle.content(PROJECT_FILE)?;
            // The order of variables matters, and only the parsed config keeps it.
            let in_order = serde_json::to_string(&ProjectConfig::parse(text).ok()?.config).ok()?;
            Some((in_order, crate::config::document(PROJECT_FILE, text).ok()?))
        };
        before.differences(&self.now) == [PROJECT_FILE.into()]
            && meaning(before).is_some()
            && meaning(before) == meaning(&self.now)
    }
}

fn sections(subject: Subject, request: &Request) -> Vec<Section> {
    let mut sections = match subject {
        Subject::Config => config::sections(request),
        Subject::Extensions => extensions::sections(&request.bundle),
    };
    sections.retain(|section| !section.lines.is_empty());
    sections
}

/// Marks what is new or changed, and puts back what was removed.
fn mark(sections: &mut Vec<Section>, earlier: Vec<Section>) {
    sections
        .iter_mut()
        .flat_map(|section| &mut section.lines)
        .for_each(|line| line.mark = Mark::New);
    let positions: HashMap<String, usize> =
        sections.iter().map(|section| section.title.clone()).zip(0..).collect();
    for Section { title, lines } in earlier {
        let position = positions.get(&title).copied().unwrap_or_else(|| {
            sections.push(Section { title, lines: Vec::new() });
            sections.len() - 1
        });
        let now = &mut sections[position].lines;
        let identities: HashMap<String, usize> =
            now.iter().map(|line| line.identity.clone()).zip(0..).collect();
        for old in lines {
            match identities.get(&old.identity).map(|position| &mut now[*position]) {
                Some(line)
                    if (&line.rows, &line.note, &line.hidden)
                        == (&old.rows, &old.note, &old.hidden) =>
                {
                    line.mark = Mark::Same
                }
                Some(line) => line.mark = Mark::Changed,
                None => {
                    now.push(Line { mark: Mark::Removed, note: None, is_warning: false, ..old })
                }
            }
        }
    }
}

fn date(time: Timestamp) -> String {
    time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d").to_string()
}

impl Section {
    fn new(title: &str, lines: impl IntoIterator<Item = Line>) -> Self {
        Self { title: text::visible(title), lines: lines.into_iter().collect() }
    }
}

impl Line {
    /// One of several with this label. With another value it is another line.
    fn item(label: &str, value: impl AsRef<[u8]>) -> Self {
        let rows = vec![text::visible(value)];
        let identity = format!("{label} {}", rows[0]);
        Self {
            mark: Mark::Same,
            label: label.to_owned(),
            rows,
            note: None,
            is_warning: false,
            identity,
            hidden: Vec::new(),
        }
    }

    /// The only one with this label. With another value it has changed.
    fn single(label: &str, value: &str) -> Self {
        Self { identity: label.to_owned(), ..Self::item(label, "").showing(value) }
    }

    fn showing(self, value: &str) -> Self {
        Self { rows: value.trim_end_matches('\n').split('\n').map(text::visible).collect(), ..self }
    }

    fn note(self, note: &str) -> Self {
        let note = text::visible(note);
        Self {
            note: Some(self.note.map_or(note.clone(), |earlier| format!("{earlier}; {note}"))),
            ..self
        }
    }

    fn warning(self, warning: &str) -> Self {
        Self { is_warning: true, ..self.note(warning) }
    }

    fn hiding(self, hidden: impl Into<Vec<u8>>) -> Self {
        Self { hidden: hidden.into(), ..self }
    }

    fn file(file: &super::Covered) -> Self {
        Self::item("file", &file.path)
            .hiding([&[u8::from(file.executable)], file.content.as_slice()].concat())
    }
}
