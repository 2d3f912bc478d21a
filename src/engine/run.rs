//! The dispatcher: it starts what is ready, and handles every event in order.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::{Duration, SystemTime};

use super::cache::Cache;
use super::session::{Message, Session};
use super::tasks::Work;
use super::worker::Pool;
use super::{Mode, Options, worker};
use crate::checkout::Checkout;
use crate::config::checks::Name;
use crate::content::Snapshot;
use crate::key::Key;
use crate::model::{
    Event, LeaseEvent, NoVerdict, Outcome, Planned, Report, Result, Secrets, Status, TaskReport, text,
};
use crate::packages::Layout;
use crate::plan::Scheduler;
use crate::project::Project;
use crate::store::{History, Log};
use crate::sys::clock;
use crate::sys::process::{Crew, GRACE};
use crate::sys::signals::Signal;

const TAIL_BYTES: usize = 4000;
const REDRAW: Duration = Duration::from_millis(100);

pub struct Run<'a, 'o> {
    pub session: &'a mut Session<'o>,
    pub project: &'a Project,
    pub options: &'a Options,
    pub work: Work<'a>,
    pub cache: Option<Cache<'a>>,
    /// The content that is being judged.
    pub baseline: Option<Rc<Snapshot>>,
    pub history: History,
    pub reports: Vec<TaskReport>,
    pub stop: Option<Stop>,
    scheduler: Scheduler,
    running: BTreeMap<usize, Running>,
    /// Tasks that are ready but for the lease.
    parked: Vec<usize>,
    secrets: Secrets,
    logs: PathBuf,
    first_command: Option<SystemTime>,
    /// Holds a unit for each piece of output on its way here, so that a slow reader slows the task.
    backlog: (SyncSender<()>, Receiver<()>),
}

pub enum Stop {
    Restart,
    NoVerdict(NoVerdict),
}

struct Running {
    crew: Crew,
    log: Log,
    key: Option<Rc<Key>>,
    began_ms: u64,
    /// This and `alarm` are on the run's own clock.
    began: Duration,
    /// When it times out or, once it is being stopped, when its grace is over.
    alarm: Option<Duration>,
    /// What it will be reported as, whatever its commands say.
    stopped_as: Option<Status>,
}

impl Running {
    fn stop(&mut self, status: Status, signal: Signal) {
        if self.stopped_as.is_none() {
            self.crew.cancel(signal);
            (self.stopped_as, self.alarm) = (Some(status), Some(self.crew.now() + GRACE));
        }
    }
}

impl<'a, 'o> Run<'a, 'o> {
    pub fn new(session: &'a mut Session<'o>, layout: &'a Layout<'a>, options: &'a Options) -> Result<Self> {
        let project = layout.project;
        Checkout::sweep(&project.store);
        let history = project.store.history();
        let work = Work::new(layout, options, &history)?;
        let cache = Cache::open(layout, options, session.probes.clone())?;
        Ok(Self {
            baseline: cache.as_ref().map(|cache| Rc::clone(&cache.keyer.content.snapshot)),
            reports: work.tasks.iter().map(super::tasks::Task::report).collect(),
            scheduler: Scheduler::new(work.plan.clone().into(), options.keep_going),
            secrets: project.secrets(),
            logs: project.store.logs().join(&crate::sys::token()[..8]),
            work,
            session,
            project,
            options,
            cache,
            history,
            stop: None,
            running: BTreeMap::new(),
            parked: Vec::new(),
            first_command: None,
            backlog: sync_channel(16),
        })
    }

