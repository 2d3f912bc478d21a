use serde_json::json;

use super::{judge, lcov, project};
use crate::support::Project;

/// A branch off a base whose `a.js` has ten lines.
fn branch(floor: u8) -> Project {
    let project = project(&format!("changed_lines = {floor}"));
    project.sh("seq 10 >a.js");
    project.commit("Add the code").sh("git switch -qc work");
    project
}

#[test]
fn committed_edited_and_untracked_lines_count_and_old_ones_do_not() {
    let project = branch(60).env("GIT_DIFF_OPTS", "-u5");
    project.sh("seq 10 | sed '2s/$/x/' >a.js; git commit -qam Edit; seq 10 | sed '2s/$/x/;7,9s/$/x/' >a.js; seq 2 >new.js");
    let ran = judge(&project, &(lcov("a.js", "-+-----.+-") + &lcov("new.js", "+-"))).exits(0);
    assert_eq!(ran.task("coverage")["data"]["changed_lines"], json!([3, 5]));

    let ran = judge(&project, &(lcov("a.js", "++++++-.-+") + &lcov("new.js", "++"))).exits(0);
    assert!(ran.findings().is_empty());
    let ran = judge(&project, &(lcov("a.js", "++++++---+") + &lcov("new.js", "++"))).exits(1);
    assert_eq!(ran.says("50.0% (3/6)").says("7-9").findings(), ["coverage-changed-lines a.js:7"]);
}

#[test]
fn moving_a_file_changes_none_of_its_lines() {
    let project = branch(100);
    project.sh("git mv a.js 'b é.js'; echo 11 >>'b é.js'");
    let ran = judge(&project, &lcov("b é.js", "----------+")).exits(0);
    assert_eq!(ran.task("coverage")["data"]["changed_lines"], json!([1, 1]));
}

#[test]
fn a_file_that_git_will_not_compare_counts_whole() {
    let project = branch(100);
    project.write(".gitattributes", "a.js -diff\n").sh("echo 11 >>a.js");
    judge(&project, &lcov("a.js", "++++++++++-")).exits(1);
}

#[test]
fn changed_lines_that_cannot_be_judged_fail() {
    let project = branch(1);
    project.sh("echo 11 >>a.js");
    judge(&project, "SF:a.js\nLF:11\nLH:11\nend_of_record\n").exits(1).says("only totals");
    judge(&project, &lcov("unknown/a.js", "+")).exits(1).says("may or may not be this file");
}

#[test]
fn a_new_file_that_no_test_loads_is_no_plain_pass() {
    let project = branch(100);
    project.write("src/b.js", "b").write("src/new/c.tsx", "c").write("tool.config.js", "d");
    let ran = judge(&project, &lcov("src/b.js", "+")).exits(0).says("REVIEW_REQUIRED");
    assert_eq!(ran.findings(), ["coverage-changed-lines src/new/c.tsx"]);
}

#[test]
fn a_receipt_counts_only_for_the_merge_base_that_the_lines_were_counted_from() {
    let project = branch(100);
    project.sh("echo 11 >>a.js; git commit -qam Edit");
    judge(&project, &lcov("a.js", "----------+")).exits(0);
    project.sh("git commit -q --amend -m Reworded; gate status; gate status HEAD");

    project.sh("git branch -f main main~");
    project.gate("status").exits(1);
    project.gate("status HEAD").exits(1);
    project.gate("hook install").exits(0);
    project.try_sh("git init -q --bare ../remote; git push ../remote work").exits(1).says("1-10");
}
