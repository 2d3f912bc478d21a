//! Showing a run as it goes: plain lines, and on a terminal a live view below them.

use std::collections::BTreeMap;
use std::io::IsTerminal;
use std::time::{Duration, Instant};

use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::summary::{self, INDENT, padded, row};
use super::terminal::{DIM, HINT, Stream, WARN, inert, output_lines, paint};
use crate::model::{Event, LeaseEvent, Line, Observer, Planned, text};

const REMINDER: Duration = Duration::from_mins(1);

pub struct Progress {
    stream: Stream,
    verbose: bool,
    planned: Vec<Planned>,
    width: usize,
    /// When the wait for the lease was last mentioned in a plain line.
    reminded: Option<Instant>,
    live: Option<Live>,
}

struct Live {
    screen: MultiProgress,
    /// By task. `None` is the wait for the lease.
    rows: BTreeMap<Option<usize>, ProgressBar>,
}

impl Progress {
    pub fn new(stream: Stream, verbose: bool) -> Self {
        let target = match stream {
            Stream::Out => std::io::stdout().is_terminal().then(ProgressDrawTarget::stdout),
            Stream::Err => std::io::stderr().is_terminal().then(ProgressDrawTarget::stderr),
        };
        let screen = target.filter(|target| !target.is_hidden()).map(MultiProgress::with_draw_target);
        let live = screen.map(|screen| Live { screen, rows: BTreeMap::new() });
        Self { stream, verbose, planned: Vec::new(), width: 0, reminded: None, live }
    }

    pub fn say(&self, text: &str) {
        match &self.live {
            Some(live) => live.screen.suspend(|| self.stream.line(text)),
            None => self.stream.line(text),
        }
    }

    /// Sets a row of the live view, or with no text, removes it.
    fn show(&mut self, task: Option<usize>, text: Option<String>) {
        let Some(Live { screen, rows }) = &mut self.live else { return };
        let Some(text) = text else {
            return rows.remove(&task).iter().for_each(ProgressBar::finish_and_clear);
        };
        let new_row = || {
            let style = ProgressStyle::with_template("{wide_msg}")
                .unwrap_or_else(|_| ProgressStyle::default_spinner());
            screen.add(
                ProgressBar::no_length().with_style(style).with_finish(indicatif::ProgressFinish::AndClear),
            )
        };
        let text =
            if self.stream.has_color() { text } else { anstream::adapter::strip_str(&text).to_string() };
        rows.entry(task).or_insert_with(new_row).set_message(text);
    }

    fn on_lease(&mut self, event: &LeaseEvent) {
        let LeaseEvent::Waiting(line) = event else {
            self.show(None, None);
            self.reminded = None;
            return match event {
                LeaseEvent::Bypassed(why) => self.say(&row(
                    WARN,
                    "unleased",
                    format_args!("running without the lease: {}", inert(why)),
                )),
                LeaseEvent::Lost => self.say(&row(
                    WARN,
                    "paused",
                    "this run lost its place while it was silent, and queues again",
                )),
                _ => {}
            };
        };
        if self.reminded.is_none_or(|at| self.live.is_none() && at.elapsed() >= REMINDER) {
            self.reminded = Some(Instant::now());
            let holder = row(
                HINT,
                "waiting",
                format_args!("for the lease, held by {}", inert(&line.0[0].to_string())),
            );
            self.say(&format!("{holder}\n{INDENT}{}; SKIP_GATE_LEASE=1 runs without it", place(line)));
        }
        let holder = &line.0[0];
        let doing = format!(
            "pid {} is at {} after {}",
            holder.pid,
            inert(&holder.stage),
            summary::time(holder.elapsed_ms)
        );
        self.show(
            None,
            Some(row(HINT.bold(), "queued", format_args!("{}  {}", place(line), paint(DIM, doing)))),
        );
    }

    fn on_progress(&mut self, task: usize, elapsed: Duration, output: &str) {
        let Planned { label, usual } = &self.planned[task];
        let usual = usual
            .filter(|usual| usual.as_secs() > 0)
            .map(|usual| format!(" of ~{}", text::time(usual)))
            .unwrap_or_default();
        let latest = output_lines(output)
            .filter(|line| !line.trim().is_empty())
            .last()
            .unwrap_or_default()
            .replace('\t', " ");
        let columns = format!(
            "{}  {:>6}{}",
            padded(label, self.width),
            text::time(elapsed),
            paint(DIM, format_args!("{usual}  {}", latest.trim()))
        );
        self.show(Some(task), Some(row(HINT.bold(), "running", columns)));
    }
}

fn place(line: &Line) -> String {
    let estimate = line
        .estimate()
        .map(|time| format!(", about {} to go", text::time(time.max(Duration::from_secs(1)))))
        .unwrap_or_default();
    format!("place {} in the queue{estimate}", line.0.len())
}

impl Observer for Progress {
    fn on(&mut self, event: Event<'_>) {
        match event {
            Event::Planned(planned) => {
                self.width = summary::label_width(planned.iter().map(|task| task.label.as_str()));
                self.planned = planned.to_vec();
            }
            Event::Lease(event) => self.on_lease(event),
            Event::Started(task) if self.verbose => {
                self.say(&row(HINT, "started", inert(&self.planned[task].label)))
            }
            Event::Started(_) => {}
            Event::Output(task, output) => {
                let label = paint(DIM, format_args!("{} |", inert(&self.planned[task].label)));
                self.say(
                    &output_lines(output)
                        .map(|line| format!("{label} {line}"))
                        .collect::<Vec<_>>()
                        .join("\n"),
                );
            }
            Event::Progress(task, elapsed, output) => self.on_progress(task, elapsed, output),
            Event::Finished(index, task) => {
                self.show(Some(index), None);
                self.say(&summary::task(task, self.width, !self.verbose));
            }
            Event::Notice(text) => self.say(&row(WARN, "note", inert(text))),
        }
    }

    fn wants_output(&self) -> bool {
        self.verbose
    }

    fn is_live(&self) -> bool {
        self.live.is_some()
    }
}
