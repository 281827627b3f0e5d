//! The interface's state, and where each key, click and message goes.

use std::collections::{BTreeMap, HashMap, VecDeque};

use crossterm::event::{Event, KeyEvent, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::{Position, Rect};

use super::Tab;
use super::data::{Data, Listing};
use super::dialog::{Dialog, Draft};
use super::diff::DiffView;
use super::effect::{Effect, Job};
use super::feed::Message;
use super::keys::{self, Action, Motion};
use super::screens::{self, Press, Screen};
use super::search::{Direction, Search};
use super::widgets::{Editor, Target};
use crate::ship::Range;

pub struct App {
    pub data: Data,
    pub tab: Tab,
    pub(super) screens: [Box<dyn Screen>; 5],
    /// The first is on screen. One that a job brings waits its turn, so that it takes no typing.
    pub(super) dialogs: VecDeque<Dialog>,
    /// What was typed and neither used nor thrown away, by the title of its dialog.
    drafts: HashMap<String, String>,
    pub(super) query: Option<Editor>,
    pub(super) is_typing_query: bool,
    pub(super) notices: Vec<String>,
    /// Why the data is not up to date.
    pub(super) trouble: [Option<String>; 2],
    pub(super) running: BTreeMap<u64, Running>,
    waiting: VecDeque<(u64, Job)>,
    last_job: u64,
    pub(super) targets: Vec<(Rect, Target)>,
    pub(super) needs_layout: bool,
    wants_redraw: bool,
    is_pressed: bool,
    quits: u8,
}

pub struct Running {
    pub doing: String,
    pub progress: String,
    /// To give back if it fails.
    draft: Option<Draft>,
}

impl App {
    pub fn new(listing: Listing, tab: Tab, selected: Option<String>) -> Self {
        let (overviews, checkpoints, preview, setup) = Default::default();
        let mut app = Self {
            data: Data { listing, selected, overviews, checkpoints, preview, setup },
            tab,
            screens: screens::all(),
            dialogs: VecDeque::new(),
            drafts: HashMap::new(),
            query: None,
            is_typing_query: false,
            notices: Vec::new(),
            trouble: [None, None],
            running: BTreeMap::new(),
            waiting: VecDeque::new(),
            last_job: 0,
            targets: Vec::new(),
            needs_layout: false,
            wants_redraw: false,
            is_pressed: false,
            quits: 0,
        };
        app.keep_selection();
        app
    }

    /// The first request waits for the jobs that are running, and the second does not.
    pub fn has_quit(&self) -> bool {
        self.quits > u8::from(!self.running.is_empty())
    }

    pub fn next_job(&mut self) -> Option<(u64, Job)> {
        self.waiting.pop_front()
    }

    pub fn needs_layout(&self) -> bool {
        self.needs_layout
    }

    pub fn take_redraw(&mut self) -> bool {
        std::mem::take(&mut self.wants_redraw)
    }

    pub fn wanted_range(&self) -> Option<Range> {
        self.screens[self.tab as usize].range(&self.data)
    }

    pub fn diff(&self) -> Option<&DiffView> {
        self.screens[self.tab as usize].diff(&self.data)
    }

    fn on_screen<T>(&mut self, act: impl FnOnce(&mut dyn Screen, &Data) -> T) -> T {
        act(&mut *self.screens[self.tab as usize], &self.data)
    }

    /// The screen's own, with those of a search before them.
    pub(super) fn actions(&self) -> Vec<Action> {
        let searching = [Action::NextMatch, Action::PreviousMatch, Action::EndSearch];
        let searching = searching.into_iter().filter(|_| self.query.is_some());
        let own = self.screens[self.tab as usize].actions(&self.data).into_iter();
        let is_free = |action: &Action| {
            searching.clone().all(|it| it.binding().keys != action.binding().keys)
        };
        searching.clone().chain(own.filter(is_free)).collect()
    }

    pub fn handle(&mut self, event: Event) {
        match event {
            Event::Key(key) => self.press(key),
            Event::Mouse(mouse) => self.point(mouse),
            Event::Paste(text) => match (self.dialogs.front_mut(), &mut self.query) {
                (Some(dialog), _) => dialog.input.iter_mut().for_each(|it| it.editor.insert(&text)),
                (None, Some(query)) if self.is_typing_query => {
                    query.insert(text.lines().next().unwrap_or_default());
                    self.find(Direction::Here);
                }
                _ => {}
            },
            Event::FocusGained => self.wants_redraw = true,
            Event::FocusLost | Event::Resize(..) => {}
        }
    }

    fn press(&mut self, key: KeyEvent) {
        let name = keys::name(key);
        if let Some(dialog) = self.dialogs.front_mut() {
            return dialog.press(key).into_iter().for_each(|action| self.act(action));
        }
        self.notices.clear();
        if let Some(query) = self.query.as_mut().filter(|_| self.is_typing_query) {
            match &*name {
                "enter" if !query.text().is_empty() => self.is_typing_query = false,
                "enter" | "esc" | "ctrl-c" => self.act(Action::EndSearch),
                _ => {
                    query.press(key);
                    self.find(Direction::Here);
                }
            }
        } else if let Some(action) =
            Action::among(&[&self.actions()[..], &keys::EVERYWHERE].concat(), &name)
        {
            self.act(action);
        } else if let Some(motion) = Motion::of(&name) {
            let effect = self.on_screen(|screen, data| screen.go(motion, data));
            self.apply(effect, None);
        } else if let Some(tab) =
            name.parse::<usize>().ok().and_then(|n| Tab::ALL.get(n.checked_sub(1)?))
        {
            self.apply(Effect::Open(*tab), None);
        }
    }

    fn point(&mut self, mouse: MouseEvent) {
        let position = Position::new(mouse.column, mouse.row);
        let target = self.targets.iter().rfind(|(area, _)| area.contains(position)).map(|it| it.1);
        let motion = if mouse.kind == MouseEventKind::ScrollUp { Motion::Up } else { Motion::Down };
        let is_wheel = matches!(mouse.kind, MouseEventKind::ScrollUp | MouseEventKind::ScrollDown);
        let press = match mouse.kind {
            MouseEventKind::Down(MouseButton::Left) => Some(Press::Down),
            // The press that closed a dialog or picked a tab means nothing to what lies below.
            MouseEventKind::Drag(MouseButton::Left) if self.is_pressed => Some(Press::Drag),
            MouseEventKind::Up(MouseButton::Left) if self.is_pressed => Some(Press::Up),
            _ => None,
        };
        if let Some(press) = press {
            self.is_pressed = press != Press::Up && matches!(target, Some(Target::Spot(_)));
            self.notices.clear();
        }
        let effect = match (target, press, self.dialogs.front_mut()) {
            (Some(Target::Action(action)), Some(Press::Down), _) => return self.act(action),
            (_, _, Some(dialog)) if is_wheel => return dialog.scroll(motion),
            (_, _, Some(_)) => return,
            (Some(Target::Tab(tab)), Some(Press::Down), _) => Effect::Open(tab),
            (Some(Target::Spot(spot)), Some(press), _) => {
                self.on_screen(|it, data| it.click(spot, press, data))
            }
            (Some(Target::Spot(spot)), _, _) if is_wheel => {
                self.on_screen(|it, data| it.scroll(spot.pane, motion, data))
            }
            _ => return,
        };
        self.apply(effect, None);
    }

    fn act(&mut self, action: Action) {
        self.needs_layout = true;
        if let Some(dialog) = self.dialogs.pop_front() {
            let draft = dialog.draft();
            let (open, effect) = dialog.act(action);
            open.into_iter().for_each(|dialog| self.dialogs.push_front(dialog));
            let is_given_up = matches!(action, Action::Cancel | Action::Close);
            self.drafts.extend(draft.clone().filter(|_| is_given_up));
            return self.apply(effect, draft);
        }
        let tab = |step: usize| Effect::Open(Tab::ALL[(self.tab as usize + step) % Tab::ALL.len()]);
        let effect = match action {
            Action::Help => super::chrome::help(self.tab, &self.actions()).into(),
            Action::Quit => {
                self.quits += 1;
                Effect::say("Quitting once this is done. Press q again to cut it off.")
            }
            Action::NextTab => tab(1),
            Action::PreviousTab => tab(Tab::ALL.len() - 1),
            Action::ReviewSetup => Effect::Open(Tab::Setup),
            Action::NextSession => {
                screens::step_through_sessions(Motion::Down, 0, false, &self.data)
            }
            Action::PreviousSession => {
                screens::step_through_sessions(Motion::Up, 0, false, &self.data)
            }
            Action::Refresh => return self.wants_redraw = true,
            Action::Search => {
                return (self.query, self.is_typing_query) = (Some(Editor::default()), true);
            }
            Action::EndSearch => return (self.query, self.is_typing_query) = (None, false),
            Action::NextMatch => return self.find(Direction::Forward),
            Action::PreviousMatch => return self.find(Direction::Backward),
            _ => self.on_screen(|screen, data| screen.act(action, data)).unwrap_or_default(),
        };
        self.apply(effect, None);
    }

    fn find(&mut self, direction: Direction) {
        let Some(query) = self.query.as_ref().filter(|query| !query.text().is_empty()) else {
            return;
        };
        let search = Search::new(query.text(), direction);
        let found = self.on_screen(|screen, data| screen.find(&search, data));
        self.apply(found.unwrap_or_else(|| Effect::say("No match.")), None);
    }

    fn apply(&mut self, effect: Effect, draft: Option<Draft>) {
        self.needs_layout |= !matches!(effect, Effect::Nothing);
        match effect {
            Effect::Nothing => {}
            Effect::Say(text) => self.notices.push(text),
            Effect::Ask(mut dialog) => {
                dialog.follows = draft;
                let kept = self.drafts.remove(&dialog.title).filter(|text| !text.is_empty());
                self.dialogs.push_back(match kept {
                    Some(text) => dialog.filled(&text),
                    None => *dialog,
                });
            }
            Effect::Run(job) => {
                self.last_job += 1;
                let running = Running { doing: job.doing.clone(), progress: String::new(), draft };
                self.running.insert(self.last_job, running);
                self.waiting.push_back((self.last_job, job));
            }
            Effect::Open(tab) => (self.tab, self.query, self.is_typing_query) = (tab, None, false),
            Effect::Select(name) => self.data.selected = Some(name),
            Effect::Reveal(name) if self.tab == Tab::Sessions => self.data.selected = Some(name),
            Effect::Reveal(_) => {}
            Effect::Both(both) => {
                both.into_iter().for_each(|effect| self.apply(effect, draft.clone()))
            }
        }
    }

    pub fn receive(&mut self, message: Message) {
        let describe = |error: anyhow::Error| format!("{error:#}");
        match message {
            Message::Changed | Message::Redraw => {}
            Message::Listing(read) => {
                self.trouble[0] =
                    read.map(|listing| self.data.listing = listing).err().map(describe);
                self.keep_selection();
            }
            Message::Setup(read) => {
                self.trouble[1] = read.map(|it| self.data.setup = it).err().map(describe)
            }
            Message::Overviews(overviews) => self.data.overviews = overviews,
            Message::Checkpoints(name, Ok(all)) => drop(self.data.checkpoints.insert(name, all)),
            Message::Checkpoints(_, Err(error)) => self.notices = vec![describe(error)],
            Message::Diff(key, loaded) => {
                self.on_screen(|screen, data| screen.receive(key, loaded, data))
            }
            Message::Preview(name, screen) if self.data.selected.as_ref() == Some(&name) => {
                self.data.preview = Some((name, screen));
            }
            Message::Preview(..) => {}
            Message::Progress(id, line) => {
                self.running.entry(id).and_modify(|job| job.progress = line);
            }
            Message::Finished(id, result, notices) => {
                let Some(job) = self.running.remove(&id) else { return };
                self.notices.extend(notices);
                match result {
                    Ok(next) => self.apply(next, job.draft),
                    Err(error) => {
                        self.quits = 0;
                        self.drafts.extend(job.draft);
                        self.apply(Dialog::failure(&job.doing, &error).into(), None);
                    }
                }
            }
        }
    }

    fn keep_selection(&mut self) {
        if self.data.current().is_none() {
            let first =
                self.data.listing.sessions.iter().find(|entry| !entry.session.is_archived());
            self.data.selected = first.map(|entry| entry.session.name().to_owned());
        }
    }
}
