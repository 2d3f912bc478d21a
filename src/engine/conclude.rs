//! The end of a run: did the content hold still, what is the verdict, and what is kept.

use std::path::Path;
use std::rc::Rc;

use super::Mode;
use super::run::{Run, Stop};
use crate::content::{Change, as_path};
use crate::model::{Finding, NoVerdict, Report, Result, Status, text};
use crate::store::journal::{Event, Journal};
use crate::sys::{clock, signals};

#[derive(Default)]
struct Drift {
    changed: Vec<String>,
    added: Vec<String>,
}

impl Run<'_, '_> {
    pub fn conclude(mut self) -> Report {
        let hands_on =
            self.options.mode == Mode::Setup && self.reports.iter().all(|task| task.outcome.status.is_pass());
        if !hands_on {
            self.session.release_lease();
        }
        let (drift, error) = match self.drift() {
            Ok(drift) => (drift, None),
            Err(error) => (Drift::default(), Some(NoVerdict::Error { message: error.message })),
        };
        let held_still = error.is_none() && drift.changed.is_empty();
        let interrupted = signals::ending().map(|signal| NoVerdict::Interrupted { signal: signal.as_raw() });
        let stopped = if let Some(Stop::NoVerdict(cause)) = self.stop.take() { Some(cause) } else { None };
        let changed =
            (!drift.changed.is_empty()).then_some(NoVerdict::ContentChanged { files: drift.changed });

        let mut report = self.report(&drift.added);
        let stages = &self.project.config.stages;
        let is_checked = self.work.tasks.iter().any(|task| task.stage.skip.is_none());
        let doubt = interrupted
            .or(stopped)
            .or(error)
            .or(changed)
            .or((!is_checked).then_some(NoVerdict::NothingChecked));
        let has_commands =
            self.work.tasks.iter().map(|task| task.stage).chain(stages.iter().filter(|stage| !stage.manual));
        report.conclude(
            doubt,
            has_commands.into_iter().any(|stage| stage.skip.is_none() && stage.has_commands()),
        );
        report.rerun = self.rerun(&report);
        self.settle_receipt(&mut report, held_still);
        self.remember(&report);
        report
    }

    fn drift(&mut self) -> Result<Drift> {
        let (Some(cache), Some(baseline)) = (&mut self.cache, &self.baseline) else {
            return Ok(Drift::default());
        };
        let name = |path: &Path| self.project.name(path);
        let mut drift =
            Drift { changed: cache.disturbed.iter().map(|path| name(path)).collect(), added: Vec::new() };
        let now = cache.keyer.content.refresh()?;
        if !Rc::ptr_eq(now, baseline) {
            for (file, change) in now.changes(baseline) {
                if change == Change::Added { &mut drift.added } else { &mut drift.changed }
                    .push(name(as_path(&file.path)));
            }
        }
        Ok(drift)
    }

    fn report(&mut self, added: &[String]) -> Report {
        let mut findings = self.options.findings.clone();
        findings.extend(Finding::new_files(added));
        findings.extend(self.doubts());
        if self.reports.iter().all(|task| task.outcome.status == Status::Skipped)
            && self.options.judges_content()
        {
            findings
                .push(Finding::warning("nothing-checked", "every stage was skipped, so nothing was checked"));
        }
        Report {
            schema_version: Report::SCHEMA_VERSION,
            narrowed_by: self.options.stages.iter().chain(&self.options.narrowed_by).cloned().collect(),
            lease: self.session.lease_use.clone(),
            root: self.project.root.clone(),
            root_in_worktree: self.project.root_in_worktree().to_owned(),
            content: self.baseline.as_ref().map(|content| content.tree.to_string()),
            started_at: clock::timestamp(self.session.began_ms),
            duration_ms: clock::millis(self.session.began.elapsed()),
            findings,
            tasks: std::mem::take(&mut self.reports),
            ..Report::default()
        }
    }

    fn rerun(&self, report: &Report) -> String {
        let failed = report
            .first_failure()
            .filter(|_| self.options.mode != Mode::Setup)
            .map(|task| std::slice::from_ref(&task.stage));
        let stages = failed.unwrap_or(&self.options.stages);
        let dashes = stages.iter().any(|stage| stage.starts_with('-')).then_some("--");
        let words = ["gate", "run"]
            .into_iter()
            .chain(self.options.rerun_with.iter().map(String::as_str))
            .chain(dashes);
        words.chain(stages.iter().map(String::as_str)).map(text::quoted).collect::<Vec<_>>().join(" ")
    }

    /// None of this decides a verdict, so it may fail quietly.
    fn remember(self, report: &Report) {
        let store = &self.project.store;
        if self.options.judges_content() || !report.is_green() {
            store.keep_report(report);
            let (worktree, content) = (&store.worktree.to_string_lossy(), report.content.as_deref());
            _ = Journal::of(store).append(&Event::Run { worktree, verdict: report.verdict, content });
        }
        if self.options.mode != Mode::History
            && report.tasks.iter().any(|task| task.outcome.status != Status::Cached)
        {
            store.keep_history(self.history);
            store.prune(self.project.config.max_age.0);
        }
    }
}
