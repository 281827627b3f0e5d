//! The Linux back end.

use std::ffi::OsString;
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use rustix::io::FdFlags;
use serde::{Deserialize, Serialize};

use super::caches::Layer;
use super::policy::Walls;
use super::rules::Rule;
use super::{fingerprint, mounts, probe, temp_folder};
use crate::base::bytes::{self, Bytes};
use crate::base::{files, text};
use crate::refuse;

/// Where the session's temp folder also appears. Its real path is too long for a socket's.
pub const SHORT_TEMP: &str = "/tmp/tutti";

/// Root needs no user namespace, but gets one so that it is confined as anyone else is.
const NAMESPACES: [&str; 3] = ["--unshare-user-try", "--unshare-pid", "--unshare-ipc"];

/// A sandbox that is ready to be built.
#[derive(Serialize, Deserialize)]
pub struct Plan {
    bwrap: Bytes,
    walls: Walls,
    folder: Bytes,
}

impl Plan {
    pub fn new(walls: &Walls, folder: &Path) -> Result<Self> {
        Ok(Self { bwrap: program(walls)?.into(), walls: walls.clone(), folder: folder.into() })
    }

    /// Becomes bubblewrap, running `command`. This is done in the child, so that the mounts fit
    /// the moment of the start and the cache layer's lock can be handed on.
    pub fn exec(&self, command: &[OsString]) -> Result<std::convert::Infallible> {
        let private = self.walls.private.path();
        let layer = match self.walls.role.is_brief() {
            true => Layer::throwaway(private),
            false => Layer::first_free(private)?,
        };
        let mounts = mounts::arguments(&self.walls, self.can_overlay(&layer)?.then_some(&layer))?;
        let mut bwrap = Command::new(&self.bwrap);
        bwrap.args(NAMESPACES).args(["--die-with-parent", "--new-session"]);
        bwrap.args(["--cap-drop", "ALL", "--ro-bind", "/", "/"]);
        bwrap.args(["--dev", "/dev", "--proc", "/proc"]).args(mounts.words);
        bwrap.arg("--bind").arg(temp_folder(private)).arg(SHORT_TEMP);
        if let Some(lock) = layer.lock() {
            bwrap.args(["--sync-fd", &lock.as_raw_fd().to_string()]);
        }
        for file in mounts.files.iter().chain(layer.lock()) {
            rustix::io::fcntl_setfd(file, FdFlags::empty())?;
        }
        let error = bwrap.arg("--chdir").arg(&self.folder).arg("--").args(command).exec();
        Err(error).with_context(|| format!("cannot run {}", text::path(self.bwrap.path())))
    }

    /// Overlays need bubblewrap 0.11, a recent kernel and the right file systems. One trial tells.
    /// Its end makes the kernel sync the whole disk, so a success counts until the next boot.
    fn can_overlay(&self, layer: &Layer) -> Result<bool> {
        let is_cache = |(path, rule): &(&Path, &Rule)| **rule == Rule::Cache && path.is_dir();
        let caches: Vec<_> =
            self.walls.rules.iter().filter(is_cache).map(|(path, _)| path).collect();
        if caches.is_empty() {
            return Ok(false);
        }
        let mut question = vec![layer.lock().is_some().to_string()];
        for path in caches.iter().chain([&self.walls.private.path()]) {
            question.push(fs_err::metadata(path)?.dev().to_string());
        }
        let paths = caches.iter().map(|path| bytes::of_path(path));
        let question = fingerprint(paths.chain(question.iter().map(String::as_bytes)));
        let proofs = self.walls.state.path().join("overlays");
        let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
        let proof = format!("{} {boot}", fs_err::metadata(self.bwrap.path())?.ctime());
        if std::fs::read_to_string(proofs.join(&question)).is_ok_and(|last| last == proof) {
            return Ok(true);
        }
        let mut trial = Command::new(&self.bwrap);
        trial.args(NAMESPACES).args(["--ro-bind", "/", "/"]);
        for cache in caches {
            trial.args(layer.over(cache)?);
        }
        let works =
            trial.args(["/bin/sh", "-c", ":"]).stdin(Stdio::null()).output()?.status.success();
        if works {
            files::create_private_folder(&proofs)?;
            files::replace(&proofs.join(question), proof.as_bytes(), 0o600)?;
        }
        Ok(works)
    }
}

/// Bubblewrap runs with the user's rights, so it must not come from where an agent can write.
fn program(walls: &Walls) -> Result<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders = std::env::split_paths(&path).filter(|folder| folder.is_absolute());
    let found = folders.filter_map(|folder| which::which(folder.join("bwrap")).ok());
    let mut passed_over = None;
    for program in found {
        if walls.rules.is_trusted(&program) {
            return Ok(program);
        }
        passed_over = Some(program);
    }
    if let Some(program) = passed_over {
        refuse!("the sandbox cannot use {}, which is in a folder that it hides or lets agents write", text::path(program);
            "narrow `sandbox.write` or `sandbox.hide` with `git tutti config edit --user`");
    }
    let fix = probe::or_go_without(&format!("install it: `{}`", install_command()));
    refuse!("the sandbox needs bubblewrap, and `bwrap` is not on your PATH"; "{fix}")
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
