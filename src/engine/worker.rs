//! What happens on a task's own thread: its commands, and then its built-in check.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{Receiver, Sender, TryRecvError, channel};
use std::sync::{Arc, Mutex};
use std::thread::Scope;
use std::time::{Duration, Instant};

use crate::check::{self, Task};
use crate::model::text::title;
use crate::model::{Error, Finding, Outcome, Status};
use crate::sys::lock;
use crate::sys::process::Exit;

pub const PROGRAM_NOT_FOUND: &str = "program_not_found";

pub fn perform(task: &Task<'_>) -> Outcome {
    let outcome = catch_unwind(AssertUnwindSafe(|| commands_then_check(task)));
    outcome.unwrap_or_else(|_| {
        unchecked(Error::new("gate crashed in this task").help("report this as a bug in gate"))
    })
}

fn commands_then_check(task: &Task<'_>) -> Outcome {
    if let Some(failure) = task.stage.run.iter().find_map(|script| run(task, script).err()) {
        return *failure;
    }
    let exit_code = (!task.stage.run.is_empty()).then_some(0);
    let outcome = match &task.stage.check {
        Some(builtin) => check::of(builtin).run(task).unwrap_or_else(unchecked),
        None => Outcome::new(Status::Passed),
    };
    // The commands ran and passed, whatever the check found to do.
    let status = if outcome.status == Status::Skipped && exit_code.is_some() {
        Status::Passed
    } else {
        outcome.status
    };
    Outcome { status, exit_code: outcome.exit_code.or(exit_code), ..outcome }
}

fn run(task: &Task<'_>, script: &str) -> Result<(), Box<Outcome>> {
    const NOT_FOUND: i32 = 127;
    let failed =
        |reason, summary: String| Box::new(Outcome::new(Status::Failed).reason(reason).summary(summary));
    let not_found = |name: &str| {
        failed(
            PROGRAM_NOT_FOUND,
            format!("the program `{name}` was not found: install it, or put it on PATH"),
        )
    };
    // Marks where the last command's output ends. A silent task still costs no file.
    if !task.log.tail(1).is_empty() {
        task.log.say(format_args!("$ {}", title(script)));
    }
    let command = task.shell.script(script).map_err(|_| not_found(task.shell.name()))?;
    let exit = task.crew.run(command, &mut task.log.clone(), None).map_err(|error| {
        failed(
            "could_not_start",
            format!("cannot start `{}` in {}: {error}", title(script), task.shell.dir.display()),
        )
    })?;
    let missing = (exit == Exit::Code(NOT_FOUND)).then(|| missing_program(&task.log.tail(1000))).flatten();
    // Any of its lines may have failed, not only the one that it is known by.
    let what =
        format!("{}`{}`", if script.trim().contains('\n') { "the script " } else { "" }, title(script));
    let mut failure = match (exit, missing) {
        (Exit::Code(0), _) => return Ok(()),
        (_, Some(name)) => not_found(&name),
        (Exit::WantsTerminal, _) => failed("wants_terminal", format!("{what} {exit}")),
        _ => failed("command_failed", format!("{what} {exit}")),
    };
    failure.exit_code = exit.code();
    Err(failure)
}

/// The name in a shell's "bash: line 1: NAME: command not found".
fn missing_program(output: &str) -> Option<String> {
    let line = output.lines().last()?;
    let start = [": command not found", ": not found", ": No such file or directory"]
        .iter()
        .find_map(|end| line.strip_suffix(end))?;
    start.rsplit(": ").next().map(str::to_owned)
}

fn unchecked(error: Error) -> Outcome {
    Outcome::of(vec![Finding {
        remedy: error.help.clone(),
        ..Finding::error("check-error", error.to_string())
    }])
    .reason("check_error")
}

type Job<'a> = Box<dyn FnOnce() + Send + 'a>;

/// Threads that are kept from task to task, since starting one costs a tenth of starting a process.
pub struct Pool<'scope, 'env> {
    scope: &'scope Scope<'scope, 'env>,
    jobs: Sender<Job<'scope>>,
    queue: Arc<Mutex<Receiver<Job<'scope>>>>,
    threads: usize,
}

impl<'scope, 'env> Pool<'scope, 'env> {
    pub fn new(scope: &'scope Scope<'scope, 'env>) -> Self {
        let (jobs, queue) = channel();
        Self { scope, jobs, queue: Arc::new(Mutex::new(queue)), threads: 0 }
    }

    /// Starts `job`, which makes `busy` jobs in all.
    pub fn start(&mut self, busy: usize, job: impl FnOnce() + Send + 'scope) {
        if self.threads < busy {
            self.threads += 1;
            let queue = Arc::clone(&self.queue);
            self.scope.spawn(move || std::iter::from_fn(|| next(&lock(&queue))).for_each(|job| job()));
        }
        _ = self.jobs.send(Box::new(job));
    }
}

/// The next stage usually follows within moments, and waking a core that has gone idle takes longer.
fn next<'a>(queue: &Receiver<Job<'a>>) -> Option<Job<'a>> {
    const ALERT: Duration = Duration::from_micros(200);
    let began = Instant::now();
    loop {
        match queue.try_recv() {
            Err(TryRecvError::Empty) if began.elapsed() < ALERT => std::thread::yield_now(),
            Err(_) => return queue.recv().ok(),
            Ok(job) => return Some(job),
        }
    }
}
