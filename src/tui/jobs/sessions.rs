//! Jobs on sessions.

use anyhow::Result;

use super::delivered;
use super::setup::{after_offering_review, consent};
use crate::agent::{self, Choice};
use crate::base::text;
use crate::config::UserConfig;
use crate::repo::Project;
use crate::session::{
    self, Base, Console, Launching, Name, NameChoice, OnLoss, Parting, Session, StartOptions,
};
use crate::ship;
use crate::trust::{self, Consent};
use crate::tui::data::Data;
use crate::tui::dialog::Dialog;
use crate::tui::effect::Effect;

pub fn new(data: &Data) -> Effect {
    let (project, agents) = (data.listing.project.clone(), data.setup.agents.clone());
    let default = agents.first().cloned().unwrap_or_default();
    let hint = "What should the agent do? Leave it empty to tell it later.";
    let dialog = Dialog::input("New session", hint, move |prompt, agent| {
        Effect::background("Starting a session", move |console| {
            let consent = consent(&project, console)?;
            let agent = choose(&project, (agent != default).then_some(&agent), &consent, console)?;
            let prompt = Some(prompt).filter(|prompt| !prompt.is_empty());
            let name =
                NameChoice::Like(Name::from_words(prompt.as_deref().unwrap_or(agent.name())));
            let mut session = session::start(
                &project,
                options(name, agent, prompt),
                consent.approved(),
                console,
            )?;
            session.launch(Launching::Detached, console.notify)?;
            Ok(Effect::say(format!("Started {}.", session.name()))
                .and(Effect::Reveal(session.name().into())))
        })
    });
    after_offering_review(
        data,
        Consent::skipped,
        dialog.may_be_empty(true).options("Agent", agents).into(),
    )
}

pub(super) fn choose(
    project: &Project,
    name: Option<&str>,
    consent: &Consent,
    console: &Console,
) -> Result<Choice> {
    agent::choose(name, consent.approved(), &UserConfig::load(project)?, console.notify)
}

/// Those of `git tutti start` with no flags.
pub(super) fn options(name: NameChoice, agent: Choice, prompt: Option<String>) -> StartOptions {
    StartOptions {
        name,
        agent,
        prompt,
        base: Base::Head,
        access: None,
        sandboxed: true,
        from_tracker: false,
    }
}

pub fn attach(session: &Session) -> Effect {
    let mut session = session.clone();
    Effect::in_terminal("Attaching", move |console| {
        let parting = match session.status()?.agent_running {
            true => session.attach()?,
            false => session.launch(Launching::Attached, console.notify)?,
        };
        Ok(match parting {
            Parting::Detached => Effect::Nothing,
            Parting::Exited(0) => Effect::say("The agent has ended."),
            Parting::Exited(code) => Effect::say(format!("The agent exited with code {code}.")),
            Parting::Displaced => Effect::say("Another terminal has attached."),
        })
    })
}

pub fn message(session: &Session) -> Effect {
    let (title, session) = (format!("Message to {}", session.name()), session.clone());
    let hint = "It waits while the agent works, and resumes one that has stopped.";
    let send = move |text, _| {
        Effect::background("Sending", move |console| {
            session.send(text, None, console.notify).map(delivered)
        })
    };
    Dialog::input(title, hint, send).into()
}

pub fn send_comments(session: &Session, unsent: usize) -> Effect {
    let (title, session) = (format!("Send to {}", session.name()), session.clone());
    let send = move |text: String, _| {
        Effect::background("Sending", move |console| {
            let delivery = ship::send_comments(
                &session,
                Some(&*text).filter(|it| !it.is_empty()),
                console.notify,
            )?;
            Ok(delivery.map_or(Effect::say("There was nothing new to send."), delivered))
        })
    };
    let hint = match unsent {
        0 => "There are no unsent comments. What should the agent do next?".into(),
        _ => format!("This sends {}. Add a message if you like.", text::count(unsent, "comment")),
    };
    Dialog::input(title, &hint, send).may_be_empty(unsent > 0).into()
}

pub fn interrupt(session: &Session) -> Effect {
    let (question, session) = (format!("Interrupt {}?", session.name()), session.clone());
    let job = Effect::background("Interrupting", move |_| {
        session.interrupt().map(|_| Effect::say("Interrupted."))
    });
    Dialog::confirm(question, "This stops the turn, and the commands that it left running.", job)
        .into()
}

pub fn stop(session: &Session) -> Effect {
    let (question, session) = (format!("Stop {}?", session.name()), session.clone());
    let job =
        Effect::background("Stopping", move |_| session.stop().map(|_| Effect::say("Stopped.")));
    Dialog::confirm(
        question,
        "This ends its agent and its dev servers. The files and the conversation stay.",
        job,
    )
    .into()
}

pub fn archive(session: &Session, data: &Data) -> Effect {
    let (question, mut session) = (format!("Archive {}?", session.name()), session.clone());
    let job = Effect::background("Archiving", move |console| {
        let consent = trust::check(&session.project)?;
        if consent.skips_teardown() {
            (console.notify)("Skipped the teardown, as it is not approved.");
        }
        let dropped = session.archive(consent.approved(), OnLoss::Refuse, console)?.dropped;
        if !dropped.is_empty() {
            (console.notify)(&format!("Dropped the ignored folders: {}.", text::some_of(dropped)));
        }
        Ok(Effect::say(format!("Archived {}.", session.name())))
    });
    let detail = "This stops it, runs the teardown and removes its worktree, with ignored folders such as \
        node_modules. Its branch and checkpoints stay, so it can be brought back.";
    let skipped =
        |consent: &Consent| Vec::from_iter(consent.skips_teardown().then(|| "teardown".into()));
    after_offering_review(data, skipped, Dialog::confirm(question, detail, job).into())
}

pub fn unarchive(session: &Session, data: &Data) -> Effect {
    let mut session = session.clone();
    let job = Effect::background("Unarchiving", move |console| {
        session.unarchive(consent(&session.project, console)?.approved(), console)?;
        Ok(Effect::say(format!("{} is back.", session.name())))
    });
    after_offering_review(data, Consent::skipped, job)
}
