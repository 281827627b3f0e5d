//! `git tutti card`

use std::io::{self, Read};

use anstyle::Style;
use anyhow::{Context, Result};

use super::start::Flags;
use crate::base::text;
use crate::board::{self, Check, Column, Draft, Listed, import};
use crate::cli::console::{self, ATTENTION, BAD, BOLD, DIM};
use crate::cli::sessions::CONSOLE;
use crate::repo::{Place, Project};
use crate::session::{Delivery, Session, State};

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
                let id =
                    board::add(project, Draft::local(&format!("{title}\n{}", read_body(body)?))?)?
                        .id;
                One { id, format }.say(
                    project,
                    format!("Added card {id}. `git tutti card start {id}` starts it."),
                )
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
                board::refresh(project, &sessions, &console::notice)?;
                let mut cards = board::list(project, &sessions)?;
                cards.retain(|listed| column.is_none_or(|column| listed.card.column == column));
                print_list(&cards, format.json, "no cards; add one with `git tutti card add TITLE`")
            }
            Self::Show(one) => one.show(project),
            Self::Start { one, flags } => {
                let (consent, recipe) = flags.recipe(&place)?;
                let card = board::start(project, one.id, &recipe, consent.approved(), &CONSOLE)?;
                let name = card.session.unwrap_or_default();
                one.say(
                    project,
                    format!(
                        "Started card {} in session {name}. `git tutti attach -s {name}` shows it.",
                        one.id
                    ),
                )
            }
            Self::Finish(one) => {
                board::finish(project, one.id, CONSOLE.output).and_then(|_| one.show(project))
            }
            Self::Approve(one) => {
                let card = board::approve(project, &board::stored(project, one.id)?)?;
                card.outcome.and_then(|it| it.caution()).into_iter().for_each(console::notice);
                let approval = card.approval;
                let approval =
                    text::harmless(approval.map(|it| it.to_string()).unwrap_or_default());
                one.say(
                    project,
                    format!("Approved card {}: {approval}. Nothing was merged or pushed.", one.id),
                )
            }
            Self::Return { one, text } => {
                let when = match board::send_back(
                    project,
                    one.id,
                    &text.unwrap_or_default(),
                    &console::notice,
                )? {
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
        let card = &listed.card;
        console::print(format!("{BOLD}#{} {}{BOLD:#}", card.id, text::harmless(&card.title)))?;
        for (label, value) in
            [("Column", card.column.to_string())].into_iter().chain(listed.facts())
        {
            console::print(format!("{DIM}{label:9}{DIM:#}{}", text::summary(&value, 2000)))?;
        }
        for (heading, text) in card.texts() {
            let lines = text.trim_end().lines().map(|line| format!("\n  {}", text::harmless(line)));
            console::print(format!("\n{BOLD}{heading}{BOLD:#}{}", lines.collect::<String>()))?;
        }
        Ok(())
    }
}

pub fn print_list(cards: &[Listed], json: bool, if_empty: &str) -> Result<()> {
    if json {
        return console::print_json(&cards);
    }
    if cards.is_empty() {
        console::notice(if_empty);
        return Ok(());
    }
    let row = |listed: &Listed| {
        let card = &listed.card;
        let style = match (card.column, listed.state, card.outcome.as_ref().map(|it| &it.check)) {
            (_, Some(State::NeedsYou), _) => ATTENTION,
            (Column::Doing, Some(State::Failed), _)
            | (Column::Review, _, Some(Check::Failed { .. })) => BAD,
            _ => Style::new(),
        };
        [
            (BOLD, card.id.to_string()),
            (Style::new(), card.column.to_string()),
            (style, listed.progress()),
            (DIM, card.session.clone().unwrap_or_default()),
            (Style::new(), text::summary(&card.title, 72)),
        ]
    };
    console::print_table(
        ["ID", "COLUMN", "STATE", "SESSION", "TITLE"],
        cards.iter().map(row).collect(),
    )
}
