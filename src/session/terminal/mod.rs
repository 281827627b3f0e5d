//! A program on a terminal of our own, which the user's terminal can join and leave.

mod attach;
mod device;
mod emulator;
mod host;
mod keys;
mod piped;

use std::io::{self, IsTerminal};
use std::num::NonZeroU16;
use std::os::unix::net::UnixStream;
use std::process::Command;

use anyhow::Result;
use rustix::termios::{self, Winsize};
use serde::{Deserialize, Serialize};

pub use attach::Parting;
pub(super) use attach::attach;
pub use device::Device;
pub(super) use host::Host;

use super::wire::Client;
use crate::base::processes;

/// A screen is kept in memory, cell by cell.
const MAX_SIDE: u16 = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Size {
    pub rows: NonZeroU16,
    pub columns: NonZeroU16,
}

impl Size {
    const USUAL: Self =
        Self { rows: NonZeroU16::new(40).unwrap(), columns: NonZeroU16::new(120).unwrap() };

    fn here() -> Self {
        let side = |cells: u16| NonZeroU16::new(cells.min(MAX_SIDE)).filter(|side| side.get() > 1);
        let size =
            termios::tcgetwinsize(io::stdout()).or_else(|_| termios::tcgetwinsize(io::stderr()));
        let size = size
            .ok()
            .and_then(|size| Some(Self { rows: side(size.ws_row)?, columns: side(size.ws_col)? }));
        size.unwrap_or(Self::USUAL)
    }

    fn for_kernel(self) -> Winsize {
        Winsize { ws_row: self.rows.get(), ws_col: self.columns.get(), ws_xpixel: 0, ws_ypixel: 0 }
    }
}

impl Client {
    pub fn here() -> Self {
        let is_interactive = io::stdin().is_terminal() && io::stdout().is_terminal();
        Self { size: Size::here(), is_interactive, bell: Device::here() }
    }
}

/// Runs `command` on a terminal of its own that is shown in this one, and gives its exit code.
/// It never holds the user's terminal, in which it could type for them.
pub(super) fn run(command: Command) -> Result<i32> {
    let (client, (ours, theirs)) = (Client::here(), UnixStream::pair()?);
    let (host, mut child) = Host::spawn(command, client.size, false)?;
    std::thread::scope(|scope| {
        host.seat(&theirs, &client, false)?;
        scope.spawn(|| host.serve(&theirs, |_| {}));
        let shown = scope.spawn(|| {
            let parting = attach(ours, None);
            host.hang_up();
            parting
        });
        let code = processes::exit_code(host.relay(|| {}, || child.wait())??);
        host.announce_exit(code);
        shown.join().map_err(|_| anyhow::anyhow!("the terminal's relay failed"))??;
        Ok(code)
    })
}
