use super::{checks, project};
use crate::support::Project;

#[test]
fn the_stage_and_the_exemption_that_a_finding_prints_can_be_pasted() {
    let project = project("run = 'true'", "- run: lint --rule 'a \"b\"'\n  working-directory: web");
    let remedy =
        project.gate("parity --json").exits(1).json()["findings"][0]["remedy"].as_str().unwrap().to_owned();
    let (stage, exemption) = remedy.split_once('\n').unwrap().1.split_once("or exempt it:\n").unwrap();
    let gate = project.read("gate.toml");
    project.write("gate.toml", format!("{gate}{stage}")).gate("parity").exits(0).says("1 check covered");
    project.write("gate.toml", format!("{gate}{exemption}")).gate("parity").exits(2).says("needs a `reason`");
    let exemption = exemption.replace("reason = \"\"", "reason = \"too slow\"");
    project.write("gate.toml", format!("{gate}{exemption}")).gate("parity").exits(0).says("too slow");
}

#[test]
fn every_key_of_an_exemption_must_match_and_one_that_matches_nothing_fails() {
    let exempt = |keys: &str| {
        project(
            &format!("run = 'true'\n[[parity.exempt]]\nreason = 'needs the grid'\n{keys}"),
            "- run: npx playwright test",
        )
    };
    assert_eq!(
        checks(&exempt("job = 'test'\ncommand = 'npx playwright *'")),
        ["exempt: npx playwright test"]
    );
    exempt("job = 'other'\ncommand = 'npx playwright *'")
        .gate("parity")
        .exits(1)
        .says("[missing]")
        .says("gate.toml:4");
    exempt("command = ['npx *', 'gone']")
        .gate("parity")
        .exits(1)
        .says("the exemption for `gone` matches nothing");
    exempt("command = '*'").gate("parity").exits(2).says("would exempt everything");
}

#[test]
fn a_stage_that_no_workflow_runs_is_a_warning_unless_it_is_local() {
    let stages = "run = 'mypy'\n[[stage]]\nname = 'extra'\nrun = 'pylint'";
    project(stages, "- run: mypy")
        .gate("parity")
        .exits(0)
        .says("the stage `extra` runs `pylint`, which no workflow does");
    project(&format!("{stages}\nlocal = true"), "- run: mypy").gate("parity").exits(0).never_says("warning");
}

#[test]
fn with_no_check_in_ci_there_is_nothing_to_be_in_step_with() {
    Project::new("[[stage]]\nname = 'a'\nrun = 'mypy'")
        .gate("parity")
        .exits(1)
        .says("there are no workflows");
    project("run = 'mypy'", "- run: npm ci").gate("parity").exits(1).says("no workflow runs a check");
}

#[test]
fn the_stage_and_the_library_function_agree_with_the_command() {
    let stages = "uses = 'parity'\n[[stage]]\nname = 'ls'\nrun = 'test -d .github'";
    let (good, bad) =
        (project(stages, "- run: test -d .github"), project(stages, "- run: test -d .github\n- run: mypy"));
    good.gate("run").exits(0).says("1 check covered");
    assert_eq!(bad.gate("run --json").exits(1).findings(), ["missing .github/workflows/ci.yml:7"]);
    assert_eq!(gate::parity(&good.dir), Ok(()));
    let failure = ".github/workflows/ci.yml:7: the job `test` runs `mypy`, and the gate does not";
    assert_eq!(gate::parity(&bad.dir), Err(vec![failure.to_owned()]));
}

#[test]
fn an_exemption_may_name_the_stage_that_stands_in() {
    let exempt = "run = 'mypy'\n[[parity.exempt]]\njob = 'test'\nreason = 'it only runs mypy'\nstage =";
    let named = |stage: &str| project(&format!("{exempt} '{stage}'"), "- run: node all.js").gate("parity");
    named("checks").exits(0).never_says("warning");
    named("gone").exits(1).says("the stage `gone`");
}
