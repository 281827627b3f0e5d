//! `git tutti card`

use std::io::{self, Read};

use anyhow::{Context, Result};

use super::print;
use super::start::Flags;
use crate::base::{progress, text};
use crate::board::{self, Column, Draft, import};
use crate::cli::console;
use crate::cli::sessions::CONSOLE;
use crate::repo::{Place, Project};
use crate::session::{Delivery, Session};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Put a card in todo
    Add {
        /// What is to be done
        title: String,
        /// The details, or - to read them from standard input
        #[arg(short, long, allow_hyphen_values = true)]
        body: Option<String>,
        #[command(flatten)]
        format: Format,
    },
    /// Make cards of GitHub issues, or of JSON Lines from any other tracker
    ///
    /// Their text reaches the agent marked as outside text, and they never run with full access.
    /// An issue that is on the board already is skipped.
    #[command(group = clap::ArgGroup::new("source").required(true).multiple(true))]
    Import {
        /// Issue numbers
        #[arg(value_name = "NUMBER", group = "source")]
        numbers: Vec<u64>,
        /// Every open issue with this label
        #[arg(short, long, group = "source")]
        label: Vec<String>,
        /// Read {"title", "body", "url"} from each line of standard input
        #[arg(long, group = "source", conflicts_with_all = ["numbers", "label"])]
        stdin: bool,
        #[command(flatten)]
        format: Format,
    },
    /// List the cards
    List {
        /// Only those in this column
        #[arg(long)]
        column: Option<Column>,
        #[command(flatten)]
        format: Format,
    },
    /// Show a card with its agent's report, what changed and the check's result
    Show(One),
    /// Start an agent on a card, in a detached session
    Start {
        #[command(flatten)]
        one: One,
        #[command(flatten)]
        flags: Flags,
    },
    /// Run the check and put a card in review now, as happens when its agent finishes
    Finish(One),
    /// Sign off on a card. Nothing is merged or pushed
    Approve(One),
    /// Send a card back to its agent, with your unsent line comments
    Return {
        #[command(flatten)]
        one: One,
        /// What should change
        text: Option<String>,
    },
    /// Take a card off the board. Its session stays
    Remove {
        /// The card's number
        id: u32,
    },
}

#[derive(clap::Args)]
pub struct One {
    /// The card's number
    id: u32,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Args)]
pub struct Format {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Command {
    pub fn run(self) -> Result<()> {
        let place = Place::here()?;
        let project = &place.project;
        match self {
            Self::Add { title, body, format } => {
                let draft = Draft::local(&format!("{title}\n{}", read_body(body)?))?;
                let id = board::add(project, draft)?.id;
                let news = format!("Added card {id}. `git tutti card start {id}` starts it.");
                One { id, format }.say(project, news)
            }
            Self::Import { numbers, label, stdin, format } => {
                let drafts = match stdin {
                    true => import::from_json_lines(io::stdin().lock())?,
                    false => import::from_github(project, &numbers, &label)?,
                };
                let imported = import::add_new(project, drafts)?;
                if format.json {
                    console::print_json(&imported.added)
                } else {
                    console::print(imported)
                }
            }
            Self::List { column, format } => {
                let sessions = Session::all(project)?;
                let refresh = || board::refresh(project, &sessions, &console::notice);
                progress::during("looking at the cards' files", refresh)?;
                let mut cards = board::list(project, &sessions)?;
                cards.retain(|listed| column.is_none_or(|column| listed.card.column == column));
                print::list(
                    &cards,
                    format.json,
                    "no cards; add one with `git tutti card add TITLE`",
                )
            }
            Self::Show(one) => one.show(project),
            Self::Start { one, flags } => {
                let (consent, recipe) = flags.recipe(&place)?;
                let card = board::start(project, one.id, &recipe, consent.approved(), &CONSOLE)?;
                let (id, name) = (card.id, card.session.unwrap_or_default());
                let next = format!("`git tutti attach -s {name}` shows it");
                one.say(project, format!("Started card {id} in session {name}. {next}."))
            }
            Self::Finish(one) => {
                board::finish(project, one.id, CONSOLE.output).and_then(|_| one.show(project))
            }
            Self::Approve(one) => {
                let card = board::approve(project, &board::stored(project, one.id)?)?;
                card.outcome.and_then(|it| it.caution()).into_iter().for_each(console::notice);
                let approval = card.approval.map(|it| text::harmless(it.to_string()));
                let news = format!("Approved card {}: {}.", one.id, approval.unwrap_or_default());
                one.say(project, format!("{news} Nothing was merged or pushed."))
            }
            Self::Return { one, text } => {
                let text = text.unwrap_or_default();
                let when = match board::send_back(project, one.id, &text, &console::notice)? {
                    Delivery::Delivered => "",
                    Delivery::Queued => " The agent gets it once it is free.",
                };
                one.say(project, format!("Sent card {} back.{when}", one.id))
            }
            Self::Remove { id } => {
                let title = text::summary(&board::remove(project, id)?.title, 200);
                console::print(format!("Removed card {id}: {title}"))
            }
        }
    }
}

fn read_body(body: Option<String>) -> Result<String> {
    if body.as_deref() != Some("-") {
        return Ok(body.unwrap_or_default());
    }
    // Far more than a card takes, so that it is the card's limit that is reported.
    let text = io::read_to_string(io::stdin().take(1 << 20)).context("cannot read the body")?;
    Ok(text.trim_start_matches('\u{feff}').into())
}

impl One {
    fn say(&self, project: &Project, sentence: String) -> Result<()> {
        if self.format.json { self.show(project) } else { console::print(sentence) }
    }

    fn show(&self, project: &Project) -> Result<()> {
        let listed = board::show(project, self.id)?;
        if self.format.json {
            return console::print_json(&listed);
        }
        print::card(&listed)
    }
}
