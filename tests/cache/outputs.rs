use super::{SHARED, passed};
use crate::support::{Project, pause, stage};

const BUILD: &str = "mkdir -p dist; cp src/a.txt dist/a; echo > dist/b";
const BUILT: &str = "cache = true\noutputs = 'dist/**'";

#[test]
fn a_pass_counts_only_while_its_outputs_are_here() {
    let project = passed(BUILD, BUILT);
    for damage in ["rm dist/b", "echo x > dist/a", "chmod +x dist/b; rm dist/a"] {
        project.sh(damage);
        project.reruns_because("its outputs are missing or have changed");
    }
    let other = project.worktree("other");
    other.reruns();
    assert_eq!(other.read("dist/a"), "a\n");
    project.is_cached();
}

#[test]
fn with_unknown_outputs_only_this_worktrees_latest_run_counts() {
    let project = passed(BUILD, "cache = true");
    project.worktree("other").reruns_because("`outputs = []` would let it use that pass");
    project.is_cached();
    project.write("src/a.txt", "b\n").reruns();
    project.write("src/a.txt", "a\n").reruns();
}

#[test]
fn a_new_worktree_at_an_old_path_builds_again() {
    let project = passed(BUILD, "cache = true");
    project.worktree("other").reruns();
    project.sh("git worktree remove --force ../other; git branch -qD other");
    project.worktree("other").reruns();
}

#[test]
fn a_stage_that_passed_alone_on_an_old_build_runs_again_in_the_whole_gate() {
    for build_keys in ["", BUILT] {
        let project = Project::new(
            &[stage("build", BUILD, build_keys), stage("test", "grep -q a dist/a", SHARED)].concat(),
        );
        project.write(".gitignore", "dist").write("src/a.txt", "a").gate("run").exits(0);
        project.write("src/a.txt", "broken").gate("run test").exits(0);
        project.gate("run").exits(1);
    }
}

#[test]
fn an_earlier_stages_outputs_are_in_the_key() {
    let build = stage("build", "mkdir -p dist; cp $OUT/flavour dist", "outputs = 'dist'");
    let project = Project::new(&[build, stage("test", "true", SHARED)].concat());
    project.write(".gitignore", "dist").write("../out/flavour", "1");
    assert_eq!([project.what_runs(), project.what_runs()], ["build, test", "build"]);
    assert_eq!(project.write("../out/flavour", "2").what_runs(), "build, test");
}

#[test]
fn a_pass_behind_a_failure_is_not_reused_once_the_failure_is_gone() {
    for keys in ["", "optional = true"] {
        let project = Project::new(
            &[stage("build", "test -e $OUT/fixed", keys), stage("test", "true", SHARED)].concat(),
        );
        assert_eq!(project.gate("run --json --keep-going").statuses(), "build=failed, test=passed");
        project.release("fixed");
        assert_eq!(project.what_runs(), "build, test");
    }
}

#[test]
fn a_test_of_a_build_that_an_edit_has_overtaken_leaves_no_pass() {
    let build = format!("{BUILD}; echo > $OUT/built; {}", pause("go"));
    for test_keys in [SHARED, "needs = 'build'\ninputs = 'gate.toml'\noutputs = []"] {
        let project = Project::new(
            &[stage("build", &build, ""), stage("test", "grep -q good dist/a", test_keys)].concat(),
        );
        let gate = project.write(".gitignore", "dist").write("src/a.txt", "good").start("run");
        project.await_out("built");
        project.write("src/a.txt", "broken").release("go");
        gate.finish().exits(75);
        project.gate("run").exits(1);
    }
}

#[test]
fn misspelt_outputs_do_not_leave_a_later_stage_with_another_contents_build() {
    let project = passed(BUILD, "cache = true\noutputs = 'dits/**'");
    project.write("src/a.txt", "b\n").reruns();
    project.write("src/a.txt", "a\n").reruns_because("its `outputs` match no file");
    assert_eq!(project.read("dist/a"), "a\n");
}

#[test]
fn a_pass_on_an_unseen_build_counts_in_no_other_worktree() {
    let build = stage("build", "cp source built", "cache = true");
    let project = Project::new(&(build + &stage("test", "grep -q good built", "cache = true\noutputs = []")));
    project.write(".gitignore", "built").write("source", "bad").commit("Break it").gate("run").exits(1);
    project.write("built", "good, from another branch");
    assert_eq!(project.gate("run --json").statuses(), "build=cached, test=passed");
    assert_eq!(project.worktree("other").gate("run --json").statuses(), "build=passed, test=failed");
}
