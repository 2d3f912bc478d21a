//! The run as SARIF 2.1.0, for code scanning and editors.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::{Value, json};

use super::{Evidence, Problem, explanation, in_worktree, plain_lines, problems};
use crate::model::Report;

pub fn render(evidence: &Evidence<'_>) -> impl Serialize {
    let report = evidence.report;
    let problems: Vec<_> = problems(report).collect();
    let rules: BTreeSet<_> = problems.iter().map(|problem| problem.finding.rule.as_str()).collect();
    let rules: Vec<_> = rules.into_iter().map(|rule| json!({ "id": rule })).collect();
    let caveats = evidence.caveats();
    let notifications: Vec<_> = caveats
        .iter()
        .map(|caveat| json!({ "level": "warning", "message": message(&plain_lines(caveat)) }))
        .collect();
    let mut log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": { "name": "gate", "version": env!("CARGO_PKG_VERSION"), "rules": rules } },
            "invocations": [{
                "executionSuccessful": report.verdict.is_some(),
                "startTimeUtc": report.started_at,
                "toolExecutionNotifications": notifications,
            }],
            "properties": { "verdict": report.verdict, "score": report.score, "stale": evidence.stale },
        }],
    });
    log["runs"][0]["results"] = problems.iter().map(|problem| result(problem, report)).collect();
    log
}

fn result(Problem { task, finding }: &Problem<'_>, report: &Report) -> Value {
    // GitHub refuses a result that has no location.
    let file = finding.file.clone().or_else(|| in_worktree(report, "gate.toml")).unwrap_or_default();
    let line = finding.file.as_ref().and(finding.line).unwrap_or(1).max(1);
    json!({
        "ruleId": finding.rule,
        "level": finding.severity,
        "message": message(&explanation(finding)),
        "locations": [{ "physicalLocation": {
            "artifactLocation": { "uri": uri(&file), "uriBaseId": "%SRCROOT%" },
            "region": { "startLine": line },
        }}],
        "properties": { "task": task.map(|task| &task.label) },
    })
}

/// In a SARIF message, brackets make links and braces make placeholders.
fn message(text: &str) -> Value {
    let text = text.replace('\\', r"\\").replace('[', r"\[").replace(']', r"\]");
    json!({ "text": text.replace('{', "{{").replace('}', "}}") })
}

fn uri(path: &str) -> String {
    let encoded: String = url::form_urlencoded::byte_serialize(path.as_bytes()).collect();
    encoded.replace('+', "%20").replace("%2F", "/")
}
