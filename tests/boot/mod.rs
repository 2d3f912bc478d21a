//! `uses = "boot"`, against real Node and Python services.

mod address;
mod cleanup;
mod package;
mod steps;

use serde_json::Value;

use crate::support::{Project, Ran, is_alive};

pub const SERVICE: &str = include_str!("service.js");

/// Starts the service in a session of its own, and exits.
const DAEMON: &str = r#"
const env = process.env.BARE ? { OUT: process.env.OUT } : process.env;
const options = { detached: true, env, stdio: ["ignore", "inherit", "ignore"] };
require("node:child_process").spawn(process.execPath, ["service.js"], options).unref();
"#;

/// A project with one boot stage. `with` is the body of its table.
pub fn booting(with: &str) -> Project {
    let project = Project::empty();
    project.write("service.js", SERVICE).write("daemon.js", DAEMON);
    project.write("gate.toml", format!("[[stage]]\nname = 'boot'\nuses = 'boot'\n[stage.with]\n{with}\n"));
    project.commit("Add the service");
    project
}

/// Runs the gate, which must fail for `reason`.
#[track_caller]
pub fn fails(project: &Project, reason: &str) -> Ran {
    let ran = project.gate("run --json").exits(1);
    assert_eq!(ran.task("boot")["reason"], reason, "{}", ran.text());
    ran
}

#[track_caller]
pub fn passes(project: &Project) -> Value {
    let ran = project.gate("run --json").exits(0);
    assert_eq!(ran.json()["verdict"], "PASS", "{}", ran.text());
    ran.task("boot")
}

/// Every process in `$OUT/pid` has ended, and so has closed its port. Another test may have that by now.
#[track_caller]
pub fn assert_nothing_left(project: &Project) {
    assert_ne!(project.out("pid"), "", "no server was started");
    for pid in project.out("pid").lines() {
        assert!(!is_alive(pid), "process {pid} is left");
    }
}
