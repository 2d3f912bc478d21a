use super::{judge, lcov, lines, project, report};
use crate::support::{Project, stage};

#[test]
fn several_reports_merge_whatever_they_call_a_file() {
    let project = project("lines = 75");
    project.write("src/a.js", "");
    report(&project, "unit", &lcov("src/a.js", "++--"));
    let ran = judge(&project, &lcov(&format!("{}/src/a.js", project.dir.display()), "-++-"));
    assert_eq!(lines(&ran.exits(0)), ["src/a.js 3/4"]);
}

#[test]
fn every_named_report_must_be_there() {
    let project = project("report = ['coverage/report', 'coverage/e2e/*.info'], lines = 1");
    judge(&project, &lcov("a.js", "+")).exits(1).says("`coverage/e2e/*.info` is missing");
}

#[test]
fn an_empty_report_fails() {
    let project = project("lines = 0");
    for empty in ["", "TN:\n", "{}", "mode: set\n", "<coverage/>", "SF:a.js\nend_of_record\n"] {
        judge(&project, empty).exits(1).says("report is empty");
    }
}

#[test]
fn a_malformed_report_is_named_with_its_line() {
    let ran = judge(&project("lines = 0"), "SF:a.js\nDA:1,1\nDA:two,1\nend_of_record\n");
    assert_eq!(ran.exits(1).findings(), ["coverage-report coverage/report:3"]);
}

#[test]
fn a_report_from_an_earlier_run_fails() {
    let project = project("lines = 1");
    judge(&project, &lcov("a.js", "+")).exits(0);
    project.sh(r#"mv "$OUT/report" "$OUT/other""#);
    let ran = project.gate("run --json").exits(1).says("not written in this run");
    assert_eq!(ran.findings(), ["coverage-report coverage/report"]);
}

#[test]
fn an_earlier_stage_may_write_the_report() {
    let project = Project::new(
        "[[stage]]\nname = 'test'\nrun = 'cp sample lcov.info'\n\
         [[stage]]\nname = 'coverage'\nuses = 'coverage'\nwith = { report = 'lcov.info', lines = 100 }",
    );
    project.write(".gitignore", "lcov.info").write("sample", lcov("a.js", "+")).gate("run").exits(0);
    project.gate("run coverage").exits(1).says("not written in this run");
}

#[test]
fn a_cached_stage_runs_again_where_its_report_is_not() {
    for outputs in ["", "outputs = []"] {
        let test = stage("test", "cp $OUT/report report", &format!("cache = true\n{outputs}"));
        let check = "[[stage]]\nname = 'check'\nuses = 'coverage'\nwith = { report = 'report', lines = 50 }";
        let project = Project::new(&(test + check));
        project.write(".gitignore", "report").write("a.js", "").commit("Add the gate");
        assert_eq!(judge(&project, &lcov("a.js", "+")).statuses(), "test=passed, check=passed");
        assert_eq!(project.gate("run --json").statuses(), "test=cached, check=passed");
        project.sh("rm report");
        assert_eq!(project.gate("run test --json").statuses(), "test=passed");
        assert_eq!(project.worktree("other").gate("run --json").statuses(), "test=passed, check=passed");
    }
}

#[test]
fn a_report_is_not_laid_to_a_stage_that_ran_beside_its_writer() {
    let lint = stage("lint", "touch $OUT/began; until test -e report; do sleep 0.01; done", "cache = true");
    let write = "until test -e $OUT/began; do sleep 0.01; done; cp $OUT/report report";
    let check =
        stage("check", write, "needs = []\nuses = 'coverage'\nwith = { report = 'report', lines = 50 }");
    let project = Project::new(&format!("jobs = 2\n{lint}{check}"));
    project.write(".gitignore", "report");
    assert_eq!(judge(&project, &lcov("a.js", "+")).statuses(), "lint=passed, check=passed");
    project.sh("rm report");
    assert_eq!(project.gate("run --json").statuses(), "lint=cached, check=passed");
}
