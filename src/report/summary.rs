//! The lines that tell how a task and a run ended.

use std::time::Duration;

use anstyle::Style;

use super::terminal::{self, BAD, BOLD, DIM, GOOD, HINT, WARN, inert, output_lines, paint};
use crate::model::{Finding, NoVerdict, Report, Status, TaskReport, Verdict, text};

/// Lines up with the labels.
pub const INDENT: &str = "           ";
const TAIL_LINES: usize = 30;
const MOST_SHOWN: usize = 50;

/// A word in the left margin, and what it is about.
pub fn row(style: Style, word: &str, rest: impl std::fmt::Display) -> String {
    format!("{} {rest}", paint(style, format_args!("{word:>10}")))
}

pub fn time(ms: u64) -> String {
    text::time(Duration::from_millis(ms))
}

/// The width of the column of labels.
pub fn label_width<'a>(labels: impl Iterator<Item = &'a str>) -> usize {
    const WIDEST: usize = 36;
    labels.map(console::measure_text_width).max().unwrap_or(0).min(WIDEST)
}

pub fn padded(label: &str, width: usize) -> String {
    console::pad_str(&inert(label), width, console::Alignment::Left, None).into_owned()
}

pub fn status_style(task: &TaskReport) -> Style {
    match task.outcome.status {
        status if status.is_failure() && task.optional => WARN.bold(),
        Status::Failed | Status::TimedOut => BAD.bold(),
        Status::Passed => GOOD.bold(),
        Status::Cached => GOOD,
        Status::Cancelled | Status::Skipped => WARN,
        Status::NotRun => DIM,
    }
}

/// A task's line, and below it its findings and, if it failed and `with_tail`, the end of its output.
pub fn task(task: &TaskReport, width: usize, with_tail: bool) -> String {
    let outcome = &task.outcome;
    let took = match outcome.status {
        Status::Cached | Status::Skipped | Status::NotRun => String::new(),
        _ => time(task.duration_ms),
    };
    let optional = (task.optional && outcome.status.is_failure()).then_some("(optional)".to_owned());
    let saved = (outcome.status == Status::Cached && task.saved_ms >= 100)
        .then(|| format!("saved {}", time(task.saved_ms)));
    let remarks: Vec<_> =
        optional.into_iter().chain(saved.or(outcome.summary.as_deref().map(inert))).collect();
    let remarks = match remarks.join(" ") {
        remarks if remarks.is_empty() || outcome.status.is_failure() => remarks,
        remarks => paint(DIM, remarks),
    };
    let columns = format!("{}  {took:>6}  {remarks}", padded(&task.label, width));
    let mut lines = vec![row(status_style(task), outcome.status.word(), columns.trim_end())];
    let margin = "  ";
    if with_tail
        && outcome.status.is_failure()
        && (outcome.findings.is_empty() || outcome.exit_code != Some(0))
    {
        let tail: Vec<_> = output_lines(task.output_tail.trim_end()).collect();
        lines.extend(
            tail[tail.len().saturating_sub(TAIL_LINES)..]
                .iter()
                .map(|line| format!("{margin}{} {line}", paint(DIM, "|"))),
        );
    }
    lines.extend(outcome.notes.iter().take(MOST_SHOWN).map(|note| format!("{INDENT}{}", inert(note))));
    let findings = &outcome.findings[..outcome.findings.len().min(MOST_SHOWN)];
    for (place, finding) in findings.iter().enumerate() {
        // Findings in a row that share a remedy show it once.
        let is_repeated = findings.get(place + 1).is_some_and(|next| next.remedy == finding.remedy);
        let remedy = finding.remedy.clone().filter(|_| !is_repeated);
        lines.push(terminal::finding(&Finding { remedy, ..finding.clone() }, margin));
    }
    if outcome.findings.len().max(outcome.notes.len()) > MOST_SHOWN {
        lines.push(format!("{margin}and more, which `gate log {}` shows", task.stage));
    }
    lines.join("\n")
}

