//! `git tutti send`

use anyhow::Result;

use super::Pick;
use crate::cli::console;
use crate::session::Delivery;

/// Give the agent its next message
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    pick: Pick,
    text: String,
}

pub fn run(arguments: Arguments) -> Result<()> {
    match arguments.pick.session()?.send(arguments.text, None, &console::notice)? {
        Delivery::Delivered => console::print("Delivered."),
        Delivery::Queued => console::print("Queued: the agent gets it once it is free."),
    }
}
