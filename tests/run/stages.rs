use crate::support::{Project, is_alive, pause, stage};

fn logging(name: &str, keys: &str) -> String {
    stage(name, "echo $GATE_STAGE >> $OUT/ran", keys)
}

#[test]
fn stages_run_in_file_order_to_the_first_failure() {
    let project = Project::new(
        &[logging("b", ""), logging("a", ""), stage("bad", "exit 7", ""), logging("z", "")].concat(),
    );
    let ran = project.gate("run --json").exits(1);
    assert_eq!(ran.statuses(), "b=passed, a=passed, bad=failed, z=not_run");
    assert_eq!(project.out("ran"), "b\na\n");
    assert_eq!((&ran.json()["verdict"], &ran.task("bad")["exit_code"]), (&"FAIL".into(), &7.into()));
}

#[test]
fn a_list_of_commands_stops_at_its_first_failure() {
    let project =
        Project::new("[[stage]]\nname = 'a'\nrun = ['echo 1 >> $OUT/ran', 'false', 'echo 2 >> $OUT/ran']");
    project.gate("run").exits(1).says("`false` exited with code 1");
    assert_eq!(project.out("ran"), "1\n");
}

#[test]
fn a_failure_in_a_pipeline_or_in_mid_script_fails_the_task() {
    for script in ["false | cat", "true\nfalse\ntrue"] {
        Project::new(&stage("a", script, "")).gate("run").exits(1);
    }
}

#[test]
fn stages_with_needs_run_side_by_side_and_a_failure_cancels_the_other() {
    let slow = stage("slow", &format!("echo $$ > $OUT/slow; {}", pause("never")), "needs = []");
    let project = Project::new(
        &["jobs = 2\n", &slow, &stage("quick", &format!("{}; false", pause("slow")), "needs = []")].concat(),
    );
    assert_eq!(project.gate("run --json").exits(1).statuses(), "slow=cancelled, quick=failed");
    assert!(!is_alive(&project.out("slow")));
}

#[test]
fn naming_a_stage_runs_what_it_needs_and_nothing_else() {
    let project = Project::new(
        &[
            logging("a", ""),
            logging("b", "needs = []"),
            logging("c", "needs = 'b'"),
            logging("d", "needs = 'c'"),
        ]
        .concat(),
    );
    project.gate("run d").exits(0).says("PASS (narrowed to d)");
    assert_eq!(project.out("ran"), "b\nc\nd\n");
}

#[test]
fn keep_going_passes_over_failures_but_not_over_a_failed_need() {
    let project =
        Project::new(&[stage("a", "false", ""), logging("b", "needs = 'a'"), logging("c", "")].concat());
    assert_eq!(project.gate("run --json --keep-going").exits(1).statuses(), "a=failed, b=not_run, c=passed");
}

#[test]
fn an_optional_failure_asks_for_review() {
    let project = Project::new(&[stage("a", "false", "optional = true"), logging("b", "")].concat());
    let ran = project.gate("run --json").exits(0).says("REVIEW_REQUIRED");
    assert_eq!(ran.statuses(), "a=failed, b=passed");
    project.gate("run --fail-on-review").exits(3);
}

#[test]
fn manual_stages_run_only_when_named_and_skipped_ones_never() {
    let project = Project::new(
        &[logging("m", "manual = true"), logging("s", "skip = 'needs the hosted grid'"), logging("a", "")]
            .concat(),
    );
    assert_eq!(
        project.gate("run --json").exits(0).says("needs the hosted grid").statuses(),
        "s=skipped, a=passed"
    );
    project.gate("run m").exits(0);
    assert_eq!(project.out("ran"), "a\nm\n");
}

#[test]
fn a_gate_that_checks_nothing_has_no_verdict() {
    for keys in ["manual = true", "skip = 'needs the hosted grid'"] {
        let ran = Project::new(&logging("a", keys)).gate("run --json").exits(2).says("nothing was checked");
        assert!(ran.json()["verdict"].is_null());
    }
}

#[test]
fn a_stage_gets_its_directory_and_variables_wherever_gate_is_called() {
    let script = "echo $PWD $GATE_ROOT $GATE_STAGE $A $B > $OUT/seen";
    let project = Project::new(
        &["env = { A = 'top', B = 'top' }\n", &stage("s", script, "dir = 'sub'\nenv.B = 'own'")].concat(),
    );
    project.write("sub/file", "").write("other/deep/file", "");
    project.at("other/deep").gate("run").exits(0);
    assert_eq!(project.out("seen"), format!("{0}/sub {0} s top own\n", project.dir.display()));
}

