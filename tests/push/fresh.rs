use rustix::process::Signal;

use super::{gate, with_remote};
use crate::support::{Project, pause, stage};

#[test]
fn rev_judges_the_commit_and_leaves_a_receipt_and_nothing_else() {
    let project = with_remote(&gate());
    project.write("state", "bad").gate("run --rev HEAD").exits(0);
    project.gate("status HEAD").exits(0);
    project.commit("Break it").write("state", "good");
    project.gate("run --rev HEAD").exits(1).says("rerun: gate run --rev HEAD check");
    project.gate("log").exits(0).says("exited with code 1");
    assert_eq!(project.sh("ls $TMPDIR; git worktree list | wc -l"), "1");
    project.gate("run --rev nowhere").exits(2).says("not a commit");
}

#[test]
fn a_fresh_checkout_sees_nothing_of_any_worktree() {
    let project = Project::new(&stage(
        "s",
        "pwd > $OUT/seen; env >> $OUT/seen; git log -1 --format=%s >> $OUT/seen",
        "",
    ));
    let other = project.worktree("other");
    project.write("node_modules/.bin/tool", "").write("tmp/keep", "");
    let inside = |project: &Project, path| format!("{}/{path}", project.dir.display());
    let path = format!("{}:{}", inside(&project, "node_modules/.bin"), project.sh("echo $PATH"));
    let called = project
        .env("PATH", path)
        .env("VIRTUAL_ENV", inside(&other, ".venv"))
        .env("TMPDIR", inside(&project, "tmp"));
    called.env("KEPT", "yes").gate("run --rev HEAD").exits(0);
    let seen = project.out("seen");
    assert!(seen.contains("KEPT=yes") && seen.ends_with("Add the gate\n"), "{seen}");
    assert!(
        [&project, &other].iter().all(|worktree| !seen.contains(&*worktree.dir.to_string_lossy())),
        "{seen}"
    );
}

#[test]
fn setup_runs_first_and_may_not_change_the_commit() {
    for (setup, code, message) in [
        ("touch installed gate.toml", 0, "receipt kept"),
        ("false", 1, "failed: setup"),
        ("touch installed; echo >> gate.toml", 75, "gate.toml changed"),
        ("touch installed stray", 0, "stray appeared"),
    ] {
        let project = Project::new(
            &[&format!("setup = '{setup}'\n"), &stage("s", "test -e installed", "")]
                .map(String::as_str)
                .concat(),
        );
        project
            .write(".gitignore", "installed")
            .commit("Ignore")
            .gate("run --rev HEAD")
            .exits(code)
            .says(message);
        project.gate("status HEAD").exits(i32::from(message != "receipt kept"));
    }
}

#[test]
fn a_checkout_that_a_kill_left_is_removed_by_the_next_run() {
    let project = Project::new(&stage("s", &format!("echo > $OUT/started; {}", pause("go")), ""));
    let gate = project.start("run --rev HEAD");
    project.await_out("started");
    gate.signal(Signal::KILL);
    gate.finish();
    assert_ne!(project.sh("ls $TMPDIR"), "");
    project.release("go");
    project.gate("run").exits(0);
    assert_eq!(project.sh("ls $TMPDIR"), "");
}

#[test]
fn a_sparse_or_reftable_repository_is_checked_out_whole() {
    let project = Project::without_git();
    project
        .write("gate.toml", stage("s", "test -e far/file && git rev-parse HEAD", ""))
        .write("far/file", "");
    project.sh("git init -q --ref-format=reftable || git init -q");
    project.commit("Add").sh("git sparse-checkout set near");
    project.gate("run").exits(1);
    project.gate("run --rev HEAD").exits(0);
}

#[test]
fn the_current_branch_is_the_base_of_a_commit_that_is_not_on_it() {
    let project = Project::new("[[stage]]\nname = 'dco'\nuses = 'dco'");
    project.sh("git commit -q --allow-empty -m Unsigned");
    project.worktree("topic").commit("Signed");
    project.gate("run --rev topic").exits(0);
    project.gate("run --rev main").exits(1);
}

#[test]
fn a_python_environment_that_imports_another_worktrees_code_judges_no_other() {
    for place in [".venv", "../venv"] {
        let project = Project::new(&stage("s", "python3 -B -c 'import app; assert app.good'", ""));
        project.write(".gitignore", ".venv").write("src/app.py", "good = True").commit("Add the app");
        // What `pip install -e .` leaves.
        let venv = project.sh(&format!(
            "python3 -m venv --without-pip {place}; echo $PWD/src > $(echo {place}/lib/*/site-packages)/app.pth
            cd {place}; pwd"
        ));
        let project =
            project.env("PATH", project.sh(&format!("echo {venv}/bin:$PATH"))).env("VIRTUAL_ENV", venv);
        let other = project.worktree("other");
        other.write("src/app.py", "good = False").commit("Break it");

        project.gate("run").exits(0).never_says("another worktree");
        other.gate("run").exits(1).says("another worktree in PATH, VIRTUAL_ENV");
        project.gate("run --rev other").exits(1);
    }
}

