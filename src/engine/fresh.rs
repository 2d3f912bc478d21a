//! Judging a commit in a fresh checkout.

use super::worker::PROGRAM_NOT_FOUND;
use super::{Mode, Options, Session};
use crate::checkout::{Checkout, Gate};
use crate::content::{Change, Content, as_path};
use crate::model::{Finding, NoVerdict, Outcome, Report, Result};
use crate::project::Project;

impl Session<'_> {
    /// Runs the gate's `setup` in `checkout`, and then its stages.
    pub fn run_in(&mut self, checkout: &Checkout, gate: &Gate, options: &Options) -> Result<Report> {
        let report = self.set_up_and_run(checkout, gate, options)?;
        if report.first_failure().is_some() && !checkout.withheld.is_empty() {
            self.notice(&format!(
                "a fresh checkout does not get what leads into a worktree in {}; `setup` and `env` in gate.toml can make up for it",
                checkout.withheld.join(", ")
            ));
        }
        Ok(report)
    }

    fn set_up_and_run(&mut self, checkout: &Checkout, gate: &Gate, options: &Options) -> Result<Report> {
        let mode = if options.mode == Mode::History { Mode::History } else { Mode::Checkout };
        let options = Options { mode, ..options.clone() };
        let project = checkout.project(gate);
        let Some(setup) = gate.config.setup_gate() else {
            let report = self.run(|| Ok(checkout.project(gate)), &options)?;
            if report.tasks.iter().any(|task| wants_setup(&project, &task.outcome)) {
                self.notice("a fresh checkout has nothing installed; `setup` in gate.toml can prepare it");
            }
            return Ok(report);
        };
        crate::plan::select(&gate.config, &options.stages)?;

        let mut content = Content::read(&checkout.repo, &project.store)?;
        let committed = content.snapshot.clone();
        let setup = Gate { config: setup, ..gate.clone() };
        let setup_options = Options {
            mode: if mode == Mode::History { mode } else { Mode::Setup },
            stages: Vec::new(),
            ..options.clone()
        };
        let mut report = self.run(|| Ok(checkout.project(&setup)), &setup_options)?;
        if !report.is_green() {
            return Ok(report);
        }
        content.expire();
        let prepared = content.refresh()?;
        let named = |wanted: &[Change]| -> Vec<String> {
            // Checking a submodule out leaves its entry as it was.
            let is_same = |file: &crate::content::File| {
                committed.file(&file.path).is_some_and(|old| old.hollow && old.id == file.id)
            };
            let changes = prepared
                .changes(&committed)
                .filter(|(file, change)| wanted.contains(change) && !is_same(file));
            changes.map(|(file, _)| project.name(as_path(&file.path))).collect()
        };
        let (edited, added) = (named(&[Change::Edited, Change::Removed]), named(&[Change::Added]));
        if !edited.is_empty() {
            self.release_lease();
            report.conclude(Some(NoVerdict::ContentChanged { files: edited }), true);
            return Ok(report);
        }
        let findings = Finding::new_files(&added).into_iter().collect();
        self.run(|| Ok(checkout.project(gate)), &Options { findings, ..options })
    }
}

/// Whether a task in a fresh checkout may have failed only for want of what the caller's worktree has installed.
pub(super) fn wants_setup(project: &Project, outcome: &Outcome) -> bool {
    let is_installed = |name| project.store.worktree.join(project.root_in_worktree()).join(name).exists();
    outcome.reason.as_deref() == Some(PROGRAM_NOT_FOUND)
        || outcome.status.is_failure()
            && project.config.setup.is_empty()
            && ["node_modules", ".venv"].into_iter().any(is_installed)
}
