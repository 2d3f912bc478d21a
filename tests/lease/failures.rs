use rustix::process::Signal;

use super::{await_waiters, contested, holder, waiter};
use crate::support::{Project, Running, is_alive, is_stopped, pause, stage, until};

/// Queues a command that notes the state of the process `pid` at the moment that it gets the lease.
fn witness(project: &Project, pid: &str) -> Running {
    let gate = project.start(&format!(
        "lease -- sh -c 'echo state $(ps -o state= -p {pid}) > $OUT/seen; {}'",
        pause("witness.go")
    ));
    gate.await_text("for the lease");
    gate
}

#[test]
fn a_killed_holder_is_replaced_only_once_its_stages_are_gone() {
    for watchdog_too in [false, true] {
        let project = contested();
        let first = holder(&project, "h");
        let _second = witness(&project, &project.await_out("h"));
        if watchdog_too {
            project.sh(&format!("kill -KILL {}", first.watchdog()));
        }
        first.signal(Signal::KILL);
        let seen = project.await_out("seen");
        assert!(seen == "state" || seen.starts_with("state Z"), "{seen}");
    }
}

#[test]
fn a_silent_holder_is_paused_and_passed_over_and_queues_again_when_it_wakes() {
    for watchdog_too in [false, true] {
        let project =
            Project::new(&stage("work", "mkfifo $OUT/fifo; echo $$ > $OUT/h; read line < $OUT/fifo", ""));
        let first = holder(&project.env("GATE_LEASE_STALE", "3s"), "h");
        let stage = project.await_out("h");
        let second = witness(&project.env("GATE_LEASE_STALE", "3s"), &stage);
        let frozen =
            format!("{} {}", first.pid(), if watchdog_too { first.watchdog() } else { String::new() });
        project.sh(&format!("kill -STOP {frozen}"));
        assert!(project.await_out("seen").starts_with("state T"));

        project.try_sh(&format!("kill -CONT {frozen}"));
        first.await_text("queues again").await_text("for the lease");
        assert!(is_stopped(&stage));
        project.release("witness.go");
        second.finish().exits(0);
        project.sh("echo > $OUT/fifo");
        first.finish().exits(0);
    }
}

#[test]
fn a_holder_whose_output_nobody_reads_is_passed_over_and_goes_on_when_it_is_read() {
    let project = Project::new(&stage("flood", "echo > $OUT/started; seq 300000", ""));
    let paged = format!("gate run -v | {{ {}; tail -1; }}", pause("read"));
    let mut command = project.env("GATE_LEASE_STALE", "1s").command("bash");
    let first = Running::start(command.args(["-o", "pipefail", "-c", &paged]), &project.sandbox);
    project.await_out("started");
    project.start("lease -- true").finish().exits(0);
    project.release("read");
    first.finish().exits(0).says("PASS");
}

#[test]
fn a_silent_waiter_is_passed_over_and_goes_to_the_back() {
    let project = contested();
    let _first = holder(&project, "h");
    let sleeper = waiter(&project.env("GATE_LEASE_STALE", "1s"), "sleeper");
    sleeper.signal(Signal::STOP);
    let next = waiter(&project, "next");
    project.release("h.go");
    next.finish().exits(0);
    sleeper.signal(Signal::CONT);
    sleeper.finish().exits(0);
    assert_eq!(project.out("order"), "h\nnext\nsleeper\n");
}

#[test]
fn a_deleted_lease_directory_heals_and_keeps_the_order() {
    let project = contested().env("GATE_LEASE_STALE", "5s");
    let first = holder(&project, "h");
    let waiters = ["a", "b"].map(|name| waiter(&project, name));
    project.sh("mv $GATE_LEASE_DIR $OUT/gone; rm -r $OUT/gone");
    await_waiters(&project, 2);
    project.release("h.go");
    [first].into_iter().chain(waiters).for_each(|gate| _ = gate.finish().exits(0));
    assert_eq!(project.out("order"), "h\na\nb\n");
}

#[test]
fn fifty_contenders_with_random_kills_never_overlap() {
    // The kernel keeps this lock exactly as long as the stage lives.
    let exclusive = "open my $f, '>', qq{$ENV{OUT}/lock}; flock $f, 6 or mkdir qq{$ENV{OUT}/overlap};\n\
        open my $log, '>>', qq{$ENV{OUT}/started}; syswrite $log, qq{$$\\n}; select undef, undef, undef, 0.02";
    let project = Project::new(&stage("work", "perl exclusive.pl", ""));
    project.write("exclusive.pl", exclusive);
    let mut random = fastrand::Rng::with_seed(7);
    let mut contenders: Vec<_> = (0..50).map(|_| project.start("run")).collect();
    for turn in 1..=20 {
        until("another stage starts", || project.out("started").lines().count() >= turn);
        // Half the time the victim is the holder, as near as can be known.
        let holder = project.gate("queue --json").json()["holder"]["pid"].as_u64().filter(|_| random.bool());
        let victim = contenders.iter().position(|gate| Some(gate.pid().into()) == holder);
        drop(contenders.swap_remove(victim.unwrap_or_else(|| random.usize(..contenders.len()))));
    }
    contenders.into_iter().for_each(|gate| _ = gate.finish().exits(0));
    project.gate("run").exits(0);
    assert!(!project.sandbox.join("out/overlap").exists());
    assert!(!project.out("started").lines().any(is_alive));
}
