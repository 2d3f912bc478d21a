//! Every job has a time limit, so that a hung one fails in minutes rather than in six hours.

use super::{Scope, Verdict};
use crate::formats::workflow::expression::is_computed;
use crate::model::{Finding, Result, text};

const RULE: &str = "job-timeouts";

pub fn check(scope: &Scope<'_>) -> Result<Verdict> {
    let ci = scope.ci();
    if ci.workflows.is_empty() {
        return Ok(Verdict::NO_WORKFLOWS);
    }
    // GitHub allows no limit on a job that calls a workflow.
    let jobs: Vec<_> = ci.jobs().filter(|(_, job)| job.uses.is_none()).collect();
    let findings = jobs.iter().filter_map(|(file, job)| {
        let (line, fault) = match &job.timeout_minutes {
            None => (job.line, "has no `timeout-minutes`"),
            Some(limit) if is_computed(limit) || limit.as_number().is_some_and(|it| it > 0.0) => return None,
            Some(limit) => (limit.line, "has a `timeout-minutes` that is not a number above zero"),
        };
        let finding = Finding::error(RULE, format!("the job `{}` {fault}", job.id));
        Some(
            finding
                .file(&file.shown)
                .line(line)
                .remedy("give the job a limit, such as `timeout-minutes: 15`"),
        )
    });
    Ok(Verdict::checked(text::count(jobs.len(), "job"), findings.collect()).reading(ci))
}
