//! A finished run as a document, in each format that `gate report` offers.

pub mod junit;
pub mod markdown;
mod markup;
pub mod sarif;
pub mod text;

use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;

use super::terminal::{inert, output_lines};
use crate::model::text::normal;
use crate::model::{Finding, Report, Severity, TaskReport};

/// The report of one run of a gate.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Report")]
pub struct Evidence<'a> {
    #[serde(flatten)]
    pub report: &'a Report,
    /// Only from `gate report`, where the run may not describe the worktree as it is now.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stale: Option<Stale>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Stale {
    /// The worktree's content is not what the run checked.
    ContentDiffers,
    /// There is no content id to compare, as outside git.
    Unknown,
}

impl Stale {
    fn warning(self) -> &'static str {
        match self {
            Self::ContentDiffers => {
                "This run checked other content than the worktree now holds. Run the gate again for current evidence."
            }
            Self::Unknown => "Without git, gate cannot tell whether the files have changed since this run.",
        }
    }
}

impl Evidence<'_> {
    /// What a reader must know before trusting the verdict.
    fn caveats(&self) -> Vec<String> {
        let Report { no_verdict, narrowed_by, .. } = self.report;
        let no_verdict = no_verdict.as_ref().map(|cause| format!("There is no verdict: {cause}."));
        let narrowed = (!narrowed_by.is_empty())
            .then(|| format!("This was not the whole gate: it was narrowed to `{}`.", narrowed_by.join(" ")));
        self.stale
            .map(|stale| stale.warning().to_owned())
            .into_iter()
            .chain(no_verdict)
            .chain(narrowed)
            .collect()
    }
}

fn verdict_word(report: &Report) -> String {
    report.verdict.map_or("NO VERDICT".to_owned(), |verdict| verdict.to_string())
}

/// A finding, or a failed task that no finding explains, as code review tools want it.
pub struct Problem<'a> {
    pub task: Option<&'a TaskReport>,
    /// Its file is named from the top of the worktree, and it is an error only if it fails the gate.
    pub finding: Finding,
}

pub fn problems(report: &Report) -> impl Iterator<Item = Problem<'_>> {
    let unexplained = report
        .tasks
        .iter()
        .filter(|task| {
            task.outcome.status.is_failure() && !task.outcome.findings.iter().any(Finding::is_error)
        })
        .map(|task| (Some(task), Finding::error("task-failed", format!("{} {}", task.label, ending(task)))));
    let found = report.all_findings().map(|(task, finding)| (task, finding.clone()));
    unexplained.chain(found).map(|(task, mut finding)| {
        if task.is_some_and(|task| task.optional) {
            finding.severity = Severity::Warning;
        }
        finding.file = finding.file.and_then(|file| in_worktree(report, &file));
        Problem { task, finding }
    })
}

/// `None` for a file outside the worktree.
fn in_worktree(report: &Report, file: &str) -> Option<String> {
    let path = normal(&report.root_in_worktree.join(file));
    let is_inside = path.is_relative() && !path.starts_with("..") && path != Path::new("");
    is_inside.then(|| path.to_string_lossy().into_owned())
}

/// How a task ended, as in "failed: `make` exited with 2".
fn ending(task: &TaskReport) -> String {
    let status = task.outcome.status.word();
    task.outcome.summary.as_ref().map_or(status.to_owned(), |summary| format!("{status}: {summary}"))
}

/// A finding's message and remedy, as harmless lines.
pub fn explanation(finding: &Finding) -> String {
    let remedy = finding.remedy.as_ref().map(|remedy| format!("\nfix: {remedy}")).unwrap_or_default();
    inert(&finding.message) + &plain_lines(&remedy)
}

pub fn plain_lines(text: &str) -> String {
    output_lines(text).collect::<Vec<_>>().join("\n")
}
