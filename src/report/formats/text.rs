//! The run for a terminal: its tasks, where the time went, and why the score is what it is.

use super::Evidence;
use crate::model::{Report, Status, TaskReport};
use crate::report::summary::{self, label_width, padded, status_style, time};
use crate::report::terminal::{BOLD, DIM, WARN, inert, paint};

const BAR_CELLS: u64 = 40;

pub fn render(Evidence { report, stale }: &Evidence<'_>) -> String {
    let width = label_width(report.tasks.iter().map(|task| task.label.as_str()));
    let reached = || report.tasks.iter().filter(|task| task.outcome.status != Status::NotRun);
    let mut lines =
        vec![paint(DIM, inert(&format!("Run at {} in {}", report.started_at, report.root.display())))];
    lines.extend(reached().map(|task| summary::task(task, width, true)));

    let mut section = |title: &str, rows: Vec<String>| {
        if !rows.is_empty() {
            lines.push(format!("\n{}", paint(BOLD, title)));
            lines.extend(rows);
        }
    };
    let timed = reached().filter(|task| task.outcome.status != Status::Skipped);
    section("Timeline", timed.map(|task| lane(task, report, width)).chain(totals(report)).collect());
    section("Deductions", deductions(report));

    lines.push(summary::ending(report));
    lines.extend(stale.map(|stale| format!("{} {}", paint(WARN.bold(), "stale:"), stale.warning())));
    lines.join("\n")
}

/// One task's row of the timeline, which spans the whole run.
fn lane(task: &TaskReport, report: &Report, width: usize) -> String {
    let cell = |ms: u64| (ms.saturating_mul(BAR_CELLS) / report.duration_ms.max(1)).min(BAR_CELLS);
    let (start, end, remark) = if task.outcome.status == Status::Cached {
        (0, 0, format!("cached, saved {}", time(task.saved_ms)))
    } else {
        let start = cell(task.started_ms).min(BAR_CELLS - 1);
        (start, cell(task.started_ms + task.duration_ms).max(start + 1), time(task.duration_ms))
    };
    let fill = |glyph: &str, cells: u64| glyph.repeat(cells as usize);
    format!(
        "  {}  {}{}{}  {remark}",
        padded(&task.label, width),
        paint(DIM, fill("·", start)),
        paint(status_style(task), fill("█", end - start)),
        paint(DIM, fill("·", BAR_CELLS - end)),
    )
}

fn totals(report: &Report) -> Option<String> {
    let sum = |of: fn(&TaskReport) -> u64| report.tasks.iter().map(of).sum();
    let parts = [
        (report.duration_ms, "in all"),
        (report.lease.waited_ms, "queued for the lease"),
        (sum(|task| task.duration_ms), "of work"),
        (sum(|task| task.saved_ms), "saved by the cache"),
    ];
    let parts: Vec<_> =
        parts.iter().filter(|(ms, _)| *ms > 0).map(|(ms, what)| format!("{} {what}", time(*ms))).collect();
    (!parts.is_empty()).then(|| format!("  {}", parts.join(", ")))
}

fn deductions(report: &Report) -> Vec<String> {
    let rows = report.deductions.iter().map(|deduction| {
        let stage = deduction.stage.as_ref().map(|stage| format!(" ({stage})")).unwrap_or_default();
        format!("  {:>3}  {}", format!("-{}", deduction.points), inert(&(deduction.reason.clone() + &stage)))
    });
    rows.collect()
}
