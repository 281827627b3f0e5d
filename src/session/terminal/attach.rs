//! The user's side: their terminal shows the program's, until it ends or they leave.

use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use anyhow::Result;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use rustix::termios::{self, OptionalActions, Termios};
use signal_hook::consts::{SIGINT, SIGWINCH};

use super::Size;
use super::emulator::Emulator;
use super::keys::DetachKey;
use super::piped;
use crate::base::signals::Signals;
use crate::session::wire::{self, Client, FromAgent, ToAgent};

const CTRL_C: u8 = 3;
/// How long a program may leave its input unread before Ctrl-C gives up on reaching it.
const INPUT_PATIENCE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parting {
    Exited(i32),
    Detached,
    /// Another terminal has attached.
    Displaced,
}

/// Puts the terminal back as it was, however the attachment ends.
struct Borrowed {
    settings: Termios,
    /// Follows the output, to know which modes to turn off even if the other side dies.
    shown: Emulator,
}

impl Borrowed {
    fn take() -> Result<Self> {
        let settings = termios::tcgetattr(io::stdin())?;
        let mut raw = settings.clone();
        raw.make_raw();
        termios::tcsetattr(io::stdin(), OptionalActions::Now, &raw)?;
        Ok(Self { settings, shown: Emulator::new(Size::here()) })
    }
}

impl Drop for Borrowed {
    fn drop(&mut self) {
        let _ = show(self.shown.reset().as_bytes());
        let _ = termios::tcsetattr(io::stdin(), OptionalActions::Drain, &self.settings);
    }
}

pub fn attach(stream: UnixStream, detach_key: Option<u8>) -> Result<Parting> {
    let mut signals = Signals::catch()?;
    let mut terminal = Client::here().is_interactive.then(Borrowed::take).transpose()?;
    let mut detach_key = detach_key.map(DetachKey::new);
    let sending = std::sync::Arc::new(parking_lot::Mutex::new(stream.try_clone()?));
    // If the other side has gone, reading from it says so.
    let tell = |message: ToAgent| {
        sending.try_lock_for(INPUT_PATIENCE).map(|to| drop(wire::stream(&*to, &message)))
    };
    if terminal.is_none() {
        let sending = sending.clone();
        let press = move |keys| wire::stream(&*sending.lock(), &ToAgent::Input(keys)).is_ok();
        std::thread::spawn(|| piped::type_input(press));
    }
    let (stdin, mut buffer) = (io::stdin(), vec![0; 1 << 16]);
    loop {
        let sources = [stream.as_fd(), signals.as_fd(), stdin.as_fd()];
        let mut watched = sources.map(|source| PollFd::from_borrowed_fd(source, PollFlags::IN));
        match poll(&mut watched[..if terminal.is_some() { 3 } else { 2 }], None) {
            Err(Errno::INTR) => continue,
            polled => polled?,
        };
        let [has_output, has_signal, is_typed] = watched.map(|source| !source.revents().is_empty());
        if has_output {
            match wire::next_in_stream(&stream)? {
                None => return Ok(Parting::Displaced),
                Some(FromAgent::Exited(code)) => return Ok(Parting::Exited(code)),
                Some(FromAgent::Aside(bytes)) => io::stderr().write_all(&bytes)?,
                Some(FromAgent::Output(bytes)) => {
                    show(&bytes)?;
                    terminal.as_mut().map(|terminal| terminal.shown.process(&bytes));
                }
            }
        }
        for signal in has_signal.then(|| signals.pending()).into_iter().flatten() {
            match (signal, &mut terminal) {
                (SIGWINCH, Some(terminal)) => {
                    terminal.shown.resize(Size::here());
                    tell(ToAgent::Resize(Size::here()));
                }
                (SIGWINCH, None) => {}
                (SIGINT, _) if tell(ToAgent::Input(vec![CTRL_C])).is_some() => {}
                _ => return Ok(Parting::Detached),
            }
        }
        if is_typed {
            let length = stdin.lock().read(&mut buffer).unwrap_or(0);
            let detach_at = detach_key.as_mut().and_then(|key| key.find(&buffer[..length]));
            tell(ToAgent::Input(buffer[..detach_at.unwrap_or(length)].into()));
            if length == 0 || detach_at.is_some() {
                return Ok(Parting::Detached);
            }
        }
    }
}

fn show(bytes: &[u8]) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(bytes)?;
    stdout.flush()
}
