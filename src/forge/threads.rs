//! What reviewers wrote on a pull request.

use anyhow::{Context, Result};
use serde::Deserialize;

use super::GitHub;

/// `gh pr view` has no field for threads.
const THREADS: &str = "query ReviewThreads($owner: String!, $name: String!, $number: Int!, $endCursor: String) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      reviewThreads(first: 100, after: $endCursor) {
        pageInfo { hasNextPage endCursor }
        nodes {
          isResolved isOutdated path line originalLine diffSide
          comments(first: 100) { totalCount nodes { author { login } body diffHunk isMinimized state } }
        }
      }
    }
  }
}";

#[derive(Debug, Deserialize)]
pub struct Discussion {
    /// The summaries that came with reviews.
    pub reviews: Vec<Remark>,
    /// The conversation that is on no line.
    pub comments: Vec<Remark>,
    /// The threads on lines that nobody has resolved.
    #[serde(skip)]
    pub threads: Vec<Thread>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Remark {
    author: Option<Author>,
    pub body: String,
    /// In a thread, the diff up to the line that it is about.
    pub diff_hunk: String,
    is_minimized: bool,
    state: String,
}

#[derive(Clone, Debug, Deserialize)]
struct Author {
    login: String,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Thread {
    pub path: String,
    pub is_outdated: bool,
    is_resolved: bool,
    line: Option<u32>,
    original_line: Option<u32>,
    diff_side: String,
    comments: Replies,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Replies {
    total_count: usize,
    nodes: Vec<Remark>,
}

impl Remark {
    /// GitHub calls a deleted account "ghost".
    pub fn author(&self) -> &str {
        let login = self.author.as_ref().map(|author| author.login.as_str());
        login.filter(|login| !login.is_empty()).unwrap_or("ghost")
    }

    /// Not empty, hidden by a maintainer, dismissed, or part of a review that is still a draft.
    pub fn stands(&self) -> bool {
        !self.body.trim().is_empty()
            && !self.is_minimized
            && !["PENDING", "DISMISSED"].contains(&self.state.as_str())
    }
}

impl Thread {
    /// `None` for a thread on the whole file.
    pub fn line(&self) -> Option<u32> {
        self.line.or(self.original_line)
    }

    pub fn is_on_old_side(&self) -> bool {
        self.diff_side == "LEFT"
    }

    pub fn remarks(&self) -> impl Iterator<Item = &Remark> {
        self.comments.nodes.iter().filter(|remark| remark.stands())
    }

    /// How many replies lie beyond the first hundred.
    pub fn unfetched(&self) -> usize {
        self.comments.total_count.saturating_sub(self.comments.nodes.len())
    }
}

impl GitHub {
    pub fn discussion(&self, number: u64) -> Result<Discussion> {
        let mut discussion: Discussion =
            self.query(&["pr", "view", &number.to_string()], "reviews,comments")?;
        discussion.reviews.retain(Remark::stands);
        discussion.comments.retain(Remark::stands);
        for page in self.pages(THREADS, &format!("--field=number={number}"))? {
            let threads = &page["pullRequest"]["reviewThreads"]["nodes"];
            let threads = Vec::<Thread>::deserialize(threads);
            discussion.threads.extend(threads.context("GitHub sent threads of an unknown shape")?);
        }
        discussion
            .threads
            .retain(|thread| !thread.is_resolved && thread.remarks().next().is_some());
        Ok(discussion)
    }
}
