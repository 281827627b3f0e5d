//! Learns from the system which paths changed, so that a scan can pass over the rest.
//!
//! The kernel queues an event before the call that caused it returns. Emptying the queue just
//! before a scan therefore misses nothing that was finished, and needs no thread in between.
//!
//! It queues none for a write through a memory map, or through a hard link in another folder. So
//! files with several links, and files that have once changed unreported, are always looked at.

use std::collections::{BTreeSet, HashMap};

use parking_lot::Mutex;

use super::changes::Changes;
use crate::base::bytes::Bytes;
use crate::base::folder::Folder;

pub struct Watcher {
    queue: system::Queue,
    /// `None` once the system has refused a watch: from then on, every scan is a full one.
    folders: Mutex<Option<HashMap<i32, Bytes>>>,
    heard: Changes,
    elusive: Mutex<BTreeSet<Bytes>>,
}

/// What the system says about a watched folder.
#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
enum Event<'a> {
    File(&'a [u8]),
    Folder(&'a [u8]),
    Itself,
    WatchEnded,
}

impl Watcher {
    pub fn new() -> Option<Self> {
        Some(Self {
            queue: system::Queue::new()?,
            folders: Mutex::new(Some(HashMap::new())),
            heard: Changes::everything(),
            elusive: Mutex::default(),
        })
    }

    /// Call this before reading the folder.
    pub fn add(&self, folder: &Folder, path: &Bytes) {
        let mut slot = self.folders.lock();
        let Some(folders) = &mut *slot else { return };
        match self.queue.watch(folder) {
            Some(watch) => drop(folders.insert(watch, path.clone())),
            // Editors and dev servers share the limit, so give back what is of no use now.
            None => slot.take().iter().flat_map(HashMap::keys).for_each(|w| self.queue.unwatch(*w)),
        }
    }

    /// Counts `path` as changed from now on. Says whether that is new.
    pub fn distrust(&self, path: Bytes) -> bool {
        self.elusive.lock().insert(path)
    }

    /// What may have changed since the last call.
    pub fn take_changes(&mut self) -> Changes {
        self.listen();
        let mut changes = std::mem::take(&mut self.heard);
        for path in self.elusive.get_mut().iter() {
            changes.add(path);
        }
        changes
    }

    /// What the system has reported since [`Self::take_changes`].
    pub fn listen(&mut self) -> &Changes {
        let (heard, folders) = (&mut self.heard, self.folders.get_mut());
        let is_complete = folders.as_mut().is_some_and(|folders| {
            self.queue.read(|watch, event| {
                let Some(folder) = folders.get(&watch) else { return };
                let folder = heard.add(folder);
                match event {
                    Event::File(name) => drop(folder.add(name)),
                    Event::Folder(name) => folder.add_whole(name),
                    Event::Itself => {}
                    Event::WatchEnded => drop(folders.remove(&watch)),
                }
            })
        });
        if !is_complete {
            *heard = Changes::everything();
        }
        heard
    }
}

#[cfg(target_os = "linux")]
mod system {
    use std::mem::MaybeUninit;
    use std::os::fd::{AsFd, AsRawFd, OwnedFd};

    use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
    use rustix::io::Errno;

    use super::{Event, Folder};

    pub struct Queue(OwnedFd);

    impl Queue {
        pub fn new() -> Option<Self> {
            inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok().map(Self)
        }

        pub fn watch(&self, folder: &Folder) -> Option<i32> {
            let events = WatchFlags::MODIFY
                | WatchFlags::CLOSE_WRITE
                | WatchFlags::ATTRIB
                | WatchFlags::CREATE
                | WatchFlags::DELETE
                | WatchFlags::MOVE;
            let by_handle = format!("/proc/self/fd/{}", folder.as_fd().as_raw_fd());
            inotify::add_watch(&self.0, by_handle, events | WatchFlags::EXCL_UNLINK).ok()
        }

        pub fn unwatch(&self, watch: i32) {
            let _ = inotify::remove_watch(&self.0, watch);
        }

        /// Empties the queue, and says whether it had room for every event.
        pub fn read(&self, mut hear: impl FnMut(i32, Event)) -> bool {
            let mut is_complete = true;
            let mut buffer = [MaybeUninit::uninit(); 1 << 14];
            let mut events = inotify::Reader::new(&self.0, &mut buffer);
            loop {
                let event = match events.next() {
                    Ok(event) => event,
                    Err(error) => return is_complete && error == Errno::AGAIN,
                };
                let is = |flag| event.events().contains(flag);
                is_complete &= !is(ReadFlags::QUEUE_OVERFLOW);
                let what = match event.file_name() {
                    Some(name) if is(ReadFlags::ISDIR) => Event::Folder(name.to_bytes()),
                    Some(name) => Event::File(name.to_bytes()),
                    None if is(ReadFlags::IGNORED) => Event::WatchEnded,
                    None => Event::Itself,
                };
                hear(event.wd(), what);
            }
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use super::{Event, Folder};

    /// Other systems report late, so every scan there is a full one.
    pub enum Queue {}

    impl Queue {
        pub fn new() -> Option<Self> {
            None
        }

        pub fn watch(&self, _folder: &Folder) -> Option<i32> {
            match *self {}
        }

        pub fn unwatch(&self, _watch: i32) {
            match *self {}
        }

        pub fn read(&self, _hear: impl FnMut(i32, Event)) -> bool {
            match *self {}
        }
    }
}
