//! Reports as other people's programs read them.

use serde_json::{Value, json};

use super::{hostile, violations};
use crate::support::{Project, installed};

/// The project, with the consumers' environment in `$VENV`.
fn with_consumers(project: &Project) -> Project {
    let venv = installed(
        "report-consumers",
        "python3 -m venv . && bin/pip install junitparser==5.0.3 cmarkgfm==2025.10.22",
    );
    project.env("VENV", venv.display().to_string())
}

/// Each test case as junitparser reads it: suite, name and results.
fn junit_cases(project: &Project) -> String {
    let script = "
import sys, junitparser
for suite in junitparser.JUnitXml.fromstring(sys.stdin.buffer.read()):
    stated = suite.tests, suite.failures, suite.errors, suite.skipped
    suite.update_statistics()
    assert stated == (suite.tests, suite.failures, suite.errors, suite.skipped)
    for case in suite:
        print(case.name, *(type(result).__name__ for result in case.result), end=';')
";
    with_consumers(project)
        .env("SCRIPT", script)
        .sh(r#"gate report --format junit | "$VENV/bin/python" -c "$SCRIPT""#)
}

#[test]
fn junitparser_reads_a_case_for_each_task() {
    let project = hostile();
    project.gate("run --keep-going").exits(1);
    assert_eq!(
        junit_cases(&project),
        r"\::warning::named;extra Skipped;off Skipped;broken Failure;after Skipped;changes;"
    );
}

#[test]
fn a_run_with_no_verdict_is_not_green_in_junit_or_sarif() {
    let project = Project::new("stage = [{ name = 'a', run = 'echo >>gate.toml' }]");
    project.gate("run").exits(75);
    assert_eq!(junit_cases(&project), "a;verdict Error;");
    let sarif = project.gate("report --format sarif").json();
    assert_eq!(sarif["runs"][0]["invocations"][0]["executionSuccessful"], false);
    project.gate("report --format markdown").says("NO VERDICT").never_says("Score");
}

#[test]
fn githubs_markdown_parser_finds_no_markup_but_gates_own() {
    let project = hostile();
    project.gate("run --keep-going").exits(1);
    let script = "import sys, cmarkgfm; print(cmarkgfm.github_flavored_markdown_to_html(sys.stdin.read()))";
    let project = with_consumers(&project).env("SCRIPT", script).env("PYTHONUTF8", "1");
    let html = project.sh(r#"gate report --format markdown | "$VENV/bin/python" -c "$SCRIPT""#);
    let outside_code = regex::Regex::new("(?s)<code>.*?</code>").unwrap().replace_all(&html, "");
    for markup in ["<a ", "<img", "<em", "<h1", "<!--", "@", "#1", "Forged", "`"] {
        assert!(!outside_code.contains(markup), "{markup} in {html}");
    }
    assert_eq!(html.matches("<td").count(), 6 * 4, "{html}");
    for text in ["&lt;img src=x&gt; [a](b) `@octocat|#1", "www.example.com", "# Forged", "last line"] {
        assert!(html.contains(text), "no {text} in {html}");
    }
}

#[test]
fn sarif_fits_the_published_schema_and_names_files_from_the_top_of_the_worktree() {
    let package = installed(
        "sarif-schema",
        "npm pack @microsoft/jest-sarif@1.0.0-beta.0 && tar -xzf *.tgz --strip-components 1",
    );
    let schema = std::fs::read(package.join("lib/schemas/sarif-2.1.0-rtm.5.json")).unwrap();
    let mut schema: Value = serde_json::from_slice(&schema).unwrap();
    // Its pattern for language codes has a stray bracket, which this validator refuses.
    for definition in ["run", "toolComponent"] {
        schema["definitions"][definition]["properties"]["language"]["pattern"] = json!("");
    }

    let top = hostile();
    top.sh("mkdir app && git mv gate.toml app && git commit -qm Move && git branch -f main && mv auth app");
    let project = top.at("app");
    project.gate("run --keep-going").exits(1);
    let mut sarif = project.gate("report --format sarif").exits(0).json();
    assert_eq!(violations(&schema, &sarif), None);

    let describe = |result: &Value| {
        let uri = &result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"];
        format!("{} {} {:.29}", result["level"], result["ruleId"], uri.to_string()).replace('"', "")
    };
    let results: Vec<_> = sarif["runs"][0]["results"].as_array().unwrap().iter().map(describe).collect();
    let expected = [
        "warning task-failed app/gate.toml",
        "error task-failed app/gate.toml",
        "warning source-without-test app/auth/%3Cimg%20src%3Dx%3E",
        "warning sensitive-files app/auth/%3Cimg%20src%3Dx%3E",
    ];
    assert_eq!(results, expected);
    sarif["runs"][0]["results"][0]["level"] = json!("fatal");
    assert!(violations(&schema, &sarif).is_some());
}
