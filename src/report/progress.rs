//! Showing a run as it goes: plain lines, and on a terminal a live view below them.

use std::time::{Duration, Instant};

use super::live::Live;
use super::summary::{self, INDENT, padded, row};
use super::terminal::{DIM, HINT, Stream, WARN, inert, output_lines, paint};
use crate::model::{Event, LeaseEvent, Line, Observer, Planned, text};

/// With no live view, a task is mentioned once it has run for `SLOW`, and anything that lasts, this often.
const REMINDER: Duration = Duration::from_mins(1);
const SLOW: Duration = Duration::from_secs(3);

pub struct Progress {
    stream: Stream,
    verbose: bool,
    planned: Vec<Planned>,
    /// By task, the running time at which it next gets a plain line.
    due: Vec<Duration>,
    width: usize,
    /// When the wait for the lease was last mentioned in a plain line.
    reminded: Option<Instant>,
    live: Option<Live>,
}

impl Progress {
    pub fn new(stream: Stream, verbose: bool) -> Self {
        let live = Live::on(stream);
        Self { stream, verbose, planned: Vec::new(), due: Vec::new(), width: 0, reminded: None, live }
    }

    pub fn say(&self, text: &str) {
        match &self.live {
            Some(live) => live.say(text),
            None => self.stream.line(text),
        }
    }

    fn on_lease(&mut self, event: &LeaseEvent) {
        if let LeaseEvent::Waiting(line) = event {
            return self.on_waiting(line);
        }
        self.live.iter_mut().for_each(|live| live.remove(None));
        self.reminded = None;
        match event {
            LeaseEvent::Bypassed(why) => {
                self.say(&row(WARN, "unleased", format_args!("running without the lease: {}", inert(why))));
            }
            LeaseEvent::Lost => {
                self.say(&row(
                    WARN,
                    "paused",
                    "this run lost its place while it was silent, and queues again",
                ));
            }
            _ => {}
        }
    }

    fn on_waiting(&mut self, line: &Line) {
        let holder = &line.0[0];
        if self.reminded.is_none_or(|at| self.live.is_none() && at.elapsed() >= REMINDER) {
            self.reminded = Some(Instant::now());
            let who =
                row(HINT, "waiting", format_args!("for the lease, held by {}", inert(&holder.to_string())));
            // A live view shows the place as it changes.
            let place = if self.live.is_some() { String::new() } else { place(line) + "; " };
            self.say(&format!("{who}\n{INDENT}{place}SKIP_GATE_LEASE=1 runs without it"));
        }
        if let Some(live) = &mut self.live {
            let (stage, time) = (inert(&holder.stage), summary::time(holder.elapsed_ms));
            let doing = paint(DIM, format_args!("held for {time} by pid {}: {stage}", holder.pid));
            live.set(None, &row(HINT.bold(), "queued", format_args!("{}  {doing}", place(line))));
        }
    }

    fn on_progress(&mut self, task: usize, elapsed: Duration, output: &str) {
        if self.live.is_none() && elapsed < self.due[task] {
            return;
        }
        self.due[task] = elapsed + REMINDER;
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
        let remarks = format!("{usual}  {}", console::truncate_str(latest.trim(), 200, "…"));
        let (label, elapsed) = (padded(label, self.width), text::time(elapsed));
        let columns = format!("{label}  {elapsed:>6}{}", paint(DIM, remarks.trim_end()));
        match &mut self.live {
            Some(live) => live.set(Some(task), &row(HINT.bold(), "running", columns)),
            None => self.stream.line(row(HINT, "running", columns)),
        }
    }
}

fn place(line: &Line) -> String {
    let estimate = match line.estimate() {
        Some(Duration::ZERO) => ", behind a run that is past its usual time".to_owned(),
        Some(time) => format!(", about {} to go", text::time(time.max(Duration::from_secs(1)))),
        None => String::new(),
    };
    format!("place {} in the queue{estimate}", line.0.len())
}

impl Observer for Progress {
    fn on(&mut self, event: Event<'_>) {
        match event {
            Event::Planned(planned) => {
                self.width = summary::label_width(planned.iter().map(|task| task.label.as_str()));
                (self.planned, self.due) = (planned.to_vec(), vec![SLOW; planned.len()]);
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
                self.live.iter_mut().for_each(|live| live.remove(Some(index)));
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