    /// `None` if the plan must be made again.
    pub fn execute(mut self) -> Option<Report> {
        let planned = self.work.tasks.iter().zip(&self.work.plan.tasks);
        let planned: Vec<_> =
            planned.map(|(task, plan)| Planned { label: task.label.clone(), usual: plan.usual }).collect();
        self.session.observer.on(Event::Planned(&planned));
        if self.options.judges_content() {
            // If this run is killed, the one before it must not pass for the last.
            self.project.store.forget_report();
        }
        let jobs = self.options.jobs.or(self.project.config.jobs.map(usize::from));
        std::thread::scope(|scope| {
            let mut pool = Pool::new(scope);
            loop {
                self.dispatch(&mut pool, jobs);
                if self.running.is_empty() && self.parked.is_empty() {
                    break;
                }
                if let Ok(message) = self.session.messages.recv_timeout(self.nap()) {
                    self.handle(message);
                }
                self.ring_alarms();
            }
        });
        (!matches!(self.stop, Some(Stop::Restart))).then(|| self.conclude())
    }

    fn dispatch(&mut self, pool: &mut Pool<'_, 'a>, jobs: Option<usize>) {
        loop {
            self.handle_pending();
            if !self.running.is_empty() && self.running.len() >= jobs.unwrap_or_else(crate::sys::cpu_count) {
                return;
            }
            let Some(index) = self.scheduler.next() else { return };
            let stage = self.work.tasks[index].stage;
            let key = match self.settle_without_running(index) {
                Ok(outcome) => {
                    self.finish(index, outcome);
                    continue;
                }
                Err(key) => key,
            };
            // Probes take time, in which a signal may have come.
            self.handle_pending();
            let needs_lease = stage.has_commands() && self.options.mode != Mode::History;
            let expected = || self.work.expected(&self.reports, jobs.unwrap_or_else(crate::sys::cpu_count));
            if !self.scheduler.is_wanted(index) {
                continue;
            } else if !needs_lease || self.session.may_run(self.project, &stage.name, expected) {
                self.start(pool, index, key);
            } else {
                self.parked.push(index);
            }
        }
    }

    /// The outcome of a task that need not run, or else the key that it runs under.
    fn settle_without_running(&mut self, index: usize) -> Result<Outcome, Option<Rc<Key>>> {
        let task = &self.work.tasks[index];
        if let Some(skipped) = task.skipped() {
            return Ok(skipped);
        }
        if let Some(refusal) = task
            .stage
            .check
            .as_ref()
            .and_then(|builtin| crate::check::of(builtin).refusal(self.project, task.stage, &task.place))
        {
            return Ok(refusal);
        }
        let cache = self.cache.as_mut().filter(|_| task.stage.is_cached()).ok_or(None)?;
        let key = cache.keyer.key(task.stage, &task.dir).map_err(|error| {
            self.session.notice(&format!("{} cannot be cached: {error}", task.label));
            None
        })?;
        let pass = cache.look_up(task, &key).map_err(|_| Rc::clone(&key))?;
        self.reports[index].saved_ms = pass.duration_ms;
        Ok(Outcome { status: Status::Cached, ..pass.outcome })
    }

