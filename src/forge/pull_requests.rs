//! Finding, reading and opening pull requests.

use anyhow::{Context, Result};
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::GitHub;
use super::checks::{self, Check, ChecksState};

const FIELDS: &str = "number,url,title,state,isDraft,baseRefName,headRefName,headRefOid,\
                      headRepository,headRepositoryOwner,statusCheckRollup";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PullRequest {
    pub number: u64,
    pub url: String,
    pub title: String,
    pub state: PullRequestState,
    pub draft: bool,
    pub base_branch: String,
    pub head_branch: String,
    pub head_commit: String,
    /// The owner and name of the repository that holds the branch, unless that was deleted.
    pub head_repository: Option<(String, String)>,
    pub checks: Vec<Check>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PullRequestState {
    #[serde(alias = "OPEN")]
    Open,
    #[serde(alias = "CLOSED")]
    Closed,
    #[serde(alias = "MERGED")]
    Merged,
}

pub struct NewPullRequest<'a> {
    pub base_branch: &'a str,
    /// Already pushed to `origin`.
    pub head_branch: &'a str,
    pub title: &'a str,
    pub body: &'a str,
    pub draft: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Viewed {
    number: u64,
    url: String,
    title: String,
    state: PullRequestState,
    is_draft: bool,
    base_ref_name: String,
    head_ref_name: String,
    head_ref_oid: String,
    head_repository: Option<Named>,
    head_repository_owner: Option<Named>,
    status_check_rollup: Option<Vec<checks::Reported>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Listed {
    number: u64,
    head_repository_owner: Option<Named>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Named {
    name: String,
    login: String,
}

impl PullRequest {
    pub fn checks_state(&self) -> ChecksState {
        self.checks.iter().map(|check| check.state).max().unwrap_or(ChecksState::None)
    }

    pub fn is_open(&self) -> bool {
        self.state == PullRequestState::Open
    }

    /// "draft", "open", "closed" or "merged".
    pub fn standing(&self) -> &'static str {
        match self.state {
            PullRequestState::Open if self.draft => "draft",
            PullRequestState::Open => "open",
            PullRequestState::Closed => "closed",
            PullRequestState::Merged => "merged",
        }
    }
}

impl GitHub {
    pub fn pull_request(&self, number: u64) -> Result<PullRequest> {
        let viewed: Viewed = self.query(&["pr", "view", &number.to_string()], FIELDS)?;
        let head_repository = viewed.head_repository_owner.zip(viewed.head_repository);
        Ok(PullRequest {
            number: viewed.number,
            url: viewed.url,
            title: viewed.title,
            state: viewed.state,
            draft: viewed.is_draft,
            base_branch: viewed.base_ref_name,
            head_branch: viewed.head_ref_name,
            head_commit: viewed.head_ref_oid,
            head_repository: head_repository
                .map(|(owner, repository)| (owner.login, repository.name))
                .filter(|(owner, name)| !owner.is_empty() && !name.is_empty()),
            checks: checks::latest(viewed.status_check_rollup.unwrap_or_default()),
        })
    }

    /// The open pull request from this branch of `origin`. Other people's forks may use the name too.
    pub fn open_pull_request_from(&self, branch: &str) -> Result<Option<PullRequest>> {
        let list = ["pr", "list", "--state=open", "--limit=1000", &format!("--head={branch}")];
        let listed: Vec<Listed> = self.query(&list, "number,headRepositoryOwner")?;
        let is_ours = |owner: &Named| owner.login.eq_ignore_ascii_case(&self.origin.owner);
        let ours = listed.iter().find(|found| found.head_repository_owner.iter().any(is_ours));
        // Only `pr view` pages through the checks.
        ours.map(|found| self.pull_request(found.number)).transpose()
    }

    pub fn create_pull_request(&self, new: &NewPullRequest) -> Result<PullRequest> {
        let is_fork = self.origin.owner != self.repository.owner;
        let owner = if is_fork { format!("{}:", self.origin.owner) } else { String::new() };
        let args = [
            "pr",
            "create",
            &self.repository.flag(),
            &format!("--base={}", new.base_branch),
            &format!("--head={owner}{}", new.head_branch),
            &format!("--title={}", new.title),
            &format!("--draft={}", new.draft),
            "--body-file=-",
        ];
        let printed = self.run(&args, new.body)?;
        let url = printed.trim().to_str_lossy();
        let number = url.rsplit_once("/pull/").and_then(|(_, number)| number.parse().ok());
        self.pull_request(number.with_context(|| format!("gh printed no pull request: {url}"))?)
    }
}
