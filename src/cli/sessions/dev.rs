//! `git tutti dev`

use std::time::Duration;

use anstyle::Style;
use anyhow::Result;

use super::Pick;
use crate::cli::console;
use crate::session::ServerState;

/// A server that takes longer goes on starting, without the command waiting for it.
const PATIENCE: Duration = Duration::from_secs(20);

/// Show, start, stop or restart a session's dev servers
#[derive(clap::Args)]
pub struct Arguments {
    /// Without this, the servers are only listed
    action: Option<Action>,
    /// The servers [default: all]
    #[arg(value_name = "SERVER")]
    servers: Vec<String>,
    #[command(flatten)]
    pick: Pick,
    /// Print the servers as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Action {
    Start,
    Stop,
    Restart,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let (mut session, names) = (arguments.pick.session()?, &arguments.servers);
    match arguments.action {
        Some(Action::Stop) => session.stop_servers(names)?,
        Some(action) => {
            let approved = super::setup::required(&session.project)?;
            session.start_servers(&approved, names, action == Action::Restart, &console::notice)?;
            session.wait_for_servers(names, PATIENCE)?;
        }
        None => {}
    }
    let servers = session.status()?.servers;
    if arguments.json {
        return console::print_json(&servers);
    }
    if servers.is_empty() {
        console::notice(&format!("session {} has no dev servers", session.name()));
        return Ok(());
    }
    let rows = servers.iter().map(|server| {
        let style = match server.state {
            ServerState::Running => console::GOOD,
            ServerState::Failed => console::BAD,
            ServerState::Starting | ServerState::Stopped => console::DIM,
        };
        [
            (console::BOLD, server.name.clone()),
            (style, server.state.to_string()),
            (Style::new(), server.url.clone()),
        ]
    });
    console::print_table(["SERVER", "STATE", "URL"], rows.collect())?;
    servers.iter().flat_map(|server| &server.failure).for_each(|failure| console::notice(failure));
    Ok(())
}
