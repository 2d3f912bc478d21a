use super::on_a_branch;
use crate::support::{Project, Ran};

/// As in "FAIL 35: 40 a, 25 b".
fn judgement(ran: &Ran) -> String {
    let report = ran.json();
    let deductions = report["deductions"].as_array().unwrap().iter();
    let deductions: Vec<_> = deductions
        .map(|made| format!("{} {}", made["points"], made["stage"].as_str().unwrap_or("-")))
        .collect();
    format!("{} {}: {}", report["verdict"].as_str().unwrap(), report["score"], deductions.join(", "))
}

#[test]
fn a_change_scores_80_then_95_with_a_test_then_100_away_from_sensitive_files() {
    let project = on_a_branch("{ name = 'test', run = 'true' },");
    let judge = || judgement(&project.gate("run --json").exits(0));
    project.write("src/auth/login.js", "1").write("src/auth/logout.js", "1");
    assert_eq!(judge(), "REVIEW_REQUIRED 80: 15 changes, 5 changes");
    project.gate("run --fail-on-review").exits(3);
    project.write("src/login.test.js", "1");
    assert_eq!(judge(), "REVIEW_REQUIRED 95: 5 changes");
    project.sh("mv src/auth src/greeting");
    assert_eq!(judge(), "PASS 100: ");
}

#[test]
fn a_failed_stage_costs_40_once_and_each_required_stage_that_it_stopped_costs_25() {
    let project = Project::new(
        "stage = [
            { name = 'a', each = 'p/*', run = 'false', keep_going = true },
            { name = 'b', run = 'true' },
            { name = 'c', run = 'true', optional = true },
            { name = 'd', run = 'true', skip = 'needs a licence server' },
        ]",
    );
    project.write("p/1/f", "").write("p/2/f", "");
    assert_eq!(judgement(&project.gate("run --json").exits(1)), "FAIL 35: 40 a, 25 b");
    assert_eq!(judgement(&project.gate("run --json --keep-going").exits(1)), "FAIL 60: 40 a");
}

#[test]
fn optional_failures_ask_for_review_even_when_the_score_reaches_zero() {
    let stages: String =
        (0..7).map(|n| format!("{{ name = 's{n}', run = 'false', optional = true }},")).collect();
    let ran = Project::new(&format!("stage = [{stages}]")).gate("run --json").exits(0);
    assert!(judgement(&ran).starts_with("REVIEW_REQUIRED 0: 15 s0, 15 s1,"), "{}", judgement(&ran));
}

#[test]
fn a_gate_with_no_commands_passes_with_80() {
    assert_eq!(judgement(&on_a_branch("").gate("run --json").exits(0)), "PASS 80: 20 -");
}

#[test]
fn any_other_warning_costs_5() {
    let project = Project::new("stage = [{ name = 'a', run = 'touch litter' }]");
    assert_eq!(judgement(&project.gate("run --json").exits(0)), "REVIEW_REQUIRED 95: 5 -");
}

#[test]
fn a_narrowed_run_says_so_in_every_format() {
    let project = Project::new("stage = [{ name = 'a', run = 'true' }, { name = 'b', run = 'false' }]");
    project.gate("run a").exits(0).says("PASS (narrowed to a)");
    project.gate("report").says("PASS (narrowed to a)");
    project.gate("report --format markdown").says("PASS (narrowed)").says("narrowed to `a`");
    project.gate("report --format junit").says(r#"name="gate.narrowed_by" value="a""#);
    project.gate("report --format sarif").says("narrowed to `a`");
}
