//! Running an author, a reviewer or a repairer. None of them holds the lease.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use crate::model::{ErrorContext, Finding, Result, Secrets, text};
use crate::sys::env::Env;
use crate::sys::process::{Crew, Exit, GRACE, Shell, Supervisor};
use crate::sys::signals;

/// The files of one command, which are written as it runs.
pub struct Transcript {
    pub stdout: PathBuf,
    stderr: PathBuf,
    stdin: PathBuf,
    secrets: Secrets,
}

impl Transcript {
    pub fn new(dir: &Path, name: &str, env: &Env) -> Self {
        let [stdin, stdout, stderr] = ["json", "out", "err"].map(|kind| dir.join(format!("{name}.{kind}")));
        Self { stdout, stderr, stdin, secrets: Secrets::among(env.iter()) }
    }

    /// Runs `script` with `input`, and ends whatever it leaves running.
    pub fn run(&self, shell: &Shell, script: &str, input: &str, timeout: Duration) -> Result<Exit> {
        const LOOK: Duration = Duration::from_millis(10);
        let command = self.attach(shell.script(script)?, input);
        let command = command.context(|| format!("cannot write {}", self.stdout.display()))?;
        // With a supervisor of its own it is no part of any gate's run, so a gate that it starts must queue.
        let crew = Crew::new(&Supervisor::new());
        let mut child = crew.spawn(command).context(|| "cannot start the command")?;
        let exit = loop {
            match (child.poll(), signals::ending()) {
                (Some(exit), _) => break exit,
                (None, Some(signal)) => break Exit::Signal(signal.as_raw()),
                (None, None) if crew.now() >= timeout => break Exit::TimedOut,
                (None, None) => std::thread::sleep(LOOK),
            }
        };
        child.stop(GRACE);
        crew.kill_strays();
        Ok(exit)
    }

    fn attach(&self, mut command: Command, input: &str) -> io::Result<Command> {
        crate::sys::fs::write_atomic(&self.stdin, input.as_bytes())?;
        let append = |path| File::options().create(true).append(true).open(path);
        command.stdin(File::open(&self.stdin)?).stdout(append(&self.stdout)?).stderr(append(&self.stderr)?);
        Ok(command)
    }

    /// The end of its stdout, which is where an answer is.
    pub fn answer(&self) -> Result<String> {
        self.end_of(&self.stdout)
    }

    /// The error for a command that did not end well, with its last complaint.
    pub fn failure(&self, rule: &str, what: &str) -> Finding {
        let said = self.end_of(&self.stderr).unwrap_or_default();
        let last = said.trim_end().lines().last().map(|line| format!(" ({})", text::title(line)));
        let remedy = self.logs().last().map(|log| format!("read {}", log.display()));
        Finding { remedy, ..Finding::error(rule, what.to_owned() + &last.unwrap_or_default()) }
    }

    fn end_of(&self, log: &Path) -> Result<String> {
        const MOST_BYTES: u64 = 8 << 20;
        let read = || {
            let (mut file, mut bytes) = (File::open(log)?, Vec::new());
            file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(MOST_BYTES)))?;
            file.take(MOST_BYTES)
                .read_to_end(&mut bytes)
                .map(|_| String::from_utf8_lossy(&bytes).into_owned())
        };
        let mut end = read().context(|| format!("cannot read {}", log.display()))?;
        self.secrets.mask(&mut end);
        Ok(end)
    }

    /// The files that it wrote anything to.
    pub fn logs(&self) -> Vec<PathBuf> {
        let has_text = |path: &&PathBuf| fs::metadata(path).is_ok_and(|file| file.len() > 0);
        [&self.stdout, &self.stderr].into_iter().filter(has_text).cloned().collect()
    }
}
