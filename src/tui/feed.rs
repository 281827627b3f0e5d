//! Keeping the data fresh, and running jobs, all off the drawing thread.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use anyhow::Result;
use parking_lot::Mutex;

use super::app::App;
use super::data::{DiffKey, Listing, LoadedDiff, Setup};
use super::effect::{Effect, Work};
use crate::base::bytes;
use crate::board;
use crate::checkpoint::Details;
use crate::repo::Project;
use crate::session::{Console, Output, Session, State, Watch};
use crate::ship::{self, Overview, Range};

/// The least time between two readings, and between two pictures of an agent's screen.
const PACE: Duration = Duration::from_millis(100);
/// A working agent edits files in any folder, and a worktree may be too large to watch whole.
const WHILE_WORKING: Duration = Duration::from_secs(2);
/// For the ages on screen, pull requests, and a supervisor that was killed.
const AT_REST: Duration = Duration::from_secs(60);
const MAX_WATCHED_FOLDERS: usize = 200;

pub enum Message {
    Changed,
    Listing(Result<Listing>),
    Setup(Result<Setup>),
    Overviews(HashMap<String, Overview>),
    Checkpoints(String, Result<Vec<Details>>),
    Diff(DiffKey, Result<LoadedDiff>),
    Preview(String, Box<vt100::Screen>),
    Redraw,
    /// A running job's latest line.
    Progress(u64, String),
    /// A job's result, and the remarks that it made.
    Finished(u64, Result<Effect>, Vec<String>),
}

type Post = Arc<dyn Fn(Message) + Send + Sync>;
/// A session's name, and its supervisor's process.
type Previewed = (String, Option<u32>);
type Task = Box<dyn FnOnce(&Post) + Send>;

/// A thread that skips to the newest of the tasks that wait for it.
struct Worker(mpsc::Sender<Task>);

impl Worker {
    fn new(post: &Post) -> Self {
        let ((sender, tasks), post) = (mpsc::channel::<Task>(), post.clone());
        std::thread::spawn(move || {
            while let Ok(first) = tasks.recv() {
                tasks.try_iter().last().unwrap_or(first)(&post);
            }
        });
        Self(sender)
    }

    fn give(&self, task: impl FnOnce(&Post) + Send + 'static) {
        let _ = self.0.send(Box::new(task));
    }
}

pub struct Feed {
    post: Post,
    messages: mpsc::Receiver<Message>,
    /// Without one, as when the system has no watches left, the data is read every few seconds.
    watch: Option<Watch>,
    listing: Worker,
    setup: Worker,
    overviews: Worker,
    checkpoints: Worker,
    diff: Worker,
    syntax: Worker,
    last_reading: Instant,
    next_reading: Instant,
    asked_diff: Option<DiffKey>,
    asked_checkpoints: Option<String>,
    /// Dropping the sender stops following the screen.
    previewed: Option<(Previewed, mpsc::Sender<()>)>,
}

impl Feed {
    pub fn new(project: &Project, wake: impl Fn() + Send + Sync + 'static) -> Self {
        let (sender, messages) = mpsc::channel();
        let post: Post = Arc::new(move |message| {
            let _ = sender.send(message);
            wake();
        });
        let [listing, setup, overviews, checkpoints, diff, syntax] =
            std::array::from_fn(|_| Worker::new(&post));
        let on_change = post.clone();
        Self {
            watch: Watch::new(project, move || on_change(Message::Changed)).ok(),
            post,
            messages,
            listing,
            setup,
            overviews,
            checkpoints,
            diff,
            syntax,
            last_reading: Instant::now(),
            next_reading: Instant::now(),
            asked_diff: None,
            asked_checkpoints: None,
            previewed: None,
        }
    }

    pub fn post(&self, message: Message) {
        (self.post)(message);
    }

    /// How long there is nothing to do.
    pub fn patience(&self) -> Duration {
        self.next_reading.saturating_duration_since(Instant::now())
    }

    pub fn deliver(&mut self, app: &mut App) {
        for message in self.messages.try_iter() {
            if matches!(message, Message::Changed | Message::Finished(..)) {
                self.next_reading = self.next_reading.min(self.last_reading + PACE);
            }
            app.receive(message);
        }
    }

    /// Asks for whatever the screen shows and does not have, or has from before a change.
    pub fn follow(&mut self, app: &mut App) {
        let is_due = self.patience().is_zero();
        if let Some(watch) = &mut self.watch {
            watch.also(folders_on_screen(app));
        }
        if is_due {
            self.last_reading = Instant::now();
            self.next_reading = self.last_reading + AT_REST;
            self.asked_checkpoints = None;
            self.asked_diff.take_if(|(_, range)| *range == Range::Base);
            self.read_project(app);
        }
        let is_working =
            app.data.listing.sessions.iter().any(|it| it.status.state == State::Working);
        if is_working || self.watch.is_none() {
            self.next_reading = self.next_reading.min(self.last_reading + WHILE_WORKING);
        }
        self.follow_session(app);
        self.follow_screen(app);
        if let Some(view) = app.diff().filter(|view| !view.uncoloured.is_empty()) {
            let (document, chunks) = (view.document.clone(), view.uncoloured.clone());
            self.syntax.give(move |post| {
                chunks.into_iter().for_each(|chunk| document.colour(chunk));
                post(Message::Redraw);
            });
        }
    }

