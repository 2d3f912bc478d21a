//! `uses = "guards"`: rules about the repository itself, each of which applies only where its subject exists.

mod action_pins;
mod ci;
mod dep_lockstep;
mod files;
mod format_coverage;
mod job_timeouts;
mod local_only;
mod no_test_retries;
mod scope;
mod scripts;
mod skills;
mod steps;
mod typecheck_coverage;
mod verdict;

use std::collections::HashSet;

use serde_json::json;

use self::scope::Scope;
use self::verdict::Verdict;
use crate::check::{Check, Task};
use crate::config::checks::guards::{Options, Rule};
use crate::model::{Finding, Outcome, Result, Status, text};

type Guard = fn(&Scope<'_>) -> Result<Verdict>;

const GUARDS: [(Rule, Guard); 8] = [
    (Rule::ActionPins, action_pins::check),
    (Rule::JobTimeouts, job_timeouts::check),
    (Rule::LocalOnly, local_only::check),
    (Rule::NoTestRetries, no_test_retries::check),
    (Rule::DepLockstep, dep_lockstep::check),
    (Rule::FormatCoverage, format_coverage::check),
    (Rule::TypecheckCoverage, typecheck_coverage::check),
    (Rule::Skills, skills::check),
];

impl Check for Options {
    fn run(&self, task: &Task<'_>) -> Result<Outcome> {
        let scope = Scope::new(task, self)?;
        let (mut findings, mut notes, mut guards, mut applied) = (Vec::new(), Vec::new(), Vec::new(), 0);
        for (rule, guard) in GUARDS.iter().filter(|(rule, _)| self.is_selected(*rule)) {
            let verdict = match self.off.get(rule) {
                Some(reason) => Verdict::Off(reason.clone()),
                None => guard(&scope)?,
            };
            let (status, detail) = match verdict {
                Verdict::Off(reason) => ("off", reason),
                Verdict::Absent(why) => {
                    findings.extend(self.only.contains(rule).then(|| asked_in_vain(*rule, why)));
                    ("not_applicable", why.to_owned())
                }
                Verdict::Checked { subject, findings: found } => {
                    let count = found.len();
                    applied += 1;
                    findings.extend(found);
                    match count {
                        0 => ("passed", subject),
                        _ => ("failed", format!("{} in {subject}", text::count(count, "finding"))),
                    }
                }
            };
            notes.push(format!("{:20}{:16}{detail}", rule.to_string(), status.replace('_', " ")));
            guards.push(json!({ "rule": rule, "status": status, "detail": detail }));
        }
        // Several guards can fail to read the same file.
        let mut seen = HashSet::new();
        findings.retain(|finding| seen.insert((finding.place(), finding.message.clone())));
        let summary = format!("{applied} of {} applied", text::count(guards.len(), "guard"));
        let outcome = if applied == 0 && findings.is_empty() {
            Outcome::new(Status::Skipped).reason("no_guard_applies")
        } else {
            Outcome::of(findings)
        };
        Ok(Outcome { notes, data: json!({ "guards": guards }), ..outcome }.summary(summary))
    }
}

impl Options {
    fn is_selected(&self, rule: Rule) -> bool {
        self.only.is_empty() || self.only.contains(&rule)
    }
}

fn asked_in_vain(rule: Rule, why: &str) -> Finding {
    Finding::error("nothing-checked", format!("`only` names `{rule}`, but {why}"))
        .remedy("remove it from `only`")
}
