//! Long output through the user's git pager.

use std::io::{self, IsTerminal, Write};
use std::process::{Command, Stdio};
use std::sync::Arc;

use anyhow::Result;
use bstr::ByteSlice;

use crate::base::bytes;
use crate::repo::Project;

/// Calls `write` with the pager's input, or with stdout if there is no terminal or no pager.
pub fn page(project: &Project, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let Some(line) = command_line(project)? else { return write(&mut io::stdout().lock()) };
    let mut pager = Command::new("sh");
    // Not in the current folder, where an agent may have left files that the pager would load.
    pager.arg("-c").arg(bytes::as_path(&line)).current_dir(&project.root).stdin(Stdio::piped());
    let defaults = [("LESS", "FRX"), ("LV", "-c")];
    pager.envs(defaults.into_iter().filter(|(name, _)| std::env::var_os(name).is_none()));
    // Ctrl-C belongs to the pager, and the shell must not get the terminal back before it ends.
    signal_hook::flag::register(signal_hook::consts::SIGINT, Arc::default())?;
    let mut pager = pager.spawn()?;
    let written = pager.stdin.take().map_or(Ok(()), |mut input| write(&mut input));
    pager.wait()?;
    written
}

fn command_line(project: &Project) -> Result<Option<Vec<u8>>> {
    if !io::stdout().is_terminal() {
        return Ok(None);
    }
    let for_diffs = project.git_config()?.get("pager.diff");
    let line = match for_diffs.map(|value| (value, gix::config::Boolean::try_from(value.as_bstr())))
    {
        Some((_, Ok(gix::config::Boolean(false)))) => return Ok(None),
        Some((line, Err(_))) if std::env::var_os("GIT_PAGER").is_none() => line.to_vec(),
        _ => project.git(["var", "GIT_PAGER"]).line()?,
    };
    let is_missing = |program| line == program && which::which(bytes::as_path(program)).is_err();
    let is_none = line == b"cat" || is_missing(b"less".as_slice()) || is_missing(b"pager");
    Ok((!is_none).then_some(line))
}
