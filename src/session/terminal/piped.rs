//! Input from a pipe or a file, for a program that reads it through a terminal.

use std::io::{self, Read};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;

/// Hands over the line so far, which at the start of a line means the end of the input.
const CTRL_D: u8 = 4;
/// Takes away the meaning of the next byte.
const CTRL_V: u8 = 0x16;
/// What a terminal takes for a signal, an edit or the end of a line.
const SPECIAL: &[u8] = b"\x03\x04\r\x0f\x11\x12\x13\x14\x15\x16\x17\x19\x1a\x1c\x7f";
/// A terminal drops the rest of a line past 1,024 bytes on macOS, and past 4,096 on Linux.
const LONGEST_LINE: usize = 1000;

/// Reads standard input to its end, and gives `press` the keys that deliver exactly those bytes.
pub(super) fn type_input(mut press: impl FnMut(Vec<u8>) -> bool) {
    let (stdin, mut buffer, mut column) = (io::stdin(), vec![0; 1 << 16], 0);
    loop {
        // A job in the background would be stopped for reading a terminal in which nobody types.
        while poll(&mut [PollFd::new(&stdin, PollFlags::IN)], None) == Err(Errno::INTR) {}
        let length = stdin.lock().read(&mut buffer).unwrap_or(0);
        if length == 0 {
            press(vec![CTRL_D; 1 + usize::from(column > 0)]);
            return;
        }
        let mut keys = Vec::with_capacity(length);
        for &byte in &buffer[..length] {
            keys.extend(SPECIAL.contains(&byte).then_some(CTRL_V).into_iter().chain([byte]));
            column = if byte == b'\n' { 0 } else { column + 1 };
            if column == LONGEST_LINE {
                keys.push(CTRL_D);
                column = 0;
            }
        }
        if !press(keys) {
            return;
        }
    }
}
