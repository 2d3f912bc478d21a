//! The run as JUnit XML: a suite for each stage, and a case for each task.

use super::{Evidence, ending, plain_lines, verdict_word};
use crate::model::{Status, TaskReport};
use crate::report::terminal::inert;

struct Case<'a> {
    suite: &'a str,
    name: &'a str,
    ms: u64,
    /// The element that says how it did not pass, and that element's message.
    fault: Option<(&'static str, String)>,
    details: String,
}

impl<'a> Case<'a> {
    fn of(task: &'a TaskReport) -> Self {
        let fault = match task.outcome.status {
            Status::Passed | Status::Cached => None,
            // A `failure` would fail the consumer's build, which the gate did not.
            Status::Failed | Status::TimedOut if task.optional => {
                Some(("skipped", format!("optional, and {}", ending(task))))
            }
            Status::Failed | Status::TimedOut => Some(("failure", ending(task))),
            Status::Cancelled | Status::Skipped | Status::NotRun => Some(("skipped", ending(task))),
        };
        let findings = task.outcome.findings.iter().map(|finding| format!("{finding}\n"));
        let details = findings.chain([task.output_tail.clone()]).collect();
        Self { suite: &task.stage, name: &task.label, ms: task.duration_ms, fault, details }
    }

    /// Keeps a run with no verdict from reading as all green.
    fn of_the_run(evidence: &Evidence<'_>) -> Option<Self> {
        let findings = evidence.report.findings.iter().map(ToString::to_string);
        let details = evidence.caveats().into_iter().chain(findings).collect::<Vec<_>>().join("\n");
        let no_verdict =
            evidence.report.no_verdict.as_ref().map(|cause| ("error", format!("no verdict: {cause}")));
        let fault = no_verdict.or(evidence.stale.map(|stale| ("skipped", stale.warning().to_owned())));
        (fault.is_some() || !evidence.report.findings.is_empty()).then_some(Self {
            suite: "gate run",
            name: "verdict",
            ms: 0,
            fault,
            details,
        })
    }

    fn xml(&self) -> String {
        let details = escaped(&plain_lines(&self.details));
        let output =
            if details.is_empty() { String::new() } else { format!("<system-out>{details}</system-out>") };
        let body = match &self.fault {
            None => output,
            Some(("skipped", why)) => format!(r#"<skipped message="{}"/>{output}"#, attribute(why)),
            Some((element, why)) => {
                format!(r#"<{element} message="{}">{details}</{element}>"#, attribute(why))
            }
        };
        let (suite, name, time) = (attribute(self.suite), attribute(self.name), seconds(self.ms));
        format!(r#"    <testcase classname="{suite}" name="{name}" time="{time}">{body}</testcase>"#)
    }
}

pub fn render(evidence: &Evidence<'_>) -> String {
    let report = evidence.report;
    let cases: Vec<_> = report.tasks.iter().map(Case::of).chain(Case::of_the_run(evidence)).collect();
    let properties = [
        ("verdict", verdict_word(report)),
        ("score", report.score.to_string()),
        ("narrowed_by", report.narrowed_by.join(" ")),
    ];
    let properties: String = properties
        .iter()
        .filter(|(_, value)| !value.is_empty())
        .map(|(name, value)| format!(r#"<property name="gate.{name}" value="{}"/>"#, attribute(value)))
        .collect();
    let mut lines = vec![
        r#"<?xml version="1.0" encoding="UTF-8"?>"#.to_owned(),
        format!(r#"<testsuites name="gate" {} time="{}">"#, counts(&cases), seconds(report.duration_ms)),
    ];
    for suite in cases.chunk_by(|a, b| a.suite == b.suite) {
        lines.push(format!(
            r#"  <testsuite name="{}" {} skipped="{}" time="{}" timestamp="{}">"#,
            attribute(suite[0].suite),
            counts(suite),
            count(suite, "skipped"),
            seconds(suite.iter().map(|case| case.ms).sum()),
            report.started_at.trim_end_matches('Z'),
        ));
        lines.push(format!("    <properties>{properties}</properties>"));
        lines.extend(suite.iter().map(Case::xml));
        lines.push("  </testsuite>".to_owned());
    }
    lines.join("\n") + "\n</testsuites>"
}

fn counts(cases: &[Case<'_>]) -> String {
    let (failures, errors) = (count(cases, "failure"), count(cases, "error"));
    format!(r#"tests="{}" failures="{failures}" errors="{errors}""#, cases.len())
}

fn count(cases: &[Case<'_>], element: &str) -> usize {
    cases.iter().filter(|case| case.fault.as_ref().is_some_and(|(its, _)| *its == element)).count()
}

fn seconds(ms: u64) -> String {
    format!("{}.{:03}", ms / 1000, ms % 1000)
}

fn attribute(text: &str) -> String {
    escaped(&inert(text))
}

/// Beside the control characters, which inert text lacks, XML forbids just these two.
fn escaped(inert: &str) -> String {
    quick_xml::escape::escape(inert).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
