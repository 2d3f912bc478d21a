//! The end of a run: did the content hold still, what is the verdict, and what is kept.

use std::path::Path;
use std::rc::Rc;

use super::Mode;
use super::run::{Run, Stop};
use crate::config::checks::Name;
use crate::content::{Change, as_path};
use crate::model::{Finding, NoVerdict, Report, Result, Status, Verdict, text};
use crate::store::journal::{Event, Journal};
use crate::store::{Receipt, Record};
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
        findings.extend(self.overlooked());
        findings.extend(self.borrowed());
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

    /// The warning that a task passed without a look at the untracked files, though they are content.
    fn overlooked(&mut self) -> Option<Finding> {
        let names = self.baseline.as_ref()?.untracked().map(|file| self.project.name(as_path(&file.path)));
        let names = Some(names.collect::<Vec<_>>()).filter(|names| !names.is_empty())?;
        let conditions = &mut self.cache.as_mut()?.keyer.conditions;
        let tasks = self.work.tasks.iter().zip(&self.reports);
        let mut passed = tasks.filter(|(task, ran)| ran.outcome.status.is_pass() && !task.stage.manual);
        let reader = passed.find_map(|(task, _)| conditions.index_reader(task.stage, &task.dir))?;
        let message =
            format!("`{reader}` passes over the untracked {}, so there is no receipt", text::some_of(&names));
        Some(Finding::warning("untracked-file", message).remedy("`git add -N` each new file, or ignore it"))
    }

    /// The warning that the run may rest on packages that CI will not have, unless another has done without.
    fn borrowed(&self) -> Option<Finding> {
        let (project, content) = (self.project, self.baseline.as_ref()?.tree.to_string());
        let names: Vec<_> = project.borrowed_packages().iter().map(|path| project.name(path)).collect();
        (!names.is_empty() && project.receipt(&content).is_none()).then(|| {
            let message =
                format!("Node can load {} from the worktree around this one", text::some_of(&names));
            Finding::warning("borrowed-packages", message).remedy(
                "for a receipt, commit and `gate run --rev HEAD`; or install the same packages in both",
            )
        })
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

    fn settle_receipt(&mut self, report: &mut Report, held_still: bool) {
        let Some(content) = report.content.clone() else { return };
        let config = self.project.config_id();
        let file = self.project.store.receipt_file(&content, &config);
        let mut outcomes = self.work.tasks.iter().zip(&report.tasks);
        // A failure on the same content shows that its receipt was luck, unless it is about commits or an install.
        if held_still
            && outcomes.any(|(task, ran)| {
                task.stage.is_enforced()
                    && !task.stage.history
                    && task.stage.uses != Some(Name::InstallFresh)
                    && ran.outcome.status.is_failure()
            })
        {
            _ = std::fs::remove_file(&file);
        }
        let is_whole = !self.options.is_narrowed() && report.findings.is_empty();
        let Some(verdict) = report.verdict.filter(|&verdict| verdict != Verdict::Fail && is_whole) else {
            return;
        };
        let failures = report.tasks.iter().filter(|task| task.outcome.status.is_failure());
        let failures =
            failures.map(|task| format!("the optional task {} {}", task.label, task.outcome.status.word()));
        let warnings =
            failures.chain(report.all_findings().map(|(_, finding)| finding.message.clone())).collect();
        let at_ms = self.cache.as_ref().and_then(|cache| cache.oldest_ms).unwrap_or_else(clock::now_ms);
        match (Receipt { content, config, verdict, score: report.score, warnings, at_ms }).overwrite(&file) {
            Ok(()) => report.receipt = true,
            Err(error) => self.session.notice(&format!(
                "cannot store the receipt in {}: {error}",
                self.project.store.dir.display()
            )),
        }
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
