use crate::support::{Project, stage};

#[test]
fn list_shows_each_stage() {
    let project = Project::new(
        &[stage("lint", "make lint", "description = 'Style'"), stage("fmt", "make fmt", "manual = true")]
            .concat(),
    );
    assert_eq!(project.gate("list").exits(0).stdout, "lint  Style\nfmt   make fmt  (manual)\n");
    assert_eq!(project.gate("list --json").json()["stages"][1]["manual"], true);
}

#[test]
fn a_dry_run_runs_nothing_and_leaves_no_pass() {
    let project = Project::new(&stage("a", "echo > $OUT/ran", "cache = true"));
    project.gate("run --dry-run").exits(0).says("would run a  it has no pass yet").says("echo > $OUT/ran");
    assert_eq!(project.out("ran"), "");
    project.gate("status").exits(1);
    assert_eq!(project.gate("run --json").statuses(), "a=passed");
}

#[test]
fn log_shows_the_failed_task_or_the_stage_that_is_named() {
    let project = Project::new(
        &[stage("good", "echo $((20+1))", ""), stage("bad", "echo $((40+2)); false", "")].concat(),
    );
    project.gate("log").exits(2).says("gate run");
    project.gate("run").exits(1);
    project.gate("log").exits(0).says("42").never_says("21");
    assert_eq!(project.gate("log good").exits(0).stdout, "21\n");
    project.gate("log goood").exits(2).says("did you mean `good`?");
}

#[test]
fn doctor_names_a_missing_program_and_a_bad_lease_directory() {
    let project = Project::new(&stage("a", "cd . && git --version", ""));
    project.gate("doctor").exits(0).says("found bash, git").says("gate hook install");
    project.env("GATE_LEASE_DIR", "/dev/null/lease").gate("doctor").exits(1).says("/dev/null/lease");
    project
        .write("gate.toml", stage("a", "true && no-such-tool", ""))
        .gate("doctor")
        .exits(1)
        .says("`no-such-tool` (stage a)");
}

#[test]
fn the_shell_completes_stages_and_branches() {
    let project = Project::new(&[stage("lint", "true", ""), stage("test", "true", "")].concat());
    let complete = r#"source <(gate completions bash); COMP_WORDS=(gate run li); COMP_CWORD=2; COMP_TYPE=9
        compopt() { :; }; $(complete -p gate | sed 's/.*-F \([^ ]*\).*/\1/') gate li run; echo "${COMPREPLY[@]}""#;
    assert_eq!(project.sh(complete), "lint");
    project.sh("git branch listing");
    assert_eq!(project.sh(&complete.replace("run", "verify")), "listing");
}
