//! `git tutti trust`

use anstyle::Style;
use anyhow::Result;
use serde_json::json;

use super::{install, review};
use crate::base::{Exit, Problem, text};
use crate::cli::console::{self, DIM, GOOD};
use crate::refuse;
use crate::repo::{Place, Project};
use crate::trust::{self, Consent, Event, State, Subject};

/// Review what this repository asks to run, and approve it or not
#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: Option<Action>,
    /// Act on the repository's skills, commands and MCP servers instead of tutti.toml
    #[arg(long, global = true)]
    extensions: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Print the review without asking anything
    Show {
        /// Print the files too, marked with what changed since your last approval
        #[arg(long)]
        files: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Say whether the files are approved as they are now
    Status {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Approve after a review, or from a script by digest
    Approve {
        /// Approve without asking, if this is the digest that `trust status` gives
        #[arg(long, value_name = "SHA256")]
        digest: Option<String>,
    },
    /// Take your approval back
    Revoke,
    /// List your approvals, and when each ended
    Log {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let project = &Place::here()?.project;
        let subject = if self.extensions { Subject::Extensions } else { Subject::Config };
        let consent = || trust::examine(project, subject);
        match self.action {
            None => review_and_decide(project, consent()?),
            Some(Action::Show { files, json }) => show(project, &consent()?, files, json),
            Some(Action::Status { json }) => status(&consent()?, json),
            Some(Action::Approve { digest }) => approve(project, consent()?, digest),
            Some(Action::Revoke) => revoke(project, subject),
            Some(Action::Log { json }) => log(project, json),
        }
    }
}

/// Checks consent, and first asks for it if it is due and someone is there.
pub fn consent_for_use(project: &Project) -> Result<Consent> {
    let consent = trust::check(project)?;
    if let Some(problem) = consent.problem() {
        console::notice(&format!("{problem}; going on without the file"));
    }
    if consent.is_due() && console::can_ask() {
        let consent = review::decide(project, consent, "Approve and run")?;
        if !consent.is_due() {
            install::add_missing_hooks(project);
        }
        return Ok(consent);
    }
    Ok(consent)
}

fn review_and_decide(project: &Project, consent: Consent) -> Result<()> {
    if consent.is_due() && console::can_ask() {
        return approve(project, consent, None);
    }
    show(project, &consent, false, false)?;
    match consent.state() {
        State::Approved => console::print(sentence(&consent)),
        State::Absent => Ok(()),
        _ => Err(needs_digest(&consent).into()),
    }
}

fn show(project: &Project, consent: &Consent, with_files: bool, json: bool) -> Result<()> {
    refuse_invalid(consent)?;
    let review = consent.review(project)?;
    let files = review.as_ref().filter(|_| with_files).map(|review| review.details());
    if json {
        return console::print_json(
            &json!({ "state": consent.state(), "digest": consent.digest(), "review": review, "files": files }),
        );
    }
    let Some(review) = review else { return console::print(sentence(consent)) };
    console::print(
        (review::summary(&review) + &review::files(&files.unwrap_or_default())).trim_end(),
    )
}

fn refuse_invalid(consent: &Consent) -> Result<()> {
    match consent.problem() {
        Some(problem) => {
            refuse!("{problem}"; "correct it, then run `{}`", consent.subject().command())
        }
        None => Ok(()),
    }
}

fn status(consent: &Consent, json: bool) -> Result<()> {
    if json {
        return console::print_json(
            &json!({ "state": consent.state(), "digest": consent.digest(), "problem": consent.problem() }),
        );
    }
    console::print(sentence(consent))?;
    consent.digest().map_or(Ok(()), |digest| console::print(format!("{DIM}Digest {digest}{DIM:#}")))
}

pub fn sentence(consent: &Consent) -> String {
    let (title, command) = (consent.title(), consent.subject().command());
    match consent.state() {
        State::Absent if consent.subject() == Subject::Extensions => {
            "absent: there are no skills, commands or MCP servers to approve".into()
        }
        State::Absent => "absent: there is no tutti.toml, and nothing to approve".into(),
        State::Unapproved => format!("unapproved: review {title} with `{command}`"),
        State::Approved => format!("approved: {title} is as you approved it"),
        State::Changed => format!("changed: review {title} again with `{command}`"),
        State::Invalid => format!("invalid: {}", consent.problem().unwrap_or_default()),
    }
}

fn approve(project: &Project, consent: Consent, digest: Option<String>) -> Result<()> {
    refuse_invalid(&consent)?;
    let (title, command) = (consent.title(), consent.subject().command());
    let Some(actual) = consent.digest() else {
        refuse!("there is nothing to approve in {}", text::path(&project.root); "write a tutti.toml with `git tutti init`");
    };
    let is_asked = digest.is_none() && consent.is_due();
    let consent = match digest {
        Some(digest) if digest.eq_ignore_ascii_case(&actual) => consent.approve(project)?,
        Some(digest) => {
            let problem =
                Problem::new(format!("{title} does not have the digest {}", text::visible(digest)));
            return Err(problem
                .fix(format!("see what it is now with `{command} show`"))
                .exit(Exit::NeedsApproval)
                .into());
        }
        None if !consent.is_due() => consent,
        None if console::can_ask() => review::decide(project, consent, "Approve")?,
        None => return Err(needs_digest(&consent).into()),
    };
    consent.require()?;
    console::print(format!("{GOOD}Approved{GOOD:#} {title}"))?;
    install::add_missing_hooks(project);
    if is_asked && consent.subject() == Subject::Config {
        crate::cli::sessions::offer_skipped(project)?;
    }
    Ok(())
}

fn needs_digest(consent: &Consent) -> Problem {
    let command = consent.subject().command();
    Problem::new(format!("{} is not approved, and there is no terminal to ask on", consent.title()))
        .fix(format!("read `{command} show`, then run `{command} approve --digest SHA256` with the digest that it prints"))
        .exit(Exit::NeedsApproval)
}

fn revoke(project: &Project, subject: Subject) -> Result<()> {
    console::print(if trust::revoke(project, subject)? {
        "Revoked your approval"
    } else {
        "Nothing was approved"
    })
}

fn log(project: &Project, json: bool) -> Result<()> {
    let records = trust::log(project)?;
    if json {
        return console::print_json(&records);
    }
    if records.is_empty() {
        return console::print("Nothing has been approved here");
    }
    let rows = records.into_iter().map(|record| {
        let time = record
            .time
            .to_zoned_datetime(jiff::tz::TimeZone::system())
            .strftime("%Y-%m-%d %H:%M")
            .to_string();
        let event = match record.event {
            Event::Approved => (GOOD, "approved".into()),
            Event::Changed => (Style::new(), "revoked: changed".into()),
            Event::Revoked => (Style::new(), "revoked by you".into()),
        };
        [
            (Style::new(), time),
            event,
            (Style::new(), record.subject.name().into()),
            (DIM, record.digest),
        ]
    });
    console::print_table(["TIME", "EVENT", "WHAT", "DIGEST"], rows.collect())
}
