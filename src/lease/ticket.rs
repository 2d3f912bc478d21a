//! One place in the queue, and what it tells the others about its owner.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Request;
use crate::model::Contender;
use crate::sys::claim::Claim;
use crate::sys::clock;
use crate::sys::process::{Family, table};

#[derive(Debug, Clone)]
pub struct Ticket {
    pub path: PathBuf,
    pub claim: Arc<Claim>,
}

impl Ticket {
    /// Empty if its owner has not written it yet.
    pub fn note(&self) -> Note {
        serde_json::from_slice(&self.claim.note()).unwrap_or_default()
    }

    pub fn set_note(&self, note: &Note) -> io::Result<()> {
        self.claim.set_note(serde_json::to_vec(note)?)
    }

    /// Gives the place up. The name goes first: a ticket found unlocked means that its owner died.
    pub fn tear_up(&self) {
        _ = std::fs::remove_file(&self.path);
        self.claim.unlock();
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Note {
    pid: u32,
    /// The space in which `pid` means something, since containers may share a queue.
    pid_space: Option<PathBuf>,
    pub family: Option<Family>,
    worktree: String,
    stage: String,
    pub stale: Duration,
    expected_ms: Option<u64>,
    /// When the owner began to wait or, if it is `holding`, to hold.
    since_ms: Option<u64>,
    holding: bool,
}

impl Note {
    pub fn new(request: &Request, family: &Family, stale: Duration) -> Self {
        Self {
            pid: std::process::id(),
            pid_space: table::pid_space(),
            family: Some(family.clone()),
            worktree: short(&request.worktree),
            stage: short(&request.stage),
            stale,
            expected_ms: request.expected.map(clock::millis),
            ..Self::default()
        }
    }

    /// Returns whether that is news.
    pub fn set_stage(&mut self, stage: &str) -> bool {
        std::mem::replace(&mut self.stage, short(stage)) != self.stage
    }

    pub fn begin(&mut self, holding: bool) {
        (self.since_ms, self.holding) = (Some(clock::now_ms()), holding);
    }

    /// Whether this process runs inside one of the owner's stages. The token in the environment is the
    /// usual proof, but tools such as tox and turbo clear the environment.
    pub fn started_this_process(&self, outer_runs: &str) -> bool {
        self.family.as_ref().is_some_and(|family| outer_runs.contains(&family.token))
            || self.pid_space == table::pid_space()
                && table::ancestors().any(|pid| pid == self.pid.cast_signed())
    }

    pub fn contender(self) -> Contender {
        let elapsed_ms = self.since_ms.and_then(clock::age).map_or(0, clock::millis);
        let remaining_ms = self
            .expected_ms
            .map(|expected| expected.saturating_sub(if self.holding { elapsed_ms } else { 0 }));
        Contender { pid: self.pid, worktree: self.worktree, stage: self.stage, elapsed_ms, remaining_ms }
    }
}

/// Short enough for two to fit a note, however JSON escapes them.
fn short(text: &str) -> String {
    text.chars().take(300).collect()
}
