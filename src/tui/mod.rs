//! The full-screen interface. It draws what the library reports and calls what the commands call.
//!
//! One thread draws and handles keys, and sleeps until something happens. Reading is done by the
//! threads of `feed`, and every change is a `Job` that a screen asks for.

mod app;
mod chrome;
mod data;
mod dialog;
mod diff;
mod effect;
mod feed;
mod jobs;
mod keys;
mod screens;
mod search;
mod terminal;
mod theme;
mod widgets;

use anyhow::Result;

use crate::repo::Project;
use crate::session::Output;
use app::App;
use data::{Listing, Setup};
use feed::{Feed, Message};
use terminal::Terminal;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tab {
    Sessions,
    Changes,
    Checkpoints,
    Board,
    Setup,
}

impl Tab {
    const ALL: [Self; 5] =
        [Self::Sessions, Self::Changes, Self::Checkpoints, Self::Board, Self::Setup];
}

/// Runs until the user quits. `output` is for jobs that run with the terminal handed back.
pub fn run(project: &Project, tab: Tab, session: Option<String>, output: Output) -> Result<()> {
    let mut app = App::new(Listing::read(&project.root)?, tab, session);
    let mut terminal = Terminal::open()?;
    terminal.draw(|canvas| app.draw(canvas))?;
    // Before any key is read, since it decides what starting a session asks first.
    app.receive(Message::Setup(Setup::read(project)));
    let mut feed = Feed::new(project, terminal.waker()?);
    while !app.has_quit() {
        feed.follow(&mut app);
        let Some(events) = terminal.wait(feed.patience())? else { break };
        for event in events {
            app.handle(event);
            // What a key or a click means depends on what the one before it put on screen.
            if terminal.is_due() || app.needs_layout() {
                terminal.draw(|canvas| app.draw(canvas))?;
            }
        }
        feed.deliver(&mut app);
        while let Some((id, job)) = app.next_job() {
            match job.needs_terminal {
                true => feed.post(terminal.lend(|| feed::carry_out(id, job.work, output))?),
                false => feed.run(id, job.work),
            }
        }
        if app.take_redraw() {
            terminal.clear()?;
            feed.post(Message::Changed);
        }
        terminal.draw(|canvas| app.draw(canvas))?;
    }
    Ok(())
}
