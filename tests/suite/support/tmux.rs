//! A real terminal: one tmux pane, on a server that belongs to the test.

use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use super::{Run, World, tool};

/// Runs the script, and then keeps the pane alive: tmux may drop the last output of one that ends.
/// The exit code follows that output, as the folder that a shell reports to its terminal.
const KEEPER: &str = r#"trap : INT; sh -c "$1"; printf '\033]7;exit %s\033\\' $?; exec sleep 3600"#;

pub struct Tmux<'a> {
    world: &'a World,
    socket: PathBuf,
    _folder: tempfile::TempDir,
}

impl World {
    /// Runs a shell script in the main checkout, in a terminal of 120 by 40. The screen stays
    /// after the script ends.
    pub fn terminal(&self, script: &str) -> Tmux<'_> {
        let folder = tempfile::Builder::new().prefix("tmux-").tempdir_in(&self.top).unwrap();
        let config = folder.path().join("config");
        // With colours of its own, tmux answers questions about them as any desktop terminal does.
        let settings = ["status off", "escape-time 0", "window-style 'fg=#dddddd,bg=#101010'"];
        self.write(&config, settings.map(|setting| format!("set -g {setting}\n")).concat());
        let tmux = Tmux { world: self, socket: folder.path().join("socket"), _folder: folder };
        let session =
            ["new-session", "-d", "-x", "120", "-y", "40", "sh", "-c", KEEPER, "sh", script];
        tmux.command(&["-f"]).arg(config).args(&session).ok();
        tmux
    }
}

impl Tmux<'_> {
    /// `tmux ARGS` for this server.
    pub fn command(&self, args: &[&str]) -> Run {
        self.world.program(tool("tmux")).arg("-S").arg(&self.socket).args(args)
    }

    /// Presses keys by their tmux names, such as `Enter`, `Escape` and `C-c`.
    pub fn keys(&self, keys: &[&str]) {
        self.command(&["send-keys"]).args(keys).ok();
    }

    /// Types text, or the bytes that a terminal would send for a key.
    pub fn type_text(&self, text: &str) {
        let bytes: Vec<String> = text.bytes().map(|byte| format!("{byte:02x}")).collect();
        let bytes: Vec<&str> = bytes.iter().map(String::as_str).collect();
        self.command(&["send-keys", "-H"]).args(&bytes).ok();
    }

    /// Pastes, in brackets if the program asked for them.
    pub fn paste(&self, text: &str) {
        self.command(&["load-buffer", "-"]).input(text).ok();
        self.command(&["paste-buffer", "-p", "-d"]).ok();
    }

    pub fn resize(&self, columns: u16, rows: u16) {
        self.command(&["resize-window", "-x", &columns.to_string(), "-y", &rows.to_string()]).ok();
    }

    /// The visible text, with wrapped lines joined.
    pub fn screen(&self) -> String {
        self.command(&["capture-pane", "-p", "-J"]).ok().stdout
    }

    /// The visible text with its colours, as escape sequences.
    pub fn styled_screen(&self) -> String {
        self.command(&["capture-pane", "-p", "-e"]).ok().stdout
    }

    /// What has scrolled away, then the visible text.
    pub fn history(&self) -> String {
        self.command(&["capture-pane", "-p", "-J", "-S", "-"]).ok().stdout
    }

    /// A tmux format variable of the pane, such as `alternate_on` or `cursor_flag`.
    pub fn variable(&self, name: &str) -> String {
        let shown = self.command(&["display-message", "-p", &format!("#{{{name}}}")]).ok();
        shown.stdout.trim_end().to_owned()
    }

    /// Waits until the screen shows `text`, and gives that screen, whose rest may not be drawn yet.
    #[track_caller]
    pub fn wait_for(&self, text: &str) -> String {
        self.wait_until(text, |screen| screen.contains(text))
    }

    /// Waits until one screen shows all of `texts`.
    #[track_caller]
    pub fn wait_for_all(&self, texts: &[&str]) -> String {
        self.wait_until(&texts.join(", "), |screen| texts.iter().all(|text| screen.contains(text)))
    }

    #[track_caller]
    pub fn wait_until(&self, what: &str, holds: impl Fn(&str) -> bool) -> String {
        let deadline = Instant::now() + super::world::patience();
        loop {
            let screen = self.screen();
            if holds(&screen) {
                return screen;
            }
            assert!(Instant::now() < deadline, "gave up waiting for {what:?} on:\n{screen}");
            std::thread::sleep(Duration::from_millis(100));
        }
    }

    /// Waits until the script has ended and all its output is on screen, and gives its exit code.
    #[track_caller]
    pub fn exit_code(&self) -> i32 {
        let code = || self.variable("pane_path").strip_prefix("exit ")?.parse().ok();
        self.wait_until("the script to end", |_| code().is_some());
        code().unwrap()
    }
}

impl Drop for Tmux<'_> {
    /// Closes the terminal as a user would: its programs get a hangup.
    fn drop(&mut self) {
        let _ = Command::new(tool("tmux")).arg("-S").arg(&self.socket).arg("kill-server").output();
    }
}
