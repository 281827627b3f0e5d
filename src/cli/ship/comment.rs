//! `git tutti comment` and `comments`

use std::ffi::OsString;
use std::ops::RangeInclusive;

use anyhow::Result;
use bstr::ByteSlice;

use crate::base::bytes::Bytes;
use crate::base::{Exit, Problem, text};
use crate::cli::console::{self, ATTENTION, BOLD, DIM};
use crate::cli::sessions::{self, Pick};
use crate::review::{Comment, Side};
use crate::ship::{self, Range};

const QUOTED_LINES: usize = 6;

/// Comment on lines of the diff
///
/// Comments wait until `git tutti send` gives them to the agent, all in one message.
#[derive(clap::Args)]
pub struct Add {
    #[command(flatten)]
    pick: Pick,
    /// The lines, as in src/app.js:12 or src/app.js:12-20
    #[arg(value_name = "PATH:LINE[-LINE]")]
    place: OsString,
    /// What to tell the agent about them
    #[arg(allow_hyphen_values = true)]
    text: String,
    /// The numbers are those of the old side, such as of removed lines
    #[arg(long)]
    old: bool,
}

/// List, edit or delete comments
#[derive(clap::Args)]
pub struct Manage {
    #[command(flatten)]
    pick: Pick,
    /// Print them as JSON
    #[arg(long)]
    json: bool,
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Reword a comment; if it was sent, it will be sent again
    Edit {
        #[command(flatten)]
        pick: Pick,
        /// The comment's number
        id: u32,
        /// Its new text
        #[arg(allow_hyphen_values = true)]
        text: String,
    },
    /// Delete comments
    Delete {
        #[command(flatten)]
        pick: Pick,
        /// The comments' numbers
        #[arg(required = true, value_name = "ID")]
        ids: Vec<u32>,
    },
}

pub fn add(arguments: &Add) -> Result<()> {
    let given = Bytes::from(arguments.place.clone());
    let Some((path, lines)) = parse_place(&given) else {
        let problem = Problem::new(format!("`{}` names no lines", text::visible(&given)));
        return Err(problem
            .fix("write PATH:LINE or PATH:FIRST-LAST, as in src/app.js:12-20")
            .exit(Exit::Usage)
            .into());
    };
    let (session, place) = arguments.pick.with_place()?;
    let path = sessions::paths(&session, &place, &[path.path().into()])?.concat();
    let (diff, side) =
        (ship::diff(&session, Range::Base)?, if arguments.old { Side::Old } else { Side::New });
    let id = ship::comments(&session)?.add(&diff, &path, side, lines, &arguments.text)?;
    console::print(format!(
        "Added comment {id}. `git tutti send` gives your comments to the agent."
    ))
}

fn parse_place(place: &[u8]) -> Option<(Bytes, RangeInclusive<u32>)> {
    let (path, lines) = place.rsplit_once_str(":").filter(|(path, _)| !path.is_empty())?;
    let lines = lines.to_str().ok()?;
    let (first, last) = lines.split_once('-').unwrap_or((lines, lines));
    let lines = first.parse().ok()?..=last.parse().ok()?;
    (!lines.is_empty()).then(|| (path.into(), lines))
}

pub fn manage(arguments: &Manage) -> Result<()> {
    let comments = |pick: &Pick| {
        let pick = if pick.session.is_some() { pick } else { &arguments.pick };
        ship::comments(&pick.session()?)
    };
    match &arguments.action {
        Some(Action::Edit { pick, id, text }) => {
            comments(pick)?.edit(*id, text)?;
            console::print(format!("Changed comment {id}."))
        }
        Some(Action::Delete { pick, ids }) => {
            let comments = comments(pick)?;
            ids.iter().try_for_each(|id| {
                comments.delete(*id)?;
                console::print(format!("Deleted comment {id}."))
            })
        }
        None => list(arguments),
    }
}

fn list(arguments: &Manage) -> Result<()> {
    let session = arguments.pick.session()?;
    let comments = ship::comments(&session)?.placed(&ship::diff(&session, Range::Base)?)?;
    if arguments.json {
        return console::print_json(&comments);
    }
    if comments.is_empty() {
        console::notice("no comments yet; add one with `git tutti comment PATH:LINE TEXT`");
        return Ok(());
    }
    console::print(comments.iter().map(describe).collect::<Vec<_>>().join("\n\n"))
}

fn describe(comment: &Comment) -> String {
    let marks = [
        (comment.side == Side::Old, DIM, "old side"),
        (comment.outdated, ATTENTION, "code has changed"),
        (comment.sent, DIM, "sent"),
        (!comment.sent, ATTENTION, "not sent"),
    ];
    let marks = marks
        .iter()
        .filter(|mark| mark.0)
        .map(|(_, style, mark)| format!("  {style}{mark}{style:#}"));
    let (id, path, lines) = (comment.id, text::visible(&comment.path), comment.span());
    let head = format!("{BOLD}{id:<3} {path}:{lines}{BOLD:#}{}", marks.collect::<String>());
    let (quote, text) = (text::harmless(&comment.quote), text::harmless(&comment.text));
    let quote = quote.lines().take(QUOTED_LINES).map(|line| format!("    {DIM}> {line}{DIM:#}"));
    let text = text.lines().map(|line| format!("    {line}"));
    [head].into_iter().chain(quote).chain(text).collect::<Vec<_>>().join("\n")
}