/// The end of a run. Its last three lines give the verdict, the failed task and its log, and the command to repeat.
pub fn ending(report: &Report) -> String {
    let mut lines = Vec::new();
    let mut not_run: Vec<_> = report
        .tasks
        .iter()
        .filter(|task| task.outcome.status == Status::NotRun)
        .map(|task| &task.label)
        .collect();
    not_run.dedup();
    if !not_run.is_empty() {
        lines.push(row(DIM, "not run", paint(DIM, inert(&text::some_of(&not_run)))));
    }
    lines.extend(report.findings.iter().map(|finding| terminal::finding(finding, "  ")));
    lines.extend([String::new(), verdict(report)]);
    let label = |word| paint(HINT, format_args!("{word}:"));
    if let Some(task) = report.first_failure() {
        let log = task.log.as_ref().map(|log| format!(", log: {}", log.display())).unwrap_or_default();
        lines.push(format!("{} {}{}", label("failed"), paint(BOLD, inert(&task.label)), inert(&log)));
    } else if let Some(advice) = report.no_verdict.as_ref().and_then(advice) {
        lines.push(format!("{} {advice}", label("help")));
    }
    if report.first_failure().is_some()
        || !matches!(report.no_verdict, None | Some(NoVerdict::NothingChecked))
    {
        lines.push(format!("{} {}", label("rerun"), inert(&report.rerun)));
    }
    lines.join("\n")
}

fn verdict(report: &Report) -> String {
    let narrowed = (!report.narrowed_by.is_empty())
        .then(|| format!(" (narrowed to {})", inert(&report.narrowed_by.join(" "))));
    let narrowed = narrowed.unwrap_or_default();
    let (style, verdict) = match (report.verdict, &report.no_verdict) {
        (Some(verdict @ Verdict::Pass), _) => (GOOD, verdict),
        (Some(verdict @ Verdict::ReviewRequired), _) => (WARN, verdict),
        (Some(verdict @ Verdict::Fail), _) => (BAD, verdict),
        (None, cause) => {
            let cause = cause.as_ref().map(|cause| inert(&cause.to_string())).unwrap_or_default();
            return format!("{}{narrowed}: {cause}", paint(WARN.bold(), "NO VERDICT"));
        }
    };
    let statuses = [
        Status::Failed,
        Status::TimedOut,
        Status::Passed,
        Status::Cached,
        Status::Skipped,
        Status::Cancelled,
        Status::NotRun,
    ];
    let count = |status: Status| report.tasks.iter().filter(|task| task.outcome.status == status).count();
    let counts: Vec<_> = statuses
        .into_iter()
        .filter(|&status| count(status) > 0)
        .map(|status| format!("{} {}", count(status), status.word()))
        .collect();
    let mut facts = vec![format!("{} in {}", counts.join(", "), time(report.duration_ms))];
    facts.extend(
        (report.lease.waited_ms >= 1000).then(|| format!("{} of that queued", time(report.lease.waited_ms))),
    );
    facts.extend((report.score < 100).then(|| format!("score {}", report.score)));
    facts.extend(report.receipt.then(|| "receipt kept".to_owned()));
    format!("{}{narrowed}: {}", paint(style.bold(), verdict), facts.join("; "))
}

fn advice(cause: &NoVerdict) -> Option<&'static str> {
    match cause {
        NoVerdict::ContentChanged { .. } => Some(
            "a stage may not write, even unchanged, a file that git does not ignore; one that must is `manual`",
        ),
        NoVerdict::LeaseWaitRanOut { .. } => {
            Some("`gate queue` shows the line; SKIP_GATE_LEASE=1 runs without waiting")
        }
        NoVerdict::NothingChecked => Some("remove a `skip`, or name a manual stage"),
        NoVerdict::Interrupted { .. } | NoVerdict::Error { .. } => None,
    }
}

/// A receipt's verdict and age.
pub fn receipt(verdict: Verdict, at_ms: u64) -> String {
    let age = crate::sys::clock::age(at_ms).unwrap_or_default();
    format!(
        "{verdict}, {}",
        if age.as_secs() < 10 { "just now".to_owned() } else { format!("{} ago", text::time(age)) }
    )
}
