use super::{await_waiters, contested, holder, waiter};
use crate::support::{Project, is_alive, is_stopped, pause, stage, until};

#[test]
fn a_detached_run_keeps_its_place_and_can_be_waited_for_again() {
    let project = contested();
    let _first = holder(&project, "h");
    project.release("d.go");
    project.env("NAME", "d").gate("run --detach").exits(0).says("gate wait");
    let later = waiter(&project, "later");
    project.gate("wait --timeout 50ms").exits(75).says("for the lease");
    project.gate("run --detach").exits(2).says("already has a detached run");
    await_waiters(&project, 2);
    project.release("h.go");
    project.gate("wait").exits(0).says("PASS");
    assert_eq!(project.gate("wait --json").exits(0).statuses(), "work=passed");
    later.finish().exits(0);
    assert_eq!(project.out("order"), "h\nd\nlater\n");
}

#[test]
fn wait_exits_as_the_run_did() {
    let project = Project::new(&stage("a", "false", ""));
    project.gate("wait").exits(2).says("no detached run");
    project.gate("run --detach nothing").exits(2).says("no stage `nothing`");
    project.gate("run --detach").exits(0);
    project.gate("wait").exits(1).says("rerun: gate run a");
}

#[test]
fn cancel_stops_the_run_and_its_stages() {
    let project = contested();
    project.env("NAME", "d").gate("run --detach").exits(0);
    let stage = project.await_out("d");
    project.gate("cancel").exits(0);
    assert!(!is_alive(&stage));
    project.gate("wait").exits(143).says("NO VERDICT");
}

#[test]
fn a_killed_detached_run_is_no_verdict() {
    let project = contested();
    let pid = project.env("NAME", "d").gate("run --detach --json").exits(0).json()["pid"].clone();
    project.await_out("d");
    project.sh(&format!("kill -KILL {pid}"));
    project.gate("wait").exits(2).says("died");
}

#[test]
fn wait_gives_no_pass_for_content_that_changed_after_the_run() {
    let project = Project::new(&stage("a", "true", ""));
    project.gate("run --detach").exits(0);
    project.gate("wait").exits(0);
    project.write("gate.toml", "broken").gate("run --detach").exits(2);
    assert!(project.gate("wait --json").exits(75).says("has changed since").json()["verdict"].is_null());
}

#[test]
fn a_detached_run_that_outlives_the_lease_it_shared_pauses_and_queues() {
    let project =
        Project::new(&stage("a", "mkfifo $OUT/fifo; echo $$ > $OUT/pid; read line < $OUT/fifo", ""));
    let host = project.start(&format!("lease -- sh -c 'gate run --detach; {}'", pause("host.go")));
    let pid = project.await_out("pid");
    let next = project.start(&format!("lease -- sh -c '{}'", pause("next.go")));
    next.await_text("for the lease");
    project.release("host.go");
    host.finish().exits(0);
    await_waiters(&project, 1);
    until("its stage is paused", || is_stopped(&pid));
    project.release("next.go");
    project.sh("echo > $OUT/fifo");
    project.gate("wait").exits(0);
}
