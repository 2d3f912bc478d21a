use rustix::process::Signal;

use crate::support::{Project, is_alive, is_stopped, pause, stage, until};

#[test]
fn a_background_process_is_ended_and_does_not_hold_the_run() {
    let project = Project::new(&stage("a", "(trap '' TERM; exec sleep 300) & echo $! > $OUT/pid", ""));
    project.gate("run").exits(0);
    assert!(!is_alive(&project.out("pid")));
}

#[test]
fn a_daemon_lives_on_and_holds_neither_the_run_nor_the_lease() {
    let project = Project::new(&stage("a", &format!("python3 daemon.py & {}", pause("pid")), ""));
    let daemon = format!("echo $$ > $OUT/pid; {}; echo still here && echo > $OUT/wrote", pause("go"));
    project.write("daemon.py", format!("import os\nos.setsid()\nos.execvp('sh', ['sh', '-c', {daemon:?}])"));
    project.gate("run").exits(0);
    project.gate("lease --lease-wait 0s -- true").exits(0);
    project.release("go");
    project.await_out("wrote");
}

#[test]
fn a_signal_reaches_the_whole_group_once_and_nothing_more_starts() {
    for (signal, name) in
        [(Signal::INT, "INT"), (Signal::TERM, "TERM"), (Signal::HUP, "HUP"), (Signal::QUIT, "QUIT")]
    {
        let project = Project::new(
            &[stage("a", "trap 'exit 0' INT TERM HUP QUIT; sh inner.sh", ""), stage("b", "true", "")]
                .concat(),
        );
        project.write(
            "inner.sh",
            format!(
                "ulimit -c 0; trap 'echo {name} >> $OUT/got; exit 0' {name}; echo > $OUT/ready; {}",
                pause("never")
            ),
        );
        let gate = project.start("run --json");
        project.await_out("ready");
        gate.signal(signal);
        let ran = gate.finish().exits(128 + signal.as_raw());
        assert_eq!(ran.statuses(), "a=cancelled, b=not_run");
        assert!(ran.json()["verdict"].is_null());
        assert_eq!(project.out("got"), format!("{name}\n"));
    }
}

fn stubborn(keys: &str) -> Project {
    Project::new(&stage("a", &format!("trap '' INT TERM; echo $$ > $OUT/pid; {}", pause("never")), keys))
}

#[test]
fn a_stage_that_ignores_its_timeout_is_killed_after_the_grace() {
    let project = stubborn("timeout = '500ms'");
    assert_eq!(project.gate("run --json").exits(1).statuses(), "a=timed_out");
    assert!(!is_alive(&project.out("pid")));
}

#[test]
fn a_second_ctrl_c_kills_at_once() {
    let project = stubborn("");
    let gate = project.start("run --json");
    let pid = project.await_out("pid");
    gate.signal(Signal::INT).await_text("press Ctrl-C again").signal(Signal::INT);
    assert_eq!(gate.finish().exits(130).task("a")["exit_code"], 137);
    assert!(!is_alive(&pid));
}

#[test]
fn killing_gate_kills_its_stages_with_or_without_the_lease() {
    for skip in ["", "1"] {
        // With job control on, the second `sleep` has a process group of its own.
        let project = Project::new(&stage(
            "a",
            "sleep 300 & a=$!; set -m; sleep 300 & echo $$ $a $! > $OUT/pids; wait",
            "",
        ));
        let gate = project.env("SKIP_GATE_LEASE", skip).start("run");
        let pids = project.await_out("pids");
        gate.signal(Signal::KILL);
        until("the stage is gone", || !pids.split(' ').any(is_alive));
    }
}

#[test]
fn ctrl_z_pauses_the_stages_until_gate_is_continued() {
    let project =
        Project::new(&stage("a", "mkfifo $OUT/fifo; echo $$ > $OUT/pid; read line < $OUT/fifo", ""));
    let gate = project.start("run");
    let pid = project.await_out("pid");
    gate.signal(Signal::TSTP);
    until("both are stopped", || is_stopped(&pid) && is_stopped(&gate.pid().to_string()));
    gate.signal(Signal::CONT);
    project.sh("echo > $OUT/fifo");
    gate.finish().exits(0);
}

#[test]
fn a_stage_has_no_input_and_none_of_gits_local_variables() {
    let project = Project::new(&stage("a", "cat; env > $OUT/env", ""));
    let locals = project.sh("git rev-parse --local-env-vars");
    let with_locals = locals.lines().fold(project.clone(), |project, name| project.env(name, "/nowhere"));
    with_locals.try_sh("yes | gate run; exit ${PIPESTATUS[1]}");
    let env = project.out("env");
    assert!(env.contains("GATE_STAGE=a"));
    assert!(!env.contains("/nowhere"), "{env}");
}

#[test]
fn a_prompt_on_the_terminal_fails_the_task() {
    let project = Project::new(&stage("a", "read -r answer < /dev/tty", ""));
    project.on_terminal("gate run").exits(1).says("tried to prompt on the terminal");
}

#[test]
fn a_process_in_a_group_of_its_own_ends_with_its_task() {
    // Job control gives it a group, as `timeout` and some test runners do for their children.
    let stray = "set -m; sleep 300 & echo $! > $OUT/pid";
    let check = stage("b", "! ps -o state= -p $(cat $OUT/pid) | grep -v Z", "");
    Project::new(&[stage("a", stray, ""), check].concat()).gate("run").exits(0);

    let project = Project::new(&stage("a", &format!("exec &> /dev/null; {stray}; wait"), ""));
    let gate = project.start("run");
    let pid = project.await_out("pid");
    gate.signal(Signal::TERM);
    gate.finish().exits(143).never_says("Ctrl-C");
    assert!(!is_alive(&pid));
}

#[test]
fn exit_codes_are_learned_although_the_caller_ignores_chld() {
    let project = Project::new(&[stage("a", "true", ""), stage("b", "exit 3", "")].concat());
    let caller = "import os, signal; signal.signal(signal.SIGCHLD, signal.SIG_IGN); \
        os.execvp('gate', ['gate', 'run', '--json'])";
    let ran = project.env("CALLER", caller).try_sh(r#"python3 -c "$CALLER""#).exits(1);
    assert_eq!(ran.statuses(), "a=passed, b=failed");
    assert_eq!(ran.task("b")["exit_code"], 3);
}
