//! `uses = "guards"`.

mod action_pins;
mod dep_lockstep;
mod format_coverage;
mod local_only;
mod no_test_retries;
mod skills;
mod typecheck_coverage;

use crate::support::{Project, Ran};

const CI: &str = ".github/workflows/ci.yml";

/// A project whose stage `guards` runs `rule` alone. `more` is further keys, and then further stages.
fn guarded(rule: &str, more: &str, files: &[(&str, &str)]) -> Project {
    let project = Project::empty();
    project.write(
        "gate.toml",
        format!("[[stage]]\nname = 'guards'\nuses = 'guards'\nwith.only = '{rule}'\n{more}"),
    );
    for (path, content) in files {
        project.write(path, content);
    }
    project
}

fn stage(name: &str, run: &str) -> String {
    format!("\n[[stage]]\nname = '{name}'\nrun = '''{run}'''\n")
}

fn run(project: &Project) -> Ran {
    project.gate("run guards --json")
}

/// The places of the findings, all of which must be of `rule`.
#[track_caller]
fn places(project: &Project, rule: &str) -> Vec<String> {
    let ran = run(project);
    let findings = ran.findings();
    let place =
        |it: &String| it.strip_prefix(rule).unwrap_or_else(|| panic!("{}", ran.text())).trim().to_owned();
    let places: Vec<_> = findings.iter().map(place).collect();
    ran.exits(i32::from(!places.is_empty()));
    places
}

/// Holds the findings to the lines of `files` that say `BAD`.
#[track_caller]
fn finds_the_marked_lines(rule: &str, more: &str, files: &[(&str, &str)]) -> Project {
    let marked = files.iter().flat_map(|(path, text)| {
        text.lines()
            .zip(1..)
            .filter(|(line, _)| line.contains("BAD"))
            .map(move |(_, at)| format!("{path}:{at}"))
    });
    let project = guarded(rule, more, files);
    let (mut expected, mut found) = (marked.collect::<Vec<_>>(), places(&project, rule));
    expected.sort();
    found.sort();
    assert_eq!(found, expected, "{}", run(&project).text());
    project
}

const ALL: &str = "[[stage]]\nname = 'guards'\nuses = 'guards'\n";
const SOUND: &str = "on: push\njobs:\n  a:\n    timeout-minutes: 5\n    steps: [run: make]\n";

#[test]
fn the_report_says_which_guards_did_not_apply_and_which_are_off() {
    let project = Project::new(&format!("{ALL}with.off.action-pins = 'pinned by a bot'"));
    project.write(CI, SOUND);
    project
        .gate("run")
        .exits(0)
        .says("1 of 8 guards applied")
        .says("there are no skills")
        .says("pinned by a bot");
    let guards = run(&project).task("guards")["data"]["guards"].clone();
    let statuses: Vec<_> = guards.as_array().unwrap().iter().map(|guard| &guard["status"]).take(3).collect();
    assert_eq!(statuses, ["off", "passed", "not_applicable"]);
}

#[test]
fn a_stage_in_which_no_guard_applies_is_skipped_and_is_no_pass_by_itself() {
    let ran = Project::new(ALL).gate("run --json").exits(0).says("REVIEW_REQUIRED");
    assert_eq!(ran.task("guards")["status"], "skipped");
    let project = Project::new(&(ALL.to_owned() + &stage("other", "true")));
    project.gate("run").exits(0).says("PASS").says("there are no workflows");
}

#[test]
fn a_guard_that_is_asked_for_by_name_must_apply() {
    let project = Project::new(&format!("{ALL}with.only = ['job-timeouts', 'skills']"));
    project.write(CI, SOUND).gate("run").exits(1).says("`only` names `skills`, but there are no skills");
}

#[test]
fn bad_options_are_refused_before_anything_runs() {
    for (with, said) in [
        ("only = 'action-pin'", "did you mean `action-pins`"),
        ("only = []", "names no guard"),
        ("off.skills = ' '", "say why `skills` is off"),
        ("off.skill = 'a reason'", "did you mean `skills`"),
        ("skills.eval_case = 1", "did you mean `eval_cases`"),
    ] {
        Project::new(&format!("{ALL}with.{with}")).gate("run").exits(2).says(said);
    }
}

#[test]
fn a_malformed_workflow_is_one_finding_at_its_line() {
    let project = Project::new(ALL);
    project.write(CI, "on: push\njobs:\n  a: b: c\n");
    assert_eq!(run(&project).exits(1).findings(), [format!("unreadable {CI}:3")]);
    project.write(CI, b"on: \xff");
    run(&project).exits(1).says("not valid UTF-8");
    project.write(CI, "#".repeat(9 << 20));
    run(&project).exits(1).says("over the limit of 8 MiB");
}

#[test]
fn a_workflow_with_a_bom_and_crlf_reads_like_a_clean_one() {
    let project = Project::new(ALL);
    project.write(CI, format!("\u{feff}{SOUND}  b:\n    steps: [run: make]\n").replace('\n', "\r\n"));
    assert_eq!(run(&project).findings(), [format!("job-timeouts {CI}:6")]);
}

#[test]
fn workflows_are_found_from_a_gate_below_the_top() {
    let project = Project::empty();
    project.write("app/gate.toml", ALL).write(CI, SOUND.replace('5', "0"));
    assert_eq!(run(&project.at("app")).findings(), [format!("job-timeouts ../{CI}:4")]);
}

#[test]
fn every_job_with_steps_needs_a_real_timeout() {
    let workflow = "on: push
jobs:
  number: { timeout-minutes: 10, steps: [run: a] }
  computed: { timeout-minutes: '${{ matrix.limit }}', steps: [run: a] }
  call: { uses: org/repo/.github/workflows/x.yml@v1 }
  none: { steps: [{ run: a, timeout-minutes: 1 }] } # BAD
  text: { timeout-minutes: '10', steps: [run: a] } # BAD
  zero: { timeout-minutes: 0, steps: [run: a] } # BAD
";
    finds_the_marked_lines("job-timeouts", "", &[(CI, workflow)]);
}

#[test]
fn a_check_that_the_gate_lacks_altogether_is_one_finding() {
    let project = Project::new(ALL);
    project.write("tsconfig.json", "{}").write(".prettierrc", "{}").sh("touch a.ts b.ts c.ts d.ts e.ts f.ts");
    let ran = run(&project).exits(1).says("or 5 others");
    assert_eq!(ran.findings(), ["format-coverage a.ts", "typecheck-coverage a.ts"]);
}
