//! One running command and its process group.

use std::fmt;
use std::io::{PipeReader, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::process::CommandExt;
use std::process::{ChildStderr, ChildStdin, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, retry_on_intr};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, test_kill_process_group, waitid};

use super::family::{Target, covers, send};
use super::{Crew, GRACE, table};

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

type Outputs<'a> = Vec<(PipeReader, &'a mut dyn Write)>;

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
        self.end(grace, &mut Vec::new())
    }

    /// Gives up the group without signalling it, once the command has ended.
    pub fn release(mut self) {
        self.reap();
        self.gone = true;
    }

    /// Ends what the command, which has ended, left running.
    pub fn wind_up(mut self) {
        self.clear_up(&mut Vec::new());
    }

    fn clear_up(&mut self, outputs: &mut Outputs<'_>) {
        if self.crew.is_cancelled() {
            // The group has had its signal, and whoever cancelled it kills it when the grace is over.
            self.vanishes_within(GRACE, outputs);
        } else if !self.vanishes_within(LINGER, outputs) {
            self.end(LINGER, outputs);
        }
    }

    /// Copies output until the command ends, and then ends the rest of its group.
    pub(super) fn finish(mut self, mut outputs: Outputs<'_>, timeout: Option<Duration>) -> Exit {
        let deadline = timeout.map(|timeout| self.crew.now() + timeout);
        let exit = loop {
            if outputs.is_empty() && deadline.is_none() {
                break self.wait();
            }
            let period = if outputs.is_empty() { LOOK / 50 } else { LOOK };
            copy(&mut outputs, period);
            if let Some(exit) = self.poll() {
                break exit;
            }
            if deadline.is_some_and(|deadline| self.crew.now() >= deadline) {
                break Exit::TimedOut;
            }
        };
        match exit {
            Exit::TimedOut => _ = self.end(GRACE, &mut outputs),
            Exit::WantsTerminal => _ = self.end(LINGER, &mut outputs),
            _ => self.clear_up(&mut outputs),
        }
        copy(&mut outputs, Duration::ZERO);
        outputs.into_iter().for_each(|(pipe, _)| discard(pipe));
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

    fn vanishes_within(&mut self, time: Duration, outputs: &mut Outputs<'_>) -> bool {
        let (mut deadline, mut pause) = (None, Duration::from_micros(500));
        while !self.is_gone() {
            let now = self.crew.now();
            if now >= *deadline.get_or_insert(now + time) {
                return false;
            }
            copy(outputs, pause);
            pause = (pause * 2).min(LOOK / 2);
        }
        true
    }

    fn end(&mut self, grace: Duration, outputs: &mut Outputs<'_>) -> bool {
        [(Signal::TERM, grace), (Signal::KILL, GRACE)].into_iter().any(|(signal, time)| {
            if !self.is_gone() {
                send(self.target, signal);
                send(self.target, Signal::CONT);
            }
            self.vanishes_within(time, outputs)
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

/// Copies output for `time`, or until the last pipe ends. With no time, takes what is already there.
fn copy(outputs: &mut Outputs<'_>, time: Duration) {
    /// More reads than it takes to empty the largest pipe.
    const LAST_READS: usize = 32;
    let deadline = Instant::now() + time;
    let mut buffer = [std::mem::MaybeUninit::uninit(); 1 << 16];
    for round in 0.. {
        let left = deadline.saturating_duration_since(Instant::now());
        let pipes: Vec<_> = outputs.iter().map(|(pipe, _)| pipe.as_fd()).collect();
        let ready = wait_readable(&pipes, Some(left));
        if !ready.contains(&true) {
            return;
        }
        let mut ready = ready.into_iter();
        outputs.retain_mut(|(pipe, sink)| {
            if ready.next() == Some(false) {
                return true;
            }
            match rustix::io::read(&*pipe, &mut buffer) {
                Ok(([], _)) => false,
                // Output that cannot be kept is still read, or the command would block.
                Ok((bytes, _)) => {
                    _ = sink.write_all(bytes);
                    true
                }
                Err(error) => error == Errno::INTR,
            }
        });
        if outputs.is_empty() || left.is_zero() && round >= LAST_READS {
            return;
        }
    }
}

/// Which of `files` can be read, after waiting up to `timeout` for the first.
pub(super) fn wait_readable(files: &[BorrowedFd<'_>], timeout: Option<Duration>) -> Vec<bool> {
    let mut polled: Vec<_> = files.iter().map(|file| PollFd::new(file, PollFlags::IN)).collect();
    _ = poll(&mut polled, timeout.and_then(|timeout| Timespec::try_from(timeout).ok()).as_ref());
    polled.iter().map(|file| !file.revents().is_empty()).collect()
}

/// Gives a pipe that a daemon still holds a reader that outlives the run, sparing the daemon SIGPIPE.
pub fn discard(pipe: impl Into<Stdio>) {
    let mut cat = Command::new("cat");
    _ = cat
        .env_remove(super::RUNS_VARIABLE)
        .current_dir("/")
        .process_group(0)
        .stdin(pipe)
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn();
}
