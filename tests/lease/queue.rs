use rustix::process::Signal;

use super::{await_waiters, contested, holder, waiter};
use crate::support::{Project, is_alive, pause, stage, until};

#[test]
fn the_living_start_in_arrival_order() {
    let project = contested();
    let first = holder(&project, "h");
    let mut waiters: Vec<_> = (0..10).map(|n| waiter(&project, &n.to_string())).collect();
    drop(waiters.remove(3));
    waiters[5].signal(Signal::STOP);
    await_waiters(&project, 9);
    project.release("h.go");
    first.finish().exits(0);
    project.await_out("5");
    waiters[5].signal(Signal::CONT);
    waiters.into_iter().for_each(|waiter| _ = waiter.finish().exits(0));
    assert_eq!(project.out("order").replace('\n', ""), "h012456789");
}

#[test]
fn a_waiter_says_who_holds_the_lease_and_for_how_long() {
    let project = contested();
    run_once(&project);
    let first = holder(&project, "h");
    let other = project.worktree("other");
    let second = waiter(&other, "w");
    let who = format!("pid {} in {} (work, running for", first.pid(), project.dir.display());
    second.await_text(&who).await_text("place 1 in the queue").await_text("SKIP_GATE_LEASE=1");
    let third = waiter(&other, "x");
    third.await_text("place 2 in the queue, about");
    let queue = project.gate("queue --json").json();
    assert_eq!(
        (&queue["holder"]["pid"], &queue["waiters"][0]["pid"]),
        (&first.pid().into(), &second.pid().into())
    );
    project.gate("queue").says("holding").says(&other.dir.to_string_lossy());
}

fn run_once(project: &Project) {
    project.release("past.go");
    project.env("NAME", "past").gate("run").exits(0);
}

#[test]
fn a_wait_that_runs_out_has_no_verdict_and_names_the_holder() {
    let project = contested();
    let first = holder(&project, "h");
    for wait in ["0s", "200ms"] {
        let ran = project
            .gate(&format!("run --json --lease-wait {wait}"))
            .exits(75)
            .says("gave up")
            .says(&format!("pid {}", first.pid()));
        assert!(ran.json()["verdict"].is_null());
        project.gate(&format!("lease --lease-wait {wait} -- true")).exits(75);
    }
    assert_eq!(project.out("order"), "h\n");
}

#[test]
fn an_interrupted_waiter_leaves_the_queue() {
    let project = contested();
    let _first = holder(&project, "h");
    let second = waiter(&project, "w");
    second.signal(Signal::INT);
    second.finish().exits(130);
    await_waiters(&project, 0);
}

#[test]
fn built_in_checks_answer_without_queueing() {
    let project = contested();
    let _first = holder(&project, "h");
    let other = project.worktree("other");
    other
        .write("gate.toml", ["[[stage]]\nname = 'dco'\nuses = 'dco'\n", &stage("a", "true", "")].concat())
        .sh("git commit -qam unsigned");
    assert_eq!(other.gate("run --json").exits(1).json()["lease"]["held"], false);
}

#[test]
fn the_lease_can_be_skipped_and_says_so() {
    let project = contested();
    let _first = holder(&project, "h");
    project.release("s.go");
    let ran = project
        .env("NAME", "s")
        .env("SKIP_GATE_LEASE", "1")
        .gate("run --json")
        .exits(0)
        .says("without the lease");
    assert_eq!(ran.json()["lease"]["held"], false);
    project.env("SKIP_GATE_LEASE", "0").gate("run --lease-wait 0s").exits(75);
}

#[test]
fn a_lease_directory_that_cannot_be_made_does_not_fail_the_gate() {
    Project::new(&stage("a", "true", ""))
        .env("GATE_LEASE_DIR", "/dev/null/lease")
        .gate("run")
        .exits(0)
        .says("without the lease");
}

#[test]
fn a_gate_inside_the_holders_stage_passes_through_even_with_a_cleared_environment() {
    let inner = "gate run inner\nenv -i PATH=\"$PATH\" GATE_LEASE_DIR=$GATE_LEASE_DIR gate lease --lease-wait 0s -- true";
    Project::new(&[stage("inner", "true", "manual = true"), stage("outer", inner, "")].concat())
        .gate("run")
        .exits(0);
}

#[test]
fn lease_gives_a_command_its_streams_and_returns_its_code() {
    let project = Project::without_git();
    assert_eq!(project.try_sh("echo in | gate lease -- sh -c 'cat; exit 9'").exits(9).stdout, "in\n");
    project.gate("lease -- no-such-tool").exits(127).says("no-such-tool");
    project.on_terminal("gate lease -- sh -c 'test -t 0 && stty -echo && stty echo'").exits(0);
}

#[test]
fn lease_passes_a_signal_on_and_takes_the_command_with_it_when_killed() {
    for (signal, code) in [(Signal::TERM, 143), (Signal::KILL, -9)] {
        let project = Project::without_git();
        let gate =
            project.start(&format!("lease -- sh -c '({}) & echo $! > $OUT/pid; wait'", pause("never")));
        let pid = project.await_out("pid");
        gate.signal(signal);
        gate.finish().exits(code);
        project.gate("lease -- true").exits(0);
        assert!(!is_alive(&pid));
    }
}

#[test]
fn a_holder_past_its_usual_time_gives_no_estimate() {
    let project = contested();
    run_once(&project);
    let _first = holder(&project, "h");
    until("it is overdue", || project.gate("queue --json").json()["holder"]["remaining_ms"] == 0);
    waiter(&project, "w").await_text("past its usual time");
}
