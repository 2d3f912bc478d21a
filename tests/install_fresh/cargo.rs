//! Cargo.

use super::{edit, fails, fails_until_repaired, is_fresh, project};
use crate::support::Project;

/// A workspace of the crates `a` and `b`, at `dir`.
pub fn workspace(project: &Project, dir: &str) {
    project.write(format!("{dir}/Cargo.toml"), "[workspace]\nresolver = '2'\nmembers = ['a', 'b']\n");
    for name in ["a", "b"] {
        let manifest =
            format!("[package]\nname = '{name}'\nversion = '1.0.0'\nedition = '2021'\n[dependencies]\n");
        project
            .write(format!("{dir}/{name}/Cargo.toml"), manifest)
            .write(format!("{dir}/{name}/src/lib.rs"), "");
    }
    project.at(dir).sh("cargo generate-lockfile --offline");
}

#[test]
fn a_cargo_lockfile_goes_stale_and_is_repaired() {
    let project = project();
    workspace(&project, ".");
    is_fresh(project.commit("Lock"));
    edit(&project, "a/Cargo.toml", "[dependencies]", "[dependencies]\nb.path = '../b'");
    fails_until_repaired(&project, "lockfile-stale Cargo.lock");
    edit(&project, "b/Cargo.toml", "1.0.0", "1.1.0");
    fails_until_repaired(&project, "lockfile-stale Cargo.lock");

    edit(&project, "b/Cargo.toml", "[dependencies]", "[dependencies]\nitoa = '99'");
    fails(&project, "lockfile-stale b/Cargo.toml:6").says("itoa `99`");
    edit(&project, "b/Cargo.toml", "'99'", "");
    fails(&project, "lockfile-unreadable b/Cargo.toml:6");
    project.sh("git checkout -q .");
    fails(project.write("Cargo.lock", "version = 4\n<<<<<<< HEAD\n"), "lockfile-unreadable Cargo.lock:2");
}

#[test]
fn a_machine_that_has_fetched_nothing_gets_the_same_answer() {
    let project = project();
    let project = project.env("CARGO_HOME", project.sandbox.join("cargo").display().to_string());
    workspace(&project, "../upstream");
    project.sh("cd ../upstream; git init -q; git add .; git commit -qm Start");
    let source = format!("file://{}", project.sh("cd ../upstream; pwd"));
    let manifest = format!("[package]\nname = 'c'\nedition = '2021'\n[dependencies]\na.git = '{source}'\n");
    project.write("Cargo.toml", manifest).write("src/lib.rs", "").sh("cargo fetch; rm -rf $CARGO_HOME");
    fails(&project.env("CARGO_NET_OFFLINE", "true"), "install-missing Cargo.lock");
    is_fresh(&project);
}

#[test]
fn without_cargo_there_is_no_pass() {
    let project = project();
    workspace(&project, ".");
    project.sh("mkdir ../bin; ln -s \"$(command -v git)\" ../bin");
    let bare = project.env("PATH", project.sandbox.join("bin").display().to_string());
    assert_eq!(bare.gate("run --json").exits(1).findings(), ["install-unchecked Cargo.lock"]);
}
