//! Whether a content has been shown to work, and if not, what the agent should do about it.

use std::fmt::Write;
use std::path::Path;
use std::time::UNIX_EPOCH;

use super::Policy;
use super::test_runs::{TestResult, Tested};
use crate::config::Accept;
use crate::model::{Class, Report, TaskReport, Verdict, text};
use crate::project::Site;
use crate::report::terminal::{inert, output_lines};
use crate::store::Store;
use crate::store::journal::Journal;
use crate::sys::clock;

pub enum Evidence {
    Passed,
    /// With what failed, and what to do.
    Failed(String),
    /// With what came close, if anything.
    Missing(Option<String>),
}

impl Evidence {
    /// The latest word on the content with that tree id: a failure voids every pass before it.
    pub fn on(content: &str, policy: &Policy, store: &Store, site: &Site) -> Self {
        let project = policy.project.as_ref();
        let is_fresh = |tested: &Tested| {
            clock::age(tested.at_ms).is_some_and(|age| project.is_none_or(|it| age <= it.config.max_age.0))
        };
        let mut words = Vec::new();
        let (mut near_miss, mut ends_in_receipt) = (None, false);
        if let Some(project) = project {
            let has_receipt = project.receipt(content).is_some();
            if has_receipt {
                words.push((
                    written_ms(&project.store.receipt_file(content, &project.config_id())),
                    Self::Passed,
                ));
            }
            let report = project.store.last_report().ok();
            match report.filter(|it| it.content.as_deref() == Some(content) && it.root == project.root) {
                Some(report) if report.verdict == Some(Verdict::Fail) => {
                    let failure = Self::Failed(failure(&report, &how_to_check(policy, site)));
                    words.push((written_ms(&project.store.report_file()), failure));
                }
                report => {
                    const VOID: &str = "The last run's receipt does not count here: it has expired, or was made \
                        under other variables that narrow checks, such as `SKIP`, or on another merge base.";
                    let left_one = report.as_ref().is_some_and(|report| report.receipt);
                    near_miss = if left_one && !has_receipt {
                        Some(VOID.to_owned())
                    } else {
                        report.as_ref().and_then(why_no_receipt)
                    };
                    ends_in_receipt = has_receipt && left_one;
                }
            }
        }
        if let Some(Tested { command, result, at_ms }) = Tested::on(store, content).filter(is_fresh) {
            let command = inert(&command);
            match (result, policy.options.accept) {
                (TestResult::Failed, _) => {
                    let check = how_to_check(policy, site);
                    words.push((
                        at_ms,
                        Self::Failed(format!("`{command}` failed on this content. Fix that, then {check}.")),
                    ));
                }
                (TestResult::Passed, Accept::Tests) => words.push((at_ms, Self::Passed)),
                (TestResult::Unproven(why), Accept::Tests) => {
                    near_miss = Some(format!("`{command}` does not count, since {}.", inert(&why)));
                }
                (_, Accept::Receipt) => {
                    near_miss.get_or_insert_with(|| {
                        format!("`{command}` does not count: only the whole gate does.")
                    });
                }
            }
        }
        // A later run takes the place of a failed one's report, but not of its entry in the journal.
        let failed_since = |at_ms| Journal::of(store).last_failure_ms(&store.worktree, content) > Some(at_ms);
        match words.into_iter().max_by_key(|(at_ms, _)| *at_ms) {
            Some((at_ms, Self::Passed)) if project.is_some() && !ends_in_receipt && failed_since(at_ms) => {
                Self::Missing(Some(
                    "The gate has failed on this content since it last passed a check.".to_owned(),
                ))
            }
            Some((_, word)) => word,
            None => Self::Missing(near_miss),
        }
    }
}

/// Follows "then", and says exactly what to run.
pub fn how_to_check(policy: &Policy, site: &Site) -> String {
    const USUAL: [(&str, &str); 6] = [
        ("Cargo.toml", "cargo test"),
        ("go.mod", "go test ./..."),
        ("package.json", "npm test"),
        ("pyproject.toml", "pytest"),
        ("pom.xml", "mvn test"),
        ("Makefile", "make test"),
    ];
    let Some(project) = &policy.project else {
        let top = site.repo.as_ref().map_or(&site.dir, |repo| &repo.top);
        let usual = USUAL.iter().find(|(file, _)| site.dir.join(file).exists() || top.join(file).exists());
        let example = usual.map(|(_, command)| format!(", such as `{command}`,")).unwrap_or_default();
        return format!(
            "run the project's tests{example} in the foreground, with no pipe and nothing after them"
        );
    };
    let place = text::relative(&site.dir, &project.root);
    match (policy.test_command().map(inert), text::quoted(&text::dir_name(&place)).as_str()) {
        (None, _) => "run `gate run`".to_owned(),
        (Some(command), ".") => format!("run `{command}` or `gate run`"),
        (Some(command), place) => format!("run `cd {} && {command}` or `gate run`", inert(place)),
    }
}

/// What keeps a run that did not fail from being evidence.
pub fn why_no_receipt(report: &Report) -> Option<String> {
    let why = match (&report.no_verdict, report.findings.first(), &report.narrowed_by[..]) {
        (Some(cause), ..) => format!("gave no verdict: {cause}"),
        (_, Some(finding), _) => {
            let remedy = finding.remedy.as_ref().map(|remedy| format!(" ({remedy})")).unwrap_or_default();
            format!("left no receipt: {}{remedy}", finding.message)
        }
        (.., []) => return None,
        (.., arguments) => format!("was narrowed by `{}`, so it left no receipt", arguments.join(" ")),
    };
    Some(format!("The last run {}.", inert(&why)))
}

pub fn failure(report: &Report, check: &str) -> String {
    let is_blocked = |task: &&TaskReport| !task.optional && task.outcome.class == Some(Class::InfraBlocked);
    let blocked = report.tasks.iter().filter(|task| task.outcome.status.is_failure()).find(is_blocked);
    let Some(task) = blocked.or(report.first_failure()) else {
        return format!("The gate failed on this content; `gate report` says why. Fix that, then {check}.");
    };
    let reason = task.outcome.reason.as_ref().map(|reason| format!(" ({reason})")).unwrap_or_default();
    let mut said =
        format!("`{}` {}{reason} on this content. ", inert(&task.label), task.outcome.status.word());
    said += &match blocked {
        Some(_) => {
            "That is blocked infrastructure or a quarantine, not a fault in the code. Do not retry, and do \
            not work around it: report it to the user, and say that the work is not done yet, since it is not verified."
                .to_owned()
        }
        None => format!("Fix that, then {check}. `gate log` has the whole output."),
    };
    let findings = task.outcome.findings.iter().take(5).map(|finding| {
        inert(&format!(
            "{}{}",
            finding.place().map(|place| place + ": ").unwrap_or_default(),
            finding.message
        ))
    });
    let output: Vec<_> = output_lines(&task.output_tail).collect();
    for line in findings.chain(output[output.len().saturating_sub(15)..].iter().cloned()) {
        _ = write!(said, "\n> {}", &line[..line.floor_char_boundary(300)]);
    }
    said
}

fn written_ms(file: &Path) -> u64 {
    let written = file.metadata().and_then(|file| file.modified()).unwrap_or(UNIX_EPOCH);
    clock::millis(written.duration_since(UNIX_EPOCH).unwrap_or_default())
}
