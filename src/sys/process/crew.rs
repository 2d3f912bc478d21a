//! The processes of one task, which are cancelled together.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};
use std::time::Duration;

use rustix::process::Signal;

use super::family::{RUNS_VARIABLE, Target, send};
use super::pipes::Pipes;
use super::supervisor::Member;
use super::{Child, Exit, Supervisor};
use crate::sys::lock;

const CANCELLED: u8 = 1;
const ABANDONED: u8 = 2;

#[derive(Clone)]
pub struct Crew {
    pub(super) supervisor: Arc<Supervisor>,
    stopped: Arc<AtomicU8>,
    shielded: bool,
}

pub struct Captured {
    pub exit: Exit,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

impl Crew {
    pub fn new(supervisor: &Arc<Supervisor>) -> Self {
        Self { supervisor: Arc::clone(supervisor), stopped: Arc::default(), shielded: false }
    }

    /// The same crew for clean-up work: it starts and goes on after a cancellation, until [`Self::abandon`].
    #[must_use]
    pub fn shielded(&self) -> Self {
        Self { shielded: true, ..self.clone() }
    }

    /// The run's clock, which stands still while the run is paused.
    pub fn now(&self) -> Duration {
        self.supervisor.now()
    }

    pub fn is_cancelled(&self) -> bool {
        self.stopped.load(Ordering::SeqCst) >= if self.shielded { ABANDONED } else { CANCELLED }
    }

    /// Sends `signal` to every group but the shielded ones, and starts no more.
    pub fn cancel(&self, signal: Signal) {
        self.stop(CANCELLED, signal);
    }

    /// Kills every group, shielded or not, and starts no more.
    pub fn abandon(&self) {
        self.stop(ABANDONED, Signal::KILL);
    }

    /// Kills whatever the run started that is in none of its groups.
    pub fn kill_strays(&self) {
        self.supervisor.family.kill(&[]);
    }

    fn stop(&self, level: u8, signal: Signal) {
        let mut state = lock(&self.supervisor.state);
        state.may_have_strays = true;
        self.stopped.fetch_max(level, Ordering::SeqCst);
        for member in
            state.members.iter().filter(|m| m.crew == self.id() && (level == ABANDONED || !m.shielded))
        {
            // A run that lost the lease may not go on even to clean up.
            for signal in [if state.is_paused() { Signal::KILL } else { signal }, Signal::CONT] {
                // A command in the foreground has no group by which to reach its children.
                _ = if member.target < 0 {
                    send(member.target, signal)
                } else {
                    self.supervisor.family.signal(&[member.target], signal)
                };
            }
        }
        self.supervisor.changed.notify_all();
    }

    /// Starts `command` in a process group of its own. Fails with `Interrupted` once cancelled.
    pub fn spawn(&self, mut command: Command) -> io::Result<Child> {
        command.process_group(0);
        self.start(command, |pid| -pid)
    }

    /// Starts `command` in this process's own group, so that it keeps the terminal.
    pub fn spawn_in_foreground(&self, command: Command) -> io::Result<Child> {
        self.start(command, |pid| pid)
    }

    fn start(&self, mut command: Command, target: fn(i32) -> Target) -> io::Result<Child> {
        let family = &self.supervisor.family;
        let outer = std::env::var(RUNS_VARIABLE).unwrap_or_default();
        command.env(RUNS_VARIABLE, format!("{} {outer}", family.token).trim_end());
        let mut state = self.supervisor.when_running(|| self.is_cancelled());
        if self.is_cancelled() {
            return Err(io::Error::new(io::ErrorKind::Interrupted, "the task was cancelled"));
        }
        if state.watchdog.is_none() {
            self.supervisor.replace_watchdog(&mut state, None)?;
        }
        let child = command.spawn()?;
        let target = target(child.id().cast_signed());
        state.watchdog.iter_mut().for_each(|watchdog| watchdog.began(target));
        state.members.push(Member { target, crew: self.id(), shielded: self.shielded });
        // The runner may have been stopped and passed over since it last looked.
        self.supervisor.settle(&mut state);
        Ok(Child::new(child, target, self.clone()))
    }

    pub(super) fn forget(&self, target: Target) {
        let mut state = lock(&self.supervisor.state);
        state.members.retain(|member| member.target != target);
        if let Some(watchdog) = &mut state.watchdog {
            watchdog.ended(target);
        }
    }

    /// Runs `command` to its end with stdout and stderr going to `output`, and ends what it left running.
    pub fn run(
        &self,
        mut command: Command,
        output: &mut dyn Write,
        timeout: Option<Duration>,
    ) -> io::Result<Exit> {
        let (reader, writer) = io::pipe()?;
        command.stdout(writer.try_clone()?).stderr(writer);
        Ok(self.spawn(command)?.finish(Pipes::default().with(reader, output), timeout))
    }

    /// As [`Self::run`], but keeps the two streams, apart and whole.
    pub fn capture(&self, mut command: Command, timeout: Option<Duration>) -> io::Result<Captured> {
        let ((out_reader, out_writer), (err_reader, err_writer)) = (io::pipe()?, io::pipe()?);
        command.stdout(out_writer).stderr(err_writer);
        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        let exit = self
            .spawn(command)?
            .finish(Pipes::default().with(out_reader, &mut stdout).with(err_reader, &mut stderr), timeout);
        Ok(Captured { exit, stdout, stderr })
    }

    fn id(&self) -> usize {
        Arc::as_ptr(&self.stopped).addr()
    }
}
