//! Killing a command at each of its steps, from outside. A step is a system call that changes a
//! file, talks to the supervisor or waits for git, and strace shows when one is entered.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io::{BufRead, BufReader};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Stdio;

use rustix::process::{Pid, Signal};

use crate::support::{BINARY, Run, World, eventually, is_long, our_part, tool};

const STEPS: &str = "/^(open|mkdir|rename|unlink|rmdir|symlink|link|f?chmod|ftruncate|p?write|send\
                     |f(data)?sync|wait4|execve)(at2?|64|v|to|msg)?$";
/// How many steps of each kind are tried outside the long mode.
const QUICK_KILLS: usize = 6;

/// Where to kill. With `None` the command lives, and shows what its steps of that kind are.
#[derive(Clone, Debug)]
enum Step {
    /// Our process dies alone, at this call and which of one thread's calls of that kind.
    Ours(Option<(String, usize)>),
    /// The whole process group dies, at this step of the git commands that we run. So it goes when
    /// a terminal closes, or when a job's memory runs out.
    Gits(Option<usize>),
}

pub struct Killer<'a> {
    world: &'a World,
    step: Step,
    steps: [Vec<Step>; 2],
    /// Of our process, and of the group.
    kills: [usize; 2],
}

/// Calls `round` for each step of the command that it runs through the killer: for every one in
/// the long mode, and otherwise for a few from start to end.
pub fn at_each_step(world: &World, mut round: impl FnMut(&mut Killer, usize)) {
    let mut killer =
        Killer { world, step: Step::Ours(None), steps: Default::default(), kills: [0; 2] };
    round(&mut killer, 0);
    killer.step = Step::Gits(None);
    round(&mut killer, 1);
    let chosen = std::mem::take(&mut killer.steps).into_iter().flat_map(|steps| {
        let stride = if is_long() { 1 } else { steps.len().div_ceil(QUICK_KILLS).max(1) };
        steps.into_iter().skip(stride / 2).step_by(stride)
    });
    // The long mode tries each step with both of the recoveries between which a test alternates.
    let chosen = our_part(chosen).flat_map(|step| vec![step; 1 + usize::from(is_long())]);
    let chosen: Vec<_> = chosen.collect();
    for (number, step) in (2..).zip(&chosen) {
        println!("round {number}: killed at {step:?}");
        killer.step = step.clone();
        round(&mut killer, number);
    }
    let [alone, groups] = killer.kills;
    println!("{alone} kills of our process and {groups} of its group, in {} rounds", chosen.len());
    assert!(alone + groups >= chosen.len() / 3);
}

