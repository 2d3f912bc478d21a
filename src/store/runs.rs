//! What past runs leave for the next: the last report, its logs, and how each task went.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Record, Store};
use crate::model::{Error, Report, Result};

/// By task name.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct History(pub BTreeMap<String, Past>);

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Past {
    pub failed: bool,
    /// Of its last pass.
    pub duration_ms: Option<u64>,
    pub key: Option<String>,
    pub at_ms: u64,
}

impl Record for History {}
impl Record for Report {}

impl Store {
    /// This worktree's history, and for tasks that it has never run, another's.
    pub fn history(&self) -> History {
        let [mut shared, own] =
            [&self.dir, &self.local].map(|dir| History::read(&dir.join(super::HISTORY)).unwrap_or_default());
        shared.0.extend(own.0);
        shared
    }

    pub fn keep_history(&self, mut history: History) {
        const FORGOTTEN_AFTER_MS: u64 = 90 * 24 * 3600 * 1000;
        let now = crate::sys::clock::now_ms();
        history.0.retain(|_, past| now.saturating_sub(past.at_ms) < FORGOTTEN_AFTER_MS);
        [&self.dir, &self.local].iter().for_each(|dir| _ = history.overwrite(&dir.join(super::HISTORY)));
    }

    pub fn last_report(&self) -> Result<Report> {
        let none = || {
            Error::new("no run has finished in this worktree, or its last one was killed")
                .help("run `gate run`")
        };
        Report::read(&self.report_file()).ok_or_else(none)
    }

    pub fn keep_report(&self, report: &Report) {
        _ = report.overwrite(&self.report_file());
    }

    /// Spoils the record rather than removing the file, so that the next can be written over it.
    pub fn forget_report(&self) {
        _ = std::fs::File::options()
            .write(true)
            .open(self.report_file())
            .and_then(|mut file| std::io::Write::write_all(&mut file, b"-"));
    }

    pub fn report_file(&self) -> PathBuf {
        self.local.join("report")
    }

    /// Holds a directory for each recent run.
    pub fn logs(&self) -> PathBuf {
        self.local.join("logs")
    }
}
