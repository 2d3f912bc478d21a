//! gate in a process namespace, as sandboxes and containers make. There, a session or a process group
//! that began outside has the id 0.

use crate::support::{Project, stage};

const CONTAINED: &str = "unshare --map-root-user --pid --fork --mount-proc";

#[test]
#[ignore = "needs user namespaces"]
fn a_stray_is_ended_and_a_bystander_of_the_same_session_is_not() {
    let stray = "test $(ps -o sid= -p $$) = 0; set -m; sleep 300 & echo $! > $OUT/pid";
    let check = "test -z \"$(ps -o state= -p $(cat $OUT/pid) | grep -v Z)\"";
    let project = Project::new(&[stage("a", stray, ""), stage("b", check, "")].concat());
    let ran = project.try_sh(&format!("{CONTAINED} sh -ec 'sleep 300 & gate run --json; kill $!'"));
    assert_eq!(ran.exits(0).statuses(), "a=passed, b=passed");
}

#[test]
#[ignore = "needs user namespaces"]
fn gate_can_be_the_first_process_and_use_a_terminal_from_outside() {
    let project = Project::new(&stage("a", "test $PPID = 1", ""));
    project.on_terminal(&format!("{CONTAINED} gate run")).exits(0).says("PASS");
    project.on_terminal(&format!("{CONTAINED} gate lease -- sh -c 'test -t 0 && exit 7'")).exits(7);
}

#[test]
#[ignore = "needs user namespaces"]
fn a_missing_proc_is_named() {
    let script = "unshare --map-root-user --mount sh -ec 'mount -t tmpfs none /proc; gate run'";
    Project::new(&stage("a", "true", "")).try_sh(script).exits(1).says("the watchdog, /proc/self/exe");
}
