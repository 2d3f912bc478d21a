use super::{commands, init};
use crate::support::Project;

#[test]
fn a_rust_workspace_is_checked_as_a_whole() {
    let project = Project::empty();
    project
        .write("Cargo.toml", "[workspace]\nresolver = \"3\"\nmembers = [\"a\"]\n")
        .write(".gitignore", "/target\n");
    project
        .write("a/Cargo.toml", "[package]\nname = \"a\"\nedition = \"2024\"\n")
        .write("a/src/lib.rs", "pub fn a() {}\n");
    project.sh("cargo generate-lockfile --offline");
    assert_eq!(
        commands(&init(project.commit("Start"))),
        [
            "cargo fmt --all --check",
            "cargo clippy --workspace --all-targets -- -D warnings",
            "cargo test --workspace"
        ]
    );
    project.gate("run").exits(0).says("PASS");
}

#[test]
fn node_gets_the_safe_scripts_that_it_really_has() {
    let project = Project::empty();
    let scripts = r#"{"format": "prettier --write .", "lint": "eslint .", "test": "echo \"Error: no test specified\" && exit 1"}"#;
    project.write("package.json", format!(r#"{{"scripts": {scripts}}}"#)).write("yarn.lock", "");
    assert_eq!(commands(&init(&project)), ["yarn run lint"]);
    assert!(project.read("gate.toml").contains("setup = \"yarn install --frozen-lockfile\""));
}

#[test]
fn workspaces_get_each() {
    let node = Project::empty();
    node.write(
        "package.json",
        r#"{"workspaces": ["p/*"], "scripts": {"lint": "eslint .", "test": "npm test -ws"}}"#,
    );
    let python = Project::empty();
    python.write("pyproject.toml", "[tool.uv.workspace]\nmembers = [\"p/*\"]\n");
    for name in ["a", "b"] {
        node.write(format!("p/{name}/package.json"), r#"{"scripts": {"test": "jest"}}"#);
        python.write(format!("p/{name}/pyproject.toml"), "").write(format!("p/{name}/tests/test_a.py"), "");
    }
    assert_eq!(commands(&init(&node)), ["npm run lint", "p/*/package.json: npm run test"]);
    assert_eq!(commands(&init(&python)), ["p/*/pyproject.toml: uv run pytest"]);
}

#[test]
fn go_gets_a_format_check_that_can_fail() {
    let project = Project::empty();
    project.write("go.mod", "module a\n");
    assert_eq!(commands(&init(&project)), ["gofmt -l . | diff /dev/null -", "go vet ./...", "go test ./..."]);
}

#[test]
fn outside_git_the_gate_works_and_the_manual_stage_finds_a_file_left_out_of_the_package() {
    let project = Project::without_git();
    let manifest = r#"{"name": "tool", "version": "1.0.0", "bin": "cli.js", "files": ["lib.js"], "scripts": {"test": "node cli.js"}}"#;
    project
        .write("package.json", manifest)
        .write("lib.js", "")
        .script("cli.js", "#!/usr/bin/env node\nrequire('./lib.js')\n");
    init(&project);
    project.gate("run").exits(0).says("PASS");
    project.gate("run package").exits(0);
    project
        .write("package.json", manifest.replace("lib.js", "other.js"))
        .gate("run package")
        .exits(1)
        .says("lib.js");
}

#[test]
fn with_nothing_to_check_it_says_so() {
    Project::without_git().gate("init").says("no commands to run");
}
