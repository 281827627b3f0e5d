//! After Ctrl-Z an agent waits for a shell's `fg`, and a session has no shell to say it.

use std::time::{Duration, Instant};

use bstr::ByteSlice;

/// The control byte, and its spellings in kitty's and xterm's keyboard protocols.
const CTRL_Z: [&str; 3] = ["\x1a", "\x1b[122;", "\x1b[27;5;122~"];
/// A signal that comes before the agent waits for it is lost, and one too many only redraws.
const ATTEMPTS: u8 = 4;
const PAUSE: Duration = Duration::from_millis(700);

#[derive(Default)]
pub(super) struct Suspension {
    attempts_left: u8,
    last_attempt: Option<Instant>,
}

impl Suspension {
    pub fn take_keys(&mut self, keys: &[u8]) {
        if CTRL_Z.iter().any(|key| keys.contains_str(key)) {
            self.attempts_left = ATTEMPTS;
        }
    }

    pub fn is_possible(&self) -> bool {
        self.attempts_left > 0
    }

    pub fn is_time_to_wake(&mut self, now: Instant) -> bool {
        let is_time =
            self.is_possible() && self.last_attempt.is_none_or(|last| now >= last + PAUSE);
        if is_time {
            (self.attempts_left, self.last_attempt) = (self.attempts_left - 1, Some(now));
        }
        is_time
    }
}
