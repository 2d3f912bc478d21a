//! A task from its start to its end: its processes, its log and its timers.

use std::rc::Rc;
use std::time::Duration;

use crate::key::Key;
use crate::model::{Outcome, Secrets, Status, TaskReport, text};
use crate::store::Log;
use crate::sys::clock;
use crate::sys::process::{Crew, GRACE};
use crate::sys::signals::Signal;

const TAIL_BYTES: usize = 4000;

/// Its times are on the run's own clock, which stands still during a pause.
pub struct Running {
    pub crew: Crew,
    pub log: Log,
    pub key: Option<Rc<Key>>,
    /// By the wall clock.
    pub began_ms: u64,
    pub began: Duration,
    timeout: Duration,
    /// When it times out or, once it is being stopped, when its grace is over.
    pub alarm: Option<Duration>,
    /// What it will be reported as, whatever its commands say.
    stopped_as: Option<Status>,
}

impl Running {
    pub fn new(crew: Crew, log: Log, key: Option<Rc<Key>>, timeout: Duration) -> Self {
        let (began, began_ms) = (crew.now(), clock::now_ms());
        Self { crew, log, key, began_ms, began, timeout, alarm: Some(began + timeout), stopped_as: None }
    }

    pub fn stop(&mut self, status: Status, signal: Signal) {
        if self.stopped_as.is_none() {
            self.crew.cancel(signal);
            (self.stopped_as, self.alarm) = (Some(status), Some(self.crew.now() + GRACE));
        }
    }

    pub fn ring_if_due(&mut self, now: Duration) {
        if self.alarm.take_if(|alarm| *alarm <= now).is_some() {
            match self.stopped_as {
                None => self.stop(Status::TimedOut, Signal::TERM),
                Some(_) => self.crew.cancel(Signal::KILL),
            }
        }
    }

    /// Completes the log and `report`, and gives the outcome that counts.
    pub fn close(&self, outcome: Outcome, secrets: &Secrets, report: &mut TaskReport) -> Outcome {
        let mut outcome = match self.stopped_as {
            None => outcome,
            Some(status @ Status::TimedOut) => Outcome { status, class: None, ..outcome }
                .reason("timed_out")
                .summary(format!("still running after its `timeout` of {}", text::time(self.timeout))),
            Some(status) => Outcome { status, class: None, summary: None, ..outcome }.reason("cancelled"),
        };
        secrets.mask_outcome(&mut outcome);
        report.duration_ms = clock::millis(self.crew.now().saturating_sub(self.began));
        report.output_tail = secrets.masked_tail(self.log.tail(2 * TAIL_BYTES), TAIL_BYTES);
        outcome.notes.iter().for_each(|note| self.log.say(note));
        outcome.findings.iter().for_each(|finding| self.log.say(finding));
        if outcome.status.is_failure() {
            self.log.say(format_args!("gate: {}", outcome.summary.as_deref().unwrap_or("the check failed")));
        }
        report.log = self.log.close(secrets);
        outcome
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.crew.abandon();
        }
    }
}
