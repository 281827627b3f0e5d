//! `git tutti logs`

use std::time::Duration;

use anyhow::Result;

use super::Pick;
use crate::base::text::{self, PlainLines};
use crate::cli::console::{self, DIM};
use crate::refuse;
use crate::session::LogReader;
use crate::session::inside::Inside;

const FOLLOW_INTERVAL: Duration = Duration::from_millis(100);
/// How much of each log is shown when there are several.
const LINES_OF_EACH: usize = 40;

/// Show the output of a session's dev servers, setup, check or teardown
#[derive(clap::Args)]
pub struct Arguments {
    /// A server, or setup, check or teardown [default: the end of each]
    name: Option<String>,
    #[command(flatten)]
    pick: Pick,
    /// Go on printing what is added
    #[arg(short, long)]
    follow: bool,
    /// Only the last lines
    #[arg(short = 'n', long, value_name = "COUNT")]
    lines: Option<usize>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let mut logs = match Inside::meant_by(arguments.pick.session.as_deref()) {
        Some(inside) => inside.logs()?,
        None => arguments.pick.session()?.logs()?,
    };
    let known = text::some_of(logs.iter().map(|log| &log.name));
    logs.retain(|log| arguments.name.as_ref().is_none_or(|name| *name == log.name));
    match &arguments.name {
        _ if known.is_empty() => {
            refuse!("this session has no logs yet"; "they come from the setup, dev servers and check in tutti.toml")
        }
        Some(name) if logs.is_empty() => {
            refuse!("there is no log called {}", text::visible(name); "the logs are {known}")
        }
        _ => {}
    }
    let is_one = logs.len() == 1;
    let print = |log: &LogReader, lines: String| {
        let label = if is_one { String::new() } else { format!("{DIM}{} |{DIM:#} ", log.name) };
        lines.lines().try_for_each(|line| console::print(format!("{label}{line}")))
    };
    let mut open = Vec::new();
    for mut log in logs {
        let (so_far, mut lines) = (
            log.so_far(arguments.lines.or((!is_one).then_some(LINES_OF_EACH)))?,
            PlainLines::default(),
        );
        print(&log, lines.push(&so_far))?;
        if arguments.follow { open.push((log, lines)) } else { print(&log, lines.finish())? }
    }
    while !open.is_empty() {
        std::thread::sleep(FOLLOW_INTERVAL);
        for (log, lines) in &mut open {
            let more = log.more()?;
            print(log, lines.push(&more))?;
        }
    }
    Ok(())
}
