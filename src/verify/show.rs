//! What people see of a run: a line for each step, and at the end the findings and the table.

use std::sync::Mutex;

use anstyle::Style;

use super::Summary;
use super::outcome::{Outcome, Status};
use crate::model::{Event, Observer, Planned, TaskReport, text};
use crate::report::progress::Progress;
use crate::report::summary::{label_width, padded, row};
use crate::report::terminal::{self, BAD, BOLD, DIM, GOOD, HINT, Stream, WARN, inert, output_lines, paint};
use crate::sys::lock;

const MOST_FINDINGS: usize = 20;
const TAIL_LINES: usize = 10;

/// The units' threads share it, so that none writes across the live view of the gate that is running.
pub struct Screen {
    stream: Stream,
    progress: Mutex<Progress>,
}

impl Screen {
    pub fn new(stream: Stream) -> Self {
        Self { stream, progress: Mutex::new(Progress::new(stream, false)) }
    }

    pub(super) fn step(&self, word: &str, id: &str, detail: &str) {
        self.say(word, id, &paint(DIM, inert(detail)));
    }

    pub(super) fn ended(&self, id: &str, status: Status) {
        self.say("judged", id, &paint(style(status), <&str>::from(status)));
    }

    fn say(&self, word: &str, id: &str, rest: &str) {
        lock(&self.progress).say(&row(HINT, word, format_args!("{}  {rest}", inert(id))));
    }

    /// For one gate at a time.
    pub(super) fn observer<'a>(&'a self, id: &'a str) -> impl Observer {
        GateWatcher { screen: self, id }
    }

    pub fn summary(&self, summary: &Summary) {
        let details = summary.units.iter().filter(|outcome| !outcome.findings.is_empty()).map(details);
        let next = summary.next_units.iter().map(|file| {
            let command = format!("gate verify --units {}", text::quoted(&file.to_string_lossy()));
            format!("{} {}", paint(HINT, "next round:"), inert(&command))
        });
        details
            .chain([table(&summary.units)])
            .chain(next)
            .for_each(|part| self.stream.line(format_args!("\n{part}")));
    }
}

/// Shows a unit's gate as `gate run` would, but a line a task, and only for the tasks that run.
struct GateWatcher<'a> {
    screen: &'a Screen,
    id: &'a str,
}

impl Observer for GateWatcher<'_> {
    fn on(&mut self, event: Event<'_>) {
        use crate::model::Status::{Cached, NotRun};
        let show = |event: Event<'_>| lock(&self.screen.progress).on(event);
        let named = |label: &str| format!("{}: {label}", self.id);
        match event {
            Event::Planned(tasks) => {
                let rename = |task: &Planned| Planned { label: named(&task.label), ..*task };
                show(Event::Planned(&tasks.iter().map(rename).collect::<Vec<_>>()));
            }
            Event::Finished(_, task) if matches!(task.outcome.status, Cached | NotRun) => {}
            // Findings and output wait for the summary, since a repair may yet settle them.
            Event::Finished(index, task) => {
                let outcome = crate::model::Outcome::new(task.outcome.status);
                let (label, output_tail) = (named(&task.label), String::new());
                show(Event::Finished(index, &TaskReport { label, outcome, output_tail, ..task.clone() }));
            }
            event => show(event),
        }
    }

    fn is_live(&self) -> bool {
        lock(&self.screen.progress).is_live()
    }
}

impl Drop for GateWatcher<'_> {
    /// Clears whatever a gate that was cut short has left of the live view.
    fn drop(&mut self) {
        *lock(&self.screen.progress) = Progress::new(self.screen.stream, false);
    }
}

fn style(status: Status) -> Style {
    match status {
        Status::Pass | Status::RepairedPass => GOOD.bold(),
        Status::NoChange => GOOD,
        Status::Unverified | Status::Blocked => WARN.bold(),
        Status::FixNeeded | Status::Rejected | Status::Failed => BAD.bold(),
    }
}

fn details(outcome: &Outcome) -> String {
    let mut lines = vec![paint(BOLD, inert(&outcome.id))];
    if let Some(task) = outcome.report.as_ref().and_then(|report| report.first_failure()) {
        let tail: Vec<_> = output_lines(task.output_tail.trim_end()).collect();
        let tail = &tail[tail.len().saturating_sub(TAIL_LINES)..];
        lines.extend(
            tail.iter()
                .map(|line| format!("  {} {line}", paint(DIM, format_args!("{} |", inert(&task.label))))),
        );
    }
    // The limit is for each rule, so that a flood of one kind hides no other.
    for of_rule in outcome.findings.chunk_by(|a, b| a.rule == b.rule) {
        lines.extend(of_rule.iter().take(MOST_FINDINGS).map(|finding| terminal::finding(finding, "  ")));
        if of_rule.len() > MOST_FINDINGS {
            lines.push(format!("  and {} more, which `--json` shows", of_rule.len() - MOST_FINDINGS));
        }
    }
    lines.join("\n")
}

fn table(outcomes: &[Outcome]) -> String {
    let header = ["UNIT", "BRANCH", "COMMIT", "STATUS", "TASKS", "FINDINGS", "LANDED"].map(str::to_owned);
    let rows: Vec<_> = outcomes.iter().map(cells).collect();
    let mut columns: Vec<_> = (0..header.len()).collect();
    columns.retain(|&column| match header[column].as_str() {
        "BRANCH" => outcomes.iter().any(|outcome| outcome.id != outcome.branch),
        _ => rows.iter().any(|cells| !cells[column].is_empty()),
    });
    let width = |column: usize| label_width(rows.iter().chain([&header]).map(|cells| cells[column].as_str()));
    let widths: Vec<_> = (0..header.len()).map(width).collect();
    let line = |cells: &[String], status: Style| {
        let cell = |&column: &usize| {
            let style = if header[column] == "STATUS" { status } else { Style::new() };
            let is_last = Some(&column) == columns.last();
            paint(style, padded(&cells[column], if is_last { 0 } else { widths[column] }))
        };
        columns.iter().map(cell).collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    let rows = rows.iter().zip(outcomes).map(|(cells, outcome)| line(cells, style(outcome.status)));
    [paint(DIM, line(&header, Style::new()))].into_iter().chain(rows).collect::<Vec<_>>().join("\n")
}

fn cells(outcome: &Outcome) -> [String; 7] {
    use crate::model::Status::{Cached, Failed, Passed, TimedOut};
    let tasks = outcome.report.iter().flat_map(|report| &report.tasks);
    let tasks = [Failed, TimedOut, Passed, Cached].into_iter().filter_map(|status| {
        let count = tasks.clone().filter(|task| task.outcome.status == status).count();
        (count > 0).then(|| format!("{count} {}", status.word()))
    });
    let errors = outcome.findings.iter().filter(|finding| finding.is_error()).count();
    let findings = [(errors, "error"), (outcome.findings.len() - errors, "warning")];
    let findings =
        findings.into_iter().filter(|(count, _)| *count > 0).map(|(count, noun)| text::count(count, noun));
    [
        outcome.id.clone(),
        outcome.branch.clone(),
        outcome.commit.as_ref().map(|commit| commit[..12].to_owned()).unwrap_or_default(),
        <&str>::from(outcome.status).to_owned(),
        tasks.collect::<Vec<_>>().join(", "),
        findings.collect::<Vec<_>>().join(", "),
        match &outcome.pull_request {
            Some(url) => url.clone(),
            None if outcome.landed => "pushed".to_owned(),
            None if outcome.status.is_pass() && !outcome.is_finished() => "failed".to_owned(),
            None => String::new(),
        },
    ]
}
