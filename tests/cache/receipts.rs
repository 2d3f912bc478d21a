use rustix::process::Signal;

use super::{SHARED, passed};
use crate::support::{Project, pause, stage};

#[test]
fn a_receipt_is_for_the_content_whether_or_not_it_is_committed() {
    let project = passed("true", SHARED);
    project.write("src/a.txt", "edited").gate("status").exits(1).says("no receipt");
    project.reruns();
    project.gate("status").exits(0).says("PASS");
    project.commit("Edit").sh("git commit -q --amend -m Reworded");
    project.write("src/a.txt", "edited again").gate("status").exits(1);
    project.gate("status HEAD").exits(0);
    project.gate("status nowhere").exits(2);
}

#[test]
fn a_receipt_keeps_its_warnings() {
    let project =
        Project::new(&[stage("s", "true", ""), stage("spelling", "false", "optional = true")].concat());
    project.gate("run").exits(0);
    project.gate("status").exits(0).says("REVIEW_REQUIRED").says("spelling");
}

#[test]
fn a_narrowed_run_leaves_no_receipt() {
    let project = Project::new(&stage("s", "true", ""));
    for arguments in ["s", "--base HEAD", "--config gate.toml"] {
        assert_eq!(project.gate(&format!("run --json {arguments}")).exits(0).json()["receipt"], false);
        project.gate("status").exits(1);
    }
}

#[test]
fn an_ignored_config_is_part_of_what_a_receipt_is_for() {
    let project = Project::empty();
    project.write(".gitignore", "gate.toml").write("gate.toml", stage("s", "true", "")).gate("run").exits(0);
    project.gate("status").exits(0);
    project.write("gate.toml", stage("s", "false", "")).gate("status").exits(1);
}

#[test]
fn an_input_that_is_edited_and_restored_under_a_task_leaves_no_verdict_and_no_pass() {
    for (file, keys) in [("data", SHARED), (".env", "inputs = '.env'")] {
        let project = Project::new(&stage("s", &format!("echo > $OUT/started; {}", pause("go")), keys));
        project.write(".gitignore", ".env").write(file, "old");
        let gate = project.start("run --json");
        project.await_out("started");
        project.sh(&format!("cp -p {file} $OUT/saved; printf new > {file}; cp -p $OUT/saved {file}"));
        project.release("go");
        assert!(
            gate.finish().exits(75).says(&format!("{file} changed during the run")).json()["verdict"]
                .is_null()
        );
        project.gate("status").exits(1);
        project.reruns();
    }
}

#[test]
fn a_stage_that_edits_content_costs_the_verdict_but_not_the_passes_of_others() {
    let gate = [
        stage("lint", "true", "inputs = 'src'"),
        stage("generate", "echo new > docs", ""),
        stage("spell", "grep -q new docs", "inputs = 'docs'"),
    ];
    let project = Project::new(&gate.concat());
    project.write("src/a", "").write("docs", "old\n").gate("run").exits(75).says("docs changed");
    assert_eq!(project.gate("run --json lint spell").statuses(), "lint=cached, spell=passed");
    project.write("docs", "old\n").gate("run spell").exits(1);
}

#[test]
fn a_failure_stands_although_the_content_changed() {
    let project = Project::new(&stage("s", "echo >> gate.toml; false", ""));
    project.gate("run").exits(1);
}

#[test]
fn a_manual_stage_may_write() {
    let project = Project::new(&stage("format", "echo >> gate.toml; touch new", "manual = true"));
    project.gate("run format").exits(0).says("PASS");
}

#[test]
fn a_new_file_is_a_warning_and_costs_the_receipt() {
    let project = Project::new(&stage("s", "touch report.xml", ""));
    let ran = project.gate("run --json").exits(0).says("report.xml appeared").says(".gitignore");
    assert_eq!((&ran.json()["verdict"], &ran.json()["receipt"]), (&"REVIEW_REQUIRED".into(), &false.into()));
}

#[test]
fn an_edit_while_queued_restarts_the_plan_with_the_new_config() {
    let project = Project::new(&stage("old", "false", SHARED));
    let _holder = project.start(&format!("lease -- sh -c 'echo > $OUT/held; {}'", pause("go")));
    project.await_out("held");
    let gate = project.start("run --json");
    gate.await_text("for the lease");
    project.write("gate.toml", stage("new", "true", SHARED)).release("go");
    assert_eq!(gate.finish().exits(0).statuses(), "new=passed");
    project.gate("status").exits(0);
}

#[test]
fn unfinished_work_leaves_no_pass_and_no_receipt() {
    for signal in [Signal::INT, Signal::KILL] {
        let project = Project::new(&stage(
            "s",
            &format!("trap 'exit 0' INT; echo > $OUT/started; {}", pause("go")),
            SHARED,
        ));
        let gate = project.start("run");
        project.await_out("started");
        gate.signal(signal);
        assert_ne!(gate.finish().code, 0);
        project.gate("status").exits(1);
        project.release("go");
        project.reruns();
    }
}

#[test]
fn a_receipt_made_with_fewer_tests_selected_counts_only_where_they_are() {
    let project = Project::new(&stage("s", "true", ""));
    for (name, value) in [("PYTEST_ADDOPTS", "-k quick"), ("MAKEFLAGS", "ki -j2"), ("GNUMAKEFLAGS", "-i")] {
        project.env(name, value).sh("gate run; ANOTHER_SHELL=1 gate status; gate status HEAD");
        project.gate("status").exits(1);
        project.gate("status HEAD").exits(1);
    }
    project.env("MAKEFLAGS", "w -j2 --no-print-directory").gate("run").exits(0);
    project.gate("status").exits(0);
}

#[test]
fn a_check_that_asks_git_for_its_files_vouches_for_no_untracked_one() {
    for keys in [SHARED, ""] {
        let project = Project::new(&stage("s", "./lint", keys));
        project
            .script("lint", "#!/bin/sh\ngit ls-files '*.sh' | xargs -n1 bash -n\n")
            .commit("Add the linter");
        project.write("new.sh", "if").gate("run").exits(0).says("git add -N").never_says("receipt kept");
        project.commit("Add a broken script").gate("run").exits(1);
        project.write("new.sh", "true").write("newer.sh", "true").sh("git add -N newer.sh");
        project.gate("run").exits(0).says("receipt kept");
    }
}

#[test]
fn only_a_listing_that_leaves_untracked_files_out_costs_the_receipt() {
    for (run, is_kept) in [
        ("git ls-files -co", true),
        ("git diff --exit-code --name-only", true),
        ("git diff --name-only", false),
    ] {
        let project = Project::new(&stage("s", run, ""));
        assert_eq!(project.write("new", "").gate("run --json").exits(0).json()["receipt"], is_kept, "{run}");
    }
}

#[test]
fn status_says_which_stages_a_receipt_does_not_vouch_for() {
    let project = Project::new(&stage("subjects", "true", "history = true"));
    project.gate("run").exits(0);
    project.gate("status").exits(0).says("reads commits: subjects");
}
