//! The facts of one run, from which every output format is drawn.

use std::fmt::{self, Display};
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Deduction, Finding};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Verdict {
    Pass,
    ReviewRequired,
    Fail,
}

impl Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Pass => "PASS",
            Self::ReviewRequired => "REVIEW_REQUIRED",
            Self::Fail => "FAIL",
        })
    }
}

/// Why a run has no verdict.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", tag = "cause")]
pub enum NoVerdict {
    Interrupted { signal: i32 },
    LeaseWaitRanOut { holder: String },
    ContentChanged { files: Vec<String> },
    NothingChecked,
    Error { message: String },
}

impl Display for NoVerdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Interrupted { signal } => {
                let name = signal_hook::low_level::signal_name(*signal).unwrap_or("a signal");
                write!(f, "stopped by {name}")
            }
            Self::LeaseWaitRanOut { holder } => write!(f, "gave up waiting for the lease, held by {holder}"),
            Self::ContentChanged { files } => {
                write!(f, "{} changed during the run", super::text::some_of(files))
            }
            Self::NothingChecked => f.write_str("nothing was checked: every stage is skipped or manual"),
            Self::Error { message } => f.write_str(message),
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Passed,
    Cached,
    Failed,
    TimedOut,
    Cancelled,
    Skipped,
    #[default]
    NotRun,
}

impl Status {
    pub fn is_pass(self) -> bool {
        matches!(self, Self::Passed | Self::Cached)
    }

    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::TimedOut)
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Cached => "cached",
            Self::Failed => "failed",
            Self::TimedOut => "timed out",
            Self::Cancelled => "cancelled",
            Self::Skipped => "skipped",
            Self::NotRun => "not run",
        }
    }
}

/// Who can do something about a `reason`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Class {
    /// Change the code and run again.
    CodeDefect,
    /// Running again will not help; a person must look.
    InfraBlocked,
    Advisory,
}

/// How one task ended.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Outcome {
    pub status: Status,
    /// Of the last command that ran.
    pub exit_code: Option<i32>,
    /// A stable identifier, such as `boot_failed_not_ready`.
    pub reason: Option<String>,
    pub class: Option<Class>,
    /// One line for people, such as "12 commits signed off".
    pub summary: Option<String>,
    /// Further lines for people, such as the rows of a table. Shown whatever the status.
    pub notes: Vec<String>,
    pub findings: Vec<Finding>,
    /// Belongs to the built-in check.
    pub data: serde_json::Value,
}

impl Outcome {
    pub fn new(status: Status) -> Self {
        Self { status, ..Self::default() }
    }

    /// A failure if any of `findings` is an error, and otherwise a pass.
    pub fn of(findings: Vec<Finding>) -> Self {
        let failed = findings.iter().any(Finding::is_error);
        Self { findings, ..Self::new(if failed { Status::Failed } else { Status::Passed }) }
    }

    #[must_use]
    pub fn reason(mut self, reason: &str) -> Self {
        self.reason = Some(reason.to_owned());
        self
    }

    #[must_use]
    pub fn summary(mut self, summary: impl Into<String>) -> Self {
        self.summary = Some(summary.into());
        self
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct TaskReport {
    pub stage: String,
    /// Relative to the directory of `gate.toml`.
    pub dir: String,
    /// The stage's name, followed under `each` by the directory.
    pub label: String,
    pub optional: bool,
    #[serde(flatten)]
    pub outcome: Outcome,
    /// When the task began, counted from the start of the run.
    pub started_ms: u64,
    pub duration_ms: u64,
    /// For a cached task, what it took when it ran.
    pub saved_ms: u64,
    /// Null if the task printed nothing and passed.
    pub log: Option<PathBuf>,
    pub output_tail: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct LeaseUse {
    pub held: bool,
    pub waited_ms: u64,
    /// Why commands ran without the lease.
    pub bypassed: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Report {
    pub schema_version: u32,
    pub verdict: Option<Verdict>,
    /// Set exactly when `verdict` is null.
    pub no_verdict: Option<NoVerdict>,
    pub score: u32,
    pub deductions: Vec<Deduction>,
    /// Whether the run left a receipt.
    pub receipt: bool,
    /// The arguments that made this less than the whole gate.
    pub narrowed_by: Vec<String>,
    pub lease: LeaseUse,
    /// The directory of `gate.toml`.
    pub root: PathBuf,
    /// The same, relative to the worktree.
    pub root_in_worktree: PathBuf,
    /// The git tree id of the content that was checked.
    pub content: Option<String>,
    /// RFC 3339, in UTC.
    pub started_at: String,
    pub duration_ms: u64,
    /// The command that runs the failed task again, or the whole run where none failed.
    pub rerun: String,
    /// Findings about the run as a whole.
    pub findings: Vec<Finding>,
    /// In file order.
    pub tasks: Vec<TaskReport>,
}

impl Report {
    pub const SCHEMA_VERSION: u32 = 1;

    /// The first required task that failed, or else the first optional one.
    pub fn first_failure(&self) -> Option<&TaskReport> {
        self.tasks.iter().filter(|task| task.outcome.status.is_failure()).min_by_key(|task| task.optional)
    }

    /// Every finding of the run, with the task that it came from.
    pub fn all_findings(&self) -> impl Iterator<Item = (Option<&TaskReport>, &Finding)> {
        let of_tasks =
            self.tasks.iter().flat_map(|task| task.outcome.findings.iter().map(move |f| (Some(task), f)));
        of_tasks.chain(self.findings.iter().map(|finding| (None, finding)))
    }

    /// Whether the run ended in `PASS` or `REVIEW_REQUIRED`.
    pub fn is_green(&self) -> bool {
        matches!(self.verdict, Some(Verdict::Pass | Verdict::ReviewRequired))
    }
}
