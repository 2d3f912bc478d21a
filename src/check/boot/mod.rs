//! `uses = "boot"`: setup, start, readiness, verify and teardown.

mod address;
mod cleanup;
mod contract;
mod ledger;
mod probe;
mod reason;
mod steps;

use std::path::Path;

pub use self::contract::Contract;
use self::ledger::Ledger;
use self::reason::{Fault, Reason};
use self::steps::Boot;
use crate::check::{Check, Task};
use crate::config::Stage;
use crate::config::checks::boot::Options;
use crate::model::{Outcome, Result, Status};
use crate::project::Project;

impl Check for Options {
    fn validate(&self, project: &Project, dir: &Path) -> Result<()> {
        Contract::of(self, project, dir).map(drop)
    }

    fn refusal(&self, project: &Project, stage: &Stage, dir: &Path) -> Option<Outcome> {
        Ledger::of(project, stage, dir).quarantined().map(|fault| outcome(vec![fault], &[]))
    }

    /// A warning was about its own run, and what a killed run or a broken chain needs is for a run to do.
    fn stands_by(&self, project: &Project, stage: &Stage, dir: &Path, pass: &Outcome) -> bool {
        let ledger = Ledger::of(project, stage, dir);
        pass.findings.is_empty()
            && ledger.quarantined().is_none()
            && ledger.abandoned_runs().is_ok_and(|runs| runs.is_empty())
            && ledger.broken_chain().is_ok_and(|fault| fault.is_none())
    }

    fn run(&self, task: &Task<'_>) -> Result<Outcome> {
        let ledger = Ledger::of(task.project, task.stage, task.dir);
        if let Some(fault) = ledger.quarantined() {
            return Ok(outcome(vec![fault], &[]));
        }
        let Some(contract) = Contract::of(self, task.project, task.dir)? else {
            let skipped = Outcome { status: Status::Skipped, ..outcome(Vec::new(), &[Reason::NoContract]) };
            return Ok(
                skipped.summary("no `start` in `with`, and no `pre-merge-boot` script in package.json")
            );
        };
        if let Some(fault) = ledger.broken_chain()? {
            return Ok(outcome(vec![fault], &[]));
        }
        if let Some(fault) = cleanup::recover(task, &contract, &ledger)? {
            return Ok(outcome(vec![fault], &[]));
        }
        let mut outcome = Boot::begin(task, &contract, &ledger)?.run();
        outcome.findings.extend(ledger.warning());
        Ok(outcome)
    }
}

/// The reason is that of the first failure, or else of the first warning or piece of advice.
fn outcome(faults: Vec<Fault>, advice: &[Reason]) -> Outcome {
    let worst = faults.iter().min_by_key(|fault| !fault.finding.is_error()).map(|fault| fault.reason);
    let reason = worst.or(advice.first().copied());
    Outcome {
        reason: reason.map(|reason| reason.id().to_owned()),
        class: reason.map(Reason::class),
        ..Outcome::of(faults.into_iter().map(|fault| *fault.finding).collect())
    }
}
