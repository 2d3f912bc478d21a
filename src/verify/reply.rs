//! What authors, reviewers and repairers say back.

use std::collections::HashSet;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Deserializer, Value};

use crate::model::{Finding, Severity};

/// The rule of what a reviewer or a person found, which gate cannot check for itself.
pub const REVIEW: &str = "review";
/// Marks a saved finding as gate's own, which the next verification finds again if it still holds.
const RECHECKED: &str = "rechecked";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Pass,
    FixNeeded,
    Reject,
}

#[derive(Debug, Deserialize)]
pub struct Review {
    pub verdict: Verdict,
    /// A list, or one finding.
    #[serde(default)]
    findings: Value,
}

impl Review {
    /// The verdict with which `output` ends, or why there is none. One in the middle may be a quotation.
    pub fn read(output: &str) -> Result<Self, String> {
        let (objects, is_at_end) = objects(output);
        let Some((last, earlier)) = objects.split_last().filter(|_| is_at_end) else {
            return Err("its output does not end with a JSON object".to_owned());
        };
        let Self { verdict, findings } = serde_json::from_str(last).map_err(|error| error.to_string())?;
        let earlier = earlier.iter().filter_map(|object| serde_json::from_str::<Value>(object).ok());
        let earlier: Vec<_> = earlier.filter(|object| object.get("verdict").is_some()).collect();
        if earlier.iter().any(|other| Verdict::deserialize(&other["verdict"]).ok() != Some(verdict)) {
            return Err("it printed verdicts that disagree".to_owned());
        }
        let (all, mut seen) =
            (earlier.iter().map(|other| &other["findings"]).chain([&findings]), HashSet::new());
        Ok(Self {
            verdict,
            findings: all.flat_map(items).filter(|item| seen.insert(*item)).cloned().collect(),
        })
    }

    /// They are errors unless the verdict is a pass, and then there is at least one.
    pub fn findings(&self) -> Vec<Finding> {
        let severity = if self.verdict == Verdict::Pass { Severity::Warning } else { Severity::Error };
        let finding =
            |item: &Value| Finding { rule: REVIEW.to_owned(), severity, ..Remark(item.clone()).finding() };
        let findings: Vec<_> = items(&self.findings).iter().map(finding).collect();
        if findings.is_empty() && self.verdict != Verdict::Pass {
            return vec![Finding::error(REVIEW, "the reviewer did not pass it, and gave no reason")];
        }
        findings
    }
}

fn items(findings: &Value) -> &[Value] {
    match findings {
        Value::Null => &[],
        Value::Array(items) => items,
        one => std::slice::from_ref(one),
    }
}

/// The reason, if an author's or a repairer's `output` says that it is blocked.
pub fn blockage(output: &str) -> Option<String> {
    let said =
        objects(output).0.into_iter().rev().filter_map(|object| serde_json::from_str::<Value>(object).ok());
    let last = said.into_iter().find(|object| object["status"].is_string())?;
    let is_blocked = last["status"].as_str()?.eq_ignore_ascii_case("blocked");
    is_blocked.then(|| last["reason"].as_str().unwrap_or("it gave no reason").to_owned())
}

/// The JSON objects that start a line of `output`, and whether no more than a code fence follows the last.
fn objects(output: &str) -> (Vec<&str>, bool) {
    let (mut objects, mut is_at_end, mut rest) =
        (Vec::new(), false, output.trim_start_matches('\u{feff}').trim_start());
    while !rest.is_empty() {
        let object =
            rest.starts_with('{').then(|| Deserializer::from_str(rest).into_iter::<&RawValue>().next());
        let read = match object.flatten() {
            Some(Ok(object)) => {
                objects.push(object.get());
                is_at_end = true;
                object.get().len()
            }
            // What is inside a broken object is not an object of its own.
            broken => {
                let before =
                    |error: serde_json::Error| error.line().saturating_sub(usize::from(!error.is_eof()));
                let lines = broken.and_then(Result::err).map_or(1, before).max(1);
                let skipped = rest.split_inclusive('\n').take(lines).map(str::len).sum();
                is_at_end &= rest[..skipped].trim() == "```";
                skipped
            }
        };
        rest = rest[read..].trim_start();
    }
    (objects, is_at_end)
}

/// A finding as others write it: text, or a table. No shape is refused, so that none is dropped.
#[derive(Debug, Deserialize)]
pub struct Remark(Value);

impl Remark {
    /// `finding` as a units file holds it.
    pub fn table(finding: &Finding) -> Result<toml::Table, toml::ser::Error> {
        let mut table = toml::Table::try_from(finding)?;
        table.extend((finding.rule != REVIEW).then(|| (RECHECKED.to_owned(), true.into())));
        Ok(table)
    }

    pub fn finding(&self) -> Finding {
        let text = |keys: &[&str]| keys.iter().find_map(|key| self.0[key].as_str()).map(str::to_owned);
        let message = self.0.as_str().map(str::to_owned).or_else(|| text(&["message", "text", "problem"]));
        let rule = text(&["rule"]).filter(|_| self.0[RECHECKED] == true).unwrap_or_else(|| REVIEW.to_owned());
        Finding {
            file: text(&["file", "where"]),
            line: self.0["line"].as_u64().and_then(|line| line.try_into().ok()),
            remedy: text(&["remedy", "fix"]),
            ..Finding::error(&rule, message.unwrap_or_else(|| self.0.to_string()))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PASS: &str = r#"{"verdict": "pass"}"#;

    #[test]
    fn a_verdict_may_follow_prose_and_stand_in_a_fence() {
        let outputs = [
            PASS.to_owned(),
            format!("\u{feff}{PASS}\r\n"),
            format!("I read it.\n{{ not JSON\n```json\n{PASS}\n```\n"),
            "{\n  \"verdict\": \"pass\",\n  \"findings\": [\n    {\"text\": \"a\"}\n  ]\n}".to_owned(),
        ];
        for output in outputs {
            assert_eq!(Review::read(&output).unwrap().verdict, Verdict::Pass, "in {output}");
        }
    }

    #[test]
    fn verdicts_that_agree_lose_no_finding() {
        let output =
            r#"{"verdict": "reject", "findings": "a"} {"verdict": "reject", "findings": ["b", "a"]}"#;
        let findings = Review::read(output).unwrap().findings();
        assert_eq!(findings.iter().map(|finding| &finding.message).collect::<Vec<_>>(), ["a", "b"]);
    }

    #[test]
    fn a_doubtful_verdict_is_none() {
        let outputs = [
            String::new(),
            "pass".to_owned(),
            r#"{"verdict": "approved"}"#.to_owned(),
            r#"{"verdict": null}"#.to_owned(),
            r#"{"verdict": "reject", "verdict": "pass"}"#.to_owned(),
            format!("I was to print\n{PASS}\nbut could not read the change."),
            format!("{{\"verdict\": \"reject\"}}\n{PASS}"),
            format!("{{\"verdict\": \"reject\", \"findings\": [\n{PASS}"),
            format!("{{\"verdict\": \"reject\", \"findings\": [\n{PASS}\n"),
            format!("{{\"verdict\": \"reject\", \"findings\": \"it leaks\"}}\n{PASS}"),
            format!("{{\"verdict\": \"FAIL\"}}\n{PASS}"),
            format!("{{\"result\": {PASS}}}"),
        ];
        for output in outputs {
            assert!(Review::read(&output).is_err(), "in {output}");
        }
    }
}
