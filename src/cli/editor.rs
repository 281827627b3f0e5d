//! The user's git editor.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, bail};

use super::console;
use crate::base::{bytes, text};
use crate::refuse;
use crate::repo::Git;

/// Opens `file`, with `folder` as the editor's own. `instead` is the way that needs no terminal.
pub fn edit(folder: &Path, file: &Path, instead: &str) -> Result<()> {
    let is_chosen =
        ["GIT_EDITOR", "VISUAL", "EDITOR"].iter().any(|name| std::env::var_os(name).is_some());
    if !console::can_ask() && !is_chosen {
        refuse!("there is no terminal to open an editor on"; "{instead}");
    }
    let editor = Git::at(folder, ["var", "GIT_EDITOR"]).line()?;
    let script = [editor.as_slice(), b" \"$@\""].concat();
    let mut shell = Command::new("sh");
    shell.arg("-c").arg(bytes::as_path(&script)).arg("editor").arg(file).current_dir(folder);
    if !shell.status()?.success() {
        bail!("the editor `{}` failed, so nothing was saved", text::visible(editor));
    }
    Ok(())
}
