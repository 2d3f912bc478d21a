//! The loop that handles every event of a run in order.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::{Duration, Instant, SystemTime};

use super::Options;
use super::cache::Cache;
use super::running::Running;
use super::session::{Message, Session};
use super::tasks::Work;
use super::worker::Pool;
use crate::checkout::Checkout;
use crate::content::Snapshot;
use crate::model::{Event, LeaseEvent, NoVerdict, Planned, Report, Result, Secrets, Status, TaskReport};
use crate::packages::Layout;
use crate::plan::Scheduler;
use crate::project::Project;
use crate::store::History;
use crate::sys::signals::Signal;

/// How often the observer hears of the running tasks, if it is live and if it is not.
const LIVE_TICK: Duration = Duration::from_millis(100);
const PLAIN_TICK: Duration = Duration::from_secs(5);
/// Tasks that obey Ctrl-C within this time need no word about a second one.
const PROMPTLY: Duration = Duration::from_millis(300);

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
    pub scheduler: Scheduler,
    pub running: BTreeMap<usize, Running>,
    /// Tasks that are ready but for the lease.
    pub parked: Vec<usize>,
    /// A wholly cached run has nothing to mask.
    pub secrets: LazyCell<Secrets, Box<dyn FnOnce() -> Secrets + 'a>>,
    pub logs: PathBuf,
    pub first_command: Option<SystemTime>,
    /// Holds a unit for each piece of output on its way here, so that a slow reader slows the task.
    pub backlog: (SyncSender<()>, Receiver<()>),
    /// This and `hint_at` are on the run's own clock.
    tick_at: Duration,
    hint_at: Option<Duration>,
    /// What the run's clock last said, and when.
    last_look: (Duration, Instant),
}

pub enum Stop {
    Restart,
    NoVerdict(NoVerdict),
}

impl<'a, 'o> Run<'a, 'o> {
    pub fn new(session: &'a mut Session<'o>, layout: &'a Layout<'a>, options: &'a Options) -> Result<Self> {
        let project = layout.project;
        Checkout::sweep(&project.store);
        let history = project.store.history();
        let (work, cache) = Cache::open(layout, options, &history, session.probes.clone())?;
        Ok(Self {
            baseline: cache.as_ref().map(|cache| Rc::clone(&cache.keyer.content.snapshot)),
            reports: work.tasks.iter().map(super::tasks::Task::report).collect(),
            scheduler: Scheduler::new(work.plan.clone().into(), options.keep_going),
            secrets: LazyCell::new(Box::new(|| project.secrets())),
            last_look: (session.supervisor.now(), Instant::now()),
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
            tick_at: Duration::ZERO,
            hint_at: None,
        })
    }

    /// `None` if the plan must be made again.
    pub fn execute(self) -> Option<Report> {
        let planned = self.work.tasks.iter().zip(&self.work.plan.tasks);
        let planned: Vec<_> =
            planned.map(|(task, plan)| Planned { label: task.label.clone(), usual: plan.usual }).collect();
        self.session.observer.on(Event::Planned(&planned));
        if self.options.judges_content() {
            // If this run is killed, the one before it must not pass for the last.
            self.project.store.forget_report();
        }
        let jobs = self.options.jobs.or(self.project.config.jobs.map(usize::from));
        // Moved inside, so that a panic drops the running tasks before the scope waits for them.
        let run = std::thread::scope(|scope| {
            let (mut run, mut pool) = (self, Pool::new(scope));
            loop {
                run.dispatch(&mut pool, jobs);
                if run.running.is_empty() && run.parked.is_empty() {
                    break run;
                }
                if let Ok(message) = run.session.messages.recv_timeout(run.nap()) {
                    run.handle(message);
                }
                run.ring_alarms();
            }
        });
        (!matches!(run.stop, Some(Stop::Restart))).then(|| run.conclude())
    }

    pub(super) fn handle_pending(&mut self) {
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
                self.hint_at = (signal == Signal::INT).then(|| self.session.supervisor.now() + PROMPTLY);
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

    fn halt(&mut self, stop: Stop, signal: Signal) {
        self.stop = Some(stop);
        self.scheduler.halt();
        self.cancel_unwanted(signal);
    }

    pub(super) fn cancel_unwanted(&mut self, signal: Signal) {
        self.parked.retain(|&index| self.scheduler.is_wanted(index));
        let unwanted = self.running.iter_mut().filter(|(index, _)| !self.scheduler.is_wanted(**index));
        unwanted.for_each(|(_, running)| running.stop(Status::Cancelled, signal));
    }

    /// How long nothing is due.
    fn nap(&self) -> Duration {
        /// During a pause the clock stands, so what is nearly due stays so.
        const SHORTEST: Duration = Duration::from_millis(20);
        // Reading the clock would wait for the task that is just being started.
        let now = self.last_look.0 + self.last_look.1.elapsed();
        let alarms = self.running.values().filter_map(|running| running.alarm).chain(self.hint_at);
        let soonest = alarms.chain((!self.running.is_empty()).then_some(self.tick_at)).min();
        soonest.map_or(Duration::MAX, |soonest| soonest.saturating_sub(now).max(SHORTEST))
    }

    fn ring_alarms(&mut self) {
        let now = self.session.supervisor.now();
        self.last_look = (now, Instant::now());
        self.running.values_mut().for_each(|running| running.ring_if_due(now));
        if self.hint_at.take_if(|at| *at <= now).is_some() && !self.running.is_empty() {
            self.session.notice("stopping; press Ctrl-C again to kill the stages at once");
        }
        if self.tick_at <= now {
            self.tick(now);
        }
    }

    fn tick(&mut self, now: Duration) {
        let observer = &mut *self.session.observer;
        self.tick_at = now + if observer.is_live() { LIVE_TICK } else { PLAIN_TICK };
        for (&index, running) in &self.running {
            // A task that echoes holds its log while it waits for this thread.
            let mut latest = if observer.wants_output() { String::new() } else { running.log.tail(1000) };
            self.secrets.mask(&mut latest);
            observer.on(Event::Progress(index, now.saturating_sub(running.began), &latest));
        }
    }
}
