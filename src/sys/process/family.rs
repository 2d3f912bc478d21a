//! The processes of one run, recognised without having to remember them.

use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use serde::{Deserialize, Serialize};

use super::table::{self, Process};

/// The tokens of the runs that a process descends from, separated by spaces.
pub const RUNS_VARIABLE: &str = "GATE_RUNS";

/// A process group if negative and one process otherwise, as `kill` takes them.
pub(super) type Target = i32;

pub(super) fn send(target: Target, signal: Signal) -> bool {
    let kill = if target < 0 { kill_process_group } else { kill_process };
    Pid::from_raw(target.abs()).is_some_and(|pid| kill(pid, signal).is_ok())
}

pub(super) fn covers(target: Target, process: &Process) -> bool {
    target == process.pid || target == -process.group
}

/// Everything that inherited a run's token and stayed in its session. That takes in the groups that
/// test runners make for themselves, and leaves out daemons, which start a session of their own.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Family {
    pub token: String,
    pub session: i32,
}

impl Family {
    pub(super) fn found() -> Self {
        Self { token: crate::sys::token(), session: table::session(std::process::id().cast_signed()) }
    }

    /// Signals `known` and every other member, each once. Returns whether any living one was reached.
    pub fn signal(&self, known: &[Target], signal: Signal) -> bool {
        known.iter().for_each(|&target| _ = send(target, signal));
        let mut reached = false;
        for process in table::all().iter().filter(|process| process.session == self.session) {
            reached |= known.iter().any(|&target| covers(target, process))
                || table::environment_contains(process.pid, &self.token) && send(process.pid, signal);
        }
        reached
    }

    /// Sends every member TERM, and KILL after `grace`.
    pub(super) fn end(&self, grace: Duration) {
        let began = Instant::now();
        self.signal(&[], Signal::TERM);
        while began.elapsed() < grace && self.signal(&[], Signal::CONT) {
            std::thread::sleep(Duration::from_millis(10));
        }
        self.kill(&[]);
    }

    /// Kills `known` and every other member, and waits until they are gone.
    pub fn kill(&self, known: &[Target]) {
        /// A process stuck in the kernel runs no more of its own code, and must not block the queue.
        const PATIENCE: Duration = Duration::from_secs(10);
        let began = Instant::now();
        self.signal(known, Signal::KILL);
        // Always look twice: a process in the middle of `exec` shows no environment.
        loop {
            std::thread::sleep(Duration::from_millis(5));
            if !self.signal(known, Signal::KILL) || began.elapsed() > PATIENCE {
                return;
            }
        }
    }
}