    fn read_project(&self, app: &App) {
        let project = &app.data.listing.project;
        let (root, for_setup, project) = (project.root.clone(), project.clone(), project.clone());
        self.listing.give(move |post| post(Message::Listing(Listing::read(&root))));
        self.setup.give(move |post| post(Message::Setup(Setup::read(&for_setup))));
        self.overviews.give(move |post| {
            // What would fail here fails in the listing too, and is shown from there.
            let sessions = Session::all(&project).unwrap_or_default();
            let names = sessions.iter().map(|session| session.name().to_owned());
            post(Message::Overviews(names.zip(ship::overview(&project, &sessions)).collect()));
            let _ = board::refresh(&project, &sessions, &|_| {});
            ship::refresh_pull_requests_soon(&sessions);
        });
    }

    fn follow_session(&mut self, app: &App) {
        let Some(session) = app.data.current().map(|entry| &entry.session) else { return };
        let name = session.name().to_owned();
        if app.tab == super::Tab::Checkpoints && self.asked_checkpoints.as_ref() != Some(&name) {
            self.asked_checkpoints = Some(name.clone());
            let (session, name) = (session.clone(), name.clone());
            self.checkpoints
                .give(move |post| post(Message::Checkpoints(name, session.checkpoints())));
        }
        let wanted = app.wanted_range().map(|range| (name, range));
        if std::mem::replace(&mut self.asked_diff, wanted.clone()) != wanted
            && let Some(key) = wanted
        {
            let (session, shown) = (session.clone(), app.diff().map(|view| view.document.clone()));
            self.diff.give(move |post| {
                let loaded = LoadedDiff::read(&session, key.1, shown);
                post(Message::Diff(key, loaded));
            });
        }
    }

    fn follow_screen(&mut self, app: &App) {
        let entry = app
            .data
            .current()
            .filter(|it| app.tab == super::Tab::Sessions && it.status.agent_running);
        let wanted = entry.map(|it| (it.session.name().to_owned(), it.status.supervisor_pid));
        if self.previewed.as_ref().map(|(key, _)| key) == wanted.as_ref() {
            return;
        }
        self.previewed = wanted.zip(entry).map(|(key, entry)| {
            let ((keep, dropped), session, post) =
                (mpsc::channel(), entry.session.clone(), self.post.clone());
            std::thread::spawn(move || preview(&session, dropped, &post));
            (key, keep)
        });
    }

    pub fn run(&self, id: u64, work: Work) {
        let post = self.post.clone();
        std::thread::spawn(move || {
            let progress = |text: &str| {
                let last = text.lines().rfind(|line| !line.trim().is_empty());
                last.into_iter().for_each(|line| post(Message::Progress(id, line.to_owned())));
            };
            post(carry_out(id, work, &progress));
        });
    }
}

pub fn carry_out(id: u64, work: Work, output: Output) -> Message {
    let notices = Mutex::new(Vec::new());
    let notify = |notice: &str| {
        output(&format!("{}\n", crate::base::text::harmless(notice)));
        notices.lock().push(notice.to_owned());
    };
    let result = work(&Console { notify: &notify, output });
    Message::Finished(id, result, notices.into_inner())
}

/// Posts the agent's screens until the other end of `dropped` is dropped, or the agent ends.
fn preview(session: &Session, dropped: mpsc::Receiver<()>, post: &Post) -> Result<()> {
    let screens = session.screens()?;
    let close = screens.closer()?;
    std::thread::spawn(move || {
        let _ = dropped.recv();
        close();
    });
    screens.for_each(|screen| post(Message::Preview(session.name().into(), Box::new(screen))));
    // An agent that ends may have been killed along with whoever would say so.
    post(Message::Changed);
    Ok(())
}

/// The main checkout for its `tutti.toml`, and where an edit by hand is likely.
fn folders_on_screen(app: &App) -> Vec<PathBuf> {
    let mut folders = vec![app.data.listing.project.root.clone()];
    if let Some(entry) = app.data.current() {
        let top = entry.session.worktree();
        let files = app.diff().into_iter().flat_map(|view| &view.document.files);
        let mut parents: Vec<_> = files.map(|file| bytes::split(&file.change.path).0).collect();
        parents.dedup();
        parents.truncate(MAX_WATCHED_FOLDERS);
        folders.push(top.to_owned());
        folders.extend(parents.into_iter().map(|parent| top.join(bytes::as_path(parent))));
    }
    folders
}
