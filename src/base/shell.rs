//! The user's shell, and the quoting in a shell command.

use std::ffi::OsString;

pub fn of_user() -> OsString {
    std::env::var_os("SHELL").filter(|shell| !shell.is_empty()).unwrap_or("/bin/sh".into())
}

/// What one character of a command is to the shell.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Meaning {
    /// It may be a blank or an operator.
    Bare,
    /// It is in quotes, or follows a backslash.
    Text,
    /// A quote or a backslash, which the shell removes.
    Quoting,
}

/// Follows a command from its start. Unlike a splitter, it accepts any text.
#[derive(Default)]
pub struct Quotes {
    pub open: Option<char>,
    is_escaped: bool,
}

impl Quotes {
    pub fn take(&mut self, c: char) -> Meaning {
        if std::mem::take(&mut self.is_escaped) {
            return if c == '\n' { Meaning::Quoting } else { Meaning::Text };
        }
        match (self.open, c) {
            (Some(open), c) if c == open => self.open = None,
            (None | Some('"'), '\\') => self.is_escaped = true,
            (None, '\'' | '"') => self.open = Some(c),
            (None, _) => return Meaning::Bare,
            (Some(_), _) => return Meaning::Text,
        }
        Meaning::Quoting
    }
}
