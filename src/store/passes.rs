//! The records that a cacheable task succeeded.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{Record, Store};
use crate::model::Outcome;
use crate::sys::fs::last_written;

/// The passes of one key. There are several where worktrees built different outputs from the same inputs.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Passes {
    pub key: String,
    /// The digests that the key was made of, by name. They are read only to explain a miss.
    pub parts: Box<RawValue>,
    /// The tree id of the content at the time.
    pub content: String,
    /// Newest first.
    pub all: Vec<Pass>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Pass {
    pub at_ms: u64,
    pub duration_ms: u64,
    /// The digest of the declared outputs.
    pub outputs: String,
    /// It wrote coverage reports for later stages.
    pub wrote_reports: bool,
    /// It ran after a reused stage whose outputs are unknown, and may since have been built from something else.
    pub is_local: bool,
    pub in_fresh_checkout: bool,
    pub outcome: Outcome,
}

/// The pass that was a worktree's latest run of a task. Any other run of the task removes it first.
#[derive(Debug, Serialize, Deserialize)]
pub struct Latest {
    pub key: String,
    /// Tells the worktree from a later one at the same path.
    pub worktree: String,
    pub began_ms: u64,
    pub ended_ms: u64,
    /// The coverage reports that it wrote for later stages.
    pub reports: Vec<PathBuf>,
}

impl Latest {
    /// When it ran, by the file system's clock, which may lag by a tick.
    pub fn period(&self) -> Range<SystemTime> {
        let moment = |ms: u64| UNIX_EPOCH + Duration::from_millis(ms);
        moment(self.began_ms.saturating_sub(10))..moment(self.ended_ms + 1)
    }

    pub fn wrote(&self, file: &Path) -> bool {
        last_written(file).is_ok_and(|written| self.period().contains(&written))
    }
}

impl Record for Passes {}
impl Record for Latest {}

impl Store {
    pub fn passes_file(&self, key: &str) -> PathBuf {
        self.dir.join(super::PASSES).join(key)
    }

    /// The list of files in the content with this tree id, to explain a later miss.
    pub fn listing_file(&self, tree: &str) -> PathBuf {
        self.dir.join(super::LISTINGS).join(tree)
    }

    pub fn latest_file(&self, task: &str) -> PathBuf {
        self.checkout.join("latest").join(task)
    }
}
