use crate::support::{Project, pause, stage};

#[test]
fn the_last_three_lines_give_the_verdict_the_log_and_the_rerun() {
    let project = Project::new(
        &[
            stage("quiet", "echo hush$((1+1))", ""),
            stage("loud", "seq 100; false", ""),
            stage("z", "true", ""),
        ]
        .concat(),
    );
    let ran =
        project.gate("run").exits(1).never_says("hush2").says("| 100").never_says("| 50").never_says("\x1b");
    let [rerun, failed, verdict] = ran.stdout.lines().rev().take(3).collect::<Vec<_>>().try_into().unwrap();
    assert!(verdict.starts_with("FAIL: 1 failed, 1 passed, 1 not run"), "{verdict}");
    assert!(project.read(failed.strip_prefix("failed: loud, log: ").unwrap()).starts_with("1\n2\n"));
    assert_eq!(rerun, "rerun: gate run loud");
}

#[test]
fn verbose_shows_passing_output_and_json_keeps_it_off_stdout() {
    let ran = Project::new(&stage("a", "echo one; printf two >&2", "")).gate("run --verbose --json").exits(0);
    assert!(ran.stderr.contains("a | one\n") && ran.stderr.contains("a | two\n"), "{}", ran.stderr);
    assert_eq!(ran.task("a")["output_tail"], "one\ntwo");
}

#[test]
fn a_closed_pipe_changes_no_exit_code() {
    let project = Project::new(
        &[stage("a", "true", ""), stage("b", &format!("{}; seq 9; false", pause("closed")), "")].concat(),
    );
    project.try_sh("gate run | { head -1; exec <&-; touch $OUT/closed; }").exits(1).never_says("panicked");
}

#[test]
fn a_flood_keeps_its_head_and_tail_in_a_bounded_log() {
    let project = Project::new(&stage(
        "a",
        r"printf first; head -c 60000000 /dev/zero | tr '\0' '\377'; printf last; false",
        "",
    ));
    let ran = project.gate("run --json").exits(1);
    let log = std::fs::read(ran.task("a")["log"].as_str().unwrap()).unwrap();
    assert!(
        log.len() < 5 << 20 && log.starts_with(b"first") && String::from_utf8_lossy(&log).contains("last\n")
    );
    assert!(ran.task("a")["output_tail"].as_str().unwrap().ends_with("last"));
    assert!(ran.stderr.len() < 20_000);
}

#[test]
fn only_the_latest_runs_keep_their_logs() {
    let project = Project::new(&stage("a", "echo hello", ""));
    project.sh("for run in $(seq 13); do gate run; done");
    assert_eq!(project.sh("find .git/gate -name '*.log' | wc -l"), "10");
}

#[test]
fn a_terminal_gets_a_live_view_with_the_latest_line() {
    let project = Project::new(&stage("build", &format!("echo compiling$((1+1)); {}", pause("seen")), ""));
    let watch = "import os, pty\ndef read(fd):\n    data = os.read(fd, 4096)\n    if b'compiling2' in data: open(os.environ['OUT'] + '/seen', 'w')\n    return data\npty.spawn(['sh', '-c', 'stty cols 80 rows 24; gate run'], read)";
    project
        .env("WATCH", watch)
        .try_sh(r#"TERM=xterm python3 -c "$WATCH""#)
        .says("running")
        .says("compiling2")
        .says("PASS");
}

#[test]
fn a_pipe_hears_of_a_task_that_takes_long() {
    let project = Project::new(&stage("build", &format!("echo linking; {}", pause("seen")), ""));
    let gate = project.start("run");
    gate.await_text("running build").await_text("s  linking\n");
    project.release("seen");
    gate.finish().exits(0).never_says("\x1b");
}

#[test]
fn a_failure_in_mid_script_is_not_blamed_on_its_first_line() {
    Project::new(&stage("a", "true\nfalse", "")).gate("run").exits(1).says("the script `true…` exited");
}

#[test]
fn a_log_marks_where_each_further_command_starts_and_has_a_portable_name() {
    let project = Project::new("[[stage]]\nname = 'test:py'\nrun = ['printf one', 'echo two']");
    let task = project.gate("run --json").exits(0).task("test:py");
    assert_eq!(task["output_tail"], "one\n$ echo two\ntwo\n");
    assert!(task["log"].as_str().unwrap().ends_with("/1-test-py.log"));
}
