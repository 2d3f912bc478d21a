//! `gate parity`, `uses = "parity"` and `gate::parity`.

mod classifying;
mod covering;
mod reading;
mod reporting;

use crate::support::Project;

const WORKFLOW: &str = ".github/workflows/ci.yml";

/// A gate whose one stage has these keys, and a workflow whose one job has these steps.
fn project(stage: &str, steps: &str) -> Project {
    let steps = steps.lines().map(|line| format!("      {line}\n")).collect::<String>();
    with_workflow(
        stage,
        &format!("on: push\njobs:\n  test:\n    runs-on: ubuntu-latest\n    steps:\n{steps}"),
    )
}

fn with_workflow(stage: &str, workflow: &str) -> Project {
    let project = Project::empty();
    project.write("gate.toml", format!("[[stage]]\nname = \"checks\"\n{stage}\n")).write(WORKFLOW, workflow);
    project
}

/// Each command that is not set-up, as "status: command".
#[track_caller]
fn checks(project: &Project) -> Vec<String> {
    let ran = project.gate("parity --json");
    let report = ran.json();
    ran.exits(i32::from(report["in_step"] != true));
    let rows = report["commands"].as_array().unwrap().iter().filter(|row| row["status"] != "setup");
    rows.map(|row| format!("{}: {}", row["status"].as_str().unwrap(), row["command"].as_str().unwrap()))
        .collect()
}

#[track_caller]
fn is_covered(project: &Project) -> bool {
    let checks = checks(project);
    assert!(!checks.is_empty());
    checks.iter().all(|check| check.starts_with("covered"))
}
