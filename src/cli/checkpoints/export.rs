//! `git tutti export`

use anyhow::Result;

use crate::base::text;
use crate::cli::console;
use crate::cli::sessions::Pick;

/// Make a new branch in your repository with a checkpoint's files
///
/// It gets one commit, on top of the commit that the session was on.
#[derive(clap::Args)]
pub struct Arguments {
    /// The checkpoint, from `git tutti checkpoints`
    id: u32,
    /// The name of the new branch
    branch: String,
    #[command(flatten)]
    pick: Pick,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let (commit, tree) = arguments.pick.session()?.export(arguments.id, &arguments.branch)?;
    if !tree.left_out.is_empty() {
        console::notice(&format!(
            "a commit cannot hold the changes in {}",
            text::some_of(&tree.left_out)
        ));
    }
    let (branch, commit) = (text::visible(&arguments.branch), commit.to_hex_with_len(10));
    console::print(format!(
        "Exported checkpoint {} to the branch {branch}, as {commit}.",
        arguments.id
    ))
}
