//! gate as a job of an interactive shell.

use crate::support::{Project, Ran, is_alive, pause, stage, until};

/// Types at bash on a terminal. `script` is Python, with `keys(text)` and `see(text)` to wait for output.
fn at_a_prompt(project: &Project, script: &str) -> Ran {
    const TYPIST: &str = r"
import os, pty, signal, sys
pid, terminal = pty.fork()
if pid == 0: os.execvp('sh', ['sh', '-c', 'stty cols 40 rows 24; exec bash --norc -i'])
signal.alarm(120)
unread = ''
def keys(text): os.write(terminal, text.encode())
def see(text):
    global unread
    while text not in unread: unread += os.read(terminal, 4096).decode(errors='replace')
    before, unread = unread.split(text, 1)
    print(before, end=text, flush=True)
def release(name): open(os.environ['OUT'] + '/' + name, 'w')
";
    Ran::of(project.command("python3").env("TERM", "xterm").args(["-c", &[TYPIST, script].concat()])).exits(0)
}

#[test]
fn the_live_view_fits_the_width_and_leaves_the_screen_to_the_shell_after_ctrl_z() {
    let script =
        format!("echo one$((1+1)) and more than will fit; {}; echo later; {}", pause("go"), pause("end"));
    let project = Project::new(&[stage("a", &script, ""), stage("b", "true", "")].concat());
    let ran = at_a_prompt(
        &project,
        r"
keys('gate run\n'); see('one2'); keys('\x1a'); see('Stopped')
release('go'); keys('bg; sleep 0.5; touch $OUT/end\n'); see('PASS')",
    );
    let (before, after) = ran.stdout.split_once("Stopped").unwrap();
    assert!(before.contains('…') && !before.contains("will fit"), "{before:?}");
    assert!(before.rsplit("running").next().unwrap().contains("\r\x1b[J"), "{before:?}");
    assert!(!after.contains("running"), "{after:?}");
}

#[test]
fn one_ctrl_c_that_a_wrapper_passes_on_leaves_the_grace() {
    let script = format!(
        "tidy() {{ {}; echo > $OUT/tidy; exit; }}; trap tidy INT; echo up$((1+1)); {}",
        pause("go"),
        pause("never")
    );
    let project = Project::new(&stage("a", &script, ""));
    let wrapper = "import signal, subprocess, time\ngate = subprocess.Popen(['gate', 'run'])\n\
        signal.signal(2, lambda *_: (time.sleep(0.01), gate.send_signal(2)))\ngate.wait()";
    project.write("wrapper.py", wrapper);
    at_a_prompt(
        &project,
        r"
keys('python3 wrapper.py\n'); see('up2'); keys('\x03')
see('Ctrl-C again'); release('go'); see('NO VERDICT')",
    );
    assert_eq!(project.out("tidy"), "\n");
}

#[test]
fn a_command_under_the_lease_in_the_background_can_be_interrupted() {
    at_a_prompt(
        &Project::without_git(),
        r#"
keys("gate lease -- sh -c 'echo up$((1+1)); exec sleep 300' &\n"); see('up2')
keys('kill -INT $!; wait $!; echo code $?\n'); see('code 130')"#,
    );
}

#[test]
fn closing_the_terminal_stops_the_stages_and_frees_the_lease() {
    let project =
        Project::new(&stage("a", &format!("echo $$ > $OUT/pid; echo up$((1+1)); {}", pause("never")), ""));
    at_a_prompt(&project, r"keys('gate run\n'); see('up2'); os.close(terminal)");
    project.gate("lease --lease-wait 2m -- true").exits(0);
    assert!(!is_alive(&project.out("pid")));
    until("the run is reported", || project.gate("report").text().contains("stopped by SIGHUP"));
}
