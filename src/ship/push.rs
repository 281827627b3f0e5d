//! Pushing a session's branch, from the main checkout and with the user's credentials.

use anyhow::Result;
use bstr::ByteSlice;
use gix::ObjectId;

use super::tracking::Shipped;
use super::{base, branch, lfs, signing};
use crate::base::object_id::Id;
use crate::base::{Notify, Problem, progress, text};
use crate::forge::{GitHub, asking};
use crate::refuse;
use crate::session::Session;

const ORIGIN: &str = "origin";

#[derive(Clone, Debug, Default)]
pub struct PushRequest {
    /// Replaces what the session pushed before, but never a commit that it has not seen.
    pub force: bool,
    /// Signs the unsigned commits first.
    pub sign: bool,
    /// Allows commits that add files that setup copied.
    pub with_copied_files: bool,
}

#[derive(Clone, Debug)]
pub struct Pushed {
    /// `origin`, or the `owner/name` of a pull request's fork.
    pub remote: String,
    pub branch: String,
    pub commit: ObjectId,
    /// False if the remote had it all.
    pub changed: bool,
}

/// Where a session's branch goes.
pub(super) struct Destination {
    /// A remote's name or an address.
    pub remote: String,
    title: String,
    pub branch: String,
}

impl Destination {
    pub fn of(session: &Session) -> Result<Self> {
        let project = &session.project;
        if project.git_config()?.get("remote.origin.url").is_none() {
            refuse!("this repository has no remote called origin";
                "add one with `git remote add origin URL`, or land the work here with `git tutti merge`");
        }
        let Some(number) = branch::fork_pull_request(session) else {
            let branch = branch::name_on_origin(session);
            return Ok(Self { remote: ORIGIN.into(), title: ORIGIN.into(), branch });
        };
        let github = GitHub::of(project)?;
        let pull_request = asking(|| github.pull_request(number))?;
        let Some((owner, name)) = pull_request.head_repository else {
            refuse!("the fork behind pull request #{number} has been deleted";
                "push under a name of your own with `git push origin {}`", session.branch());
        };
        let (remote, title) = (github.origin.address_of(&owner, &name), format!("{owner}/{name}"));
        Ok(Self { remote, title, branch: pull_request.head_branch })
    }
}

pub fn push(session: &Session, request: &PushRequest, notify: Notify) -> Result<Pushed> {
    let (project, to) = (&session.project, Destination::of(session)?);
    let (mut tip, remote_tip) =
        (branch::checked_out_tip(session)?, Shipped::read(session)?.remote_tip);
    let has_commits = branch::is_continued(session)
        || remote_tip.is_some()
        || !branch::own_commits(session, tip, &[])?.is_empty();
    branch::mention_uncommitted(session, has_commits, notify)?;
    let unpushed = signing::unpushed(session, tip)?;
    if !request.with_copied_files {
        branch::refuse_provided_files(session, &unpushed)?;
    }
    if request.sign {
        tip = signing::sign(session, tip, &unpushed).map_err(|error| {
            Problem::new(format!("cannot sign the commits, so nothing was pushed: {error:#}"))
                .fix("check `user.signingKey` in your git config, or push them with --no-sign")
        })?;
    }
    lfs::push(session, &to.remote, tip)?;

    let there = format!("refs/heads/{}", to.branch);
    let expected = remote_tip.map_or_else(|| as_continued(session, &to), |id| Ok(Some(id.0)))?;
    let lease = format!(
        "--force-with-lease={there}{}",
        expected.map_or(String::new(), |id| format!(":{id}"))
    );
    let push = project.git(["push", "--porcelain", "--no-follow-tags", "--recurse-submodules=no"]);
    let push = push.args(request.force.then_some(lease)).args([
        "--",
        &to.remote,
        &format!("{tip}:{there}"),
    ]);
    progress::announce(&format!("pushing {} to {}", to.branch, to.title));
    let outcome = push.outcome()?;
    let verdict = outcome.stdout.lines().find(|line| line.contains(&b'\t')).unwrap_or_default();
    if !outcome.status.success() {
        if verdict.contains_str("[rejected]") && expected.is_none() {
            refuse!("origin rejected the push: it has a branch {} that session {} did not push", text::visible(&to.branch), session.name();
                "look at it after `git fetch`; to replace it then, add --force");
        }
        return Err(rejection(session, &to, verdict, &outcome.stderr).into());
    }
    Shipped::change(session, |shipped| shipped.remote_tip = Some(Id(tip)))?;
    for (key, value) in [("remote", &to.remote), ("merge", &there)] {
        let key = format!("branch.{}.{key}", session.branch());
        if project.git_config()?.get(&key) != Some(value.as_bytes()) {
            project.git(["config", "--local", &key, value]).run()?;
        }
    }
    Ok(Pushed {
        remote: to.title,
        branch: to.branch,
        commit: tip,
        changed: !verdict.starts_with(b"="),
    })
}

/// What the remote branch held when the session took it over. The remote-tracking branch says that
/// only as long as no fetch has moved it on.
fn as_continued(session: &Session, to: &Destination) -> Result<Option<ObjectId>> {
    let (project, start) = (&session.project, session.record.base);
    let tracked = base::tip(project, &format!("refs/remotes/{ORIGIN}/{}", to.branch))?;
    Ok(match tracked.filter(|_| to.remote == ORIGIN) {
        _ if !branch::is_continued(session) => None,
        Some(tracked) if project.is_ancestor(tracked, &start.to_string())? => Some(tracked),
        None if to.remote == ORIGIN => None,
        _ => Some(start),
    })
}

/// `verdict` is the line of `--porcelain` output, which git does not translate.
fn rejection(session: &Session, to: &Destination, verdict: &[u8], stderr: &[u8]) -> Problem {
    let (name, remote, branch) = (session.name(), &to.title, text::visible(&to.branch));
    let said = stderr.trim().as_bstr();
    if verdict.contains_str("(stale info)") {
        Problem::new(format!("{branch} on {remote} has commits that session {name} has never had, so it was not replaced"))
            .fix(format!("take them in with `git tutti sync -s {name}`"))
    } else if verdict.contains_str("[rejected]") {
        Problem::new(format!("{remote} rejected the push: its {branch} has commits that session {name} lacks"))
            .fix(format!("take them in with `git tutti sync -s {name}`, or, if the session rewrote them, replace them with `git tutti push -s {name} --force`"))
    } else if verdict.contains_str("[remote rejected]") {
        Problem::new(format!("{remote} rejected the push to {branch}:\n{said}"))
            .fix("do what the remote asks for, then push again")
    } else {
        Problem::new(format!("cannot push to {remote}:\n{said}")).fix(
            "check your access with `git ls-remote origin`, and your pre-push hook if you have one",
        )
    }
}
