//! What the engine tells whoever is watching a run.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{TaskReport, text};

/// A task as it is known before the run.
#[derive(Debug, Clone)]
pub struct Planned {
    pub label: String,
    /// How long it took when it last passed.
    pub usual: Option<Duration>,
}

/// Tasks are named by their place in `Planned`.
#[derive(Debug, Clone, Copy)]
pub enum Event<'a> {
    Planned(&'a [Planned]),
    Lease(&'a LeaseEvent),
    Started(usize),
    /// Whole lines of output, sent only if the observer [wants them](Observer::wants_output).
    Output(usize, &'a str),
    /// A running task's time and latest output: every few seconds, or often if the observer [is live](Observer::is_live).
    Progress(usize, Duration, &'a str),
    Finished(usize, &'a TaskReport),
    Notice(&'a str),
}

pub trait Observer {
    fn on(&mut self, event: Event<'_>);

    fn wants_output(&self) -> bool {
        false
    }

    fn is_live(&self) -> bool {
        false
    }
}

#[derive(Debug, Clone)]
pub enum LeaseEvent {
    Waiting(Line),
    Held,
    /// Inside the holder's own stage.
    PassedThrough,
    /// Running without the lease, and why.
    Bypassed(String),
    /// Passed over after a silence, and queueing again.
    Lost,
    /// The wait ran out, behind this holder.
    GaveUp(String),
}

/// Those ahead of a waiter, holder first.
#[derive(Debug, Clone)]
pub struct Line(pub Vec<Contender>);

impl Line {
    /// How long until all are done, if past runs tell.
    pub fn estimate(&self) -> Option<Duration> {
        self.0.iter().map(|one| one.remaining_ms.map(Duration::from_millis)).sum()
    }
}

/// The holder of the lease, or a waiter.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Contender {
    pub pid: u32,
    pub worktree: String,
    /// The stage, or the command under `gate lease`.
    pub stage: String,
    /// How long it has held the lease, or has waited.
    pub elapsed_ms: u64,
    /// How much longer it is expected to need the lease.
    pub remaining_ms: Option<u64>,
}

impl std::fmt::Display for Contender {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let elapsed = text::time(Duration::from_millis(self.elapsed_ms));
        write!(f, "pid {} in {} ({}, running for {elapsed})", self.pid, self.worktree, self.stage)
    }
}
