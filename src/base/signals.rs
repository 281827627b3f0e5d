//! Signals that a program holding the terminal must handle itself, to leave that as it was.

use std::ffi::c_int;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGWINCH};
use signal_hook::iterator::backend::SignalDelivery;
use signal_hook::iterator::exfiltrator::SignalOnly;

/// A handler cannot be taken off again, so it acts out the default while this is set.
static ARE_FATAL: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| {
    let flag = Arc::new(AtomicBool::new(true));
    for signal in [SIGHUP, SIGTERM, SIGINT] {
        let _ = signal_hook::flag::register_conditional_default(signal, flag.clone());
    }
    flag
});

/// Catches resizes and requests to end for as long as it lasts, also within another's time.
/// It polls as readable while some are pending.
pub struct Signals {
    delivery: SignalDelivery<UnixStream, SignalOnly>,
    were_fatal: bool,
}

impl Signals {
    pub fn catch() -> io::Result<Self> {
        let (read, write) = UnixStream::pair()?;
        let caught = [SIGWINCH, SIGHUP, SIGTERM, SIGINT];
        let delivery = SignalDelivery::with_pipe(read, write, SignalOnly, caught)?;
        Ok(Self { delivery, were_fatal: ARE_FATAL.swap(false, Ordering::SeqCst) })
    }

    pub fn pending(&mut self) -> impl Iterator<Item = c_int> + use<> {
        self.delivery.pending()
    }
}

impl AsFd for Signals {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.delivery.get_read().as_fd()
    }
}

impl Drop for Signals {
    fn drop(&mut self) {
        ARE_FATAL.store(self.were_fatal, Ordering::SeqCst);
    }
}
