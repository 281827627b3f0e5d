//! Issues. Anyone may have written them.

use anyhow::Result;
use serde::Deserialize;

use super::{GitHub, Remark};

const FIELDS: &str = "number,title,body,url";
/// `gh issue list` stops at 30 unless it is given a limit, and pages up to that.
const NO_LIMIT: &str = "--limit=1000000";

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
        self.query(&["issue", "view", &number.to_string()], &format!("{FIELDS},comments"))
    }

    /// The open issues with this label, oldest first. GitHub's search gives at most 1,000.
    pub fn issues_labelled(&self, label: &str) -> Result<Vec<Issue>> {
        // gh reads the value as CSV.
        let label = format!("--label=\"{}\"", label.replace('"', "\"\""));
        let mut issues: Vec<Issue> =
            self.query(&["issue", "list", "--state=open", NO_LIMIT, &label], FIELDS)?;
        issues.sort_by_key(|issue| issue.number);
        Ok(issues)
    }
}
