//! `git tutti checkpoint`

use anyhow::Result;
use serde_json::json;

use crate::checkpoint::Kind;
use crate::cli::console;
use crate::cli::sessions::Pick;
use crate::session::inside::Inside;

/// Save a session's files as they are now
///
/// This also happens after every turn. The agent can run this command too.
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    pick: Pick,
    /// A label to know it by. With one, a checkpoint is taken even if nothing has changed
    #[arg(short = 'm', long = "message", value_name = "LABEL", allow_hyphen_values = true)]
    label: Option<String>,
    /// Print {"id", "created"}
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let taken = match Inside::meant_by(arguments.pick.session.as_deref()) {
        Some(inside) => inside.checkpoint(arguments.label)?,
        None => arguments.pick.session()?.checkpoint(Kind::Manual, arguments.label)?,
    };
    taken.notices().for_each(|notice| console::notice(&notice));
    match (arguments.json, taken.created) {
        (true, _) => console::print_json(&json!({"id": taken.id, "created": taken.created})),
        (false, true) => console::print(format!("Took checkpoint {}.", taken.id)),
        (false, false) => {
            console::print(format!("Nothing has changed since checkpoint {}.", taken.id))
        }
    }
}
