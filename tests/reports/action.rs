//! The step of `action.yml`, run as the runner runs it.

use super::on_a_branch;
use crate::support::{Project, Ran};

const ACTION: &str = include_str!("../../action.yml");
const STAGES: &str = "{ name = 'a', run = 'echo a >>$OUT/ran' }, { name = 'b', run = 'echo b >>$OUT/ran' },";

/// Runs the step's `run`, with its `env` filled in from `inputs`.
fn step(project: &Project, inputs: &[(&str, &str)]) -> Ran {
    let mut project = project
        .env("GITHUB_ACTIONS", "true")
        .env("GITHUB_ACTION_PATH", env!("CARGO_MANIFEST_DIR"))
        .env("GITHUB_WORKSPACE", project.dir.display().to_string());
    for (input, value) in inputs {
        let expression = format!(": ${{{{ inputs.{input} }}}}");
        let variable = ACTION.lines().find_map(|line| line.trim().strip_suffix(&expression)).unwrap();
        project = project.env(variable, *value);
    }
    project.try_sh(ACTION.lines().find_map(|line| line.trim().strip_prefix("run: ")).unwrap())
}

#[test]
fn by_default_it_runs_the_whole_gate() {
    let project = on_a_branch(STAGES);
    step(&project, &[]).exits(0).says("PASS:").says("receipt kept");
    assert_eq!(project.out("ran"), "a\nb\n");
}

#[test]
fn each_input_reaches_gate() {
    let project = on_a_branch(STAGES);
    project.write("sub dir/other.toml", "stage = [{ name = 'other', run = 'false' }]").write("a.js", "1");
    step(&project, &[("stages", "b,\nchanges")]).exits(0).says("narrowed to b changes");
    step(&project, &[("fail-on-review", "true")]).exits(3);
    step(&project, &[("base", "nowhere")]).says("nowhere").never_says("PASS");
    step(&project, &[("working-directory", "sub dir"), ("config", "other.toml")])
        .exits(1)
        .says("failed other");
    step(&project, &[("working-directory", "sub dir")]).exits(0).says("passed a");
}

#[test]
fn inputs_are_never_code_flags_or_globs() {
    let project = on_a_branch(STAGES);
    project.write("a", "");
    for stages in ["$(touch${IFS}$OUT/ran)", "--dry-run", "?"] {
        step(&project, &[("stages", stages)]).exits(2).says("there is no stage");
    }
    step(&project, &[("fail-on-review", "yes")]).exits(2).says("must be true or false");
    assert!(!project.sandbox.join("out/ran").exists());
}

#[test]
fn it_refuses_pull_request_target() {
    let project = on_a_branch(STAGES).env("GITHUB_EVENT_NAME", "pull_request_target");
    step(&project, &[]).exits(2).says("::error").says("Use pull_request");
    assert_eq!(project.out("ran"), "");
}

#[test]
fn it_refuses_paths_that_leave_the_workspace() {
    let project = on_a_branch(STAGES);
    project.sh("cp -R . ../project-next-door && ln -s ../project-next-door link
                mkdir sub && ln -s ../../project-next-door/gate.toml sub/gate.toml");
    let absolute = project.sandbox.join("project-next-door").display().to_string();
    for input in [
        ("working-directory", "../project-next-door"),
        ("working-directory", &absolute),
        ("working-directory", "link"),
        ("working-directory", "missing"),
        ("working-directory", "sub"),
        ("config", "../project-next-door/gate.toml"),
        ("config", "link/gate.toml"),
        ("config", "sub/gate.toml"),
    ] {
        step(&project, &[input]).exits(2).says("inside the workspace");
    }
    assert_eq!(project.out("ran"), "");
}

/// `scripts/check-install` proves the install itself, which takes minutes.
#[test]
fn without_gate_on_the_path_it_asks_cargo_for_the_actions_own_source() {
    let project = on_a_branch(STAGES);
    let out = project.sandbox.join("out");
    project.sh(r#"mkdir $OUT/bin; for tool in bash git realpath dirname mkdir ln ps; do ln -s "$(command -v $tool)" $OUT/bin; done"#);
    let runner = project
        .env("PATH", out.join("bin").display().to_string())
        .env("RUNNER_TEMP", out.display().to_string())
        .env("GITHUB_PATH", out.join("path").display().to_string());
    step(&runner, &[]).exits(2).says("Neither gate nor cargo");

    let gate = crate::support::GATE;
    let cargo = format!("#!/bin/sh\necho \"$PWD $*\" >$OUT/cargo; mkdir -p $6/bin; ln -s '{gate}' $6/bin");
    project.script(out.join("bin/cargo"), &cargo);
    step(&runner, &[]).exits(0).says("PASS");
    let (source, root) = (env!("CARGO_MANIFEST_DIR"), out.join("gate").display().to_string());
    assert_eq!(project.out("cargo"), format!("{source} install --locked --path . --root {root}\n"));
    assert_eq!(project.out("path"), format!("{root}/bin\n"));
}
