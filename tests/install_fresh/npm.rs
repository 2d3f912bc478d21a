//! What is particular to npm.

use super::node::{install, npm};
use super::{edit, fails, fails_until_repaired, is_fresh};

#[test]
fn version_2_is_read_and_version_1_is_refused() {
    let project = npm();
    install(&project, "npm install --lockfile-version 2", "*");
    project.sh("npm install --lockfile-version 1");
    fails(&project, "lockfile-unreadable package-lock.json:1").says("--lockfile-version 3");
}

#[test]
fn a_stale_package_is_reported_at_its_line_in_the_lockfile() {
    let project = npm();
    install(&project, "npm install", "*");
    let line =
        project.read("package-lock.json").lines().position(|line| line.contains(r#""node_modules/debug":"#));
    edit(&project, "node_modules/debug/package.json", "4.3.4", "4.3.3");
    let ran =
        fails(&project, "install-stale").says("node_modules/debug is 4.3.3, but the lockfile has 4.3.4");
    assert_eq!(ran.findings(), [format!("install-stale package-lock.json:{}", line.unwrap() + 1)]);

    project.write("node_modules/debug/package.json", "{");
    fails(&project, "install-stale node_modules/debug/package.json:1");
}

#[test]
fn a_linked_install_is_followed_through_its_store() {
    let project = npm();
    install(project.write(".npmrc", "install-strategy=linked\n"), "npm install", "*");
    edit(&project, "node_modules/debug/package.json", "4.3.4", "4.3.3");
    fails(&project, "install-stale package-lock.json").says("is 4.3.3");
}

#[test]
fn a_removed_or_renamed_workspace_needs_a_new_lockfile() {
    let project = npm();
    install(&project, "npm install", "*");
    edit(&project, "packages/a/package.json", r#""name": "a""#, r#""name": "z""#);
    fails_until_repaired(&project, "lockfile-stale packages/a/package.json");
    project.sh("rm -r packages/a");
    fails_until_repaired(&project, "lockfile-stale package-lock.json:").says("packages/a");
}

#[test]
fn another_archive_of_the_same_version_is_stale() {
    let project = npm();
    project.write("package.json", "{}").write("lib/package.json", r#"{ "name": "lib", "version": "1.0.0" }"#);
    let pack_and_install = "echo $RANDOM$RANDOM >lib/index.js; npm pack ./lib; npm install ./lib-1.0.0.tgz";
    project.sh(pack_and_install);
    is_fresh(project.commit("Install"));
    project.sh(&format!("rm -r node_modules package-lock.json; {pack_and_install}; git checkout -q ."));
    fails_until_repaired(&project, "install-stale package-lock.json:").says("another source");
}

#[test]
fn a_worktree_that_is_not_installed_leaves_the_receipt_alone() {
    let project = crate::support::Project::new("[[stage]]\nname = 'fresh'\nuses = 'install-fresh'");
    project
        .write("package.json", r#"{ "dependencies": { "a": "file:a" } }"#)
        .write(".gitignore", "node_modules");
    project.write("a/package.json", r#"{ "name": "a", "version": "1.0.0" }"#).sh("npm install --offline");
    project.commit("Install").gate("run").exits(0);
    project.worktree("other").gate("run").exits(1).says("node_modules does not exist");
    project.gate("status").exits(0);
}
