//! `gate lease` and `gate queue`.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::process::Command;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::Duration;

use super::exit;
use crate::lease::{Lease, Request, Settings};
use crate::model::{Error, Event, LeaseEvent, NoVerdict, Observer, Result};
use crate::project::Site;
use crate::report::progress::Progress;
use crate::report::summary::{label_width, padded, row, time};
use crate::report::terminal::{self, DIM, GOOD, HINT, Stream, inert, paint};
use crate::store::journal::{self, Journal};
use crate::sys::is_in_foreground;
use crate::sys::process::{Child, Crew, Exit, GRACE, Supervisor};
use crate::sys::signals::{self, Signal};

/// Run any command under the lease, and exit with its code
#[derive(clap::Args)]
pub struct Args {
    /// Give up, with exit code 75, after waiting this long for the lease
    #[arg(long, value_name = "DURATION", default_value = "45m", value_parser = patience)]
    lease_wait: Duration,
    /// The program and its arguments, after `--`
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

enum Message {
    Lease(LeaseEvent),
    Signal(Signal),
    Ended(Child, Exit),
}

struct Errand<'a> {
    site: &'a Site,
    crew: Crew,
    progress: Progress,
    sender: Sender<Message>,
    messages: Receiver<Message>,
}

pub fn patience(text: &str) -> Result<Duration, &'static str> {
    humantime::parse_duration(text).map_err(|_| "give a number with its unit, such as 90s or 45m")
}

impl Args {
    pub fn run(self, site: &Site) -> Result<u8> {
        let (settings, supervisor) = (Settings::from_env(&site.env)?, Supervisor::new());
        let (sender, messages) = channel();
        let (signalled, notified) = (sender.clone(), sender.clone());
        let _signals = signals::subscribe(move |signal| {
            _ = (signal != Signal::CONT).then(|| signalled.send(Message::Signal(signal)))
        });
        let progress = Progress::new(Stream::Err, false);
        let request = Request {
            worktree: site.repo.as_ref().map_or(&site.dir, |repo| &repo.top).display().to_string(),
            stage: self.command.join(" ".as_ref()).to_string_lossy().into_owned(),
            expected: None,
            patience: self.lease_wait,
            chatty: progress.is_live(),
        };
        let mut errand = Errand { site, crew: Crew::new(&supervisor), progress, sender, messages };
        let (_lease, standing) = Lease::request(&settings, request, &supervisor, move |event| {
            _ = notified.send(Message::Lease(event))
        });
        _ = errand.sender.send(Message::Lease(standing));
        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]).current_dir(&site.dir);
        Ok(errand.wait_for_turn().unwrap_or_else(|| errand.perform(command)))
    }
}

impl Errand<'_> {
    /// An exit code if the turn never came.
    fn wait_for_turn(&mut self) -> Option<u8> {
        loop {
            match self.messages.recv().ok()? {
                Message::Signal(signal) => return Some(exit::stopped_by(signal.as_raw())),
                Message::Lease(event @ (LeaseEvent::Waiting(_) | LeaseEvent::Lost)) => _ = self.note(&event),
                Message::Lease(event) => return self.note(&event),
                Message::Ended(..) => {}
            }
        }
    }

    /// Shows `event`, and gives an exit code if the wait has run out.
    fn note(&mut self, event: &LeaseEvent) -> Option<u8> {
        self.progress.on(Event::Lease(event));
        match (event, &self.site.repo) {
            (LeaseEvent::Bypassed(why), Some(repo)) => {
                _ = Journal::of(&self.site.store())
                    .append(&journal::Event::LeaseBypassed { worktree: &repo.top.to_string_lossy(), why });
            }
            (LeaseEvent::GaveUp(holder), _) => {
                self.progress
                    .say(&inert(&format!("gate: {}", NoVerdict::LeaseWaitRanOut { holder: holder.clone() })));
                return Some(exit::TRY_AGAIN);
            }
            _ => {}
        }
        None
    }

    fn perform(&mut self, command: Command) -> u8 {
        let program = command.get_program().display().to_string();
        let has_terminal = is_in_foreground().is_some();
        let mut child = match if has_terminal {
            self.crew.spawn_in_foreground(command)
        } else {
            self.crew.spawn(command)
        } {
            Ok(child) => child,
            Err(error) => {
                let (help, code) = match error.kind() {
                    ErrorKind::NotFound => {
                        ("install it, or put it on PATH; for a shell's syntax, use `sh -c`", 127)
                    }
                    _ => ("check that it is an executable file", 126),
                };
                let error = Error::new(format!("cannot run `{program}`: {error}")).help(help);
                Stream::Err.line(terminal::error(&error));
                return code;
            }
        };
        let sender = self.sender.clone();
        std::thread::spawn(move || {
            let exit = child.wait();
            _ = sender.send(Message::Ended(child, exit));
        });
        let mut stopped = None;
        loop {
            match self.messages.recv_timeout(if stopped.is_some() { GRACE } else { Duration::MAX }) {
                Ok(Message::Ended(child, exit)) => {
                    child.wind_up();
                    stopped.inspect(|_| self.crew.kill_strays());
                    return stopped
                        .or(exit.code().and_then(|code| code.try_into().ok()))
                        .unwrap_or(exit::FAIL);
                }
                // The terminal has sent it to the command too, which may be a shell that means to go on.
                Ok(Message::Signal(Signal::INT | Signal::QUIT)) if is_in_foreground() == Some(true) => {}
                Ok(Message::Signal(signal)) if stopped.is_none() => {
                    stopped = Some(exit::stopped_by(signal.as_raw()));
                    self.crew.cancel(signal);
                }
                Ok(Message::Lease(event)) => {
                    if let Some(code) = self.note(&event) {
                        stopped = Some(code);
                        self.crew.abandon();
                    }
                }
                Ok(Message::Signal(Signal::INT))
                | Err(RecvTimeoutError::Timeout | RecvTimeoutError::Disconnected) => self.crew.abandon(),
                Ok(Message::Signal(_)) => {}
            }
        }
    }
}

/// Show who holds the lease and who is waiting
#[derive(clap::Args)]
pub struct Queue {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Queue {
    pub fn run(self, site: &Site) -> Result<u8> {
        let line = Settings::from_env(&site.env)?.line()?;
        if self.json {
            Stream::Out.json(
                &serde_json::json!({ "holder": line.first(), "waiters": line.get(1..).unwrap_or_default() }),
            );
            return Ok(exit::OK);
        }
        if line.is_empty() {
            Stream::Out.line("The lease is free.");
        }
        let pids = line.iter().map(|one| one.pid.to_string().len()).max().unwrap_or(0);
        let worktrees = label_width(line.iter().map(|one| one.worktree.as_str()));
        let stages = label_width(line.iter().map(|one| one.stage.as_str()));
        for (place, one) in line.iter().enumerate() {
            let (style, word) = if place == 0 {
                (GOOD.bold(), "holding".to_owned())
            } else {
                (HINT, format!("waiting {place}"))
            };
            let remaining = one.remaining_ms.filter(|&ms| ms >= 1000);
            let remaining = remaining.map(|ms| format!(", needs about {}", time(ms))).unwrap_or_default();
            let times = paint(DIM, format_args!("for {}{remaining}", time(one.elapsed_ms)));
            let (worktree, stage) = (padded(&one.worktree, worktrees), padded(&one.stage, stages));
            let columns = format!("pid {:<pids$}  {worktree}  {stage}  {times}", one.pid);
            Stream::Out.line(row(style, &word, columns));
        }
        Ok(exit::OK)
    }
}
