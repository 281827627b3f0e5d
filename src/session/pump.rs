//! Reading a program's output until it has ended, even if something it started keeps the pipe open.

use std::io;
use std::os::fd::AsFd;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;

/// What a pipe or terminal can hold, and then some.
const MAX_BACKLOG: usize = 4 << 20;

/// Hands `take` everything that `source` gives until `wait` returns, and what is waiting by then.
pub fn pump_while<T>(
    source: impl AsFd + Send,
    mut take: impl FnMut(&[u8]) + Send,
    wait: impl FnOnce() -> T,
) -> io::Result<T> {
    let (ended, end) = io::pipe()?;
    let pump = move || {
        let (mut buffer, mut backlog) = (vec![0; 1 << 16], 0);
        while backlog < MAX_BACKLOG {
            let mut watched = [source.as_fd(), ended.as_fd()]
                .map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN));
            let read =
                poll(&mut watched, None).and_then(|_| match watched[0].revents().is_empty() {
                    true => Ok(0),
                    false => rustix::io::read(&source, &mut buffer),
                });
            match read {
                Err(Errno::INTR | Errno::AGAIN) => {}
                Ok(0) | Err(_) => return,
                Ok(length) => {
                    take(&buffer[..length]);
                    backlog += if watched[1].revents().is_empty() { 0 } else { length };
                }
            }
        }
    };
    Ok(std::thread::scope(|scope| {
        scope.spawn(pump);
        let result = wait();
        io::Write::write_all(&mut &end, &[0]).ok();
        result
    }))
}
