//! Teardown, stopping the server, and the quarantine.

use std::process::Command;

use rustix::process::Signal;

use super::{assert_nothing_left, booting, fails, passes};
use crate::support::{Project, Running, is_alive, until};

/// Fails while `$OUT/broken` exists.
const TEARDOWN: &str =
    "teardown = 'echo teardown >> $OUT/steps; [ ! -e $OUT/broken ] || { echo rows are left; exit 9; }'";

/// Its server is not ready for `$HANG` polls.
fn with_teardown(start: &str) -> Project {
    booting(&format!(
        "setup = 'echo setup >> $OUT/steps'\nstart = '''WARM_UP=${{HANG:-0}} {start}'''\nstep_timeout = '5m'\n{TEARDOWN}"
    ))
}

/// A run whose server is up and will never be ready.
fn stuck(project: &Project) -> Running {
    let running = project.env("HANG", "1e9").start("run --json");
    project.await_out("requests");
    running
}

fn steps(project: &Project) -> String {
    project.out("steps").lines().collect::<Vec<_>>().join(" ")
}

#[test]
fn teardown_runs_after_ctrl_c() {
    for start in ["node service.js", "node daemon.js"] {
        let project = with_teardown(start);
        let running = stuck(&project);
        running.signal(Signal::INT);
        assert_eq!(running.finish().exits(130).findings(), [""; 0]);
        assert_eq!(steps(&project), "setup teardown");
        assert_nothing_left(&project);
        passes(&project);
        assert_eq!(steps(&project), "setup teardown setup teardown");
    }
}

#[test]
fn teardown_runs_after_the_stage_times_out() {
    let project = booting(&format!(
        "setup = 'echo setup >> $OUT/steps'\nstart = 'echo $$ > $OUT/pid; exec sleep 300'\n{TEARDOWN}"
    ));
    project.write("gate.toml", project.read("gate.toml").replace("uses =", "timeout = '3s'\nuses ="));
    assert_eq!(project.gate("run --json").exits(1).statuses(), "boot=timed_out");
    assert_eq!(steps(&project), "setup teardown");
    assert_nothing_left(&project);
}

#[test]
fn after_ctrl_c_the_teardown_still_finds_the_server_and_the_fixtures() {
    let project = booting(
        r#"setup = "node -e 'setInterval(() => {}, 1e6)' & echo $! > $OUT/fixture"
        start = 'WARM_UP=1e9 node service.js'
        step_timeout = '5m'
        teardown = ['''node -e 'fetch(`${process.env.GATE_BOOT_URL}/reset`)' ''', 'kill $(cat $OUT/fixture)']"#,
    );
    let running = stuck(&project);
    running.signal(Signal::INT);
    assert_eq!(running.finish().exits(130).findings(), [""; 0]);
    assert!(project.out("requests").ends_with("GET /reset\n"));
    assert_nothing_left(&project);
}

#[test]
fn a_daemon_that_the_stages_own_command_started_is_spared() {
    let project = booting("start = 'node service.js'");
    let build = r#"run = '''node -e 'const daemon = child_process.spawn("sleep", ["300"], { detached: true, stdio: "ignore" });
        daemon.unref(); console.log(`${daemon.pid}`)' > $OUT/daemon'''"#;
    project.write("gate.toml", project.read("gate.toml").replace("uses =", &format!("{build}\nuses =")));
    passes(&project);
    // This fails if it has gone.
    project.sh("kill $(cat $OUT/daemon)");
}

#[test]
fn a_start_that_fails_while_its_server_answers_does_not_pass() {
    let project = booting("start = 'node service.js; true'\nready = '/orphan'");
    fails(&project, "boot_failed").says("SIGKILL");
    assert_nothing_left(&project);
}

#[test]
fn a_teardown_may_stop_the_server_and_wait_for_it() {
    let teardown = "teardown = 'read pid < $OUT/pid; kill $pid; while kill -0 $pid; do sleep 0.01; done'";
    passes(&booting(&format!("start = 'node service.js'\n{teardown}")));
}

#[test]
fn a_server_that_ignores_term_is_killed() {
    std::thread::scope(|scope| {
        for start in ["node service.js", "node daemon.js"] {
            scope.spawn(move || {
                let project = booting(&format!("start = 'STUBBORN=1 {start}'"));
                passes(&project);
                assert_eq!(project.out("signals"), "TERM\n");
                assert_nothing_left(&project);
            });
        }
    });
}

#[test]
fn an_announced_pid_that_is_not_from_start_is_spared() {
    let project = booting("start = 'node service.js'");
    let stranger = Running::start(Command::new("sleep").arg("300"), &project.sandbox);
    let pid = stranger.pid().to_string();
    assert!(passes(&project.env("PID", &pid))["notes"].to_string().contains("not provably from `start`"));
    assert!(is_alive(&pid));
    assert_nothing_left(&project);
}

#[test]
fn a_server_that_cannot_be_traced_and_stays_up_fails() {
    let project = booting("start = 'BARE=1 node daemon.js'");
    let ran = project.gate("run --json");
    // That this succeeds shows that gate did not signal it.
    project.sh("kill $(cat $OUT/pid)");
    assert_eq!(ran.exits(1).task("boot")["reason"], "boot_kill_failed");
    passes(&booting("start = 'BARE=1 node daemon.js'\nteardown = 'kill $(cat $OUT/pid)'"));
}

