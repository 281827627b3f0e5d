//! Telling a person at a terminal what they are waiting for.

use std::io::{self, Write};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use parking_lot::Mutex;
use rustix::termios::{self, LocalModes};

const PATIENCE: Duration = Duration::from_millis(700);
const FRAME: Duration = Duration::from_millis(100);

static SHOWN: Mutex<Option<ProgressBar>> = Mutex::new(None);

/// Does `work`, and says what it is `doing` if a person is kept waiting. Nothing is left on the
/// screen. `work` must not ask questions, and prints only through [`aside`].
pub fn during<T>(doing: &'static str, work: impl FnOnce() -> T) -> T {
    if !is_watched() {
        return work();
    }
    std::thread::scope(|scope| {
        let (_working, ended) = mpsc::channel::<()>();
        scope.spawn(move || {
            let goes_on = |time| ended.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
            if !goes_on(PATIENCE) {
                return;
            }
            let style = ProgressStyle::with_template("{spinner} {msg} {elapsed:.dim}");
            let spinner = ProgressBar::new_spinner()
                .with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()))
                .with_message(doing)
                .with_elapsed(PATIENCE);
            match &mut *SHOWN.lock() {
                Some(_) => return,
                shown => *shown = Some(spinner.clone()),
            }
            while goes_on(FRAME) {
                spinner.tick();
            }
            SHOWN.lock().take();
            spinner.finish_and_clear();
        });
        work()
    })
}

/// For work in which git may ask for a password, whose prompt a spinner would erase: one line that
/// stays.
pub fn announce(doing: &str) {
    if is_watched() {
        let _ = aside(|| writeln!(io::stderr(), "{}…", super::text::harmless(doing)));
    }
}

/// A terminal in raw mode is showing a screen or an agent.
fn is_watched() -> bool {
    termios::tcgetattr(io::stderr()).is_ok_and(|it| it.local_modes.contains(LocalModes::ICANON))
}

/// Takes the spinner off the screen while `print` runs.
pub fn aside<T>(print: impl FnOnce() -> T) -> T {
    match &*SHOWN.lock() {
        Some(spinner) => spinner.suspend(print),
        None => print(),
    }
}
