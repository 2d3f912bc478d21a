//! Every process of one run: its watchdog, its pauses, and the clock that stops with them.

use std::io;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use rustix::process::Signal;

use super::family::{Family, Target};
use super::watchdog::Watchdog;
use crate::sys::claim::Claim;
use crate::sys::lock;

static ALL: Mutex<Vec<Weak<Supervisor>>> = Mutex::new(Vec::new());

pub struct Supervisor {
    pub family: Family,
    began: Instant,
    pub(super) state: Mutex<State>,
    pub(super) changed: Condvar,
}

#[derive(Default)]
pub(super) struct State {
    pub members: Vec<Member>,
    pub watchdog: Option<Watchdog>,
    /// The claim that lets the run's commands go on, once it has reached the head of the queue.
    lease: Option<Arc<Claim>>,
    /// The lease that this run was sharing is over, and it has none of its own yet.
    evicted: bool,
    /// A command was stopped, or left its output open, so something may live on outside its group.
    pub may_have_strays: bool,
    suspended: bool,
    last_beat: Option<Instant>,
    paused_since: Option<Instant>,
    paused_for: Duration,
}

pub(super) struct Member {
    pub target: Target,
    pub crew: usize,
    /// Clean-up, which a cancellation does not reach.
    pub shielded: bool,
}

impl State {
    pub fn is_paused(&self) -> bool {
        self.paused_since.is_some()
    }

    fn targets(&self) -> Vec<Target> {
        self.members.iter().map(|member| member.target).collect()
    }
}

impl Supervisor {
    pub fn new() -> Arc<Self> {
        let (state, changed) = Default::default();
        let supervisor = Arc::new(Self { family: Family::found(), began: Instant::now(), state, changed });
        let mut all = lock(&ALL);
        all.retain(|other| other.strong_count() > 0);
        all.push(Arc::downgrade(&supervisor));
        supervisor
    }

    /// Time since the run began, less the time that it was paused.
    pub fn now(&self) -> Duration {
        let state = self.settled();
        let now = state.paused_since.unwrap_or_else(Instant::now);
        (now - self.began).saturating_sub(state.paused_for)
    }

    /// Has a watchdog keep `claim` locked for as long as any of the run's processes may be running.
    pub fn guard(&self, claim: &Claim, stale: Duration) -> io::Result<()> {
        let mut state = lock(&self.state);
        self.replace_watchdog(&mut state, Some((claim, stale)))?;
        // The watchdog of a waiter that was passed over has stopped its probes.
        if !state.is_paused() && !state.members.is_empty() {
            self.family.signal(&state.targets(), Signal::CONT);
        }
        Ok(())
    }

    /// Dismisses the watchdog that guards a claim. Any process that is left gets a plain one.
    pub fn unguard(&self) {
        let mut state = lock(&self.state);
        if state.members.is_empty() || self.replace_watchdog(&mut state, None).is_err() {
            state.watchdog = None;
        }
    }

    pub(super) fn replace_watchdog(
        &self,
        state: &mut State,
        claim: Option<(&Claim, Duration)>,
    ) -> io::Result<()> {
        let mut watchdog = Watchdog::start(&self.family, claim)?;
        state.targets().into_iter().for_each(|target| watchdog.began(target));
        state.watchdog = Some(watchdog);
        Ok(())
    }

    /// Tells the watchdog that the runner is awake, and pauses the run if it has lost the lease.
    pub fn beat(&self) {
        let mut state = self.settled();
        state.last_beat = Some(Instant::now());
        state.watchdog.iter_mut().for_each(Watchdog::beat);
    }

    /// Lets the run go on for as long as `lease` is not revoked, or with `None`, regardless.
    pub fn run_under(&self, lease: Option<Arc<Claim>>) {
        // A revoked lease is noted first, so that what the watchdog stopped is continued.
        let mut state = self.settled();
        (state.lease, state.evicted, state.last_beat) = (lease, false, Some(Instant::now()));
        self.settle(&mut state);
    }

    /// Pauses the run until the next [`Self::run_under`].
    pub fn evict(&self) {
        let mut state = lock(&self.state);
        state.evicted = true;
        self.settle(&mut state);
    }

    /// Ends what commands left in groups of their own, as `timeout` makes. Call it when none is running.
    /// It looks only where there is a sign of any, since that means reading every process.
    pub fn end_strays(&self) {
        const GRACE: Duration = Duration::from_secs(1);
        let mut state = lock(&self.state);
        if std::mem::take(&mut state.may_have_strays) {
            let grace = if state.is_paused() { Duration::ZERO } else { GRACE };
            drop(state);
            self.family.end(grace);
        }
    }

    pub(in crate::sys) fn all_paused_during(stop: impl FnOnce()) {
        let all: Vec<_> = lock(&ALL).iter().filter_map(Weak::upgrade).collect();
        let suspend = |suspended| {
            for supervisor in &all {
                lock(&supervisor.state).suspended = suspended;
                drop(supervisor.settled());
            }
        };
        suspend(true);
        stop();
        suspend(false);
    }

    /// Blocks until the run is not paused or `give_up` holds.
    pub(super) fn when_running(&self, give_up: impl Fn() -> bool) -> MutexGuard<'_, State> {
        let waiting = |state: &mut State| state.is_paused() && !give_up();
        self.changed.wait_while(self.settled(), waiting).unwrap_or_else(PoisonError::into_inner)
    }

    fn settled(&self) -> MutexGuard<'_, State> {
        let mut state = lock(&self.state);
        self.settle(&mut state);
        state
    }

    /// Pauses or continues the processes, whichever the lease and Ctrl-Z now call for.
    pub(super) fn settle(&self, state: &mut State) {
        let pause =
            state.suspended || state.evicted || state.lease.as_ref().is_some_and(|lease| lease.is_revoked());
        if pause == state.is_paused() {
            return;
        }
        self.family.signal(&state.targets(), if pause { Signal::STOP } else { Signal::CONT });
        state.paused_for += state.paused_since.map_or(Duration::ZERO, |since| since.elapsed());
        // A runner that was passed over learns late that its stages were paused.
        let since = state.last_beat.filter(|_| !state.suspended).unwrap_or_else(Instant::now);
        state.paused_since = pause.then_some(since);
        self.changed.notify_all();
    }
}
