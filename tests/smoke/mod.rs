//! `uses = "smoke"`.

mod mcp;

use rustix::process::Signal;

use crate::boot::{SERVICE, assert_nothing_left};
use crate::support::Project;

/// A project with one smoke stage. Each of `servers` is the body of an inline table.
fn smoking(servers: &[impl AsRef<str>]) -> Project {
    let table = |keys: &str| {
        // A real server can take longer than the default to start on a busy machine.
        let patience = if keys.contains("timeout") { "" } else { ", timeout = '5m'" };
        format!("  {{ {keys}{patience} }},\n")
    };
    let servers: String = servers.iter().map(|server| table(server.as_ref())).collect();
    let project = Project::empty();
    project.write(
        "gate.toml",
        format!("[[stage]]\nname = 'smoke'\nuses = 'smoke'\nwith.servers = [\n{servers}]\n"),
    );
    project.write("service.js", SERVICE).write("mcp.js", include_str!("mcp.js")).commit("Add the servers");
    project
}

#[test]
fn a_line_is_answered_over_stdio() {
    let project = smoking(&[
        "start = 'echo $$ > $OUT/pid; echo banner; read line; echo got $line; exec sleep 300', send = 'hi', expect = 'got hi'",
        "start = 'read line; printf \"$line $WHO in ${PWD##*/}\"', dir = 'sub', env = { WHO = 'me' }, send = 'to', expect = 'to me in sub'",
        "start = 'gate lease -- cat', send = 'ping', expect = 'ping'",
    ]);
    project.write("sub/file", "").gate("run").exits(0).says("3 of 3 servers answered");
    assert_nothing_left(&project);
}

#[test]
fn a_banner_is_no_answer() {
    let servers = ["exit 1", "exit 0"]
        .map(|end| format!("start = 'echo calc 1.4; {end}', send = '2 + 2', expect = '4'"));
    let ran = smoking(&servers).gate("run --json").exits(1).says("never read its stdin");
    assert_eq!(ran.findings(), ["server_exited", "wrong_answer"]);
}

#[test]
fn the_command_may_name_the_fixture() {
    smoking(&["start = 'read path; echo {fixture}$path', fixture = 'node service.js', send = '/a', expect = 'http://127.0.0.1:'"])
        .gate("run")
        .exits(0);
}

#[test]
fn silence_gets_the_advice_that_fits_the_transport() {
    for (question, advice) in
        [("path = '/'", "listen on $PORT"), ("mcp = 'stdio', tool = 't'", "flush each line")]
    {
        smoking(&[format!("start = 'sleep 300', timeout = '50ms', {question}")])
            .gate("run")
            .exits(1)
            .says(advice);
    }
}

#[test]
fn node_and_python_answer_over_http_on_the_given_port() {
    let project = smoking(&[
        "start = 'node service.js', path = '/items', expect = 'GET'",
        "start = 'node service.js', path = '/status/204'",
        "start = 'python3 -m http.server --bind 127.0.0.1 $PORT', path = '/gate.toml', expect = '[[stage]]'",
    ]);
    project.gate("run").exits(0);
    assert_eq!(project.out("requests"), "GET /items\nGET /status/204\n");
    assert_nothing_left(&project);
}

#[test]
fn every_server_is_reported_after_one_fails() {
    let project = smoking(&[
        "start = 'node service.js', path = '/status/500', expect = 'GET'",
        "start = 'node service.js', path = '/', expect = 'absent'",
        "start = 'node service.js', path = '/garbage'",
        "start = 'echo hi >&2; echo other', send = 'hi', expect = 'hi'",
        "start = 'cat', dir = 'absent', send = 'hi', expect = 'hi'",
        "start = 'cat', send = 'hi', expect = 'hi'",
    ]);
    let ran = project.gate("run --json").exits(1).says("1 of 6 servers answered").says("no directory absent");
    assert_eq!(
        ran.findings(),
        ["wrong_answer", "wrong_answer", "wrong_answer", "wrong_answer", "server_exited"]
    );
    assert_nothing_left(&project);
}

#[test]
fn one_that_exits_early_fails_at_once_with_its_stderr() {
    for question in
        ["send = 'a', expect = 'b'", "path = '/'", "mcp = 'stdio', tool = 't'", "mcp = 'sse', tool = 't'"]
    {
        let start =
            "start = 'seq 100 >&2; echo no module named yaml >&2; exit 3', name = 'api', timeout = '1h'";
        let task = smoking(&[format!("{start}, {question}")]).gate("run --json").exits(1).task("smoke");
        assert_eq!(task["findings"][0]["message"], "`api` exited with code 3 before it answered");
        assert_eq!(task["data"]["servers"][0]["stderr"][14], "no module named yaml");
    }
}

#[test]
fn silent_or_endless_output_fails_at_the_timeout() {
    let commands = ["sleep 300", "yes", "cat /dev/zero", "cat /dev/urandom >&2"];
    let unread = "x".repeat(100_000);
    let project = smoking(&commands.map(|command| {
        format!(
            "start = 'echo $$ >> $OUT/pid; exec {command}', send = '{}', expect = 'pong', timeout = '500ms'",
            if command == "sleep 300" { &unread } else { "ping" }
        )
    }));
    project.gate("run --json").exits(1).says("0 of 4 servers answered");
    assert_nothing_left(&project);
}

#[test]
fn ctrl_c_stops_the_server_and_starts_no_other() {
    let project = smoking(&["start = 'node service.js', path = '/hang', timeout = '1h'"; 2]);
    let running = project.start("run");
    project.await_out("hanging");
    running.signal(Signal::INT);
    running.finish().exits(130);
    assert_eq!(project.out("pid").lines().count(), 1);
    assert_nothing_left(&project);
}

#[test]
fn a_server_must_be_asked_exactly_one_thing() {
    for (keys, complaint) in [
        ("expect = 'a'", "asked nothing"),
        ("send = 'a'", "needs `expect`"),
        ("send = 'a', expect = ''", "in every answer"),
        ("send = 'a', path = '/', expect = 'b'", "asked one thing"),
        ("path = 'health'", "must start with `/`"),
        ("mcp = 'http'", "needs the `tool`"),
        ("path = '/', tool = 'echo'", "need `mcp`"),
        ("mcp = 'stdio', tool = 'a', arguments = { url = '{fixture}' }", "has no `fixture`"),
    ] {
        smoking(&[format!("start = 'true', {keys}")]).gate("run").exits(2).says(complaint).says("gate.toml:");
    }
    smoking(&[""; 0]).gate("run").exits(2).says("`servers` is empty");
}
