//! A run under GitHub Actions: output in groups, findings as annotations, and the job summary.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use super::formats::{self, Evidence, Problem, explanation, markdown, plain_lines};
use super::progress::Progress;
use super::summary::row;
use super::terminal::{Stream, WARN, inert};
use crate::model::{Event, Observer, Report, TaskReport};
use crate::sys::env::Env;

/// Of each task's output, while it waits for its group.
const HELD_BYTES: usize = 1 << 20;
/// GitHub shows no more than this of each kind for a step.
const ANNOTATIONS: usize = 10;
/// GitHub drops a larger summary whole.
const SUMMARY_BYTES: u64 = 1 << 20;

/// A gate that another's stage started is only that stage's output.
pub fn is_the_host(env: &Env) -> bool {
    env.text("GITHUB_ACTIONS") == Some("true") && env.get("GATE_STAGE").is_none()
}

/// Gives each task's output a group of its own. Groups cannot overlap, so one task at a time is shown
/// as it runs, and the others are held until it ends.
pub struct Groups {
    stream: Stream,
    progress: Progress,
    labels: Vec<String>,
    open: Option<usize>,
    held: BTreeMap<usize, String>,
    finished: Vec<(usize, TaskReport)>,
}

impl Groups {
    pub fn new(stream: Stream) -> Self {
        let progress = Progress::new(stream, false);
        Self { stream, progress, labels: Vec::new(), open: None, held: BTreeMap::new(), finished: Vec::new() }
    }

    fn on_output(&mut self, task: usize, output: &str) {
        if self.open == Some(task) {
            return self.stream.line(plain_lines(output));
        }
        let held = self.held.entry(task).or_default();
        held.push_str(output);
        if held.len() > 2 * HELD_BYTES {
            let cut = held.ceil_char_boundary(held.len() - HELD_BYTES);
            held.replace_range(..cut, "[gate left out earlier output here]\n");
        }
        if self.open.is_none() {
            self.open(task);
        }
    }

    fn on_finished(&mut self, task: usize, report: &TaskReport) {
        self.finished.push((task, report.clone()));
        if self.open.is_some_and(|open| open != task) {
            return;
        }
        self.close();
        self.finished.rotate_right(1);
        for (task, report) in std::mem::take(&mut self.finished) {
            self.open(task);
            self.close();
            self.progress.on(Event::Finished(task, &report));
        }
        if let Some(&next) = self.held.keys().next() {
            self.open(next);
        }
    }

    /// A task with no output gets no group.
    fn open(&mut self, task: usize) {
        if let Some(output) = self.held.remove(&task) {
            self.open = Some(task);
            self.stream.line(format_args!("::group::{}\n{}", data(&self.labels[task]), plain_lines(&output)));
        }
    }

    fn close(&mut self) {
        if self.open.take().is_some() {
            self.stream.line("::endgroup::");
        }
    }
}

impl Observer for Groups {
    fn on(&mut self, event: Event<'_>) {
        if let Event::Planned(planned) = event {
            self.labels = planned.iter().map(|task| inert(&task.label)).collect();
        }
        match event {
            Event::Output(task, output) => self.on_output(task, output),
            Event::Finished(task, report) => self.on_finished(task, report),
            _ => self.progress.on(event),
        }
    }

    fn wants_output(&self) -> bool {
        true
    }
}

/// Annotates the run's problems, and adds it to the job summary.
pub fn publish(report: &Report, env: &Env, stream: Stream) {
    let no_verdict = report.no_verdict.iter().map(|cause| {
        format!("::error title=gate::{}", data(&inert(&format!("there is no verdict: {cause}"))))
    });
    let of_kind = |is_error| {
        let problems =
            formats::problems(report).filter(move |problem| problem.finding.is_error() == is_error);
        problems.map(|problem| annotation(&problem))
    };
    let errors = no_verdict.chain(of_kind(true)).take(ANNOTATIONS);
    errors.chain(of_kind(false).take(ANNOTATIONS)).for_each(|command| stream.line(command));

    if let Some(file) = env.path("GITHUB_STEP_SUMMARY")
        && let Err(error) = append_summary(&file, &markdown::render(&Evidence { report, stale: None }))
    {
        stream.line(row(WARN, "note", format_args!("cannot write the job summary: {error}")));
    }
}

fn annotation(Problem { task, finding }: &Problem<'_>) -> String {
    let title = format!("{} ({})", task.map_or("gate", |task| &task.label), finding.rule);
    let line = finding.file.as_ref().and(finding.line).map(|line| line.to_string());
    let properties: Vec<_> = [("file", finding.file.clone()), ("line", line), ("title", Some(title))]
        .into_iter()
        .filter_map(|(name, value)| Some(format!("{name}={}", property(&inert(&value?)))))
        .collect();
    let kind = if finding.is_error() { "error" } else { "warning" };
    format!("::{kind} {}::{}", properties.join(","), data(&explanation(finding)))
}

fn append_summary(file: &Path, markdown: &str) -> io::Result<()> {
    let mut file = File::options().create(true).append(true).open(file)?;
    let text = format!("\n{markdown}\n");
    if file.metadata()?.len() + text.len() as u64 > SUMMARY_BYTES {
        return Err(io::Error::other("this step's summary would pass GitHub's limit of 1 MiB"));
    }
    file.write_all(text.as_bytes())
}

/// Inert lines as the argument of a workflow command.
fn data(lines: &str) -> String {
    lines.replace('%', "%25").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
