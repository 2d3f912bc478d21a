//! Where requests may go.

use std::net::TcpListener;

use super::{assert_nothing_left, booting, fails, passes};
use crate::support::Project;

fn announcing(url: &str, more: &str) -> Project {
    booting(&format!(
        "start = '''echo $$ > $OUT/pid; echo '{{\"url\": \"{url}\"}}'; exec sleep 300'''\n{more}"
    ))
}

/// A listener of the test's own, which must see no connection.
struct Bystander(TcpListener);

impl Bystander {
    fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        Self(listener)
    }

    fn port(&self) -> u16 {
        self.0.local_addr().unwrap().port()
    }

    #[track_caller]
    fn assert_undisturbed(&self) {
        assert!(self.0.accept().is_err(), "gate connected to it");
    }
}

#[test]
fn a_url_that_breaks_a_rule_is_refused_unasked() {
    let bystander = Bystander::new();
    for (start, complaint) in [
        ("http://user:hunter2@127.0.0.1", "user name or password"),
        ("https://127.0.0.1", "TLS"),
        ("ftp://127.0.0.1", "http://HOST:PORT"),
        ("http://0.0.0.0", "not on loopback"),
        ("127.0.0.1", "is not one"),
    ] {
        let project = announcing(&format!("{start}:{}", bystander.port()), "");
        let findings = fails(&project, "boot_failed_url_invalid").task("boot")["findings"].to_string();
        assert!(findings.contains(complaint) && !findings.contains("hunter2"), "{findings}");
        assert_nothing_left(&project);
    }
    bystander.assert_undisturbed();
}

#[test]
fn localhost_is_loopback() {
    passes(&booting("start = 'ANNOUNCE=localhost node service.js'"));
}

#[test]
fn a_fixed_port_must_be_allowed() {
    // From a random start, since the suite may be running in another worktree too.
    let port = (fastrand::u16(20000..29000)..30000)
        .find(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok())
        .unwrap();
    let start =
        format!(r#"start = '''echo '{{"url": "http://127.0.0.1:{port}"}}'; PORT={port} node service.js'''"#);
    let refused = booting(&start);
    fails(&refused, "boot_failed_port_static").says(&format!("allow_ports = [{port}]"));
    assert_eq!(refused.out("requests"), "");
    passes(&booting(&format!("{start}\nallow_ports = [{port}]")));
}

#[test]
fn a_listener_from_before_start_cannot_pass() {
    let bystander = Bystander::new();
    for (host, more) in [("127.0.0.1", ""), ("localhost", ""), ("127.0.0.1", "allow_hosts = '127.0.0.1'")] {
        fails(&announcing(&format!("http://{host}:{}", bystander.port()), more), "boot_failed_port_conflict");
    }
    fails(
        &booting(&format!("start = 'PORT={} node service.js'", bystander.port())),
        "boot_failed_port_conflict",
    );
    bystander.assert_undisturbed();
}

#[test]
fn a_server_that_setup_started_cannot_pass_for_start() {
    let setup = "setup = 'node service.js & until [ -s $OUT/port ]; do sleep 0.01; done'";
    let project = booting(&format!("{setup}\nstart = 'sleep 300'\nport_env = 'PORT'"));
    fails(&project, "boot_failed_port_conflict");
    assert_nothing_left(&project);
}

#[test]
fn the_report_says_what_cannot_be_known_of_an_allowed_host() {
    let task = passes(&booting("start = 'node service.js'\nallow_hosts = ['127.0.0.1', '::1']"));
    assert!(task["notes"].to_string().contains("cannot know whether a listener was there before"), "{task}");
}

#[test]
fn neither_a_proxy_nor_a_route_leads_elsewhere() {
    let bystander = Bystander::new();
    let elsewhere = format!("127.0.0.1:{}", bystander.port());
    let routes =
        ["//", "/@", "/\\", "/../", "/http://"].map(|path| format!("{{ path = '{path}{elsewhere}/' }}"));
    let mut project = booting(&format!("start = 'node service.js'\nroutes = [{}]", routes.join(", ")));
    for name in ["http_proxy", "HTTP_PROXY", "ALL_PROXY"] {
        project = project.env(name, format!("http://{elsewhere}"));
    }
    passes(&project.env("NO_PROXY", "").env("no_proxy", ""));
    assert_eq!(project.out("requests").lines().count(), 6);
    bystander.assert_undisturbed();
}
