//! The Linux back end.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::policy::Walls;
use super::{mounts, probe, temp_folder};
use crate::base::Problem;

/// Where the session's temp folder also appears. Its real path is too long for a socket's.
pub const SHORT_TEMP: &str = "/tmp/tutti";

/// Bubblewrap with every argument but the command to run.
pub fn command(walls: &Walls, folder: &Path) -> Result<Command> {
    let mut bwrap = Command::new(program(walls)?);
    bwrap.args(["--die-with-parent", "--new-session", "--unshare-pid", "--unshare-ipc"]);
    bwrap.args(["--cap-drop", "ALL", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]);
    bwrap.args(mounts::arguments(walls)?);
    bwrap.arg("--bind").arg(temp_folder(walls.private.path())).arg(SHORT_TEMP);
    bwrap.arg("--chdir").arg(folder);
    Ok(bwrap)
}

/// Bubblewrap runs with the user's rights, so it must not come from where an agent can write.
fn program(walls: &Walls) -> Result<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders = std::env::split_paths(&path).filter(|folder| folder.is_absolute());
    let mut found = folders.filter_map(|folder| which::which(folder.join("bwrap")).ok());
    let program = found.find(|program| walls.rules.is_trusted(program));
    program.ok_or_else(|| {
        Problem::new("the sandbox needs bubblewrap, and `bwrap` is not on your PATH")
            .fix(probe::or_go_without(&format!("install it: `{}`", install_command())))
            .into()
    })
}

fn install_command() -> &'static str {
    let managers = [
        ("dnf", "sudo dnf install bubblewrap"),
        ("pacman", "sudo pacman -S bubblewrap"),
        ("zypper", "sudo zypper install bubblewrap"),
        ("apk", "sudo apk add bubblewrap"),
    ];
    let found = managers.into_iter().find(|(manager, _)| which::which(manager).is_ok());
    found.map_or("sudo apt install bubblewrap", |(_, command)| command)
}
