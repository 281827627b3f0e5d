//! `git tutti pr`

use anyhow::Result;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::push;
use crate::base::text;
use crate::cli::console;
use crate::cli::sessions::Pick;
use crate::forge::PullRequest;
use crate::ship::{self, PullRequestDraft};

/// Push the session and open a pull request on GitHub, through your gh login
///
/// If the session has one already, this pushes any new commits and shows it.
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    pick: Pick,
    /// [default: the first line of the prompt]
    #[arg(short, long, allow_hyphen_values = true)]
    title: Option<String>,
    /// [default: the agent's last report]
    #[arg(short, long, allow_hyphen_values = true)]
    body: Option<String>,
    /// The branch to merge into [default: the session's base]
    #[arg(long, value_name = "BRANCH")]
    base: Option<String>,
    /// Open it as a draft [default: pr.draft in your config]
    #[arg(short, long)]
    draft: bool,
    /// Open it as ready for review
    #[arg(long, overrides_with = "draft")]
    no_draft: bool,
    #[command(flatten)]
    push: push::Flags,
    /// Print the pull request as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let Arguments { pick, title, body, base, draft, no_draft, push, json } = arguments;
    let session = pick.session()?;
    let (draft, push) = ((draft || no_draft).then_some(draft), push.request(&session)?);
    let wanted = PullRequestDraft { title, body, draft, base, push };
    let opened = ship::open_pull_request(&session, &wanted, &console::notice)?;
    if let Some(pushed) = opened.pushed.filter(|pushed| pushed.changed) {
        console::notice(&push::describe(&pushed));
    }
    let pull_request = opened.pull_request;
    if !opened.created && (wanted.title.is_some() || wanted.body.is_some() || draft.is_some()) {
        console::notice(
            "the pull request is left as it is; change it with `gh pr edit` or `gh pr ready`",
        );
    }
    if json {
        let mut value = as_json(&pull_request);
        value["created"] = opened.created.into();
        return console::print_json(&value);
    }
    let (number, title) = (pull_request.number, text::visible(&pull_request.title));
    console::print(match opened.created {
        true => format!(
            "Opened {}pull request #{number}: {title}",
            if pull_request.draft { "draft " } else { "" }
        ),
        false => format!("Pull request {} exists already: {title}", describe(&pull_request)),
    })?;
    console::print(text::visible(&pull_request.url))
}

/// `#12 (draft, checks passing)`.
pub fn describe(pull_request: &PullRequest) -> String {
    let checks = if pull_request.checks.is_empty() { "" } else { "checks " };
    let (standing, state) = (pull_request.standing(), pull_request.checks_state().describe());
    format!("#{} ({standing}, {checks}{state})", pull_request.number)
}

pub fn serialize<S: Serializer>(known: &Option<PullRequest>, out: S) -> Result<S::Ok, S::Error> {
    known.as_ref().map(as_json).serialize(out)
}

fn as_json(pull_request: &PullRequest) -> Value {
    let mut value = json!(pull_request);
    value["checks_state"] = json!(pull_request.checks_state());
    value
}
