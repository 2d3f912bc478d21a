//! The right to run commands: one holder at a time, in arrival order.
//!
//! Each contender locks a numbered ticket in one directory and sleeps on the lock of the ticket just
//! before its own, so the kernel wakes exactly the next in line. Whoever has no live ticket ahead holds
//! the lease.

mod keeper;
mod queue;
mod ticket;

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use keeper::Keeper;
use queue::Queue;
use ticket::{Note, Ticket};

use crate::config::Span;
use crate::model::{Contender, Error, ErrorContext, LeaseEvent, Result};
use crate::sys::env::Env;
use crate::sys::lock;
use crate::sys::process::{RUNS_VARIABLE, Supervisor};

pub const DEFAULT_WAIT: Duration = Duration::from_mins(45);

#[derive(Debug, Clone)]
pub struct Settings {
    pub dir: PathBuf,
    /// The default directory is in a place where anyone could have put something first.
    is_default: bool,
    stale: Duration,
    skip: bool,
    /// The tokens of the runs whose stages started this one.
    outer_runs: String,
}

impl Settings {
    pub fn from_env(env: &Env) -> Result<Self> {
        let named = env.path("GATE_LEASE_DIR");
        let stale = env.get("GATE_LEASE_STALE").map_or("30s".into(), |stale| stale.to_string_lossy());
        let Span(stale) = stale.parse().map_err(|error| Error::new(format!("GATE_LEASE_STALE: {error}")))?;
        Ok(Self {
            is_default: named.is_none(),
            dir: named
                .unwrap_or_else(|| format!("/tmp/gate-lease-{}", rustix::process::geteuid().as_raw()).into()),
            stale: stale.max(Duration::from_millis(100)),
            skip: env.get("SKIP_GATE_LEASE").is_some_and(|value| value != "0"),
            outer_runs: env.text(RUNS_VARIABLE).unwrap_or_default().to_owned(),
        })
    }

    /// The holder, and then the waiters.
    pub fn line(&self) -> Result<Vec<Contender>> {
        let tickets = Queue::new(self)
            .live()
            .context(|| format!("cannot read the lease directory {}", self.dir.display()))?;
        Ok(tickets.iter().map(|ticket| ticket.note().contender()).collect())
    }

    /// The ticket of the run whose stage started this process.
    fn host(&self) -> Option<Ticket> {
        let line = Queue::new(self).live().ok()?;
        line.into_iter().find(|ticket| ticket.note().started_this_process(&self.outer_runs))
    }

    /// Fails if runs would go without the lease.
    pub fn check(&self) -> Result<()> {
        Queue::new(self).check().context(|| format!("cannot use the lease directory {}", self.dir.display()))
    }
}

/// Who wants the lease, for what, and how patiently.
pub struct Request {
    pub worktree: String,
    pub stage: String,
    /// How long the lease will be needed, by past runs.
    pub expected: Option<Duration>,
    pub patience: Duration,
    /// Report the line every second, for a live view.
    pub chatty: bool,
}

/// A place in the queue, at its head or not. Dropping it gives that up.
pub struct Lease(Arc<Mutex<Place>>);

enum Place {
    None,
    /// Inside a stage of the holder.
    Guest,
    Own(Arc<Mutex<Keeper>>),
}

impl Lease {
    /// Joins the queue. Returns how things stand; what happens later goes to `notify`.
    pub fn request(
        settings: &Settings,
        request: Request,
        supervisor: &Arc<Supervisor>,
        notify: impl Fn(LeaseEvent) + Clone + Send + 'static,
    ) -> (Self, LeaseEvent) {
        let at = |place| Self(Arc::new(Mutex::new(place)));
        if settings.skip {
            return (at(Place::None), LeaseEvent::Bypassed("SKIP_GATE_LEASE is set".to_owned()));
        }
        let mut host = settings.host();
        if host.is_none() {
            let (place, standing) = Place::take(settings, &request, supervisor, notify);
            return (at(place), standing);
        }
        let lease = at(Place::Guest);
        let (place, settings, supervisor) = (Arc::clone(&lease.0), settings.clone(), Arc::clone(supervisor));
        // A guest that outlives its host, as a detached one may, must queue like any other.
        std::thread::spawn(move || {
            while let Some(ticket) = host {
                ticket.claim.wait();
                // A host that lost its place has a new ticket by the time that its stages go on.
                host = settings.host();
            }
            let mut place = lock(&place);
            if matches!(*place, Place::Guest) {
                supervisor.evict();
                let standing;
                (*place, standing) = Place::take(&settings, &request, &supervisor, notify.clone());
                notify(standing);
            }
        });
        (lease, LeaseEvent::PassedThrough)
    }

    /// Tells waiters what the holder is doing.
    pub fn set_stage(&self, stage: &str) {
        if let Place::Own(keeper) = &*lock(&self.0) {
            lock(keeper).set_stage(stage);
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Place::Own(keeper) = std::mem::replace(&mut *lock(&self.0), Place::None) {
            lock(&keeper).leave();
        }
    }
}

impl Place {
    fn take(
        settings: &Settings,
        request: &Request,
        supervisor: &Arc<Supervisor>,
        notify: impl Fn(LeaseEvent) + Send + 'static,
    ) -> (Self, LeaseEvent) {
        let (queue, note) = (Queue::new(settings), Note::new(request, &supervisor.family, settings.stale));
        match Keeper::start(queue.clone(), note, request, supervisor, notify) {
            Ok((keeper, standing)) => (Self::Own(keeper), standing),
            Err(error) => {
                supervisor.run_under(None);
                (Self::None, queue.unusable(&error))
            }
        }
    }
}
