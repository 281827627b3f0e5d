//! `git tutti start`

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Result;

use super::{CONSOLE, run, wait};
use crate::agent::{self, Choice};
use crate::base::{Exit, Problem, text};
use crate::cli::console;
use crate::cli::project::consent_for_use;
use crate::config::{Access, UserConfig};
use crate::repo::Place;
use crate::session::{self, Base, Launching, Name, NameChoice, Session, StartOptions};
use crate::trust::Consent;

/// Start an agent in a new worktree
///
/// The worktree gets the branch tutti/NAME and the setup from tutti.toml, which you review first.
/// Ctrl-\ detaches from the agent, and `git tutti attach` returns to it.
#[derive(clap::Args)]
pub struct Arguments {
    /// The session's name [default: made from the prompt]
    name: Option<String>,
    /// The agent's first message
    #[arg(short, long, allow_hyphen_values = true)]
    prompt: Option<String>,
    #[command(flatten)]
    flags: Flags,
    /// Leave the agent running in the background
    #[arg(short, long)]
    detach: bool,
    /// Wait in the background for the first turn to end, and print the agent's answer
    #[arg(short, long, conflicts_with = "detach")]
    wait: bool,
    /// Print the new sessions as JSON; goes with --detach
    #[arg(long, requires = "detach")]
    json: bool,
    /// Run this program as the agent
    #[arg(last = true, conflicts_with = "agent")]
    command: Vec<OsString>,
}

/// The choices that any way of starting a session offers.
#[derive(clap::Args, Clone, Default)]
pub struct Flags {
    /// claude, codex, gemini, aider or one from a config; repeat it to try several on one prompt
    #[arg(short, long, value_name = "AGENT")]
    pub agent: Vec<String>,
    /// What the agent may do without asking [default: from your config, or ask]
    #[arg(long)]
    pub access: Option<Access>,
    /// Start from this branch, tag or commit [default: HEAD]
    #[arg(long, value_name = "REF", group = "origin")]
    base: Option<String>,
    /// Continue this branch, and push under its name
    #[arg(long, value_name = "NAME", group = "origin")]
    branch: Option<String>,
    /// Continue this GitHub pull request; its setup runs in the sandbox
    #[arg(long, value_name = "N", group = "origin")]
    pr: Option<u64>,
    /// Start from the files of a checkpoint
    #[arg(long, value_name = "[SESSION:]ID", group = "origin")]
    from_checkpoint: Option<String>,
    /// Copy your uncommitted work into the session
    #[arg(long, group = "origin")]
    with_changes: bool,
    /// Exit with 3 instead of starting without an unapproved tutti.toml
    #[arg(long)]
    require_setup: bool,
    /// Run the agent with all your rights
    #[arg(long)]
    no_sandbox: bool,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let Arguments { name, prompt, flags, detach, wait, json, command } = arguments;
    let place = Place::here()?;
    let user = UserConfig::load(&place.project)?;
    let name = name.as_deref().map(Name::new).transpose()?;
    let base = flags.base(&place)?;
    let consent = flags.consent(&place)?;
    let agents = match command.is_empty() {
        true => flags.agents(&consent, &user)?,
        false => vec![Choice::command(command.into_iter().map(Into::into).collect())],
    };
    let is_one = agents.len() == 1;
    let mut sessions = Vec::new();
    for agent in agents {
        let origin = flags.branch.clone().or(flags.pr.map(|number| format!("pr {number}")));
        let topic = origin.as_deref().or(prompt.as_deref()).unwrap_or(agent.name());
        let stem = name.clone().unwrap_or_else(|| Name::from_words(topic));
        let name = match &name {
            Some(_) if is_one => NameChoice::Exactly(stem),
            None if is_one => NameChoice::Like(stem),
            _ => NameChoice::Like(stem.joined(&Name::from_words(agent.name()))),
        };
        let options = flags.options(name, agent, prompt.clone(), base.clone());
        let mut session = session::start(&place.project, options, consent.approved(), &CONSOLE)?;
        announce(&session);
        if is_one && !detach && !wait {
            return run::in_foreground(&mut session);
        }
        session.launch(Launching::Detached, &console::notice)?;
        sessions.push(session);
    }
    if wait {
        return wait::for_answers(&sessions);
    }
    if json {
        console::print_json(
            &sessions.iter().map(crate::cli::ship::list::describe).collect::<Result<Vec<_>>>()?,
        )?;
    }
    sessions.iter().for_each(run::say_how_to_attach);
    Ok(ExitCode::SUCCESS)
}

impl Flags {
    /// Asks for consent if that is due, and says what a session will go without.
    pub fn consent(&self, place: &Place) -> Result<Consent> {
        let consent = consent_for_use(&place.project)?;
        if self.require_setup {
            consent.require()?;
        }
        super::setup::say_what_is_skipped(&consent);
        crate::onboard::other_tool_file(&place.project).inspect(|found| console::notice(found));
        Ok(consent)
    }

    pub fn agents(&self, consent: &Consent, user: &UserConfig) -> Result<Vec<Choice>> {
        let choose = |name| agent::choose(name, consent.approved(), user, &console::notice);
        if self.agent.is_empty() {
            return Ok(vec![choose(None)?]);
        }
        self.agent.iter().map(|name| choose(Some(name))).collect()
    }

    pub fn base(&self, place: &Place) -> Result<Base> {
        if let Some(number) = self.pr {
            return crate::ship::pull_request_base(&place.project, number, &console::notice);
        }
        if let Some(spec) = &self.from_checkpoint {
            let (name, id) =
                spec.rsplit_once(':').map_or((None, &**spec), |(name, id)| (Some(name.into()), id));
            let Ok(id) = id.parse() else {
                let problem =
                    Problem::new(format!("`{}` is not a checkpoint", text::visible(spec)));
                return Err(problem
                    .fix("give its number, as in `--from-checkpoint fix-login:3`")
                    .exit(Exit::Usage)
                    .into());
            };
            let session =
                super::Pick { session: name }.among(place, |session| !session.is_archived())?;
            return Ok(Base::Checkpoint { session: Box::new(session), id });
        }
        // Git is never run with the user's rights in a session.
        let top = if place.session.is_some() { &place.project.root } else { &place.top };
        Ok(match (&self.base, &self.branch) {
            (Some(revision), _) => Base::Revision(revision.clone()),
            (_, Some(branch)) => Base::Branch(branch.clone()),
            _ => Base::Checkout { top: top.clone(), with_changes: self.with_changes },
        })
    }

    pub fn options(
        &self,
        name: NameChoice,
        agent: Choice,
        prompt: Option<String>,
        base: Base,
    ) -> StartOptions {
        StartOptions {
            name,
            agent,
            prompt,
            base,
            access: self.access,
            sandboxed: !self.no_sandbox,
            from_tracker: false,
        }
    }
}

pub fn announce(session: &Session) {
    let place = text::path(session.worktree());
    console::notice(&format!(
        "session {} is on branch {}, in {place}",
        session.name(),
        session.branch()
    ));
    for (name, port) in &session.record.ports {
        console::notice(&format!("{name}: http://localhost:{port}"));
    }
    if !session.is_sandboxed() {
        console::notice("it has no sandbox: its agent can read and change whatever you can");
    }
}
