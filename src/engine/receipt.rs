//! Whether a run may vouch for its content, and what is stored if it does or fails.

use super::Mode;
use super::fresh::wants_setup;
use super::run::Run;
use super::tasks::Task;
use crate::config::checks::Name;
use crate::content::as_path;
use crate::model::{Finding, Report, Status, TaskReport, Verdict, text};
use crate::store::{Receipt, Record};
use crate::sys::clock;

impl Run<'_, '_> {
    /// The warnings that the tasks may have judged something other than the content.
    pub(super) fn doubts(&mut self) -> Vec<Finding> {
        [self.overlooked(), self.borrowed(), self.contradicted()].into_iter().flatten().collect()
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

    /// The warning that this worktree may pass only through its ignored files.
    fn contradicted(&self) -> Option<Finding> {
        let content = self.baseline.as_ref()?.tree.to_string();
        (self.options.mode == Mode::Worktree && self.project.has_failed_afresh(&content)).then(|| {
            Finding::warning("failed-afresh", "this content has failed in a fresh checkout")
                .remedy("for a receipt, `gate run --rev HEAD` must pass; `setup` prepares its checkout")
        })
    }

    pub(super) fn settle_receipt(&mut self, report: &mut Report, held_still: bool) {
        let Some(content) = report.content.clone() else { return };
        let (project, config) = (self.project, self.project.config_id());
        let file = project.store.receipt_file(&content, &config);
        let receipt = |verdict, warnings, at_ms| Receipt {
            content: content.clone(),
            config: config.clone(),
            verdict,
            score: report.score,
            warnings,
            at_ms,
        };
        // A failure on the same content shows that its receipt was luck.
        let faults = self
            .work
            .tasks
            .iter()
            .zip(&report.tasks)
            .filter(|(task, ran)| held_still && faults_the_content(task, ran));
        let faults: Vec<_> = faults.map(|(_, ran)| &ran.outcome).collect();
        if !faults.is_empty() && !project.has_failed_afresh(&content) {
            _ = std::fs::remove_file(&file);
        }
        let is_fair = self.options.mode == Mode::Checkout && !self.options.is_narrowed();
        if is_fair
            && faults.iter().any(|fault| fault.status == Status::Failed && !wants_setup(project, fault))
        {
            _ = receipt(Verdict::Fail, Vec::new(), clock::now_ms()).write(&file);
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
        match receipt(verdict, warnings, at_ms).overwrite(&file) {
            Ok(()) => report.receipt = true,
            Err(error) => self
                .session
                .notice(&format!("cannot store the receipt in {}: {error}", project.store.dir.display())),
        }
    }
}

/// A failure that is about commits, or about what is installed, does not.
fn faults_the_content(task: &Task<'_>, ran: &TaskReport) -> bool {
    let stage = task.stage;
    ran.outcome.status.is_failure()
        && stage.is_enforced()
        && !stage.history
        && stage.uses != Some(Name::InstallFresh)
}
