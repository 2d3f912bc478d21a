//! `gate run --detach`, `gate wait` and `gate cancel`.
//!
//! The detached runner has a locked file for its stdin, so it is alive exactly as long as that is locked.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde::{Deserialize, Serialize};

use super::exit;
use crate::content::Content;
use crate::model::{Error, ErrorContext, Event, NoVerdict, Observer, Report, Result, text};
use crate::project::Site;
use crate::report::summary;
use crate::report::terminal::Stream;
use crate::store::Record;

/// Tells the runner that it is the detached one.
pub const FLAG: &str = "as-detached";

#[derive(Serialize, Deserialize)]
struct Ending {
    code: u8,
    report: Option<Report>,
    /// The worktree's content at the end, if the run passed it.
    passed: Option<String>,
}

impl Record for Ending {}

pub struct Detached<'a> {
    site: &'a Site,
    dir: PathBuf,
}

impl<'a> Detached<'a> {
    pub fn at(site: &'a Site) -> Self {
        Self { site, dir: site.store().local.join("detached") }
    }

    /// Starts this same command again in a session of its own, and returns once that has begun or queued.
    pub fn start(&self) -> Result<u32> {
        let failed = || format!("cannot start a detached run in {}", self.dir.display());
        fs::create_dir_all(&self.dir).context(failed)?;
        let lock = File::options().create(true).append(true).open(self.dir.join("lock")).context(failed)?;
        if fs2::FileExt::try_lock_exclusive(&lock).is_err() {
            return Err(Error::new("this worktree already has a detached run")
                .help("follow it with `gate wait`, or stop it with `gate cancel`"));
        }
        let spawn = || {
            lock.set_len(0)?;
            _ = fs::remove_file(self.dir.join("ending"));
            let arguments = std::env::args_os()
                .skip(1)
                .map(|word| if word == "--detach" { format!("--{FLAG}").into() } else { word });
            let mut command = Command::new(std::env::current_exe()?);
            command
                .args(arguments)
                .stdin(lock.try_clone()?)
                .stdout(Stdio::piped())
                .stderr(File::create(self.dir.join("output"))?);
            let mut runner = command.spawn()?;
            write!(&lock, "{}", runner.id())?;
            runner.stdout.take().map(|mut begun| begun.read(&mut [0])).transpose()?;
            io::Result::Ok(runner.id())
        };
        spawn().context(failed)
    }

    /// In the detached runner: leaves the caller's session, so that nothing sent to that reaches it.
    pub fn leave_session() {
        _ = rustix::process::setsid();
    }

    /// In the detached runner: leaves the result for `gate wait`.
    pub fn end(&self, code: u8, report: Option<Report>) {
        let is_here = |report: &Report| self.site.repo().is_ok_and(|repo| report.root.starts_with(&repo.top));
        let passed = report.as_ref().filter(|report| report.is_green() && is_here(report));
        let passed = passed.and_then(|report| self.content().or_else(|| report.content.clone()));
        _ = Ending { code, report, passed }.write(&self.dir.join("ending"));
    }

    fn content(&self) -> Option<String> {
        Some(Content::read(self.site.repo.as_ref()?, &self.site.store()).ok()?.snapshot.tree.to_string())
    }

    fn lock(&self) -> Result<File> {
        File::open(self.dir.join("lock")).map_err(|_| {
            Error::new("this worktree has no detached run").help("start one with `gate run --detach`")
        })
    }
}

/// Lets `gate run --detach` return once the run has its place or has begun a task.
pub struct Announcing<O>(pub O, pub bool);

impl<O: Observer> Observer for Announcing<O> {
    fn on(&mut self, event: Event<'_>) {
        if matches!(event, Event::Lease(_) | Event::Started(_)) && std::mem::take(&mut self.1) {
            Stream::Out.bytes(b"\n");
        }
        self.0.on(event);
    }

    fn wants_output(&self) -> bool {
        self.0.wants_output()
    }

    fn is_live(&self) -> bool {
        self.0.is_live()
    }
}

/// Follow this worktree's detached run, and exit as it does
#[derive(clap::Args)]
pub struct Wait {
    /// Exit with 75 after this long, and leave the run going
    #[arg(long, value_name = "DURATION", value_parser = super::lease::patience)]
    timeout: Option<Duration>,
    /// Print the report as JSON, and everything else to stderr
    #[arg(long)]
    json: bool,
}

impl Wait {
    pub fn run(self, site: &Site) -> Result<u8> {
        const LOOK: Duration = Duration::from_millis(200);
        let detached = Detached::at(site);
        let lock = detached.lock()?;
        let mut output =
            File::open(detached.dir.join("output")).context(|| "cannot read the detached run's output")?;
        let mut has_ended = fs2::FileExt::try_lock_shared(&lock).is_ok();
        let (ended, ending) = channel::<()>();
        std::thread::spawn(move || drop((fs2::FileExt::lock_shared(&lock), ended)));
        let (stream, began) = (if self.json { Stream::Err } else { Stream::Out }, Instant::now());
        loop {
            let left = self.timeout.map_or(LOOK, |timeout| timeout.saturating_sub(began.elapsed()));
            has_ended = has_ended || ending.recv_timeout(left.min(LOOK)) != Err(RecvTimeoutError::Timeout);
            let mut news = Vec::new();
            _ = output.read_to_end(&mut news);
            stream.bytes(&news);
            if has_ended {
                break;
            } else if left.is_zero() {
                stream.line(format_args!(
                    "NO VERDICT yet after {}: the run goes on, and `gate wait` follows it again",
                    text::time(began.elapsed())
                ));
                self.json.then(|| {
                    Stream::Out
                        .json(&serde_json::json!({ "schema_version": 1, "verdict": null, "running": true }))
                });
                return Ok(exit::TRY_AGAIN);
            }
        }
        let died = || {
            Error::new("the detached run died, so there is no verdict")
                .help("start it again with `gate run --detach`")
        };
        let Ending { mut code, mut report, passed } =
            Ending::read(&detached.dir.join("ending")).ok_or_else(died)?;
        if let Some(report) = report.as_mut().filter(|_| passed.is_some() && passed != detached.content()) {
            let message = "the content has changed since this run ended".to_owned();
            report.conclude(Some(NoVerdict::Error { message }), true);
            (code, report.receipt) = (exit::TRY_AGAIN, false);
            stream.line(summary::ending(report));
        }
        report.filter(|_| self.json).inspect(|report| Stream::Out.json(report));
        Ok(code)
    }
}

/// Stop this worktree's detached run
#[derive(clap::Args)]
pub struct Cancel {}

impl Cancel {
    pub fn run(self, site: &Site) -> Result<u8> {
        let Some(mut lock) =
            Detached::at(site).lock().ok().filter(|lock| fs2::FileExt::try_lock_shared(lock).is_err())
        else {
            Stream::Out.line("No detached run is going on in this worktree.");
            return Ok(exit::OK);
        };
        let pid = io::read_to_string(&mut lock).ok().and_then(|pid| Pid::from_raw(pid.parse().ok()?));
        let pid = pid.ok_or_else(|| {
            Error::new("the detached run is only just starting").help("run `gate cancel` again")
        })?;
        [Signal::TERM, Signal::CONT].into_iter().for_each(|signal| _ = kill_process(pid, signal));
        fs2::FileExt::lock_shared(&lock).context(|| "cannot wait for the detached run")?;
        Stream::Out.line("Cancelled the detached run.");
        Ok(exit::OK)
    }
}
