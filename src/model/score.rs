//! The verdict, and the score that summarises a run but never decides it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{NoVerdict, Report, Status, TaskReport, Verdict};

pub const SOURCE_WITHOUT_TEST: &str = "source-without-test";
pub const SENSITIVE_FILES: &str = "sensitive-files";

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Deduction {
    pub points: u32,
    pub stage: Option<String>,
    pub reason: String,
}

impl Report {
    /// Fills in the verdict and the score from the tasks and findings. `doubt` takes the place of a
    /// pass, but a failure stands whatever else happened, short of an interruption.
    pub fn conclude(&mut self, doubt: Option<NoVerdict>, has_commands: bool) {
        let failure = self.first_failure();
        let failed = failure.is_some_and(|task| !task.optional);
        let reviewable = failure.is_some() || self.all_findings().next().is_some();
        (self.verdict, self.no_verdict) = match doubt {
            Some(stop @ NoVerdict::Interrupted { .. }) => (None, Some(stop)),
            _ if failed => (Some(Verdict::Fail), None),
            Some(doubt) => (None, Some(doubt)),
            None if reviewable => (Some(Verdict::ReviewRequired), None),
            None => (Some(Verdict::Pass), None),
        };
        self.deductions = self.deduct(failed, has_commands);
        self.score = 100u32.saturating_sub(self.deductions.iter().map(|deduction| deduction.points).sum());
    }

    fn deduct(&self, failed: bool, has_commands: bool) -> Vec<Deduction> {
        let mut deductions: Vec<Deduction> = Vec::new();
        let mut deduct = |points, stage: Option<&TaskReport>, reason: &str, once_in_all: bool| {
            let stage = stage.map(|task| task.stage.clone());
            if !deductions.iter().any(|made| made.reason == reason && (once_in_all || made.stage == stage)) {
                deductions.push(Deduction { points, stage, reason: reason.to_owned() });
            }
        };
        for tasks in self.tasks.chunk_by(|a, b| a.stage == b.stage) {
            let any = |test: fn(Status) -> bool| tasks.iter().any(|task| test(task.outcome.status));
            let unfinished = failed && any(|status| matches!(status, Status::Cancelled | Status::NotRun));
            match (any(Status::is_failure), tasks[0].optional) {
                (true, false) => deduct(40, tasks.first(), "required stage failed", false),
                (true, true) => deduct(15, tasks.first(), "optional stage failed", false),
                (false, false) if unfinished => {
                    deduct(25, tasks.first(), "required stage did not finish", false)
                }
                _ => {}
            }
        }
        if !has_commands {
            deduct(20, None, "the gate runs no commands", true);
        }
        for (task, warning) in self.all_findings().filter(|(_, finding)| !finding.is_error()) {
            match warning.rule.as_str() {
                SOURCE_WITHOUT_TEST => deduct(15, task, "source changed without a test change", true),
                SENSITIVE_FILES => deduct(5, task, "sensitive files changed", true),
                rule => deduct(5, task, &format!("warning: {rule}"), false),
            }
        }
        deductions
    }
}
