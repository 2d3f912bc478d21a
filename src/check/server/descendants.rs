//! The processes that provably come from one command, daemons included.

use std::collections::HashSet;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use crate::sys::process::table::{self, Process};
use crate::sys::process::{Crew, GRACE};

const LOOK: Duration = Duration::from_millis(2);

/// The proof is the command's process group, or a mark inherited in the environment.
pub struct Descendants {
    mark: String,
    pub(super) group: Option<i32>,
    /// Older than the command, so their environments need not be read.
    elders: HashSet<i32>,
}

impl Descendants {
    /// Of a command that an earlier run started.
    pub fn marked(mark: &str) -> Self {
        Self { mark: mark.to_owned(), group: None, elders: HashSet::new() }
    }

    /// Of a command that is about to start.
    pub(super) fn to_come(mark: &str) -> Self {
        Self { elders: table::all().iter().map(|process| process.pid).collect(), ..Self::marked(mark) }
    }

    pub(super) fn include(&self, process: &Process) -> bool {
        Some(process.group) == self.group
            || !self.elders.contains(&process.pid) && table::environment_contains(process.pid, &self.mark)
    }

    pub(super) fn living(&self) -> Vec<i32> {
        twice(|| table::all().iter().filter(|process| self.include(process)).map(|p| p.pid).collect())
    }

    /// Ends those outside the command's group while `stop_group` ends the rest. Returns whether all are gone.
    pub fn stop(&self, crew: &Crew, stop_group: impl FnOnce() -> bool) -> bool {
        let (crew, mut known, mut warned) = (crew.shielded(), HashSet::new(), HashSet::new());
        let mut terminate = |strays: &[i32]| {
            for &pid in strays.iter().filter(|&&pid| warned.insert(pid)) {
                send(pid, Signal::TERM);
                send(pid, Signal::CONT);
            }
        };
        let began = crew.now();
        terminate(&self.strays(&mut known));
        let group_is_gone = stop_group();
        loop {
            let (strays, waited) = (twice(|| self.strays(&mut known)), crew.now() - began);
            if strays.is_empty() || waited > 3 * GRACE {
                return group_is_gone && strays.is_empty();
            } else if waited > GRACE || crew.is_cancelled() {
                strays.iter().for_each(|&pid| send(pid, Signal::KILL));
            } else {
                terminate(&strays);
            }
            std::thread::sleep(5 * LOOK);
        }
    }

    /// Those outside the command's group, with the groups that they lead. `known` remembers them, since a
    /// process that is exiting shows no environment.
    fn strays(&self, known: &mut HashSet<i32>) -> Vec<i32> {
        let mut all = table::all();
        all.retain(|process| Some(process.group) != self.group);
        known.extend(all.iter().filter(|process| self.include(process)).map(|process| process.pid));
        all.iter().filter(|p| known.contains(&p.pid) || known.contains(&p.group)).map(|p| p.pid).collect()
    }
}

/// Looks again before believing that there are none: a process in the middle of `exec` shows no environment.
fn twice(mut look: impl FnMut() -> Vec<i32>) -> Vec<i32> {
    let found = look();
    if found.is_empty() {
        std::thread::sleep(LOOK);
        return look();
    }
    found
}

fn send(pid: i32, signal: Signal) {
    _ = Pid::from_raw(pid).map(|pid| kill_process(pid, signal));
}
