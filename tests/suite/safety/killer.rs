//! Killing a command at each of its steps, from outside: strace sends SIGKILL as it enters a
//! system call that changes a file, talks to the supervisor or waits for git.

use std::collections::{BTreeSet, HashMap};

use crate::support::{BINARY, World, is_long, tool};

const STEPS: &str = "/^(open|mkdir|rename|unlink|rmdir|symlink|link|f?chmod|ftruncate|p?write|send\
                     |f(data)?sync|wait4)(at2?|64|v|to|msg)?$";
const QUICK_KILLS: usize = 8;

pub struct Killer<'a> {
    world: &'a World,
    /// The call, and which of one thread's calls of that kind. The first round has none, and
    /// finds out what the steps are.
    step: Option<(String, usize)>,
    steps: Vec<(String, usize)>,
    kills: usize,
}

/// Calls `round` for each step of the command that it runs through the killer: for every one in
/// the long mode, and otherwise for a few from start to end.
pub fn at_each_step(world: &World, mut round: impl FnMut(&mut Killer, usize)) {
    let mut killer = Killer { world, step: None, steps: Vec::new(), kills: 0 };
    round(&mut killer, 0);
    let steps = std::mem::take(&mut killer.steps);
    let (stride, passes) = if is_long() { (1, 2) } else { (steps.len().div_ceil(QUICK_KILLS), 1) };
    let chosen = (0..passes).flat_map(|_| steps.iter().skip(stride / 2).step_by(stride));
    for (number, step) in (1..).zip(chosen) {
        println!("round {number}: killed at {step:?}");
        killer.step = Some(step.clone());
        round(&mut killer, number);
    }
    println!("{} kills", killer.kills);
    assert!(killer.kills >= steps.len() / stride / 2, "only {} kills landed", killer.kills);
}

impl Killer<'_> {
    /// Runs `git tutti ARGS`, and says whether it lived to report success.
    #[track_caller]
    pub fn run(&mut self, args: &[&str]) -> bool {
        let log = self.world.top.join("strace.log");
        // It follows threads, but lets go of the programs that they start.
        let strace = self.world.program(tool("strace")).args(&["-qq", "-f", "-b", "execve", "-o"]);
        let strace = strace.arg(&log).env("RAYON_NUM_THREADS", "1").arg("-e");
        let strace = match &self.step {
            Some((call, count)) => strace
                .args(&[&format!("trace={call}"), "-e"])
                .arg(format!("inject={call}:signal=KILL:when={count}")),
            None => strace.arg(format!("trace={STEPS}")),
        };
        let outcome = strace.arg(BINARY).args(args).outcome();
        assert!(outcome.code <= 0, "{args:?}: {outcome:?}");
        if self.step.is_none() {
            self.steps = steps_in(&self.world.read(log));
        }
        self.kills += usize::from(outcome.code != 0);
        outcome.code == 0
    }
}

fn steps_in(log: &str) -> Vec<(String, usize)> {
    let (mut counts, mut seen, mut steps) = (HashMap::new(), BTreeSet::new(), Vec::new());
    for (thread, rest) in log.lines().filter_map(|line| line.split_once(' ')) {
        let Some((call, arguments)) = rest.trim_start().split_once('(') else { continue };
        let count = counts.entry((thread, call)).and_modify(|count| *count += 1).or_insert(1);
        let only_reads = call.starts_with("open") && !arguments.contains("O_CREAT");
        if call.chars().all(char::is_alphanumeric) && !only_reads && seen.insert((call, *count)) {
            steps.push((call.to_owned(), *count));
        }
    }
    steps
}
