//! What outlasts a restarted plan: the lease, the processes, the signals and the one channel.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

use super::Options;
use super::run::Run;
use crate::lease::{self, Lease};
use crate::model::{Event, LeaseEvent, LeaseUse, Observer, Outcome, Report, Result};
use crate::packages::Layout;
use crate::project::Project;
use crate::store::journal::{self, Journal};
use crate::sys::clock;
use crate::sys::env::Env;
use crate::sys::process::{Crew, Supervisor};
use crate::sys::signals::{self, Signal, Subscription};

pub(super) enum Message {
    Done(usize, Box<Outcome>),
    Output(usize, Vec<u8>),
    Lease(LeaseEvent),
    Signal(Signal),
}

pub struct Session<'a> {
    pub(super) observer: &'a mut dyn Observer,
    pub(super) supervisor: Arc<Supervisor>,
    /// For read-only commands, which a signal ends at once.
    pub(super) probes: Crew,
    pub(super) sender: Sender<Message>,
    pub(super) messages: Receiver<Message>,
    pub(super) began: Instant,
    pub(super) began_ms: u64,
    pub(super) lease_use: LeaseUse,
    lease: Option<Lease>,
    waiting_since: Option<Instant>,
    settings: lease::Settings,
    patience: Duration,
    _signals: Subscription,
}

impl<'a> Session<'a> {
    /// `env` says where the lease is, and `patience` how long to wait for it in all.
    pub fn new(env: &Env, patience: Duration, observer: &'a mut dyn Observer) -> Result<Self> {
        let supervisor = Supervisor::new();
        let probes = Crew::new(&supervisor);
        let (sender, messages) = channel();
        let (signalled, interrupted) = (sender.clone(), probes.clone());
        Ok(Self {
            settings: lease::Settings::from_env(env)?,
            _signals: signals::subscribe(move |signal| {
                if signal != Signal::CONT {
                    _ = signalled.send(Message::Signal(signal));
                    interrupted.abandon();
                }
            }),
            observer,
            supervisor,
            probes,
            sender,
            messages,
            began: Instant::now(),
            began_ms: clock::now_ms(),
            lease_use: LeaseUse::default(),
            lease: None,
            waiting_since: None,
            patience,
        })
    }

    /// Runs the gate that `load` gives, loading it again if the content changes while it is queued.
    pub fn run(&mut self, load: impl Fn() -> Result<Project>, options: &Options) -> Result<Report> {
        loop {
            let project = load()?;
            if let Some(report) = Run::new(self, &Layout::new(&project), options)?.execute() {
                return Ok(report);
            }
            self.notice("the content changed while this run was queued, so it starts again");
        }
    }

    pub fn notice(&mut self, text: &str) {
        self.observer.on(Event::Notice(text));
    }

    /// Whether commands may start. The first call joins the queue.
    pub(super) fn may_run(
        &mut self,
        project: &Project,
        stage: &str,
        expected: impl FnOnce() -> Option<Duration>,
    ) -> bool {
        match &self.lease {
            Some(lease) => lease.set_stage(stage),
            None => {
                let (worktree, stage) = (project.store.worktree.display().to_string(), stage.to_owned());
                let request = lease::Request {
                    worktree,
                    stage,
                    expected: expected(),
                    patience: self.patience,
                    chatty: self.observer.is_live(),
                };
                let sender = self.sender.clone();
                let notify = move |event| _ = sender.send(Message::Lease(event));
                let (lease, standing) = Lease::request(&self.settings, request, &self.supervisor, notify);
                self.lease = Some(lease);
                if matches!(standing, LeaseEvent::GaveUp(_)) {
                    self.waiting_since = Some(Instant::now());
                    _ = self.sender.send(Message::Lease(standing));
                } else {
                    self.note_lease(project, &standing);
                }
            }
        }
        !self.is_waiting()
    }

    pub(super) fn is_waiting(&self) -> bool {
        self.waiting_since.is_some()
    }

    pub(super) fn note_lease(&mut self, project: &Project, event: &LeaseEvent) {
        match event {
            LeaseEvent::Waiting(_) | LeaseEvent::Lost | LeaseEvent::GaveUp(_) => {
                _ = self.waiting_since.get_or_insert_with(Instant::now)
            }
            LeaseEvent::Held | LeaseEvent::PassedThrough => {
                self.stop_waiting();
                self.lease_use.held = true;
            }
            LeaseEvent::Bypassed(why) => {
                self.stop_waiting();
                (self.lease_use.held, self.lease_use.bypassed) = (false, Some(why.clone()));
                let worktree = &project.store.worktree.to_string_lossy();
                _ = Journal::of(&project.store).append(&journal::Event::LeaseBypassed { worktree, why });
            }
        }
        self.observer.on(Event::Lease(event));
    }

    pub(super) fn release_lease(&mut self) {
        self.stop_waiting();
        self.lease = None;
    }

    fn stop_waiting(&mut self) {
        self.lease_use.waited_ms +=
            self.waiting_since.take().map_or(0, |since| clock::millis(since.elapsed()));
    }
}
