//! `mode = "run"`.

use super::{Agent, STAGE};
use crate::support::is_alive;

#[test]
fn the_hook_runs_the_gate_once_for_each_content_that_is_claimed_done() {
    let (project, agent) = Agent::at_work(&format!("[agent]\nmode = 'run'\n{STAGE}"));
    agent.says("Not done yet.").is_silent();
    assert_eq!(project.out("runs"), "");
    (0..2).for_each(|_| agent.claims().is_silent());
    project.gate("status").exits(0);
    project.write("src/app.py", "a bug\n");
    (0..2).for_each(|_| _ = agent.claims().blocks("`test` failed").blocks("> a bug"));
    assert_eq!(project.out("runs"), "ran\nran\n");
}

#[test]
fn the_test_command_gives_evidence_but_no_receipt() {
    let options = "[agent]\nmode = 'run'\naccept = 'tests'\ntest_command = 'echo own >> $OUT/runs; grep two src/app.py'\n";
    let (project, agent) = Agent::at_work(&format!("{options}{STAGE}"));
    (0..2).for_each(|_| agent.claims().is_silent());
    project.gate("status").exits(1);
    project.write("src/app.py", "three\n");
    (0..2).for_each(|_| _ = agent.claims().blocks("`test_command` failed"));
    assert_eq!(project.out("runs"), "own\nown\n");
}

#[test]
fn the_timeout_ends_the_run_and_it_is_not_tried_again() {
    let stage = "[[stage]]\nname = 'slow'\nrun = 'echo $$ >> $OUT/pids; exec sleep 600'\n";
    let (project, agent) = Agent::at_work(&format!("[agent]\nmode = 'run'\ntimeout = '3s'\n{stage}"));
    (0..2).for_each(|_| _ = agent.claims().blocks("own run timed out").blocks("run `gate run`"));
    assert!(!is_alive(&project.await_out("pids")));
    assert_eq!(project.out("pids").lines().count(), 1);
}

#[test]
fn a_timeout_in_the_queue_does_not_use_up_the_one_run() {
    // Ignored, so that the content stays the same when the second run is given all the time it needs.
    let (project, agent) = Agent::at_work("");
    let allow = |timeout| {
        project.write("gate.toml", format!("[agent]\nmode = 'run'\ntimeout = '{timeout}'\n{STAGE}"))
    };
    allow("2s").write(".gitignore", "gate.toml\n");
    let holder = project.start("lease -- sh -c 'echo held > $OUT/held; exec sleep 600'");
    project.await_out("held");
    agent.claims().blocks("in the queue for the lease");
    drop(holder);
    allow("5m");
    agent.claims().is_silent();
    assert_eq!(project.out("runs"), "ran\n");
}
