//! A command that is still running.

use std::fs;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::NamedTempFile;

use super::{Ran, until};

/// Killed when dropped.
pub struct Running {
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Running {
    pub fn start(command: &mut Command, scratch: &Path) -> Self {
        let [stdout, stderr] = [(); 2].map(|()| NamedTempFile::new_in(scratch).unwrap());
        let child = command
            .process_group(0)
            .stdout(stdout.reopen().unwrap())
            .stderr(stderr.reopen().unwrap())
            .spawn();
        Self { child: child.unwrap(), stdout, stderr }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Signals this process alone.
    pub fn signal(&self, signal: Signal) -> &Self {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
        self
    }

    /// The id of the watchdog that this gate has started.
    pub fn watchdog(&self) -> String {
        let children = Ran::of(Command::new("ps").args(["-A", "-o", "ppid=,pid=,args="])).stdout;
        let mut rows = children.lines().map(|row| row.split_whitespace().collect::<Vec<_>>());
        rows.find(|row| row[0] == self.pid().to_string() && row.contains(&"--watchdog")).unwrap()[1]
            .to_owned()
    }

    /// Waits until `text` appears on either stream.
    #[track_caller]
    pub fn await_text(&self, text: &str) -> &Self {
        let has_text =
            |file: &&NamedTempFile| String::from_utf8_lossy(&fs::read(file).unwrap()).contains(text);
        until(&format!("gate says {text:?}"), || [&self.stdout, &self.stderr].iter().any(has_text));
        self
    }

    #[track_caller]
    pub fn finish(mut self) -> Ran {
        until("the command ends", || self.child.try_wait().unwrap().is_some());
        Ran::new(
            self.child.wait().unwrap(),
            &fs::read(&self.stdout).unwrap(),
            &fs::read(&self.stderr).unwrap(),
        )
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// Whether `pid` is a process, and not a zombie.
pub fn is_alive(pid: &str) -> bool {
    state(pid).is_some_and(|state| state != 'Z')
}

pub fn is_stopped(pid: &str) -> bool {
    state(pid) == Some('T')
}

fn state(pid: &str) -> Option<char> {
    Ran::of(Command::new("ps").args(["-o", "state=", "-p", pid.trim()])).stdout.trim().chars().next()
}
