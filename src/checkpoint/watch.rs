//! Learns from the system which folders changed, so that a scan can pass over the rest.
//!
//! The kernel queues an event before the call that caused it returns. Emptying the queue just
//! before a scan therefore misses nothing that was finished, and needs no thread in between.

use std::collections::HashMap;

use crate::base::bytes::Bytes;

/// The folders to look at, each with whether everything below it is in doubt too.
pub type Changes = HashMap<Bytes, bool>;

pub use system::Watcher;

#[cfg(target_os = "linux")]
mod system {
    use std::collections::HashMap;
    use std::mem::MaybeUninit;
    use std::os::fd::{AsFd, AsRawFd, OwnedFd};

    use parking_lot::Mutex;
    use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
    use rustix::io::Errno;

    use super::Changes;
    use crate::base::bytes::{self, Bytes};
    use crate::base::folder::Folder;

    pub struct Watcher {
        queue: OwnedFd,
        /// `None` once the system has refused a watch: from then on, every scan is a full one.
        folders: Mutex<Option<HashMap<i32, Bytes>>>,
    }

    impl Watcher {
        pub fn new() -> Option<Self> {
            let queue = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?;
            Some(Self { queue, folders: Mutex::new(Some(HashMap::new())) })
        }

        /// Call this before reading the folder.
        pub fn add(&self, folder: &Folder, path: &Bytes) {
            let mut slot = self.folders.lock();
            let Some(folders) = &mut *slot else { return };
            let events = WatchFlags::MODIFY
                | WatchFlags::CLOSE_WRITE
                | WatchFlags::ATTRIB
                | WatchFlags::CREATE
                | WatchFlags::DELETE
                | WatchFlags::MOVE;
            let by_handle = format!("/proc/self/fd/{}", folder.as_fd().as_raw_fd());
            match inotify::add_watch(&self.queue, by_handle, events | WatchFlags::EXCL_UNLINK) {
                Ok(watch) => drop(folders.insert(watch, path.clone())),
                // Editors and dev servers share the limit, so give back what is of no use now.
                Err(_) => {
                    for watch in slot.take().into_iter().flat_map(HashMap::into_keys) {
                        let _ = inotify::remove_watch(&self.queue, watch);
                    }
                }
            }
        }

        /// What changed since the last call, or `None` if that is not known.
        pub fn take_changes(&self) -> Option<Changes> {
            let mut slot = self.folders.lock();
            let folders = slot.as_mut()?;
            let mut is_known = !folders.is_empty();
            let mut changes = Changes::new();
            let mut buffer = vec![MaybeUninit::uninit(); 1 << 16];
            let mut events = inotify::Reader::new(&self.queue, &mut buffer);
            loop {
                let event = match events.next() {
                    Ok(event) => event,
                    Err(error) => return (is_known && error == Errno::AGAIN).then_some(changes),
                };
                is_known &= !event.events().contains(ReadFlags::QUEUE_OVERFLOW);
                let Some(folder) = folders.get(&event.wd()) else { continue };
                if !changes.contains_key(folder) {
                    for holder in bytes::folders_of(folder).chain([&**folder]) {
                        changes.entry(holder.into()).or_default();
                    }
                }
                if let Some(name) =
                    event.file_name().filter(|_| event.events().contains(ReadFlags::ISDIR))
                {
                    changes.insert(folder.join(name.to_bytes()), true);
                }
                if event.events().contains(ReadFlags::IGNORED) {
                    folders.remove(&event.wd());
                }
            }
        }

        pub fn is_quiet(&self) -> bool {
            rustix::io::ioctl_fionread(&self.queue) == Ok(0)
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use super::Changes;
    use crate::base::bytes::Bytes;
    use crate::base::folder::Folder;

    /// Other systems report late, so every scan there is a full one.
    pub enum Watcher {}

    impl Watcher {
        pub fn new() -> Option<Self> {
            None
        }

        pub fn add(&self, _folder: &Folder, _path: &Bytes) {
            match *self {}
        }

        pub fn take_changes(&self) -> Option<Changes> {
            match *self {}
        }

        pub fn is_quiet(&self) -> bool {
            match *self {}
        }
    }
}
