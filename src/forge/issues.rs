//! Issues. Anyone may have written them.

use anyhow::{Context, Result};
use serde::Deserialize;

use super::{GitHub, Remark};
use crate::base::text;
use crate::refuse;

/// `gh issue list` would put the label into a search, where a comma in it means "or".
const LABELLED: &str =
    "query LabelledIssues($owner: String!, $name: String!, $label: String!, $endCursor: String) {
  repository(owner: $owner, name: $name) {
    label(name: $label) {
      issues(states: OPEN, first: 100, after: $endCursor) {
        pageInfo { hasNextPage endCursor }
        nodes { number title body url }
      }
    }
  }
}";

#[derive(Clone, Debug, Deserialize)]
pub struct Issue {
    pub number: u64,
    pub title: String,
    pub body: String,
    pub url: String,
    /// Only [`GitHub::issue`] fetches these.
    #[serde(default)]
    pub comments: Vec<Remark>,
}

impl GitHub {
    pub fn issue(&self, number: u64) -> Result<Issue> {
        self.query(&["issue", "view", &number.to_string()], "number,title,body,url,comments")
    }

    /// The open issues with this label, oldest first.
    pub fn issues_labelled(&self, label: &str) -> Result<Vec<Issue>> {
        let mut issues = Vec::new();
        for page in self.pages(LABELLED, &format!("--raw-field=label={label}"))? {
            if page["label"].is_null() {
                refuse!("{} has no label `{}`", self.repository, text::visible(label);
                    "list its labels with `gh label list`");
            }
            let found = Vec::<Issue>::deserialize(&page["label"]["issues"]["nodes"]);
            issues.extend(found.context("GitHub sent issues of an unknown shape")?);
        }
        issues.sort_by_key(|issue| issue.number);
        Ok(issues)
    }
}
