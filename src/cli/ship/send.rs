//! `git tutti send`

use std::io::Read;
use std::process::ExitCode;

use anyhow::Result;

use crate::base::text;
use crate::cli::console;
use crate::cli::sessions::{Pick, wait};
use crate::refuse;
use crate::session::{Delivery, MAX_MESSAGE_SIZE};
use crate::ship::{self, Feedback, Sent};

/// Give the agent its next message: your text, your comments, or what GitHub says
///
/// With nothing else to send, this sends your line comments. The message waits while the agent
/// works, and resumes an agent that is stopped.
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    pick: Pick,
    /// The message; `-` reads it from standard input
    #[arg(allow_hyphen_values = true)]
    text: Option<String>,
    /// Add your unsent line comments
    #[arg(long)]
    comments: bool,
    /// Add the logs of the pull request's failing checks
    #[arg(long)]
    checks: bool,
    /// Add the pull request's reviews and unresolved threads
    #[arg(long)]
    pr_comments: bool,
    /// Add a GitHub issue and its comments
    #[arg(long, value_name = "N")]
    issue: Vec<u64>,
    /// Wait for the turn to end, and print the agent's answer
    #[arg(short, long)]
    wait: bool,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let Arguments { pick, text, comments, checks, pr_comments, issue, wait } = arguments;
    let session = pick.session()?;
    let has_more = comments || checks || pr_comments || !issue.is_empty();
    let text = match text {
        Some(text) if text == "-" => Some(read_input()?),
        Some(text) if is_mistyped_flag(&text) => {
            refuse!("`{}` is not an option of send", text::visible(&text);
                "see `git tutti send -h`; to send that very text, pipe it to `git tutti send -`")
        }
        text => text,
    };
    let comments = comments || (text.is_none() && !has_more);
    let feedback =
        Feedback { text, comments, checks, pull_request_comments: pr_comments, issues: issue };
    let Some(sent) = ship::send(&session, &feedback, &console::notice)? else {
        refuse!("nothing to send: session {} has no comments that are not sent or on their way", session.name();
            "give a message, or `-` for standard input, or add a comment with `git tutti comment PATH:LINE TEXT`");
    };
    if wait {
        return wait::for_answers(&[session]);
    }
    console::print(describe(sent, session.name()))?;
    Ok(ExitCode::SUCCESS)
}

/// A message may start with a dash, as a list does, but is then a number or more than one word.
fn is_mistyped_flag(text: &str) -> bool {
    text.starts_with('-') && text.parse::<f64>().is_err() && !text.contains(char::is_whitespace)
}

/// Reads just past the limit, which is enough for the message to be refused.
fn read_input() -> Result<String> {
    let mut bytes = Vec::new();
    std::io::stdin().take(MAX_MESSAGE_SIZE as u64 + 4).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned())
}

fn describe(sent: Sent, session: &str) -> String {
    let what = if sent.comments == 0 {
        "the message".into()
    } else {
        text::count(sent.comments, "comment")
    };
    match sent.delivery {
        Delivery::Delivered => format!("Delivered {what} to {session}."),
        Delivery::Queued => {
            format!("Queued {what}: the agent of {session} gets that once it is free.")
        }
    }
}
