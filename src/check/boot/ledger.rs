//! One task's part of the store: its journal entries, its unfinished runs and its quarantine.

use std::cell::OnceCell;
use std::io;
use std::path::{Path, PathBuf};

use super::reason::{Fault, Reason};
use crate::config::Stage;
use crate::model::{ErrorContext, Finding, Result, text};
use crate::project::Project;
use crate::store::journal::{Event, Journal};
use crate::store::quarantine::{self, Quarantine, Unfinished};
use crate::store::{Record, Store};
use crate::sys::clock;
use crate::sys::process::Crew;

pub struct Ledger<'a> {
    store: &'a Store,
    stage: &'a str,
    /// Relative to the worktree, so that it is the same in all of them.
    dir: PathBuf,
    label: String,
    /// Where gate was called.
    worktree: String,
    /// Where the task runs: the same, or a fresh checkout.
    top: String,
    /// The first write that failed. Teardown must go on regardless.
    trouble: OnceCell<io::Error>,
}

impl<'a> Ledger<'a> {
    pub fn of(project: &'a Project, stage: &'a Stage, dir: &Path) -> Self {
        let dir = text::relative(project.top(), &text::normal(&project.root.join(dir)));
        let label = quarantine::label(&stage.name, &dir.to_string_lossy());
        let (store, trouble) = (&project.store, OnceCell::new());
        let [worktree, top] =
            [&store.worktree, project.top()].map(|path| path.to_string_lossy().into_owned());
        Self { store, stage: &stage.name, dir, label, worktree, top, trouble }
    }

    pub fn quarantined(&self) -> Option<Fault> {
        let held = Quarantine::at(&Quarantine::path(self.store, self.stage, &self.dir))?;
        let since = if held.since.is_empty() {
            String::new()
        } else {
            format!(" since {} (in {})", held.since, held.place())
        };
        Some(Reason::Quarantined.because(format!("quarantined{since}: {}", held.cause)).remedy(CLEAR))
    }

    pub fn broken_chain(&self) -> Result<Option<Fault>> {
        let audit = Journal::of(self.store).audit().context(|| "cannot read the journal")?;
        Ok(audit.fault.map(|fault| {
            Reason::BrokenChain
                .because(format!("the journal's chain is broken at {fault}"))
                .remedy("look at it with `gate audit`, and then run `gate audit --repair`")
        }))
    }

    /// Runs `work` between two journal entries.
    pub fn step<T>(
        &self,
        crew: &Crew,
        step: &str,
        work: impl FnOnce() -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let (worktree, task, began) = (&*self.worktree, &*self.label, crew.now());
        self.record(&Event::StepStarted { worktree, task, step });
        let result = work();
        let outcome = match &result {
            Ok(_) => "ok",
            Err(_) if crew.is_cancelled() => "cancelled",
            Err(fault) => fault.reason.id(),
        };
        let duration_ms = clock::millis(crew.now() - began);
        self.record(&Event::StepEnded { worktree, task, step, outcome, duration_ms });
        result
    }

    pub fn begin_run(&self) -> Result<Unfinished> {
        Unfinished::begin(self.store, self.stage, &self.dir, &self.top).context(|| "cannot record the run")
    }

    /// The killed runs whose teardown is due here.
    pub fn abandoned_runs(&self) -> Result<Vec<Unfinished>> {
        let mut runs = Unfinished::abandoned(self.store, self.stage, &self.dir)
            .context(|| "cannot look for killed runs")?;
        for run in runs.extract_if(.., |run| run.state.shared_part_is_done && run.state.top != self.top) {
            if self.other_worktree(&run).is_none() {
                self.note(run.finish());
            }
        }
        Ok(runs)
    }

    /// Where `run` was, if that is not here and still exists.
    pub fn other_worktree<'r>(&self, run: &'r Unfinished) -> Option<&'r str> {
        Some(run.state.top.as_str()).filter(|&top| top != self.top && Path::new(top).exists())
    }

    /// Records the teardown of a killed run. Another worktree may still have files of its own to remove.
    pub fn make_up_for(&self, mut run: Unfinished) -> Result<()> {
        (run.state.shared_part_is_done, run.state.failures) = (true, 0);
        if self.other_worktree(&run).is_some() { run.save() } else { run.finish() }
            .context(|| "cannot record the teardown")
    }

    /// Quarantines the task in place of `run`. If that cannot be written, `run` stays unfinished.
    pub fn quarantine(&self, run: &Unfinished, cause: &str, teardown: Vec<String>, output: String) {
        let held = Quarantine {
            stage: self.stage.to_owned(),
            dir: self.dir.to_string_lossy().into_owned(),
            worktree: self.worktree.clone(),
            fresh_checkout: self.top != self.worktree,
            since: clock::timestamp(clock::now_ms()),
            cause: cause.to_owned(),
            teardown,
            output,
        };
        self.note(
            held.write(&Quarantine::path(self.store, self.stage, &self.dir)).and_then(|()| run.finish()),
        );
        self.record(&Event::Quarantined { worktree: &self.worktree, task: &self.label, cause });
    }

    /// Keeps a failed write for [`Self::warning`].
    pub fn note(&self, written: io::Result<()>) {
        _ = written.map_err(|error| self.trouble.set(error));
    }

    pub fn warning(&self) -> Option<Finding> {
        let message = format!("cannot keep records in {}: {}", self.store.dir.display(), self.trouble.get()?);
        Some(Finding::warning("records_not_kept", message))
    }

    fn record(&self, event: &Event<'_>) {
        self.note(Journal::of(self.store).append(event));
    }
}

pub const CLEAR: &str = "look for fixtures, processes and ports that are left (`gate quarantine` has the details),\n\
    clean up, and run: gate quarantine --clear --reason 'what you did'";
