//! Starting a session on someone's pull request.

use anyhow::Result;

use super::base::tip;
use super::fetch::{fetch, fetch_commit};
use crate::base::Notify;
use crate::forge::{GitHub, asking};
use crate::repo::Project;
use crate::session::Base;

/// Fetches a pull request as the start of a session. Its files count as a stranger's.
pub fn pull_request_base(project: &Project, number: u64, notify: Notify) -> Result<Base> {
    let github = GitHub::of(project)?;
    let (pull_request, remote) = (asking(|| github.pull_request(number))?, &github.remote);
    if !pull_request.is_open() {
        notify(&format!("pull request #{number} is {}", pull_request.standing()));
    }
    fetch(project, remote)?;
    let commit = fetch_commit(project, remote, &format!("refs/pull/{number}/head"))?;
    let base_branch = format!("refs/remotes/{remote}/{}", pull_request.base_branch);
    let origin = &github.origin;
    let is_on_origin = pull_request.head_repository.is_some_and(|(owner, name)| {
        owner.eq_ignore_ascii_case(&origin.owner) && name.eq_ignore_ascii_case(&origin.name)
    });
    Ok(Base::Foreign {
        commit,
        base_branch: tip(project, &base_branch)?.map(|_| base_branch),
        push_as: is_on_origin.then_some(pull_request.head_branch),
        pull_request: Some(number),
    })
}