    fn start(&mut self, pool: &mut Pool<'_, 'a>, index: usize, key: Option<Rc<Key>>) {
        let task = &self.work.tasks[index];
        let (project, stage, place) = (self.project, task.stage, task.place.clone());
        if self.first_command.is_none() && stage.has_commands() {
            let needs_precision = self.work.tasks.iter().any(|task| task.stage.uses == Some(Name::Coverage));
            self.first_command =
                Some(if needs_precision { clock::file_time_boundary() } else { SystemTime::now() });
        }
        let run_began = self.first_command.unwrap_or_else(SystemTime::now);
        self.cache.iter().for_each(|cache| cache.before_running(task));
        // A stage with commands of its own must make its own reports.
        let reused = self
            .cache
            .as_ref()
            .filter(|_| stage.run.is_empty())
            .map(|cache| cache.reused.clone())
            .unwrap_or_default();

        let (sender, backlog) = (self.session.sender.clone(), self.backlog.0.clone());
        let echo = move |lines: &[u8]| {
            _ = backlog.send(()).map(|()| sender.send(Message::Output(index, lines.to_vec())))
        };
        let echo = self.session.observer.wants_output().then(|| Box::new(echo) as _);
        let log = Log::new(
            self.logs.join(format!("{}-{}.log", index + 1, stage.name.chars().take(40).collect::<String>())),
            echo,
        );
        let crew = Crew::new(&self.session.supervisor);
        let began = crew.now();
        let alarm = Some(began + stage.timeout.0);
        self.running.insert(
            index,
            Running {
                crew: crew.clone(),
                log: log.clone(),
                key,
                began_ms: clock::now_ms(),
                began,
                alarm,
                stopped_as: None,
            },
        );
        self.reports[index].started_ms = clock::millis(self.session.began.elapsed());
        self.session.observer.on(Event::Started(index));

        let sender = self.session.sender.clone();
        pool.start(self.running.len(), move || {
            let shell = project.shell(Some(stage), &place);
            let task =
                crate::check::Task { project, stage, dir: &place, shell, crew, log, run_began, reused };
            let outcome = worker::perform(&task);
            task.log.end_echo();
            _ = sender.send(Message::Done(index, Box::new(outcome)));
        });
    }

    fn handle_pending(&mut self) {
        while let Ok(message) = self.session.messages.try_recv() {
            self.handle(message);
            self.ring_alarms();
        }
    }

    fn handle(&mut self, message: Message) {
        match message {
            Message::Done(index, outcome) => self.on_done(index, *outcome),
            Message::Output(index, lines) => {
                let mut lines = String::from_utf8_lossy(&lines).into_owned();
                self.secrets.mask(&mut lines);
                self.session.observer.on(Event::Output(index, &lines));
                _ = self.backlog.1.try_recv();
            }
            Message::Lease(event) => self.on_lease(event),
            Message::Signal(signal)
                if !matches!(self.stop, Some(Stop::NoVerdict(NoVerdict::Interrupted { .. }))) =>
            {
                if !self.running.is_empty() {
                    self.session.notice("stopping; press Ctrl-C again to kill the stages at once");
                }
                self.halt(Stop::NoVerdict(NoVerdict::Interrupted { signal: signal.as_raw() }), signal);
            }
            Message::Signal(Signal::INT) => self.running.values().for_each(|running| running.crew.abandon()),
            Message::Signal(_) => {}
        }
    }

    fn on_lease(&mut self, event: LeaseEvent) {
        self.session.note_lease(self.project, &event);
        if let LeaseEvent::GaveUp(holder) = event {
            self.running.values().for_each(|running| running.crew.abandon());
            return self.halt(Stop::NoVerdict(NoVerdict::LeaseWaitRanOut { holder }), Signal::KILL);
        }
        if self.session.is_waiting() || self.stop.is_some() {
            return;
        }
        self.parked.drain(..).for_each(|index| self.scheduler.offer(index));
        let (Some(cache), Some(baseline)) = (&mut self.cache, &self.baseline) else { return };
        cache.keyer.expire();
        // Whatever has run so far has seen the old content, even if that was restored since.
        let has_changed = cache
            .keyer
            .content
            .refresh()
            .map_or(true, |now| !Rc::ptr_eq(now, baseline) && now.changes(baseline).next().is_some());
        if has_changed && self.first_command.is_none() {
            self.halt(Stop::Restart, Signal::TERM);
        }
    }

