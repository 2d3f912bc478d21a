//! The manual's examples, run as they are printed.

use std::path::Path;

use serde_json::json;

use super::{TOP, blocks, pages};
use crate::support::{Project, stage};

const WORKFLOW: &str = "on: pull_request
jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - run: npm ci
      - run: npm test --workspaces
";

/// Two installed packages, with CI and a remote. A package's test fails while it has a file `broken`.
fn npm_workspace() -> Project {
    let project =
        Project::empty().env("npm_config_offline", "true").env("npm_config_update_notifier", "false");
    let scripts = json!({
        "lint": "true",
        "build": "mkdir -p dist && touch dist/index.js",
        "test": "echo $npm_package_name >>$OUT/tested && test ! -e broken",
    });
    for (name, dependencies) in [("app", json!({ "lib": "1.0.0" })), ("lib", json!({}))] {
        let manifest =
            json!({ "name": name, "version": "1.0.0", "scripts": scripts, "dependencies": dependencies });
        project.write(format!("packages/{name}/package.json"), manifest.to_string());
    }
    project
        .write("package.json", json!({ "private": true, "workspaces": ["packages/*"] }).to_string())
        .write(".gitignore", "node_modules\ndist\n")
        .write(".github/workflows/ci.yml", WORKFLOW)
        .sh("npm install --no-audit --no-fund");
    project.commit("Add the packages");
    project.sh(
        "git init -q --bare $OUT/remote && git remote add origin $OUT/remote && git push -qu origin main",
    );
    project
}

fn readme_block(language: &str, with: &str) -> String {
    let readme = std::fs::read_to_string(Path::new(TOP).join("README.md")).unwrap();
    blocks(&readme, language).into_iter().find(|block| block.contains(with)).unwrap().to_owned()
}

#[test]
fn the_readmes_commands_let_only_a_checked_commit_be_pushed() {
    let project = npm_workspace();
    project.sh(&readme_block("sh", "gate init"));
    let tested = project.out("tested");
    assert_eq!(tested.lines().count(), 2);

    project.commit("Add the gate").sh("git push");
    assert_eq!(project.out("tested"), tested, "the push did not use the receipt");
    let pushed = project.sh("git rev-parse HEAD");

    project.write("packages/lib/broken", "").commit("Break a test");
    project.try_sh("git push").exits(1).says("FAIL");
    assert_eq!(project.sh("git -C $OUT/remote rev-parse main"), pushed);
}

#[test]
fn the_readmes_gate_does_what_its_comments_say() {
    let project = npm_workspace();
    project.write("gate.toml", readme_block("toml", "[[stage]]")).commit("Add the gate");
    project.gate("run").exits(0);
    assert_eq!(project.out("tested"), "lib\napp\n");

    let other = project.worktree("other");
    other.gate("run install-fresh").exits(1);
    other.sh("npm ci --no-audit --no-fund");
    other.gate("run").exits(0);
    assert_eq!(project.out("tested"), "lib\napp\n", "the other worktree's passes did not count");

    project.write(".github/workflows/ci.yml", format!("{WORKFLOW}      - run: npm run e2e\n"));
    project.gate("run").exits(1).says("npm run e2e");
}

#[test]
fn every_gate_that_needs_only_npm_passes_on_a_workspace() {
    let needs_more = |example: &str| ["npx ", "uv ", "start = "].iter().any(|sign| example.contains(sign));
    let (project, mut examples) = (npm_workspace(), 0);
    for (path, page) in pages() {
        for example in blocks(&page, "toml") {
            if !example.contains("[[stage]]") || needs_more(example) {
                continue;
            }
            // Most examples show one stage, and parity wants CI's check to be in the gate.
            let tests = stage("as-in-ci", "npm test --workspaces", "");
            let rest = if example.contains("parity") && !example.contains("npm test") { &tests } else { "" };
            project.write("gate.toml", [example, rest].concat()).commit("Try an example");
            let ran = project.gate("run");
            assert_eq!(ran.code, 0, "{}:\n{example}\n{}", path.display(), ran.text());
            examples += 1;
        }
    }
    assert!(examples >= 8, "only {examples} examples were run");
}

#[test]
fn every_block_of_gate_commands_succeeds_after_a_green_run() {
    let gate = ["lint", "test", "boot"].map(|name| stage(name, "echo fine", "")).concat();
    // They stand in for the programs that examples hand on to.
    let tools = Project::without_git();
    tools.script("cargo", "#!/bin/sh\n").script("gh", "#!/bin/sh\ngrep -q .\n");
    let mut examples = 0;
    for (path, page) in pages() {
        for example in blocks(&page, "sh") {
            // These want a project with no gate, and one whose clean-up has failed.
            let starts_elsewhere = example.contains("gate init") || example.contains("gate quarantine");
            if !example.lines().all(|line| line.starts_with("gate ")) || starts_elsewhere {
                continue;
            }
            let ran = Project::new(&gate)
                .try_sh(&format!("PATH={}:$PATH; gate run; set -x\n{example}", tools.dir.display()));
            assert_eq!(ran.code, 0, "{}:\n{}", path.display(), ran.text());
            examples += 1;
        }
    }
    assert!(examples >= 8, "only {examples} examples were run");
}
