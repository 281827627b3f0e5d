//! `git tutti checkpoints`

use anstyle::Style;
use anyhow::Result;
use serde_json::json;

use crate::base::text;
use crate::checkpoint::Details;
use crate::cli::console::{self, BOLD, DIM};
use crate::cli::sessions::Pick;
use crate::session::inside::Inside;

/// List a session's checkpoints, oldest first
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    pick: Pick,
    /// Print [{"id", "kind", "label", "time", "skipped", "head"}]
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let checkpoints = match Inside::meant_by(arguments.pick.session.as_deref()) {
        Some(inside) => inside.checkpoints()?,
        None => arguments.pick.session()?.checkpoints()?,
    };
    if arguments.json {
        let describe = |Details { id, kind, label, time, skipped, head, .. }: &Details| json!({"id": id, "kind": kind, "label": label, "time": time, "skipped": skipped, "head": head});
        return console::print_json(&checkpoints.iter().map(describe).collect::<Vec<_>>());
    }
    let zone = jiff::tz::TimeZone::system();
    let row = |checkpoint: &Details| {
        let mut label = text::summary(checkpoint.label.as_deref().unwrap_or_default(), 60);
        if !checkpoint.skipped.is_empty() {
            label = format!("{label} (skips {})", text::some_of(&checkpoint.skipped))
                .trim_start()
                .into();
        }
        [
            (BOLD, checkpoint.id.to_string()),
            (
                DIM,
                checkpoint.time.to_zoned_datetime(zone.clone()).strftime("%b %d %H:%M").to_string(),
            ),
            (Style::new(), checkpoint.kind.to_string()),
            (Style::new(), label),
        ]
    };
    console::print_table(["ID", "TIME", "KIND", "LABEL"], checkpoints.iter().map(row).collect())
}
