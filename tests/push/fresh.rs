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
