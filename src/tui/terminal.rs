//! The terminal: taking it over, waiting on it, and leaving it as it was.

use std::io::{self, BufWriter, Read, Stdout, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use anyhow::Result;
use crossterm::event::{self, Event};
use crossterm::terminal::{disable_raw_mode, enable_raw_mode};
use ratatui::backend::CrosstermBackend;
use rustix::event::{PollFd, PollFlags, poll};
use signal_hook::consts::{SIGHUP, SIGTERM, SIGWINCH};

use super::theme;
use super::widgets::Canvas;
use crate::base::signals::Signals;

/// The alternate screen, clicks, drags, their long form, focus and bracketed paste. Crossterm's
/// mouse capture would also report every move of the mouse, and each would cost a frame.
const ENTER: &str = "\x1b[?1049h\x1b[?1000h\x1b[?1002h\x1b[?1006h\x1b[?1004h\x1b[?2004h";
const LEAVE: &str = "\x1b[?2004l\x1b[?1004l\x1b[?1006l\x1b[?1002l\x1b[?1000l\x1b[?1049l\x1b[?25h";
const FRAME: Duration = Duration::from_millis(16);

pub struct Terminal {
    screen: ratatui::Terminal<CrosstermBackend<BufWriter<Stdout>>>,
    wakes: UnixStream,
    waker: UnixStream,
    signals: Signals,
    is_ended: bool,
    drawn: Instant,
}

impl Terminal {
    pub fn open() -> Result<Self> {
        let (wakes, waker) = UnixStream::pair()?;
        waker.set_nonblocking(true)?;
        let signals = Signals::catch()?;
        let (usual_hook, drawing_thread) = (std::panic::take_hook(), std::thread::current().id());
        std::panic::set_hook(Box::new(move |panic| {
            if std::thread::current().id() == drawing_thread {
                let _ = leave();
            }
            usual_hook(panic);
        }));
        let screen = blank_screen()?;
        let terminal =
            Self { screen, wakes, waker, signals, is_ended: false, drawn: Instant::now() };
        enter()?;
        Ok(terminal)
    }

    /// Gives a function that ends [`Self::wait`] from another thread.
    pub fn waker(&self) -> Result<impl Fn() + Send + Sync + use<>> {
        let waker = self.waker.try_clone()?;
        // If it is full, a wake is on its way already.
        Ok(move || drop((&waker).write(&[0])))
    }

    /// Sleeps until there is input, a wake, or the time is up. `None` means that it is time to quit.
    ///
    /// No other thread reads the terminal, so it can be lent at any time without losing a key.
    pub fn wait(&mut self, limit: Duration) -> Result<Option<Vec<Event>>> {
        if self.is_ended {
            return Ok(None);
        }
        let stdin = io::stdin();
        let mut sources = [stdin.as_fd(), self.wakes.as_fd(), self.signals.as_fd()]
            .map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN));
        match poll(&mut sources, Some(&limit.try_into()?)) {
            Ok(_) | Err(rustix::io::Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
        let [input, wake, _] = sources.map(|source| source.revents());
        if input.intersects(PollFlags::HUP | PollFlags::ERR | PollFlags::NVAL)
            || self.signals.pending().any(|signal| signal != SIGWINCH)
        {
            return Ok(None);
        }
        if !wake.is_empty() {
            let _ = self.wakes.read(&mut [0; 4096])?;
        }
        let mut events = Vec::new();
        // With no time at all, crossterm would not even look.
        while !input.is_empty() && event::poll(Duration::from_millis(1))? {
            events.push(event::read()?);
        }
        Ok(Some(events))
    }

    /// Whether a frame's time has passed since the last one.
    pub fn is_due(&self) -> bool {
        self.drawn.elapsed() > FRAME
    }

    pub fn draw(&mut self, draw: impl FnOnce(&mut Canvas)) -> Result<()> {
        self.screen.draw(|frame| {
            let mut canvas =
                Canvas { buffer: frame.buffer_mut(), targets: Vec::new(), cursor: None };
            draw(&mut canvas);
            theme::honour_no_color(canvas.buffer);
            if let Some(cursor) = canvas.cursor {
                frame.set_cursor_position(cursor);
            }
        })?;
        self.drawn = Instant::now();
        Ok(())
    }

    /// Forgets what is on screen, so that the next frame is drawn whole.
    pub fn clear(&mut self) -> Result<()> {
        self.screen = blank_screen()?;
        Ok(show("\x1b[2J")?)
    }

    pub fn lend<T>(&mut self, work: impl FnOnce() -> T) -> Result<T> {
        leave()?;
        let result = work();
        // Ctrl-C was meant for the work alone.
        let signals: Vec<_> = self.signals.pending().collect();
        self.is_ended |= signals.contains(&SIGTERM) || signals.contains(&SIGHUP);
        enter()?;
        self.clear()?;
        Ok(result)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            let _ = leave();
        }
    }
}

fn blank_screen() -> io::Result<ratatui::Terminal<CrosstermBackend<BufWriter<Stdout>>>> {
    ratatui::Terminal::new(CrosstermBackend::new(BufWriter::with_capacity(1 << 16, io::stdout())))
}

fn enter() -> io::Result<()> {
    enable_raw_mode()?;
    show(ENTER)
}

fn leave() -> io::Result<()> {
    show(LEAVE).and(disable_raw_mode())
}

fn show(sequence: &str) -> io::Result<()> {
    let mut stdout = io::stdout();
    stdout.write_all(sequence.as_bytes())?;
    stdout.flush()
}
