//! One verification: the trial merge, the gate on it, and the review.

use std::sync::Mutex;

use super::outcome::Status;
use super::reply::{Review, Verdict};
use super::round::{Role, Round, go_on, shell_in};
use super::{edits, inspect};
use crate::checkout::{Checkout, Gate};
use crate::engine::{Options, Session};
use crate::git::{Base, Merge};
use crate::model::{Finding, Report, Result, text};
use crate::report::formats::{Problem, problems};
use crate::sys::lock;

/// The units take turns here, so that each finds the passes of those before it, and so that the wait for
/// the lease, which has a limit, is never for one another.
static TURN: Mutex<()> = Mutex::new(());

impl Round<'_> {
    /// Judges the unit's tip on the base as it is now.
    pub fn verify(&mut self) -> Result<Status> {
        go_on()?;
        self.follow_branch()?;
        let base = self.unit.current_base()?;
        let outcome = &mut self.outcome;
        (outcome.findings, outcome.files, outcome.report) = (Vec::new(), Vec::new(), None);
        outcome.base_commit.clone_from(&base.commit);
        let status = match self.outcome.commit.clone() {
            Some(tip) => self.merge_and_judge(&base, &tip)?,
            None => Status::NoChange,
        };
        // Without a verdict, nothing that was open has been closed.
        if status != Status::Unverified {
            self.outcome.open =
                self.outcome.findings.iter().filter(|finding| finding.is_error()).cloned().collect();
        }
        Ok(status)
    }

    fn merge_and_judge(&mut self, base: &Base, tip: &str) -> Result<Status> {
        let (unit, repo) = (self.unit, &self.unit.repo);
        if repo.merge_base(&base.commit, tip)?.is_none() {
            return Err(repo.no_shared_history(&base.name));
        }
        let merged = match repo.trial_merge(&base.commit, tip)? {
            Merge::Clean(merged) => merged,
            Merge::Conflict(files) => {
                let message = format!("it conflicts with {} in {}", base.name, text::some_of(&files));
                let remedy = format!("merge {} into the branch, or rebase onto it", base.name);
                self.outcome.findings.push(Finding::error("merge-conflict", message).remedy(remedy));
                return Ok(Status::Blocked);
            }
        };
        let changes = repo.changes_between(&base.commit, &merged)?;
        if changes.is_empty() {
            return Ok(Status::NoChange);
        }
        self.outcome.files = changes.keys().map(|path| path.to_string_lossy().into_owned()).collect();
        let gate = super::gate::of(unit, base)?;
        let checkout = unit.check_out(&merged)?;
        self.outcome.findings = inspect::branch(unit, base, tip, &changes)?;
        let project = checkout.project(&gate);
        self.outcome.findings.extend(edits::to_scripts(unit, &project, &changes));
        self.outcome.findings.extend(edits::to_gate(unit, &project, &changes)?);
        if !self.run_gate(&checkout, &gate, &merged)? {
            return Ok(Status::Unverified);
        }
        let is_green = self.outcome.report.as_ref().is_some_and(Report::is_green)
            && !self.outcome.findings.iter().any(Finding::is_error);
        let verdict = match &unit.settings.review {
            Some(script) => self.review(&checkout, &merged, script, is_green)?,
            None => Some(Verdict::Pass),
        };
        Ok(match verdict {
            None => Status::Unverified,
            Some(Verdict::Reject) => Status::Rejected,
            Some(Verdict::Pass) if is_green => Status::Pass,
            Some(_) => Status::FixNeeded,
        })
    }

    /// Returns whether there is a verdict.
    fn run_gate(&mut self, checkout: &Checkout, gate: &Gate, merged: &str) -> Result<bool> {
        let mut report = {
            let _turn = lock(&TURN);
            go_on()?;
            self.screen.step("checking", self.unit.id, &format!("merged onto {}", self.outcome.base));
            let options = Options {
                rerun_with: vec!["--rev".to_owned(), merged[..12].to_owned()],
                ..Options::default()
            };
            let mut observer = self.screen.observer(self.unit.id);
            Session::new(&self.unit.site.env, crate::lease::DEFAULT_WAIT, &mut observer)?
                .run_in(checkout, gate, &options)?
        };
        // The checkout is about to go.
        report.root = self.unit.repo.top.join(&gate.root);
        self.outcome.findings.extend(problems(&report).map(|Problem { task, finding }| {
            let log = task.and_then(|task| task.log.as_ref()).filter(|_| finding.rule == "task-failed");
            Finding { remedy: log.map(|log| format!("read {}", log.display())).or(finding.remedy), ..finding }
        }));
        let doubt = report.no_verdict.as_ref().map(|cause| format!("the gate has no verdict: {cause}"));
        self.outcome.findings.extend(doubt.map(|doubt| Finding::error("no-verdict", doubt)));
        let failed = report.tasks.iter().filter(|task| task.outcome.status.is_failure());
        self.outcome.logs.extend(failed.filter_map(|task| task.log.clone()));
        Ok(self.outcome.report.insert(report).verdict.is_some())
    }

    fn review(
        &mut self,
        checkout: &Checkout,
        merged: &str,
        script: &str,
        is_green: bool,
    ) -> Result<Option<Verdict>> {
        // Line ends or a filter can make a file differ from the moment that it is checked out.
        let differed = checkout.repo.edited_since(merged)?;
        let (exit, transcript) = self.command(Role::Review, "review", &shell_in(checkout), script)?;
        let review = match exit.is_success() {
            true => Review::read(&transcript.answer()?),
            false => Err(format!("it {exit}")),
        };
        let review = match review {
            Ok(review) => review,
            Err(why) => {
                let what = format!("the review gave no verdict: {why}");
                self.outcome.findings.push(transcript.failure("no-verdict", &what));
                return Ok(None);
            }
        };
        self.outcome.findings.extend(review.findings());
        if is_green && review.verdict == Verdict::Pass {
            let mut edited = checkout.repo.edited_since(merged)?;
            edited.retain(|file| !differed.contains(file));
            if !edited.is_empty() {
                let message = format!(
                    "the review changed {}, so what it passed is not the branch",
                    text::some_of(&edited)
                );
                let remedy =
                    "have it leave the files as they were, and say `fix-needed` for what must change";
                self.outcome.findings.push(Finding::error("no-verdict", message).remedy(remedy));
                return Ok(None);
            }
        }
        Ok(Some(review.verdict))
    }
}
