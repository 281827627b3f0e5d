//! Telling the user that a session needs them or has finished: a bell, and a notification.

use std::io::Write;
use std::process::{Command, Stdio};

use super::Supervisor;
use crate::base::text;
use crate::session::terminal::Host;

const TITLE: &str = "git tutti";

impl Supervisor {
    /// `what` follows the session's name in a sentence.
    pub(super) fn alert(&self, what: &str, host: &Host) {
        let session = self.session();
        if !session.user.session.notify {
            return;
        }
        // A terminal reads a number and a semicolon at the start as some other command.
        let message = text::summary(&format!("Session {} {what}", session.name()), 200);
        let signal = match desktop_notification(&message) {
            Some(()) => "\x07".to_owned(),
            None => format!("\x1b]9;{message}\x1b\\\x07"),
        };
        if !host.tell_viewer(signal.as_bytes()) {
            self.tell_last_terminal(&signal);
        }
    }

    pub(super) fn alert_unless_attached(&self, what: &str, host: &Host) {
        if !host.has_viewer() {
            self.alert(what, host);
        }
    }

    fn tell_last_terminal(&self, signal: &str) -> Option<()> {
        let device = self.last_client.lock().as_ref()?.bell.clone()?;
        device.open()?.write_all(signal.as_bytes()).ok()
    }
}

/// `None` if this machine has no desktop to show it on.
fn desktop_notification(message: &str) -> Option<()> {
    let mut command;
    if cfg!(target_os = "macos") {
        command = Command::new("/usr/bin/osascript");
        let script = [
            "on run words",
            "display notification (item 2 of words) with title (item 1 of words)",
            "end run",
        ];
        command.args(script.iter().flat_map(|line| ["-e", line])).args([TITLE, message]);
    } else {
        std::env::var_os("DISPLAY").or_else(|| std::env::var_os("WAYLAND_DISPLAY"))?;
        command = Command::new("notify-send");
        command.args([
            "--",
            TITLE,
            &message.replace('&', "&amp;").replace('<', "&lt;").replace('\\', "\\\\"),
        ]);
    }
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::null()).spawn().ok()?;
    std::thread::spawn(move || child.wait());
    Some(())
}
