//! The program's side: its terminal, what that shows, and the one viewer who may be attached.

use std::fs::File;
use std::io::{self, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use parking_lot::{Condvar, Mutex};
use rustix::fs::{Mode, OFlags};
use rustix::process::Signal;
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, LocalModes, OptionalActions, OutputModes};

use super::Size;
use super::emulator::Emulator;
use crate::agent::View;
use crate::session::pump::pump_while;
use crate::session::wire::{self, Client, FromAgent, ToAgent};

/// A viewer that is suspended or cut off must not hold the agent up for longer.
const VIEWER_PATIENCE: Duration = Duration::from_secs(10);
const PREVIEW_INTERVAL: Duration = Duration::from_millis(50);

pub struct Host {
    master: File,
    /// The program's standard output, if that is not its terminal.
    pipe: Option<io::PipeReader>,
    /// A thread of its own writes these, so that a program that does not read blocks nobody.
    /// It then drops the sender that came with them.
    input: mpsc::Sender<(Vec<u8>, mpsc::Sender<()>)>,
    stage: Mutex<Stage>,
    changed: Condvar,
}

struct Stage {
    emulator: Emulator,
    viewer: Option<Arc<Viewer>>,
    last_output: Instant,
    has_printed: bool,
    exit_code: Option<i32>,
}

struct Viewer {
    stream: UnixStream,
    /// Keeps frames from different threads apart.
    writing: Mutex<()>,
    is_terminal: bool,
}

impl Viewer {
    fn send(&self, message: &FromAgent) {
        let _writing = self.writing.lock();
        if wire::stream(&self.stream, message).is_err() {
            self.dismiss();
        }
    }

    fn dismiss(&self) {
        let _ = self.stream.shutdown(Shutdown::Both);
    }
}

impl Host {
    /// `command` must take its input as its controlling terminal. With `as_pipe` it runs as in a
    /// pipeline: its standard output is no terminal, so that it neither pages nor colours that.
    pub fn spawn(mut command: Command, size: Size, as_pipe: bool) -> Result<(Self, Child)> {
        let (master, slave) = open_pty(size).context("cannot open a terminal")?;
        let mut settings = termios::tcgetattr(&slave)?;
        settings.input_modes |= termios::InputModes::IUTF8;
        if as_pipe {
            settings.local_modes -= LocalModes::ECHO;
            settings.output_modes -= OutputModes::OPOST;
        }
        termios::tcsetattr(&slave, OptionalActions::Now, &settings)?;
        command.stdin(slave.try_clone()?).stdout(slave.try_clone()?).stderr(slave);
        let pipe = as_pipe.then(io::pipe).transpose()?.map(|(reader, writer)| {
            command.stdout(writer);
            reader
        });
        let child = command.spawn()?;
        let (input, typed) = mpsc::channel::<(Vec<u8>, _)>();
        let mut writer = master.try_clone()?;
        std::thread::spawn(move || {
            typed.iter().try_for_each(|(bytes, _written)| writer.write_all(&bytes))
        });
        let stage = Stage {
            emulator: Emulator::new(size),
            viewer: None,
            last_output: Instant::now(),
            has_printed: false,
            exit_code: None,
        };
        Ok((Self { master, pipe, input, stage: Mutex::new(stage), changed: Condvar::new() }, child))
    }

    /// Shows the program's output until `wait` returns, and then what is left of it.
    pub fn relay<T>(&self, on_output: impl Fn() + Sync, wait: impl FnOnce() -> T) -> io::Result<T> {
        let show = |bytes: &[u8], wrap: fn(Vec<u8>) -> FromAgent| {
            let mut stage = self.stage.lock();
            let replies = stage.emulator.process(bytes);
            (stage.last_output, stage.has_printed) = (Instant::now(), true);
            let viewer = stage.viewer.clone();
            drop(stage);
            if let Some(viewer) = &viewer {
                viewer.send(&wrap(bytes.into()));
            }
            if !replies.is_empty() && !viewer.is_some_and(|viewer| viewer.is_terminal) {
                self.type_in(replies.into());
            }
            self.changed.notify_all();
            on_output();
        };
        let output = |bytes: &[u8]| show(bytes, FromAgent::Output);
        let Some(pipe) = &self.pipe else { return pump_while(&self.master, output, wait) };
        pump_while(
            &self.master,
            |bytes| show(bytes, FromAgent::Aside),
            || pump_while(pipe, output, wait),
        )?
    }

    /// The result is disconnected once the terminal has taken the bytes.
    pub fn type_in(&self, bytes: Vec<u8>) -> mpsc::Receiver<()> {
        let (written, wait) = mpsc::channel();
        let _ = self.input.send((bytes, written));
        wait
    }