#[test]
fn a_variable_leads_into_another_worktree_only_if_it_is_declared_harmless() {
    let gate =
        stage("s", r#"test -z "$PROJECT_ROOT" && test -n "$TOOLS" && test -n "$CLAUDE_PROJECT_DIR""#, "");
    let project = Project::new(&format!("ignore_env = 'TOOLS'\n{gate}"));
    let names = ["PROJECT_ROOT", "TOOLS", "CLAUDE_PROJECT_DIR"];
    let other =
        names.iter().fold(project.worktree("other"), |other, name| other.env(name, project.sh("pwd")));
    let other =
        other.env("SHARED", project.sh("echo $PWD/.git/log")).env("BESIDE", project.sh("echo $PWD/../log"));
    other.gate("run").exits(0).says("another worktree in PROJECT_ROOT;");
    other
        .commit("Add the gate")
        .gate("run --rev HEAD")
        .exits(1)
        .says("a worktree in PROJECT_ROOT, SHARED, TOOLS;");
}

#[test]
fn what_only_looks_like_another_worktree_is_not_withheld() {
    let project = Project::new(&stage("s", r#"test -n "$OWN" && test -n "$SHARED""#, ""));
    project.commit("Add the gate").sh("git clone -q --bare . $OUT/bare/.git");
    let bare = project.at(project.sandbox.join("out/bare"));
    bare.sh("git worktree add -q app && git worktree add -q --detach 'app copy'");
    bare.at("app copy").sh("OWN=$PWD/src SHARED=$OUT/bare/target gate run");
}

#[test]
fn a_worktree_inside_another_keeps_its_own_path_entries() {
    let project = Project::new(&stage("s", "mine && ! command -v theirs", ""));
    project.sh("git worktree add -q inner");
    project.script("bin/theirs", "#!/bin/sh\n").script("inner/bin/mine", "#!/bin/sh\n");
    project.env("PATH", project.sh("echo $PWD/bin:$PWD/inner/bin:$PATH")).at("inner").gate("run").exits(0);
}

#[test]
fn a_program_that_a_checkout_lacks_points_to_setup() {
    Project::new(&stage("s", "uninstalled", "")).gate("run --rev HEAD").exits(1).says("`setup`");
}

#[test]
fn a_package_of_the_worktree_around_gives_no_receipt_and_no_pass_for_others() {
    let project = with_remote(&stage("s", "node -r helper -e 0", "cache = true\noutputs = []"));
    project.write(".gitignore", "node_modules\ninner\n").write("node_modules/helper/index.js", "");
    project
        .write("package.json", "{}")
        .commit("Forget to declare it")
        .sh("gate hook install; git worktree add -q inner");
    let inner = project.at("inner");
    inner.gate("run").exits(0).says("Node can load ../node_modules/helper").never_says("receipt kept");
    inner.try_sh("git push origin inner").exits(1).says("fresh checkout").says("Cannot find module 'helper'");
    inner.write("package.json", r#"{ "dependencies": { "helper": "1" } }"#);
    inner.write("node_modules/helper/index.js", "").gate("run").exits(0).says("receipt kept");
}

#[test]
fn leftovers_do_not_overturn_a_failure_in_a_fresh_checkout() {
    let project =
        with_remote(&stage("s", "test -e leftover || test -e $OUT/mended", "cache = true\noutputs = []"));
    project.write(".gitignore", "leftover").write("leftover", "").commit("Ignore it").sh("gate hook install");
    project.gate("run --rev HEAD").exits(1);
    project.gate("run").exits(0).says("has failed in a fresh checkout").never_says("receipt kept");
    project.sh("rm leftover; gate run --no-cache || touch leftover; gate run");
    project.gate("status").exits(1).says("it failed in a fresh checkout");
    project.try_sh("git push origin main").exits(1).says("has failed in one before");
    project.sh("touch $OUT/mended; git push origin main");
    project.gate("run").exits(0).says("PASS").says("receipt kept");
}

#[test]
fn a_checkout_that_was_not_given_its_due_is_not_held_against_the_content() {
    let project = with_remote(&(stage("build", "touch built", "") + &stage("test", "test -e built", "")));
    project.write(".gitignore", "built\nnode_modules").commit("Ignore them");
    project.gate("run --rev HEAD test").exits(1);
    project.gate("run").exits(0).says("receipt kept");

    project.write("gate.toml", stage("test", "test -e node_modules/a", "")).write("node_modules/a", "");
    project.commit("Need a package").gate("run --rev HEAD").exits(1).says("`setup`");
    project.gate("run").exits(0).says("receipt kept");
}

#[test]
fn a_failed_checkout_keeps_the_passes_that_it_made() {
    let project =
        with_remote(&(stage("lint", "true", "cache = true\noutputs = []") + &stage("test", "false", "")));
    project.gate("run").exits(1);
    let statuses = || project.gate("run --rev HEAD --json").statuses();
    assert_eq!(
        [statuses(), statuses(), statuses()],
        ["lint=cached, test=failed", "lint=passed, test=failed", "lint=cached, test=failed"]
    );
}
