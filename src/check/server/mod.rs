//! The one way to start, await, probe and stop a server.

mod descendants;
mod input;
mod output;
mod probe;
mod watch;

use std::cell::RefCell;
use std::process::Stdio;
use std::time::Duration;

pub use descendants::Descendants;
pub use input::Input;
pub use output::{Lines, MAX_BYTES, excerpt, lines_of};
pub use probe::Answer;
pub use watch::{Halt, Watch};

use self::output::Output;
use super::Task;
use crate::model::{Error, ErrorContext, Result};
use crate::sys::process::{Child, Crew, Exit, GRACE, Shell, table};

/// Holds the marks of the servers that a process descends from.
const MARK_VARIABLE: &str = "GATE_SERVER";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Must stay in the foreground.
    Foreground,
    /// May leave processes behind and exit 0.
    Launcher,
    /// In the foreground, and reads its stdin.
    Stdio,
    /// The same, but its stdout is a protocol and stays out of the log.
    Protocol,
}

/// A command and all that it starts.
pub struct Server {
    child: RefCell<Child>,
    crew: Crew,
    kind: Kind,
    output: Output,
    descendants: Descendants,
    /// The pid that a launcher announced, and whether it provably comes from the launcher.
    announced: Option<(i32, bool)>,
    /// What was running when last looked for, once a launcher has exited.
    left_behind: RefCell<Option<Vec<i32>>>,
}

impl Server {
    /// Starts `script`. Its processes inherit `mark`, which must be unique. Drop the lines of its stdout
    /// when they are of no more use.
    ///
    /// A cancellation ends every wait, but leaves the server up until [`Self::stop`]: a teardown may need it.
    pub fn start(
        task: &Task<'_>,
        shell: &Shell,
        script: &str,
        kind: Kind,
        mark: &str,
    ) -> Result<(Self, Lines)> {
        if task.crew.is_cancelled() {
            return Err(Error::new("the task was cancelled"));
        }
        task.log.say(format_args!("$ {script}"));
        let mut command = shell.script(script)?;
        let outer = shell.env.text(MARK_VARIABLE).unwrap_or_default();
        command.env(MARK_VARIABLE, format!("{mark} {outer}").trim_end());
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        if matches!(kind, Kind::Stdio | Kind::Protocol) {
            command.stdin(Stdio::piped());
        }
        let mut descendants = Descendants::to_come(mark);
        let mut child = task.crew.shielded().spawn(command).context(|| "cannot start it")?;
        descendants.group = Some(child.id());
        let (output, lines) = Output::follow(&mut child, &task.log, kind != Kind::Protocol);
        let (child, crew, left_behind) = (RefCell::new(child), task.crew.clone(), RefCell::default());
        Ok((Self { child, crew, kind, output, descendants, announced: None, left_behind }, lines))
    }

    pub fn take_input(&self) -> Option<Input> {
        self.child.borrow_mut().stdin.take().map(Input::new)
    }

    /// Notes which process the server is. If there is one, returns whether it provably comes from the command.
    pub fn announce(&mut self, pid: i32) -> Option<bool> {
        let is_ours = table::get(pid).map(|process| self.descendants.include(&process));
        // A launcher that names itself has said nothing new.
        self.announced = (pid != self.child.borrow().id()).then_some((pid, is_ours == Some(true)));
        is_ours
    }

    /// How the command itself ended, if it has.
    fn exit(&self) -> Option<Exit> {
        self.child.borrow_mut().poll()
    }

    /// Begins a wait of at most `limit`.
    pub fn watch(&self, limit: Duration) -> Watch<'_> {
        Watch::new(self, limit)
    }

    /// Runs `work`, and lets the command vanish if it ends meanwhile. A zombie would look alive to a script
    /// that stops the server and waits for it to go.
    pub fn reaped_during<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        std::thread::scope(|scope| {
            let work = scope.spawn(work);
            while !work.is_finished() && !self.child.borrow_mut().reap() {
                std::thread::sleep(Duration::from_millis(1));
            }
            work.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    /// Sends all its processes TERM, and KILL after the grace. Returns whether they are gone.
    pub fn stop(&self) -> bool {
        let gone = self.descendants.stop(&self.crew, || self.child.borrow_mut().stop(GRACE));
        self.output.settle();
        gone
    }

    /// The last lines of its stderr.
    pub fn stderr_tail(&self) -> Vec<String> {
        self.output.settle();
        self.output.stderr_tail()
    }

    /// How it died, if it has.
    pub fn death(&self) -> Option<String> {
        let exit = self.exit();
        if let Some(exit) = exit.filter(|exit| self.kind != Kind::Launcher || !exit.is_success()) {
            return Some(exit.to_string());
        }
        let ended = |pid: i32| table::get(pid).is_none();
        match self.announced {
            Some((pid, is_ours)) => {
                let is_dead =
                    ended(pid) && (is_ours || exit.is_some() && self.descendants.living().is_empty());
                is_dead.then(|| format!("ended (pid {pid})"))
            }
            None => {
                exit?;
                // One that left nothing may have handed the server to a container or a service manager.
                let mut left = self.left_behind.borrow_mut();
                let left = left.get_or_insert_with(|| self.descendants.living());
                if left.is_empty() || !left.iter().all(|&pid| ended(pid)) {
                    return None;
                }
                let successors = self.descendants.living();
                if successors.is_empty() {
                    return Some("ended in the background".to_owned());
                }
                *left = successors;
                None
            }
        }
    }
}
