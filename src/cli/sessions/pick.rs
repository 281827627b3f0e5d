//! Which session a command is about.

use std::io::Write;
use std::path::{Component, Path, PathBuf};

use anyhow::Result;
use clap_complete::{ArgValueCandidates, CompletionCandidate};

use crate::base::bytes::Bytes;
use crate::base::{Exit, Problem, text};
use crate::cli::console;
use crate::refuse;
use crate::repo::Place;
use crate::session::Session;

#[derive(clap::Args, Clone, Default)]
pub struct Pick {
    /// The session [default: the one you are in, or the only one]
    #[arg(short, long, value_name = "NAME", add = ArgValueCandidates::new(session_names))]
    pub session: Option<String>,
}

impl Pick {
    pub fn session(&self) -> Result<Session> {
        Ok(self.with_place()?.0)
    }

    pub fn with_place(&self) -> Result<(Session, Place)> {
        let place = Place::here()?;
        Ok((self.among(&place, |session| !session.is_archived())?, place))
    }

    /// Without a name or a session to stand in, those that `fit` come before all the others.
    pub fn among(&self, place: &Place, fit: impl Fn(&Session) -> bool) -> Result<Session> {
        if let Some(name) = self.session.as_ref().or(place.session.as_ref()) {
            return Session::named(&place.project, name);
        }
        let (fitting, others): (Vec<_>, Vec<_>) =
            Session::all(&place.project)?.into_iter().partition(fit);
        let mut sessions = if fitting.is_empty() { others } else { fitting };
        let chosen = match sessions.len() {
            0 => refuse!("this project has no sessions"; "start one with `git tutti start`"),
            1 => Some(0),
            _ if console::can_ask() => ask(&sessions)?,
            _ => None,
        };
        let Some(chosen) = chosen else {
            let names: Vec<_> = sessions.iter().map(Session::name).collect();
            let problem = Problem::new(format!("there are several sessions: {}", names.join(", ")));
            return Err(problem.fix("pick one with `-s NAME`").exit(Exit::Usage).into());
        };
        Ok(sessions.swap_remove(chosen))
    }
}

fn ask(sessions: &[Session]) -> Result<Option<usize>> {
    let mut stderr = std::io::stderr();
    let width = sessions.iter().map(|session| session.name().chars().count()).max().unwrap_or(0);
    for (number, session) in (1..).zip(sessions) {
        let status = session.status()?;
        let prompt = text::summary(&status.last_prompt.unwrap_or_default(), 44);
        writeln!(
            stderr,
            "{number:>3}  {:width$}  {:9}  {prompt}",
            session.name(),
            status.state.to_string()
        )?;
    }
    let answer = if sessions.len() < 10 {
        console::ask_key("Which session?")?.map(String::from).unwrap_or_default()
    } else {
        write!(stderr, "Which session? ")?;
        std::io::stdin().lines().next().transpose()?.unwrap_or_default()
    };
    let by_number = answer.trim().parse::<usize>().ok().and_then(|number| number.checked_sub(1));
    Ok(by_number
        .filter(|index| *index < sessions.len())
        .or(sessions.iter().position(|session| session.name() == answer.trim())))
}

fn session_names() -> Vec<CompletionCandidate> {
    let names = Place::here().and_then(|place| Session::names(&place.project));
    names.unwrap_or_default().into_iter().map(CompletionCandidate::new).collect()
}

/// Path arguments, from the top of the session's worktree. The same folder of the main checkout,
/// or of another session, counts as that folder of this one. The top itself is the empty path.
pub fn paths(session: &Session, place: &Place, arguments: &[PathBuf]) -> Result<Vec<Bytes>> {
    paths_from(&[session.worktree(), &place.top], &place.prefix, arguments)
}

/// Like [`paths`], for the folder `prefix` of a worktree that is known by these `tops`.
pub fn paths_from(tops: &[&Path], prefix: &Path, arguments: &[PathBuf]) -> Result<Vec<Bytes>> {
    let from_top = |argument: &Path| {
        let relative = match argument.is_absolute() {
            true => tops.iter().find_map(|top| argument.strip_prefix(top).ok())?.into(),
            false => prefix.join(argument),
        };
        let mut path = PathBuf::new();
        for component in relative.components() {
            match component {
                Component::ParentDir => path.pop().then_some(())?,
                Component::Normal(name) => path.push(name),
                _ => {}
            }
        }
        Some(Bytes::from(path))
    };
    let convert = |argument: &PathBuf| match from_top(argument) {
        Some(path) => Ok(path),
        None => {
            refuse!("{} is outside the worktree", text::path(argument); "name a path in {}", text::path(tops[0]))
        }
    };
    arguments.iter().map(convert).collect()
}
