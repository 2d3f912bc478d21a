//! `gate init`.

mod from_ci;
mod stock;

use crate::support::Project;

/// Runs `gate init`, and gives the stages that it wrote.
#[track_caller]
fn init(project: &Project) -> Vec<toml::Value> {
    project.gate("init").exits(0);
    project.read("gate.toml").parse::<toml::Table>().unwrap()["stage"].as_array().unwrap().clone()
}

/// Each command of the gate, after its stage's `dir` or `each` if there is one.
fn commands(stages: &[toml::Value]) -> Vec<String> {
    let listed = |value: &toml::Value| match value.as_array() {
        Some(items) => items.iter().map(|item| item.as_str().unwrap().to_owned()).collect(),
        None => vec![value.as_str().unwrap().to_owned()],
    };
    let of_stage = |stage: &toml::Value| {
        let place =
            stage.get("dir").or(stage.get("each")).map(|it| listed(it).join(" ") + ": ").unwrap_or_default();
        stage
            .get("run")
            .map(listed)
            .unwrap_or_default()
            .into_iter()
            .map(move |command| format!("{place}{command}"))
    };
    stages.iter().filter(|stage| stage.get("manual").is_none()).flat_map(of_stage).collect()
}

fn names(stages: &[toml::Value]) -> Vec<&str> {
    stages.iter().map(|stage| stage["name"].as_str().unwrap()).collect()
}

fn with_makefile(project: Project) -> Project {
    project.write("Makefile", "test:\n\ttouch $(OUT)/ran\n");
    project
}

#[test]
fn it_refuses_to_overwrite_and_a_dry_run_writes_nothing() {
    let project = with_makefile(Project::empty());
    project.write("gate.toml", "mine").gate("init").exits(2).says("--force");
    let printed = project.gate("init --dry-run").exits(0).stdout;
    assert_eq!(project.read("gate.toml"), "mine");
    project.gate("init --force").exits(0).says("Next:").says("gate run");
    assert_eq!(project.read("gate.toml"), printed);
}

#[test]
fn it_runs_none_of_the_projects_commands() {
    let project = Project::empty();
    project
        .write("package.json", r#"{"scripts": {"test": "echo > $OUT/ran", "build": "tsc"}}"#)
        .write("tsconfig.json", "{}")
        .write("a.ts", "");
    project.script("node_modules/.bin/tsc", "#!/bin/sh\necho > $OUT/ran\n");
    init(&project);
    assert_eq!(project.out("ran"), "");
}

#[test]
fn dco_is_on_only_where_the_project_signs_off() {
    let (signing, other) = (with_makefile(Project::empty()), with_makefile(Project::empty()));
    signing.commit("Start");
    other.sh("git add -A && git commit -qm Start");
    assert!(names(&init(&signing)).contains(&"dco"));
    assert!(!names(&init(&other)).contains(&"dco"));
}

#[test]
fn a_built_in_that_would_fail_is_left_commented_with_its_count() {
    let project = Project::empty();
    project
        .write(
            ".github/workflows/ci.yml",
            "on: push\njobs: {a: {runs-on: ubuntu-latest, steps: [run: test -d .git]}}",
        )
        .commit("Start");
    assert!(!names(&init(&project)).contains(&"guards"));
    assert!(
        project
            .read("gate.toml")
            .contains("Off: 1 finding today (job-timeouts).\n# [[stage]]\n# name = \"guards\"")
    );
    project.gate("run").exits(0).says("PASS");
}

#[test]
fn from_a_subdirectory_it_writes_at_the_top() {
    let project = with_makefile(Project::empty());
    project.write("src/a.c", "").at("src").gate("init").exits(0).says("../gate.toml");
}
