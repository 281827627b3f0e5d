//! Finding every process that something started, however it detached itself, and ending them.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal};

const GRACE: Duration = Duration::from_secs(5);
/// A process in an uninterruptible wait outlasts any signal.
const PATIENCE: Duration = Duration::from_secs(15);

pub struct Process {
    pub pid: Pid,
    parent: i32,
    /// Bubblewrap's end kills everything in it at once, which would leave no time to tidy up.
    pub is_sandbox: bool,
}

/// How to know a set of processes.
#[derive(Clone, Default)]
pub struct Family {
    /// Its descendants are among them.
    pub ancestor: Option<u32>,
    /// So is each process that was started with this `NAME=value`, and its descendants.
    pub mark: Option<Vec<u8>>,
}

impl Family {
    pub fn below(ancestor: u32) -> Self {
        Self { ancestor: Some(ancestor), mark: None }
    }

    pub fn marked(name: &str, value: &OsStr) -> Self {
        Self {
            ancestor: None,
            mark: Some([name.as_bytes(), b"=", value.as_encoded_bytes()].concat()),
        }
    }

    /// Those that are alive, but for this process.
    pub fn members(&self) -> Vec<Process> {
        let us = rustix::process::getpid();
        let mut others = system::processes();
        let mut parents: HashSet<i32> = self.ancestor.map(u32::cast_signed).into_iter().collect();
        let is_marked = |process: &mut Process| {
            self.mark.as_ref().is_some_and(|mark| system::has_variable(process.pid, mark))
        };
        let mut members: Vec<_> = others.extract_if(.., is_marked).collect();
        loop {
            parents.extend(members.iter().map(|member| member.pid.as_raw_pid()));
            let known = members.len();
            members.extend(others.extract_if(.., |process| parents.contains(&process.parent)));
            if members.len() == known {
                members.retain(|member| member.pid != us);
                return members;
            }
        }
    }

    /// Asks them all to end, then makes them. Gives how many there were.
    pub fn end(&self) -> usize {
        let (began, mut asked) = (Instant::now(), HashSet::new());
        let mut pause = Duration::from_millis(1);
        loop {
            let alive = self.members();
            if alive.is_empty() || began.elapsed() > PATIENCE {
                return asked.len();
            }
            for process in alive {
                if began.elapsed() > GRACE {
                    let _ = rustix::process::kill_process(process.pid, Signal::KILL);
                } else if !process.is_sandbox && asked.insert(process.pid) {
                    let _ = rustix::process::kill_process(process.pid, Signal::TERM);
                    let _ = rustix::process::kill_process(process.pid, Signal::CONT);
                }
            }
            std::thread::sleep(pause);
            pause = (pause * 2).min(Duration::from_millis(50));
        }
    }
}

/// The exit code as a shell would give it.
pub fn exit_code(status: ExitStatus) -> i32 {
    status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0))
}

pub use system::{adopt_orphans, reap_orphans};

#[cfg(target_os = "linux")]
mod system {
    use bstr::ByteSlice;
    use rustix::process::{Pid, WaitOptions};

    use super::Process;

    pub fn processes() -> Vec<Process> {
        let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
        let read = |entry: std::fs::DirEntry| {
            let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
            // "PID (NAME) STATE PARENT ...", where the name may hold anything.
            let stat = std::fs::read(entry.path().join("stat")).ok()?;
            let (front, rest) = stat.rsplit_once_str(") ")?;
            let mut fields = rest.to_str().ok()?.split(' ');
            fields.next().filter(|state| *state != "Z")?;
            let parent = fields.next()?.parse().ok()?;
            Some(Process { pid, parent, is_sandbox: front.ends_with(b" (bwrap") })
        };
        entries.filter_map(read).collect()
    }

    pub fn has_variable(pid: Pid, setting: &[u8]) -> bool {
        let environment = std::fs::read(format!("/proc/{}/environ", pid.as_raw_pid()));
        environment.is_ok_and(|all| all.split_str("\0").any(|one| one == setting))
    }

    /// Makes this process the parent of each descendant that loses its own.
    pub fn adopt_orphans() -> std::io::Result<()> {
        Ok(rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?)
    }

    /// Call this on the main thread, which gets the orphans. Other threads keep their children.
    pub fn reap_orphans() {
        const THIS_THREAD_ONLY: WaitOptions = WaitOptions::from_bits_retain(0x2000_0000);
        while let Ok(Some(_)) = rustix::process::wait(WaitOptions::NOHANG | THIS_THREAD_ONLY) {}
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use std::process::{Command, Stdio};

    use rustix::process::Pid;

    use super::Process;

    /// What `ps` prints, with its own process id.
    fn ps(args: &[&str]) -> Option<(String, u32)> {
        let child = Command::new("/bin/ps").args(args).stdout(Stdio::piped()).spawn().ok()?;
        let pid = child.id();
        Some((String::from_utf8_lossy(&child.wait_with_output().ok()?.stdout).into_owned(), pid))
    }

    pub fn processes() -> Vec<Process> {
        let (table, own) = ps(&["-axo", "pid=,ppid=,state="]).unwrap_or_default();
        let read = |line: &str| {
            let mut fields = line.split_whitespace();
            let pid = fields.next()?.parse().ok().filter(|pid| *pid != own.cast_signed())?;
            let parent = fields.next()?.parse().ok()?;
            fields.next().filter(|state| !state.starts_with('Z'))?;
            Some(Process { pid: Pid::from_raw(pid)?, parent, is_sandbox: false })
        };
        table.lines().filter_map(read).collect()
    }

    pub fn has_variable(pid: Pid, setting: &[u8]) -> bool {
        let line = ps(&["-Eww", "-o", "command=", "-p", &pid.as_raw_pid().to_string()]);
        line.is_some_and(|(line, _)| line.split_whitespace().any(|word| word.as_bytes() == setting))
    }

    /// Orphans go to the system here, and are known by their mark alone.
    pub fn adopt_orphans() -> std::io::Result<()> {
        Ok(())
    }

    pub fn reap_orphans() {}
}