    /// Makes `stream` the viewer in place of any other. With `redraw`, it gets the screen so far.
    pub fn seat(&self, stream: &UnixStream, client: &Client, redraw: bool) -> Result<()> {
        stream.set_write_timeout(client.is_interactive.then_some(VIEWER_PATIENCE))?;
        let viewer = Viewer {
            stream: stream.try_clone()?,
            writing: Mutex::new(()),
            is_terminal: client.is_interactive,
        };
        if client.is_interactive {
            self.resize(client.size);
        }
        let mut stage = self.stage.lock();
        if redraw {
            let emulator = &stage.emulator;
            let drawing = if client.is_interactive {
                emulator.redraw()
            } else {
                emulator.screen().contents() + "\n"
            };
            viewer.send(&FromAgent::Output(drawing.into()));
        }
        if let Some(code) = stage.exit_code {
            viewer.send(&FromAgent::Exited(code));
        }
        if let Some(before) = stage.viewer.replace(Arc::new(viewer)) {
            before.dismiss();
        }
        Ok(())
    }

    /// Passes on what the viewer on `stream` does, until it leaves.
    pub fn serve(&self, stream: &UnixStream, on_typed: impl Fn(&[u8])) {
        let ours = self.stage.lock().viewer.clone();
        while let Ok(Some(message)) = wire::next_in_stream(stream) {
            match message {
                ToAgent::Resize(size) => self.resize(size),
                ToAgent::Input(bytes) => {
                    on_typed(&bytes);
                    let written = self.type_in(bytes);
                    // A pipe may give without end, and must wait for the program as in a pipeline.
                    if ours.as_ref().is_some_and(|ours| !ours.is_terminal) {
                        let _ = written.recv();
                    }
                }
            }
        }
        self.stage
            .lock()
            .viewer
            .take_if(|viewer| ours.is_some_and(|ours| Arc::ptr_eq(viewer, &ours)));
    }

    /// Writes to the attached terminal and not to the screen. Says whether there is one.
    pub fn tell_viewer(&self, bytes: &[u8]) -> bool {
        let viewer = self.stage.lock().viewer.clone().filter(|viewer| viewer.is_terminal);
        viewer.inspect(|viewer| viewer.send(&FromAgent::Output(bytes.into()))).is_some()
    }

    pub fn has_printed(&self) -> bool {
        self.stage.lock().has_printed
    }

    pub fn has_viewer(&self) -> bool {
        self.stage.lock().viewer.is_some()
    }

    pub fn announce_exit(&self, code: i32) {
        let mut stage = self.stage.lock();
        stage.exit_code = Some(code);
        let viewer = stage.viewer.clone();
        drop(stage);
        self.changed.notify_all();
        viewer.inspect(|viewer| viewer.send(&FromAgent::Exited(code)));
    }

    pub fn look<T>(&self, look: impl FnOnce(&View) -> T) -> T {
        let stage = self.stage.lock();
        let (screen, title) = (stage.emulator.screen(), stage.emulator.title());
        look(&View { screen, title, last_output: stage.last_output, now: Instant::now() })
    }

    /// Hands `show` the screen now and after each change, until it fails or the program ends.
    pub fn preview(&self, mut show: impl FnMut(Size, String) -> Result<()>) -> Result<()> {
        let mut shown = None;
        loop {
            let mut stage = self.stage.lock();
            self.changed.wait_while(&mut stage, |stage| {
                stage.exit_code.is_none() && Some(stage.last_output) == shown
            });
            if stage.exit_code.is_some() {
                return Ok(());
            }
            shown = Some(stage.last_output);
            let screen = stage.emulator.screen();
            let ((rows, columns), drawing) = (screen.size(), screen.contents_formatted());
            drop(stage);
            show(Size { rows, columns }, drawing)?;
            std::thread::sleep(PREVIEW_INTERVAL);
        }
    }

    /// Does what closing a terminal does. A shell ignores anything else.
    pub fn hang_up(&self) {
        self.signal(Signal::HUP);
    }

    pub fn signal(&self, signal: Signal) {
        let _ = termios::tcgetsid(&self.master)
            .and_then(|leader| rustix::process::kill_process_group(leader, signal));
    }

    fn resize(&self, size: Size) {
        self.stage.lock().emulator.resize(size);
        let _ = termios::tcsetwinsize(&self.master, size.for_kernel());
    }
}

fn open_pty(size: Size) -> io::Result<(File, File)> {
    // Through `open`, which unlike `openpt` can keep the handle from children on every system.
    let flags = OFlags::from(OpenptFlags::RDWR | OpenptFlags::NOCTTY) | OFlags::CLOEXEC;
    let master = rustix::fs::open("/dev/ptmx", flags, Mode::empty())?;
    pty::grantpt(&master)?;
    pty::unlockpt(&master)?;
    let slave =
        rustix::fs::open(pty::ptsname(&master, Vec::new())?.as_c_str(), flags, Mode::empty())?;
    termios::tcsetwinsize(&slave, size.for_kernel())?;
    Ok((master.into(), slave.into()))
}
