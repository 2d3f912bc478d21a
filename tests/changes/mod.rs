//! `uses = "changes"`.

use serde_json::json;

use crate::support::Project;

const GATE: &str = "[[stage]]\nname = 'test'\nrun = 'true'\n[[stage]]\nname = 'changes'\nuses = 'changes'\n";
const RUST: &str =
    "fn one() -> u8 {\n    1\n}\n\n#[cfg(test)]\nmod tests {\n    fn a() {}\n    fn b() {}\n}\n";

/// A branch off a base that holds `files`.
fn branch(with: &str, files: &[(&str, &str)]) -> Project {
    let project = Project::new(&format!("{GATE}{with}"));
    files.iter().for_each(|(path, content)| _ = project.write(path, content));
    project.commit("Add the code").sh("git switch -qc work");
    project
}

fn warnings(project: &Project) -> Vec<String> {
    project.gate("run --json").exits(0).findings()
}

#[test]
fn the_score_goes_from_80_to_95_to_100() {
    let project = branch("", &[("src/auth/session.js", "1\n"), ("src/cart.js", "1\n")]);
    let result = || {
        let report = project.gate("run --json").exits(0).json();
        format!("{} {}", report["verdict"].as_str().unwrap(), report["score"])
    };
    project.write("src/auth/session.js", "2\n");
    assert_eq!(result(), "REVIEW_REQUIRED 80");
    project.write("test/session.test.js", "2\n");
    assert_eq!(result(), "REVIEW_REQUIRED 95");
    project.sh("git restore . && git clean -qfd");
    project.write("src/cart.js", "2\n").write("test/cart.test.js", "2\n");
    assert_eq!(result(), "PASS 100");
}

#[test]
fn everything_since_the_fork_counts_and_the_index_is_left_alone() {
    let names =
        ["committed", "staged", "edited", "deleted", "touched", "reverted", "on-main", "q \"é\"\t\n.txt"];
    let project = branch("", &names.map(|name| (name, name)));
    project.sh("git switch -q main; echo x >on-main; git commit -qam Main; git switch -q work
        echo x >committed; echo x >reverted; git commit -qam Work; printf reverted >reverted
        echo x >staged; git add staged; echo x >edited; echo x >q*; rm deleted; echo x >'new file'
        touch -t 200001010000 touched; echo ignored >.gitignore; echo x >ignored
        git config diff.noprefix true; git config diff.external false; git config color.ui always");
    let index = project.sh("git hash-object .git/index");
    let files = project.gate("run --json").task("changes")["data"]["files"].clone();
    assert_eq!(
        files,
        json!([".gitignore", "committed", "deleted", "edited", "new file", names[7], "staged"])
    );
    assert_eq!(project.sh("git hash-object .git/index"), index);
}

#[test]
fn taking_tests_away_is_no_test_change() {
    let project = branch("", &[("a.py", "1\n"), ("test_a.py", "1\n"), ("test_b.py", "2\n3\n")]);
    project.write("a.py", "2\n").write("test_b.py", "2\n").write("tests/__init__.py", "").sh("rm test_a.py");
    assert_eq!(warnings(&project), ["source-without-test a.py"]);
}

#[test]
fn both_ends_of_a_rename_count() {
    let project = branch("", &[("auth/é.txt", "one\n"), ("plain.txt", "two\n")]);
    project.sh("git mv auth/é.txt free.txt; git mv plain.txt billing.txt");
    assert_eq!(warnings(&project), ["sensitive-files auth/é.txt", "sensitive-files billing.txt"]);
}

#[test]
fn docs_and_authors_need_nothing() {
    let project = branch("", &[]);
    assert!(warnings(project.write("AUTHORS.md", "Me\n").write("docs/guide.md", "Hi\n")).is_empty());
}

#[test]
fn only_lines_written_inside_rust_s_inline_tests_are_a_test_change() {
    let project = branch("", &[("src/lib.rs", RUST)]);
    let source = RUST.replace('1', "2");
    let untested = ["source-without-test src/lib.rs"];
    assert_eq!(warnings(project.write("src/lib.rs", &source)), untested);
    assert_eq!(warnings(project.write("src/lib.rs", format!("{RUST}fn after() {{}}\n"))), untested);
    assert_eq!(warnings(project.write("src/lib.rs", source.replace("    fn b() {}\n", ""))), untested);
    assert!(warnings(project.write("src/lib.rs", RUST.replace("    fn b() {}\n", ""))).is_empty());
    assert!(warnings(project.write("src/lib.rs", source.replace("fn b", "fn c"))).is_empty());
}

#[test]
fn globs_replace_the_defaults_but_the_gate_stays_sensitive() {
    let project = branch("with = { sources = '**/*.sh', tests = 'checks', sensitive = [] }\n", &[]);
    project.sh("mkdir -p .github/workflows; echo >>gate.toml; echo x | tee auth.js a.test.js b.sh .github/workflows/ci.yml");
    let sensitive = ["sensitive-files .github/workflows/ci.yml", "sensitive-files gate.toml"];
    assert_eq!(warnings(&project), [&["source-without-test b.sh"], &sensitive[..]].concat());
    assert_eq!(warnings(project.write("checks/b.sh", "x")), sensitive);
}

#[test]
fn before_the_first_commit_everything_has_changed() {
    let project = Project::empty();
    project.write("gate.toml", GATE).write("a.go", "1").sh("git add a.go");
    assert_eq!(warnings(&project), ["source-without-test a.go", "sensitive-files gate.toml"]);
}

#[test]
fn a_base_with_no_shared_history_fails() {
    let project = Project::new(GATE);
    project.sh("git checkout -q --orphan other");
    project.commit("Start again").gate("run").exits(1).says("shares no history with main");
}

#[test]
fn a_push_is_judged_by_its_commit_and_not_by_the_worktree() {
    let project = branch("", &[("src/a.rs", RUST), ("src/b.rs", RUST)]);
    project.sh("git init -q --bare ../remote; git remote add origin ../remote; git push -q origin main");
    project.gate("hook install").exits(0);
    project.write("src/a.rs", RUST.replace('1', "2")).commit("Change the source").gate("run").exits(0);
    project
        .write("tests/a.rs", "fn uncommitted() {}")
        .try_sh("git push origin work")
        .exits(0)
        .says("no test did");

    project.sh("rm -r tests");
    project.write("src/b.rs", RUST.replace("fn b", "fn c")).commit("Change a test").gate("run").exits(0);
    project.sh("rm src/b.rs");
    project.try_sh("git push origin work").exits(0).says("2 files changed").never_says("no test did");
}
