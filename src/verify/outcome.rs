//! What became of one unit.

use std::path::PathBuf;

use serde::Serialize;

use crate::model::{Error, Finding, Report};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(into = "&str")]
pub enum Status {
    Pass,
    RepairedPass,
    FixNeeded,
    Rejected,
    #[default]
    Unverified,
    NoChange,
    Blocked,
    Failed,
}

impl Status {
    pub fn is_pass(self) -> bool {
        matches!(self, Self::Pass | Self::RepairedPass)
    }
}

impl From<Status> for &str {
    fn from(status: Status) -> Self {
        match status {
            Status::Pass => "PASS",
            Status::RepairedPass => "REPAIRED_PASS",
            Status::FixNeeded => "FIX_NEEDED",
            Status::Rejected => "REJECTED",
            Status::Unverified => "UNVERIFIED",
            Status::NoChange => "NO_CHANGE",
            Status::Blocked => "BLOCKED",
            Status::Failed => "FAILED",
        }
    }
}

#[derive(Debug, Default, Serialize)]
pub struct Outcome {
    pub id: String,
    pub branch: String,
    /// The tip that the status is about. Null if an author never made the branch.
    pub commit: Option<String>,
    pub status: Status,
    pub findings: Vec<Finding>,
    pub landed: bool,
    pub pull_request: Option<String>,
    /// The top of the unit's repository.
    pub root: PathBuf,
    pub base: String,
    pub base_commit: String,
    /// What the trial merge changes, from the top.
    pub files: Vec<String>,
    /// The findings that the repair was given.
    pub repaired: Vec<Finding>,
    /// Refs under `refs/gate/` that hold work which is not on the branch.
    pub kept: Vec<String>,
    pub logs: Vec<PathBuf>,
    /// The last run of the gate.
    pub report: Option<Report>,
    /// What a repair would have to put right.
    #[serde(skip)]
    pub open: Vec<Finding>,
    #[serde(skip)]
    pub is_authored: bool,
    /// The ref that holds `commit`, if the branch could not be moved to it.
    #[serde(skip)]
    pub held: Option<String>,
}

impl Outcome {
    /// Whether it needs nothing more. One that passed and could not be landed has an error.
    pub fn is_finished(&self) -> bool {
        (self.status.is_pass() || self.status == Status::NoChange)
            && !self.findings.iter().any(Finding::is_error)
    }
}

/// An error that ends one unit, and not the run.
pub fn finding(rule: &str, error: &Error) -> Finding {
    Finding { remedy: error.help.clone(), ..Finding::error(rule, error.to_string()) }
}
