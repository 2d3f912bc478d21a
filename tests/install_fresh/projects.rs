//! Which projects are checked.

use super::{GATE, fails, is_fresh, project, run};
use crate::support::Project;

/// A project at `dir` that has `count` packages locked, and none installed.
fn locked(project: &Project, dir: &str, count: usize) {
    let ranges: serde_json::Map<_, _> = (0..count).map(|n| (format!("p{n}"), "1.0.0".into())).collect();
    let manifest = serde_json::json!({ "dependencies": ranges });
    let mut lock = serde_json::json!({ "lockfileVersion": 3, "packages": { "": manifest } });
    for name in ranges.keys() {
        lock["packages"][format!("node_modules/{name}")] = serde_json::json!({ "version": "1.0.0" });
    }
    project.write(format!("{dir}/package.json"), manifest.to_string());
    project.write(format!("{dir}/package-lock.json"), format!("{lock:#}"));
}

#[test]
fn no_lockfile_is_an_error_that_says_so() {
    fails(&project(), "lockfile-missing").says("there is no lockfile");
}

#[test]
fn another_ecosystems_lockfile_does_not_stand_for_a_package_json() {
    let project = project();
    super::cargo::workspace(&project, ".");
    is_fresh(project.write("package.json", r#"{ "scripts": {} }"#));
    fails(
        project.write("package.json", r#"{ "dependencies": { "a": "1" } }"#),
        "lockfile-missing package.json",
    );
    is_fresh(project.write("bun.lock", "{}")).says("bun.lock");
}

#[test]
fn a_nested_project_must_be_installed_unless_it_is_excluded() {
    let project = project();
    locked(&project, ".", 0);
    locked(&project, "web site", 1);
    fails(&project, "install-missing web site/package-lock.json").says("(cd 'web site' && npm ci)");
    is_fresh(project.write("gate.toml", format!("{GATE}with.exclude = 'web site'"))).says("excluded");
}

#[test]
fn a_sample_is_left_alone_until_it_is_installed_or_a_stage_works_in_it() {
    let project = project();
    locked(&project, ".", 0);
    locked(&project, "examples/a", 1);
    project.write("test/fixtures/broken/package.json", "{").write("test/fixtures/broken/yarn.lock", "}");
    is_fresh(&project).says("examples/a/package-lock.json");

    for stage in
        ["dir = 'examples/a'\nrun = 'true'", "each = 'examples/*'\nrun = 'true'", "run = 'cd examples/a'"]
    {
        project.write("gate.toml", format!("{GATE}[[stage]]\nname = 'try'\n{stage}"));
        fails(&project, "install-missing examples/a/package-lock.json");
    }
    project.write("gate.toml", GATE).write("examples/a/node_modules/.package-lock.json", "{}");
    fails(&project, "install-missing examples/a/package-lock.json:");
}

#[test]
fn a_member_is_checked_by_its_workspaces_lockfile() {
    let project = project();
    super::cargo::workspace(&project, ".");
    locked(&project, "web", 1);
    is_fresh(project.write("gate.toml", format!("{GATE}dir = 'a'")));
    super::edit(&project, "a/Cargo.toml", "1.0.0", "2.0.0");
    fails(&project, "lockfile-stale Cargo.lock");
}

#[test]
fn of_two_lockfiles_the_named_managers_counts() {
    let project = project();
    locked(&project, ".", 0);
    fails(project.write("yarn.lock", "left over"), "lockfile-unreadable yarn.lock:1");
    is_fresh(project.write("package.json", r#"{ "packageManager": "npm@11.0.0" }"#));
}

#[test]
fn many_findings_of_one_kind_are_counted() {
    let project = project();
    locked(&project, ".", 500);
    project.sh("mkdir node_modules");
    assert_eq!(run(&project).exits(1).says("and 490 more").findings().len(), 11);
}

#[test]
fn a_lockfile_that_is_empty_huge_or_too_deep_is_refused() {
    let project = project();
    project.write("package.json", "{}");
    for name in ["package-lock.json", "pnpm-lock.yaml", "uv.lock"] {
        for content in [b"".to_vec(), b"[".repeat(100_000), b"\xff\x00".to_vec(), b"null".to_vec()] {
            fails(project.write(name, content), &format!("lockfile-unreadable {name}"));
        }
        std::fs::File::create(project.dir.join(name)).unwrap().set_len(65 << 20).unwrap();
        fails(&project, &format!("lockfile-unreadable {name}")).says("over the limit of 64 MiB");
        project.sh(&format!("rm {name}"));
    }
}
