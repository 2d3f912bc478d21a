//! The run for a pull request or a job summary.

use super::markup::{block, cell, code, prose};
use super::{Evidence, plain_lines, verdict_word};
use crate::model::text::count;
use crate::model::{Finding, Report, Status, TaskReport, Verdict};
use crate::report::summary::time;

/// Each section's share of the 65,536 characters that GitHub allows a comment.
const SECTION_BYTES: usize = 14_000;
const REMEDY_LINES: usize = 20;

pub fn render(evidence: &Evidence<'_>) -> String {
    let report = evidence.report;
    let caveats = evidence.caveats().into_iter().map(|caveat| format!("> **Note:** {}", prose(&caveat)));
    let sections = [tasks(report), deductions(report), findings(report), outputs(report)];
    let parts = [heading(evidence)].into_iter().chain(caveats).chain([facts(report)]);
    parts.chain(sections.into_iter().flatten()).collect::<Vec<_>>().join("\n\n")
}

fn heading(Evidence { report, stale }: &Evidence<'_>) -> String {
    let sign = match report.verdict {
        Some(Verdict::Fail) => "❌",
        Some(Verdict::Pass) if stale.is_none() => "✅",
        _ => "⚠️",
    };
    let narrowed = if report.narrowed_by.is_empty() { "" } else { " (narrowed)" };
    let stale = if stale.is_some() { " (stale)" } else { "" };
    format!("## {sign} gate: {}{narrowed}{stale}", verdict_word(report))
}

fn facts(report: &Report) -> String {
    let root = Some(report.root_in_worktree.to_string_lossy()).filter(|root| !root.is_empty());
    let facts = [
        report.verdict.map(|_| format!("Score **{}**/100", report.score)),
        Some(format!("{} in {}", count(report.tasks.len(), "task"), time(report.duration_ms))),
        root.map(|root| format!("in {}", code(&root))),
        report.content.as_ref().map(|tree| format!("content {}", code(tree.get(..12).unwrap_or(tree)))),
        Some(report.started_at.clone()),
    ];
    facts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

fn tasks(report: &Report) -> Option<String> {
    let row = |task: &TaskReport| {
        let status = task.outcome.status;
        let sign = match status {
            Status::Passed | Status::Cached => "✅",
            Status::Failed | Status::TimedOut if task.optional => "⚠️",
            Status::Failed | Status::TimedOut => "❌",
            Status::Cancelled | Status::Skipped | Status::NotRun => "➖",
        };
        let took = match status {
            Status::Cached => format!("saved {}", time(task.saved_ms)),
            Status::Skipped | Status::NotRun => String::new(),
            _ => time(task.duration_ms),
        };
        let optional = if task.optional { " (optional)" } else { "" };
        let (label, details) =
            (code(&task.label), prose(task.outcome.summary.as_deref().unwrap_or_default()));
        format!("| {}{optional} | {sign} {} | {took} | {} |", cell(&label), status.word(), cell(&details))
    };
    // Where the table is cut short, the failures are still in it.
    let mut tasks: Vec<_> = report.tasks.iter().collect();
    tasks.sort_by_key(|task| !task.outcome.status.is_failure());
    section("| Task | Result | Time | Details |\n|---|---|--:|---|", "task", tasks, row)
}

fn deductions(report: &Report) -> Option<String> {
    section("### Deductions\n", "deduction", report.deductions.iter().collect(), |deduction| {
        let stage = deduction.stage.as_ref().map(|stage| format!(" ({})", code(stage))).unwrap_or_default();
        format!("- **−{}** {}{stage}", deduction.points, prose(&deduction.reason))
    })
}

fn findings(report: &Report) -> Option<String> {
    let mut findings: Vec<_> = report.all_findings().map(|(_, finding)| finding).collect();
    findings.sort_by_key(|finding| !finding.is_error());
    section("### Findings\n", "finding", findings, finding)
}

fn finding(finding: &Finding) -> String {
    let severity = if finding.is_error() { "error" } else { "warning" };
    let place = finding.place().map(|place| code(&place) + ": ").unwrap_or_default();
    let remedy = match &finding.remedy {
        None => String::new(),
        Some(remedy) if remedy.contains('\n') => {
            let lines =
                block(&plain_lines(&remedy.lines().take(REMEDY_LINES).collect::<Vec<_>>().join("\n")));
            format!("\n  - Fix:\n    {}", lines.replace('\n', "\n    "))
        }
        Some(remedy) => format!("\n  - Fix: {}", prose(remedy)),
    };
    format!("- **{severity}** {place}{} ({}){remedy}", prose(&finding.message), code(&finding.rule))
}

fn outputs(report: &Report) -> Option<String> {
    let failed = report.tasks.iter().filter(|task| task.outcome.status.is_failure());
    let failed = failed.filter(|task| !task.output_tail.trim().is_empty()).collect();
    section("### Output of what failed", "task", failed, |task| {
        format!("\n{} ended with:\n\n{}", code(&task.label), block(&plain_lines(task.output_tail.trim_end())))
    })
}

/// `head`, then as many whole items as fit. `None` if there are no items.
fn section<T: Copy>(head: &str, noun: &str, items: Vec<T>, render: impl Fn(T) -> String) -> Option<String> {
    let mut text = head.to_owned();
    for (index, item) in items.iter().map(|item| render(*item)).enumerate() {
        if text.len() + item.len() > SECTION_BYTES {
            let rest = count(items.len() - index, &format!("more {noun}"));
            return Some(format!("{text}\n\n{rest} left out; `gate report --format json` has all."));
        }
        text = text + "\n" + &item;
    }
    (!items.is_empty()).then_some(text)
}