#[test]
fn the_shell_can_be_chosen() {
    let project = Project::new(&["shell = ['sh', '-c']\n", &stage("a", "false; true", "")].concat());
    project.gate("run").exits(0);
}

#[test]
fn a_script_with_no_interpreter_line_runs_as_in_a_shell() {
    let project = Project::new(&stage("a", "./check one", ""));
    project.script("check", "echo $1 > $OUT/ran\n").gate("run").exits(0);
    assert_eq!(project.out("ran"), "one\n");
}

#[test]
fn a_missing_program_fails_its_task_by_name() {
    for script in ["no-such-tool --check", "cd . && no-such-tool"] {
        let ran = Project::new(&stage("a", script, ""))
            .gate("run --json")
            .exits(1)
            .says("the program `no-such-tool` was not found");
        assert_eq!(ran.task("a")["reason"], "program_not_found");
    }
}

#[test]
fn a_file_with_a_bom_and_crlf_runs_like_a_clean_one() {
    let text = format!("\u{feff}{}", stage("a", "\nx=1\necho $x > $OUT/ran\n", "").replace('\n', "\r\n"));
    let project = Project::new(&text);
    project.gate("run").exits(0);
    assert_eq!(project.out("ran"), "1\n");
}

#[test]
fn it_works_outside_git_and_leaves_the_directory_alone() {
    let project = Project::without_git();
    project.write("gate.toml", stage("a", "echo hello", "cache = true"));
    assert_eq!(project.gate("run --json").exits(0).json()["receipt"], false);
    assert_eq!(project.gate("run --json").statuses(), "a=passed");
    project.gate("log a").exits(0).says("hello");
    assert_eq!(project.sh("ls -A"), "gate.toml");
}

#[test]
fn a_store_that_cannot_be_written_changes_no_verdict() {
    for (script, code) in [("echo fine", 0), ("echo broken; false", 1)] {
        let project = Project::new(&stage("a", script, "cache = true"));
        project.write(".git/gate", "a file in the way");
        assert_eq!(project.gate("run --json").exits(code).json()["receipt"], false);
    }
}

#[test]
fn the_base_is_never_the_current_branch_and_a_named_one_must_exist() {
    let project = Project::new("[[stage]]\nname = 'dco'\nuses = 'dco'");
    project.sh("git commit -q --allow-empty -m unsigned");
    project.gate("run").exits(1);
    project.sh("git switch -q -c topic");
    project.commit("Signed").gate("run").exits(0);
    project.gate("run --base main~1").exits(1);
    project.gate("run --base nowhere").exits(2).says("the base `nowhere` is not a commit");
    project.sh("git update-ref refs/remotes/origin/master main~1");
    project.gate("run").exits(1);
    project.env("GITHUB_BASE_REF", "main").gate("run").exits(0);
}

#[test]
fn stages_are_told_that_they_are_ci_unless_they_are_cargo_or_someone_says_otherwise() {
    let print = "echo $GATE_STAGE=$CI >> $OUT/seen";
    let stages = [
        ("a", print, ""),
        ("b", print, "env.CI = ''"),
        ("c", "cargo test", ""),
        ("d", "cargo test && true", ""),
        ("e", "cargo xtask ci", ""),
    ];
    let project = Project::new(&stages.map(|(name, run, keys)| stage(name, run, keys)).concat());
    project.script("bin/cargo", &format!("#!/bin/sh\n{print}\n"));
    let project = project.env("PATH", project.sh("echo $PWD/bin:$PATH"));
    project.env("CI", "false").gate("run").exits(0);
    project.gate("status").exits(1);
    project.gate("run").exits(0);
    assert_eq!(
        project.sh("xargs < $OUT/seen"),
        "a=false b= c=false d=false e=false a=true b= c= d=true e=true"
    );
}

#[test]
fn what_another_branchs_package_left_behind_is_no_task() {
    let project = Project::new(&stage("s", "echo ${PWD##*/} >> $OUT/ran", "each = 'p/*'"));
    project.write(".gitignore", "dist").write("p/app/package.json", "{}").write("p/plain/file", "");
    project.write("p/old/dist/index.js", "").gate("run").exits(0);
    assert_eq!(project.sh("sort $OUT/ran | xargs"), "app plain");

    project.write("gate.toml", stage("s", "echo ${PWD##*/} >> $OUT/linked", "each = 'link/*'"));
    project.sh("ln -s p link; rm -r p/old; gate run");
    assert_eq!(project.sh("sort $OUT/linked | xargs"), "app plain");
}