    fn on_done(&mut self, index: usize, mut outcome: Outcome) {
        let Some(running) = self.running.remove(&index) else { return };
        let (task, report) = (&self.work.tasks[index], &mut self.reports[index]);
        if let Some(status) = running.stopped_as {
            let timed_out = (status == Status::TimedOut).then(|| {
                format!("still running after its `timeout` of {}", text::time(task.stage.timeout.0))
            });
            let reason = Some(if timed_out.is_some() { "timed_out" } else { "cancelled" }.to_owned());
            outcome = Outcome { status, reason, class: None, summary: timed_out, ..outcome };
        }
        self.secrets.mask_outcome(&mut outcome);
        report.duration_ms = clock::millis(running.crew.now().saturating_sub(running.began));
        report.output_tail = self.secrets.masked_tail(running.log.tail(2 * TAIL_BYTES), TAIL_BYTES);
        outcome.notes.iter().for_each(|note| running.log.say(note));
        outcome.findings.iter().for_each(|finding| running.log.say(finding));
        if outcome.status.is_failure() {
            running
                .log
                .say(format_args!("gate: {}", outcome.summary.as_deref().unwrap_or("the check failed")));
        }
        report.log = running.log.close();

        let past = self.history.0.entry(task.name.clone()).or_default();
        past.at_ms = running.began_ms;
        if outcome.status == Status::Passed || outcome.status.is_failure() {
            past.failed = outcome.status.is_failure();
            past.duration_ms = if past.failed { past.duration_ms } else { Some(report.duration_ms) };
        }
        if let Some(cache) = &mut self.cache {
            cache.keyer.expire();
            match running.key {
                Some(key) if outcome.status.is_failure() => cache.retract(&key),
                Some(key)
                    if outcome.status == Status::Passed
                        && cache.still_holds(task, &key)
                        && self.scheduler.is_sound(index) =>
                {
                    cache.keep(task, &key, &outcome, running.began_ms, report.duration_ms);
                    past.key = Some(key.id.clone());
                }
                _ => {}
            }
            if task.stage.manual {
                cache.disturbed.clear();
                self.baseline = cache.keyer.content.refresh().ok().cloned().or(self.baseline.take());
            }
        }
        self.finish(index, outcome);
    }

    fn finish(&mut self, index: usize, outcome: Outcome) {
        let satisfied = outcome.status.is_pass() || outcome.status == Status::Skipped;
        if !satisfied {
            self.cache.iter_mut().for_each(|cache| cache.keyer.note_failure(self.work.tasks[index].stage));
        }
        self.reports[index].outcome = outcome;
        self.session.observer.on(Event::Finished(index, &self.reports[index]));
        self.scheduler.finish(index, satisfied);
        if !satisfied {
            self.cancel_unwanted(Signal::TERM);
        }
    }

    fn halt(&mut self, stop: Stop, signal: Signal) {
        self.stop = Some(stop);
        self.scheduler.halt();
        self.cancel_unwanted(signal);
    }

    fn cancel_unwanted(&mut self, signal: Signal) {
        self.parked.retain(|&index| self.scheduler.is_wanted(index));
        let unwanted = self.running.iter_mut().filter(|(index, _)| !self.scheduler.is_wanted(**index));
        unwanted.for_each(|(_, running)| running.stop(Status::Cancelled, signal));
    }

    /// How long nothing is due. While the run is paused its clock stands, so this is only an upper bound.
    fn nap(&self) -> Duration {
        let now = self.session.supervisor.now();
        let alarms = self.running.values().filter_map(|running| Some(running.alarm?.saturating_sub(now)));
        alarms.chain(self.session.observer.is_live().then_some(REDRAW)).min().unwrap_or(Duration::MAX)
    }

    fn ring_alarms(&mut self) {
        let now = self.session.supervisor.now();
        for (&index, running) in &mut self.running {
            if running.alarm.take_if(|alarm| *alarm <= now).is_some() {
                match running.stopped_as {
                    None => running.stop(Status::TimedOut, Signal::TERM),
                    Some(_) => running.crew.cancel(Signal::KILL),
                }
            }
            if self.session.observer.is_live() {
                // A task that echoes holds its log while it waits for this thread.
                let mut latest =
                    if self.session.observer.wants_output() { String::new() } else { running.log.tail(1000) };
                self.secrets.mask(&mut latest);
                self.session.observer.on(Event::Progress(index, now.saturating_sub(running.began), &latest));
            }
        }
    }
}