#[test]
fn a_failed_teardown_warns_and_quarantines_every_worktree_until_cleared() {
    let project = with_teardown("node service.js");
    project.sh("touch $OUT/broken");
    let ran = project.gate("run --json").exits(0);
    assert_eq!(ran.json()["verdict"], "REVIEW_REQUIRED");
    assert_eq!(ran.task("boot")["reason"], "teardown_failed");
    assert_nothing_left(&project);

    project.sh("rm $OUT/broken");
    fails(&project, "quarantined").says("exited with code 9").says("gate quarantine --clear --reason");
    fails(&project.worktree("other"), "quarantined");
    assert_eq!(steps(&project), "setup teardown");
    project.gate("quarantine").exits(0).says("boot is quarantined").says("| rows are left");

    project.gate("quarantine --clear").exits(2);
    project.gate("quarantine --clear --reason ' '").exits(2);
    project.gate("quarantine bot --clear --reason done").exits(2).says("did you mean `boot`");
    project.gate("quarantine --clear --reason 'dropped the rows'").exits(0);
    passes(&project);
    project.gate("audit").exits(0).says("quarantined").says("reason='dropped the rows'");
}

fn cached(start: &str) -> Project {
    let project = with_teardown(start);
    project.write(
        "gate.toml",
        project.read("gate.toml").replace("uses =", "cache = true\noutputs = []\nuses ="),
    );
    project
}

#[test]
fn the_pass_of_a_run_whose_teardown_failed_is_not_reused() {
    let project = cached("node service.js");
    project.sh("touch $OUT/broken");
    project.gate("run").exits(0);
    project.sh("rm $OUT/broken");
    project.gate("quarantine --clear --reason 'dropped the rows'").exits(0);
    assert_eq!(passes(&project)["status"], "passed");
    assert_eq!(passes(&project)["status"], "cached");
}

#[test]
fn a_cached_pass_hides_neither_a_killed_run_nor_a_broken_chain() {
    let project = cached("node daemon.js");
    passes(&project);
    project.sh("rm $OUT/requests");
    kill_midway(&project);
    assert_eq!(passes(&project)["status"], "passed");
    assert_nothing_left(&project);

    project.sh("echo garbage >> .git/gate/journal/current.jsonl");
    fails(&project, "audit_chain_tamper_detected");
}

#[test]
fn a_cached_pass_does_not_hide_a_quarantine() {
    let project = cached("node service.js");
    passes(&project);
    project.sh("touch $OUT/broken other-content");
    project.gate("run").exits(0);
    project.sh("rm other-content");
    fails(&project, "quarantined");
}

#[test]
fn a_fresh_checkout_shares_the_quarantine() {
    let project = with_teardown("node service.js");
    project.sh("touch $OUT/broken");
    project.gate("run --rev HEAD").exits(0);
    fails(&project, "quarantined").says("in a fresh checkout of");
    assert_eq!(project.gate("run --rev HEAD --json").exits(1).task("boot")["reason"], "quarantined");
    assert!(!project.gate("audit").text().contains("gate-checkout-"));
}

#[test]
fn the_quarantine_keeps_no_secret() {
    let project = booting("start = 'node service.js'\nteardown = 'echo denied for $DB_PASSWORD; false'");
    project.env("DB_PASSWORD", "correct-horse-battery").gate("run").exits(0);
    project.gate("quarantine").says("| denied for ***");
}

#[test]
fn a_damaged_or_newer_record_still_quarantines() {
    let project = booting("start = 'node service.js'\nteardown = 'false'");
    project.gate("run").exits(0);
    for content in ["gate 2 whatever", ""] {
        project.sh(&format!("printf '{content}' | tee .git/gate/quarantine/*"));
        fails(&project, "quarantined").says("damaged or from a later release");
    }
    project.gate("quarantine --clear --reason 'looked at it'").exits(0);
    project.gate("quarantine").exits(0).says("Nothing is quarantined");
}

fn kill_midway(project: &Project) {
    let running = stuck(project);
    running.signal(Signal::KILL);
    running.finish();
}

#[test]
fn after_a_killed_run_the_next_tears_down_first() {
    let project = with_teardown("node daemon.js");
    kill_midway(&project);
    passes(&project);
    assert_eq!(steps(&project), "setup teardown setup teardown");
    assert_nothing_left(&project);
}

#[test]
fn a_killed_run_is_torn_down_once_by_other_worktrees_and_then_by_its_own() {
    let project = booting(
        "start = 'WARM_UP=${HANG:-0} node daemon.js'\nstep_timeout = '5m'\nteardown = 'basename $PWD >> $OUT/steps'",
    );
    let other = project.worktree("other");
    kill_midway(&other);
    passes(&project);
    assert_nothing_left(&project);
    passes(&project);
    passes(&other);
    passes(&other);
    let is_other: Vec<_> = project.out("steps").lines().map(|name| name == "other").collect();
    assert_eq!(is_other, [false, false, false, true, true, true]);
}

#[test]
fn three_failures_to_make_up_for_a_killed_run_quarantine_it() {
    let project = with_teardown("node service.js");
    kill_midway(&project);
    project.sh("touch $OUT/broken");
    fails(&project, "teardown_failed").says("2 more failures");
    fails(&project, "teardown_failed").says("1 more failure");
    fails(&project, "teardown_failed").says("now quarantined");
    fails(&project, "quarantined");
    assert_eq!(steps(&project), "setup teardown teardown teardown");
}

#[test]
fn a_second_ctrl_c_leaves_the_teardown_to_the_next_run() {
    let teardown = "teardown = 'echo teardown >> $OUT/steps; [ -z \"$HANG\" ] || sleep 300'";
    let project =
        booting(&format!("start = 'WARM_UP=${{HANG:-0}} node service.js'\nstep_timeout = '5m'\n{teardown}"));
    let running = stuck(&project);
    running.signal(Signal::INT);
    until("the teardown runs", || !steps(&project).is_empty());
    running.signal(Signal::INT);
    running.finish().exits(130);
    passes(&project);
    assert_eq!(steps(&project), "teardown teardown teardown");
}
