//! One running command and its process group.

use std::fmt;
use std::process::{ChildStderr, ChildStdin, ChildStdout};
use std::time::Duration;

use rustix::io::{Errno, retry_on_intr};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, test_kill_process_group, waitid};

use super::family::{Target, covers, send};
use super::pipes::Pipes;
use super::{Crew, GRACE, table};
use crate::sys::lock;

/// How often to ask after a command whose pipe says nothing, since others may hold the pipe open.
const LOOK: Duration = Duration::from_millis(50);
/// The time that leftovers get to finish writing or to become daemons, and then again to obey TERM.
const LINGER: Duration = Duration::from_millis(200);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Code(i32),
    Signal(i32),
    /// It stopped to use the terminal, which a task does not have.
    WantsTerminal,
    TimedOut,
}

impl Exit {
    pub fn is_success(self) -> bool {
        self == Self::Code(0)
    }

    /// The number that a shell would give.
    pub fn code(self) -> Option<i32> {
        match self {
            Self::Code(code) => Some(code),
            Self::Signal(signal) => Some(128 + signal),
            Self::WantsTerminal | Self::TimedOut => None,
        }
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Code(code) => write!(f, "exited with code {code}"),
            Self::Signal(signal) => {
                write!(
                    f,
                    "was ended by {}",
                    signal_hook::low_level::signal_name(signal).unwrap_or("a signal")
                )
            }
            Self::WantsTerminal => f.write_str("tried to prompt on the terminal, which a stage cannot do"),
            Self::TimedOut => f.write_str("timed out"),
        }
    }
}

/// Dropping it kills the group.
pub struct Child {
    pub stdin: Option<ChildStdin>,
    pub stdout: Option<ChildStdout>,
    pub stderr: Option<ChildStderr>,
    pid: Pid,
    target: Target,
    crew: Crew,
    exit: Option<Exit>,
    reaped: bool,
    gone: bool,
}

impl Child {
    pub(super) fn new(child: std::process::Child, target: Target, crew: Crew) -> Self {
        let pid = Pid::from_child(&child);
        let std::process::Child { stdin, stdout, stderr, .. } = child;
        Self { stdin, stdout, stderr, pid, target, crew, exit: None, reaped: false, gone: false }
    }

    /// Its process id, which is also that of its group.
    pub fn id(&self) -> i32 {
        self.pid.as_raw_pid()
    }

    /// How the command itself ended, if it has. Others in its group may live on.
    pub fn poll(&mut self) -> Option<Exit> {
        self.look(WaitIdOptions::NOHANG)
    }

    /// Blocks until the command itself has ended.
    pub fn wait(&mut self) -> Exit {
        loop {
            if let Some(exit) = self.look(WaitIdOptions::empty()) {
                return exit;
            }
        }
    }

    /// Sends the group TERM, and KILL after `grace`. Returns whether it is gone.
    pub fn stop(&mut self, grace: Duration) -> bool {
        self.end(grace, &mut Pipes::default())
    }

    /// Ends what the command, which has ended, left running.
    pub fn wind_up(mut self) {
        self.clear_up(&mut Pipes::default());
    }

    fn clear_up(&mut self, pipes: &mut Pipes<'_>) {
        if self.crew.is_cancelled() {
            // The group has had its signal, and whoever cancelled it kills it when the grace is over.
            self.vanishes_within(GRACE, pipes);
        } else if !self.vanishes_within(LINGER, pipes) {
            self.end(LINGER, pipes);
        }
    }

    /// Copies output until the command ends, and then ends the rest of its group.
    pub(super) fn finish(mut self, mut pipes: Pipes<'_>, timeout: Option<Duration>) -> Exit {
        let deadline = timeout.map(|timeout| self.crew.now() + timeout);
        let exit = loop {
            if pipes.have_ended() && deadline.is_none() {
                break self.wait();
            }
            let period = if pipes.have_ended() { LOOK / 50 } else { LOOK };
            pipes.copy(period);
            if let Some(exit) = self.poll() {
                break exit;
            }
            if deadline.is_some_and(|deadline| self.crew.now() >= deadline) {
                break Exit::TimedOut;
            }
        };
        match exit {
            Exit::TimedOut => _ = self.end(GRACE, &mut pipes),
            Exit::WantsTerminal => _ = self.end(LINGER, &mut pipes),
            _ => self.clear_up(&mut pipes),
        }
        pipes.copy(Duration::ZERO);
        if !pipes.have_ended() {
            lock(&self.crew.supervisor.state).may_have_strays = true;
        }
        pipes.abandon();
        exit
    }

    /// Leaves an ended command unreaped, so that no stranger can be given the id of its group.
    fn look(&mut self, options: WaitIdOptions) -> Option<Exit> {
        if self.exit.is_none() {
            let events = WaitIdOptions::EXITED | WaitIdOptions::STOPPED | WaitIdOptions::NOWAIT;
            self.exit = match retry_on_intr(|| waitid(WaitId::Pid(self.pid), events | options)) {
                Ok(Some(status)) if status.stopped() => {
                    _ = waitid(WaitId::Pid(self.pid), WaitIdOptions::STOPPED | WaitIdOptions::NOHANG);
                    let by_terminal = matches!(status.stopping_signal(), Some(libc::SIGTTIN | libc::SIGTTOU));
                    (by_terminal && self.target < 0).then_some(Exit::WantsTerminal)
                }
                Ok(status) => status.and_then(|s| {
                    s.exit_status().map(Exit::Code).or(s.terminating_signal().map(Exit::Signal))
                }),
                // An end that cannot be learned is no success.
                Err(_) => Some(Exit::Code(-1)),
            };
        }
        self.exit
    }

    /// Collects the command itself if it has ended, so that others no longer see it as alive.
    pub fn reap(&mut self) -> bool {
        self.poll();
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG;
        self.reaped = self.reaped || !matches!(waitid(WaitId::Pid(self.pid), options), Ok(None));
        self.reaped
    }

    fn is_gone(&mut self) -> bool {
        // The cheap test counts zombies, which a container may never reap.
        self.gone = self.gone
            || self.reap()
                && (test_kill_process_group(self.pid) == Err(Errno::SRCH)
                    || !table::all().iter().any(|process| covers(self.target, process)));
        self.gone
    }

    fn vanishes_within(&mut self, time: Duration, pipes: &mut Pipes<'_>) -> bool {
        let (mut deadline, mut pause) = (None, Duration::from_micros(500));
        while !self.is_gone() {
            let now = self.crew.now();
            if now >= *deadline.get_or_insert(now + time) {
                return false;
            }
            pipes.copy(pause);
            pause = (pause * 2).min(LOOK / 2);
        }
        true
    }

    fn end(&mut self, grace: Duration, pipes: &mut Pipes<'_>) -> bool {
        [(Signal::TERM, grace), (Signal::KILL, GRACE)].into_iter().any(|(signal, time)| {
            if !self.is_gone() {
                send(self.target, signal);
                send(self.target, Signal::CONT);
            }
            self.vanishes_within(time, pipes)
        })
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        if !self.gone {
            self.stop(Duration::ZERO);
        }
        self.crew.forget(self.target);
    }
}