impl Killer<'_> {
    /// Runs `git tutti ARGS`, and says whether it lived to report success.
    #[track_caller]
    pub fn run(&mut self, args: &[&str]) -> bool {
        let (has_lived, kind) = match self.step.clone() {
            Step::Ours(fatal) => (self.run_alone(args, fatal), 0),
            Step::Gits(fatal) => (self.run_as_group(args, fatal), 1),
        };
        self.kills[kind] += usize::from(!has_lived);
        has_lived
    }

    fn strace(&self, calls: &str) -> Run {
        let strace = self.world.program(tool("strace")).env("RAYON_NUM_THREADS", "1");
        strace.args(&["-qq", "-f", "-e", "signal=none", "-e", &format!("trace={calls}")])
    }

    #[track_caller]
    fn run_alone(&mut self, args: &[&str], fatal: Option<(String, usize)>) -> bool {
        let log = self.world.top.join("strace.log");
        let strace = match &fatal {
            Some((call, count)) => {
                self.strace(call).arg("-e").arg(format!("inject={call}:signal=KILL:when={count}"))
            }
            None => self.strace(STEPS),
        };
        // It follows threads, but lets go of the programs that they start.
        let outcome =
            strace.args(&["-b", "execve", "-o"]).arg(&log).arg(BINARY).args(args).outcome();
        assert!(outcome.code <= 0, "{args:?}: {outcome:?}");
        if fatal.is_none() {
            self.steps[0] = our_steps_in(&self.world.read(log));
        }
        outcome.code == 0
    }

    #[track_caller]
    fn run_as_group(&mut self, args: &[&str], fatal: Option<usize>) -> bool {
        // With the smallest buffer, the command gets at most a few calls ahead of its log's reader.
        let (log, writer) = UnixStream::pair().unwrap();
        rustix::net::sockopt::set_socket_send_buffer_size(&writer, 1).unwrap();
        let writer = OwnedFd::from(writer);
        let output = self.world.top.join("output");
        self.world.write(&output, "");
        // The script ends strace, which would wait for a supervisor that outlives the command.
        let script = r#""$@" > "$0" 2>&1; echo "exit $?" >> "$0"; kill -9 $PPID"#;
        let strace = self.strace(STEPS).args(&["sh", "-c", script]).arg(&output);
        let mut strace = strace.arg(BINARY).args(args).command;
        let mut group =
            strace.stdin(Stdio::null()).stderr(writer).process_group(0).spawn().unwrap();
        drop(strace);
        let (mut gits, mut count) = (HashSet::new(), 0);
        let mut lines = BufReader::new(log).lines().map(Result::unwrap);
        for line in &mut lines {
            let Some(git) = git_that_steps(&line, &mut gits) else { continue };
            count += 1;
            if fatal == Some(count) {
                println!("after {line}");
                // Git may be in a group of its own.
                let _ = rustix::process::kill_process(git, Signal::KILL);
                let _ = rustix::process::kill_process_group(Pid::from_child(&group), Signal::KILL);
                break;
            }
        }
        group.wait().unwrap();
        let alive = ["--pgroup", &group.id().to_string(), "--runstates", "D,R,S,T,t"];
        eventually("the group has ended", || {
            self.world.program("pgrep").args(&alive).outcome().code == 1
        });
        // Git's own locks outlive it, and git then asks the user to remove them.
        self.world.sh("find .git -path .git/tutti -prune -o '(' -name '*.lock' -o -name packed-refs.new ')' -exec rm -f {} +").ok();
        let output = self.world.read(output);
        let has_lived = output.ends_with("exit 0\n");
        assert!(has_lived || fatal == Some(count), "{args:?}: {output}");
        if fatal.is_none() {
            self.steps[1] = (1..=count).map(|count| Step::Gits(Some(count))).collect();
        }
        has_lived
    }
}

fn changes_something(call: &str, arguments: &str) -> bool {
    let only_reads = call.starts_with("open") && !arguments.contains("O_CREAT");
    call.chars().all(char::is_alphanumeric) && !only_reads && call != "execve"
}

fn our_steps_in(log: &str) -> Vec<Step> {
    let (mut counts, mut seen, mut steps) = (HashMap::new(), BTreeSet::new(), Vec::new());
    for (thread, rest) in log.lines().filter_map(|line| line.split_once(' ')) {
        let Some((call, arguments)) = rest.trim_start().split_once('(') else { continue };
        let count = counts.entry((thread, call)).and_modify(|count| *count += 1).or_insert(1);
        if changes_something(call, arguments) && seen.insert((call, *count)) {
            steps.push(Step::Ours(Some((call.to_owned(), *count))));
        }
    }
    steps
}

/// The process of a line such as `[pid 7] rename(...`, if it is a git that changes a file.
fn git_that_steps(line: &str, gits: &mut HashSet<Pid>) -> Option<Pid> {
    let (pid, rest) = line.strip_prefix("[pid")?.split_once("] ")?;
    let (pid, (call, arguments)) =
        (Pid::from_raw(pid.trim().parse().ok()?)?, rest.split_once('(')?);
    if call == "execve" && arguments.split('"').nth(1)?.ends_with("/git") {
        gits.insert(pid);
    }
    let only_talks =
        call == "wait4" || arguments.starts_with("1, ") || arguments.starts_with("2, ");
    (gits.contains(&pid) && changes_something(call, arguments) && !only_talks).then_some(pid)
}
