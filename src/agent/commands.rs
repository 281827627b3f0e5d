//! Ending the commands that an agent left running, wherever they have detached themselves to.
//!
//! The agent gives its commands one variable that its own helpers, such as MCP servers, lack.

use rustix::process::{Pid, Signal};

use super::Launch;

pub(super) const MARK: &str = "TUTTI_AGENT_COMMAND";

struct Process {
    id: i32,
    parent: i32,
    is_marked: bool,
}

impl Launch {
    /// The value of [`MARK`] for this launch, which the caller must pass to the agent's commands.
    pub(super) fn mark_commands(&mut self) -> String {
        let value = uuid::Uuid::new_v4().simple().to_string();
        self.command_mark = Some(format!("{MARK}={value}"));
        value
    }
}

/// Kills every process with the variable `mark` and its descendants. Says whether there were any.
pub(super) fn end(mark: &str) -> bool {
    let processes = processes(mark);
    let mut doomed: Vec<i32> = processes.iter().filter(|it| it.is_marked).map(|it| it.id).collect();
    let mut next = 0;
    while let Some(&parent) = doomed.get(next) {
        doomed.extend(
            processes.iter().filter(|it| it.parent == parent && !it.is_marked).map(|it| it.id),
        );
        next += 1;
    }
    // All are stopped first, so that no shell sees its child die and goes on to its next command.
    let mut was_any = false;
    for signal in [Signal::STOP, Signal::KILL] {
        for id in doomed.iter().copied().filter_map(Pid::from_raw) {
            was_any |= rustix::process::kill_process(id, signal).is_ok();
        }
    }
    was_any
}

#[cfg(target_os = "linux")]
fn processes(mark: &str) -> Vec<Process> {
    use bstr::ByteSlice;
    let read = |entry: std::fs::DirEntry| {
        let id = entry.file_name().to_str()?.parse().ok()?;
        let stat = std::fs::read(entry.path().join("stat")).ok()?;
        let mut fields = stat.rsplit_once_str(")")?.1.fields();
        fields.next().filter(|state| *state != b"Z")?;
        let parent = fields.next()?.to_str().ok()?.parse().ok()?;
        let environment = std::fs::read(entry.path().join("environ")).unwrap_or_default();
        let is_marked = environment.split_str("\0").any(|variable| variable == mark.as_bytes());
        Some(Process { id, parent, is_marked })
    };
    std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(read).collect()
}

#[cfg(not(target_os = "linux"))]
fn processes(mark: &str) -> Vec<Process> {
    let listed = std::process::Command::new("/bin/ps")
        .args(["-axEww", "-o", "pid=,ppid=,command="])
        .output();
    let read = |line: &str| {
        let mut words = line.split_whitespace();
        let (id, parent) = (words.next()?.parse().ok()?, words.next()?.parse().ok()?);
        Some(Process { id, parent, is_marked: words.any(|word| word == mark) })
    };
    let listed = listed.map(|output| output.stdout).unwrap_or_default();
    String::from_utf8_lossy(&listed).lines().filter_map(read).collect()
}
