//! What the hook keeps between events, in each worktree's part of the store.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Event;
use crate::config;
use crate::model::{ErrorContext, Result};
use crate::store::{Record, Store, file_name, keep_newest};
use crate::sys::fs;

/// A directory of records, of which only the newest are kept.
#[derive(Clone, Copy)]
pub struct Shelf {
    name: &'static str,
    most: usize,
}

/// By agent.
pub const STATES: Shelf = Shelf { name: "states", most: 500 };
pub const BASELINES: Shelf = Shelf { name: "baselines", most: 40 };
/// By test command that is running.
pub const STARTS: Shelf = Shelf { name: "starts", most: 8 };
/// By content.
pub const TESTS: Shelf = Shelf { name: "tests", most: 100 };
pub const CHECKS: Shelf = Shelf { name: "checks", most: 100 };

impl Shelf {
    pub fn file(self, store: &Store, key: &str) -> PathBuf {
        self.dir(store).join(file_name(key))
    }

    pub fn put(self, store: &Store, key: &str, write: impl FnOnce(&Path) -> io::Result<()>) -> Result<()> {
        const FORGOTTEN_AFTER: Duration = Duration::from_hours(30 * 24);
        let file = self.file(store, key);
        if !file.exists() {
            keep_newest(&self.dir(store), self.most - 1, FORGOTTEN_AFTER);
        }
        write(&file).context(|| format!("cannot write to {}", store.dir.display()))
    }

    pub fn remove(self, store: &Store, key: &str) {
        _ = std::fs::remove_file(self.file(store, key));
    }

    fn dir(self, store: &Store) -> PathBuf {
        store.local.join("agents").join(self.name)
    }
}

/// One agent in one worktree.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct State {
    /// In a row.
    pub blocks: u32,
    /// The content at the end of its last turn, if it owed nothing for that.
    pub settled: Option<String>,
    /// Stand for the changed `gate.toml` of which the user was told in this turn, and in earlier ones.
    pub telling: Option<String>,
    pub told: Option<String>,
    pub ignored_gate: Option<IgnoredGate>,
}

/// A `gate.toml` that git ignores is in no baseline, so it is remembered apart.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct IgnoredGate {
    pub file: PathBuf,
    pub digest: String,
}

impl IgnoredGate {
    pub fn at(file: PathBuf) -> Self {
        Self { digest: file_name(fs::read_text(&file, config::MAX_BYTES).unwrap_or_default()), file }
    }
}

impl Record for State {}

impl State {
    pub fn of(store: &Store, event: &Event) -> Option<Self> {
        Self::read(&STATES.file(store, &event.agent()))
    }

    pub fn keep(&self, store: &Store, event: &Event) -> Result<()> {
        STATES.put(store, &event.agent(), |file| self.write(file))
    }
}

impl Event {
    /// The key of the session's main agent.
    pub(super) fn session(&self) -> String {
        self.session_id.clone().unwrap_or_default()
    }

    /// The key of the agent that this event is about.
    pub(super) fn agent(&self) -> String {
        self.agent_id.as_ref().map_or_else(|| self.session(), |id| format!("{}\0{id}", self.session()))
    }
}
