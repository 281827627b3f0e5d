//! Finding every process that something started, however it detached itself, and ending them.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal};

const GRACE: Duration = Duration::from_secs(5);
/// A process in an uninterruptible wait outlasts any signal.
const PATIENCE: Duration = Duration::from_secs(15);

struct Process {
    pid: Pid,
    parent: i32,
    is_marked: bool,
    /// Bubblewrap's end kills everything in it at once, which would leave no time to tidy up.
    is_sandbox: bool,
}

/// How to know a set of processes.
#[derive(Clone)]
pub struct Family {
    /// Its descendants are among them.
    ancestor: Option<u32>,
    /// So is each process that was started with this `NAME=value`, and its descendants.
    mark: Option<Vec<u8>>,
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

    pub fn and_below(self, ancestor: u32) -> Self {
        Self { ancestor: Some(ancestor), ..self }
    }

    /// Those that are alive, but for this process.
    fn members(&self) -> Vec<Process> {
        let us = rustix::process::getpid();
        let mut others = system::processes(self.mark.as_deref());
        let mut parents: HashSet<i32> = self.ancestor.map(u32::cast_signed).into_iter().collect();
        let mut members: Vec<_> = others.extract_if(.., |process| process.is_marked).collect();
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

    /// Kills them without asking or waiting. Says whether there were any.
    pub fn kill(&self) -> bool {
        let (alive, mut was_any) = (self.members(), false);
        // All are stopped first, so that no shell sees its child die and goes on to its next command.
        for signal in [Signal::STOP, Signal::KILL] {
            for process in &alive {
                was_any |= rustix::process::kill_process(process.pid, signal).is_ok();
            }
        }
        was_any
    }
}

/// Keeps the files that our caller left open from every program that we start. One of them may be
/// a secret that the sandbox hides, or a pipe or lock that a supervisor would hold for days.
pub fn withhold_inherited_files() {
    close_fds::set_fds_cloexec(3, &[]);
}

/// Starts a program that may outlive us, and that the terminal's Ctrl-C does not reach.
pub fn in_background(command: &mut Command, errors: impl Into<Stdio>) -> std::io::Result<()> {
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(errors);
    let mut child = command.process_group(0).spawn()?;
    std::thread::spawn(move || child.wait());
    Ok(())
}

/// The exit code as a shell would give it.
pub fn exit_code(status: ExitStatus) -> i32 {
    status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0))
}

pub use system::{adopt_orphans, reap_orphans};

#[cfg(target_os = "linux")]
mod system {
    use std::collections::HashSet;
    use std::time::Duration;

    use bstr::ByteSlice;
    use rustix::process::{Pid, WaitOptions};

    use super::Process;

    const MOST_LISTINGS: usize = 10;
    const MOST_READINGS: usize = 200;

    /// A process may start a child and end between being listed and being read. So the listing
    /// is repeated until it shows nobody new.
    pub fn processes(mark: Option<&[u8]>) -> Vec<Process> {
        let (mut seen, mut found) = (HashSet::new(), Vec::new());
        for _ in 0..MOST_LISTINGS {
            let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
            let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
            let new: Vec<Pid> =
                pids.filter(|pid| seen.insert(*pid)).filter_map(Pid::from_raw).collect();
            if new.is_empty() {
                break;
            }
            found.extend(new.into_iter().filter_map(|pid| read(pid, mark)));
        }
        found
    }

    /// While a process replaces its program, its variables read as empty or cut short.
    fn read(pid: Pid, mark: Option<&[u8]>) -> Option<Process> {
        for _ in 1..MOST_READINGS {
            match read_once(pid, mark)? {
                (process, true) => return Some(process),
                (_, false) => std::thread::sleep(Duration::from_millis(1)),
            }
        }
        read_once(pid, mark).map(|(process, _)| process)
    }

    /// A live process, and whether `is_marked` is certain.
    fn read_once(pid: Pid, mark: Option<&[u8]>) -> Option<(Process, bool)> {
        let file = |name| std::fs::read(format!("/proc/{}/{name}", pid.as_raw_pid())).ok();
        let variables = mark.and_then(|_| file("environ"));
        // "PID (NAME) STATE PARENT ...", where the name may hold anything.
        let stat = file("stat")?;
        let (front, rest) =
            stat.rsplit_once_str(") ").filter(|(_, rest)| !rest.starts_with(b"Z"))?;
        let fields: Vec<_> = rest.to_str().ok()?.split_whitespace().collect();
        // As proc_pid_stat(5) numbers them.
        let [parent, memory, code, start, end] = [4, 23, 26, 50, 51]
            .map(|number| fields.get(number - 3).and_then(|it| it.parse().ok()).unwrap_or(0_usize));
        let is_marked =
            variables.iter().flat_map(|all| all.split_str("\0")).any(|one| Some(one) == mark);
        let is_whole = |all: Vec<u8>| memory == 0 || code != 0 && start + all.len() == end;
        let (parent, is_sandbox) = (parent.try_into().ok()?, front.ends_with(b" (bwrap"));
        Some((
            Process { pid, parent, is_marked, is_sandbox },
            is_marked || variables.is_none_or(is_whole),
        ))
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

    pub fn processes(mark: Option<&[u8]>) -> Vec<Process> {
        let mut ps = Command::new("/bin/ps");
        ps.args(["-axEww", "-o", "pid=,ppid=,state=,command="]).stdout(Stdio::piped());
        let Ok(ps) = ps.spawn() else { return Vec::new() };
        let own = ps.id().cast_signed();
        let table = ps.wait_with_output().map(|output| output.stdout).unwrap_or_default();
        // The variables follow the command, each after a space. A path may hold spaces too.
        let mark = mark.map(|mark| format!(" {} ", String::from_utf8_lossy(mark)));
        let read = |line: &str| {
            let mut fields = line.split_whitespace();
            let pid = fields.next()?.parse().ok().filter(|pid| *pid != own)?;
            let parent = fields.next()?.parse().ok()?;
            fields.next().filter(|state| !state.starts_with('Z'))?;
            let is_marked = mark.as_ref().is_some_and(|mark| format!("{line} ").contains(mark));
            Some(Process { pid: Pid::from_raw(pid)?, parent, is_marked, is_sandbox: false })
        };
        String::from_utf8_lossy(&table).lines().filter_map(read).collect()
    }

    /// Orphans go to the system here, and are known by their mark alone.
    pub fn adopt_orphans() -> std::io::Result<()> {
        Ok(())
    }

    pub fn reap_orphans() {}
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_process_is_found_while_it_replaces_its_program() {
        let (script, mark) = (r#"exec /bin/sh -c "$0" "$0""#, uuid::Uuid::new_v4().to_string());
        let mut shell = std::process::Command::new("/bin/sh");
        let mut child = shell.args(["-c", script, script]).env("MARK", &mark).spawn().unwrap();
        let family = Family::marked("MARK", mark.as_ref());
        let misses = (0..100).filter(|_| family.members().is_empty()).count();
        child.kill().and_then(|()| child.wait()).unwrap();
        assert_eq!(misses, 0);
    }
}
