use super::{gate, hooked};
use crate::support::{Project, pause, stage};

const DCO: &str = "[[stage]]\nname = 'dco'\nuses = 'dco'\n";

#[test]
fn test_commit_reword_and_push_costs_one_run_and_never_queues() {
    let project = hooked(&[DCO, &gate()].concat());
    project.write("state", "good too").gate("run").exits(0);
    project.commit("Improve").sh("git commit -qs --amend -m Reworded");
    let _holder = project.start(&format!("lease -- sh -c 'echo > $OUT/held; {}'", pause("never")));
    project.await_out("held");
    project.try_sh("git push origin main").exits(0).says("has a receipt");
    assert_eq!(project.runs(), 1);
}

#[test]
fn a_receipt_does_not_vouch_for_history() {
    let subject = stage("subject", "git log -1 --format=%s | grep -qv WIP", "history = true");
    let project = hooked(&[DCO, &subject, &gate()].concat());
    project.write("state", "good too").gate("run").exits(0);
    project.sh("git commit -qam Unsigned");
    project.try_sh("git push origin main").exits(1).says("--signoff");
    project.sh("git commit -qs --amend -m WIP; git branch wip; git commit -qs --amend -m Fine");
    project.try_sh("git push origin wip").exits(1).says("failed: subject");
    project.sh("git push origin main");
    assert_eq!(project.runs(), 1);
}

#[test]
fn with_no_receipt_a_clean_worktree_is_judged_in_place_and_the_pass_is_kept() {
    let project = hooked(&gate());
    project
        .branch("topic", "good too")
        .try_sh("git push --dry-run origin topic")
        .exits(0)
        .says("push again, and it will be instant");
    project.sh("git push origin topic");
    assert_eq!(project.out("ran"), format!("{}\n", project.dir.display()));
}

#[test]
fn a_broken_commit_is_refused_although_its_fix_is_staged_or_untracked() {
    for (breakage, fix) in
        [("echo bad > state", "echo good > state; git add state"), ("rm state", "echo good > state")]
    {
        let project = hooked(&gate());
        project.sh(&format!("{breakage}; git commit -qam Break; {fix}"));
        project.gate("run").exits(0);
        let state = || project.sh("git status --short; git ls-files --stage; git stash list; cat state");
        let before = state();
        project.try_sh("git push origin main").exits(1).says("fresh checkout");
        assert_eq!(state(), before);
    }
}

#[test]
fn every_pushed_ref_is_judged_whether_or_not_it_is_head() {
    let project = hooked(&gate());
    project.branch("bad", "bad").branch("fine", "good too").sh("git tag -am Tag v1 bad");
    for refs in ["fine bad", "bad fine"] {
        project.try_sh(&format!("git push origin {refs}")).exits(1).says("because of bad");
    }
    project.try_sh("git push origin v1").exits(1);
    project
        .try_sh("git push origin 'bad@{0 seconds ago}:refs/heads/other'")
        .exits(1)
        .says("because of bad@{0 seconds ago}");
    assert_eq!(project.remote_branches(), "main");
}

#[test]
fn what_needs_no_judging_runs_no_stage() {
    let project = hooked(&gate());
    project.try_sh("git push origin main:copy").exits(0).says("the remote already has this commit");
    project.sh("git push origin :copy; git push origin main; git tag blob $(git rev-parse HEAD:state); git push origin blob");
    project.sh("git branch pages $(git commit-tree -m Pages $(git mktree < /dev/null))");
    project.try_sh("git push origin pages").exits(0).says("no history in common");
    assert_eq!(project.runs(), 0);
}

#[test]
fn a_commit_is_judged_by_its_own_gate_else_the_worktrees_else_the_bases() {
    let project = hooked(&gate());
    project.branch("own", "bad").write("gate.toml", stage("lenient", "true", "")).commit("Relax");
    project.branch("none", "bad").sh("git rm -q gate.toml; git commit -qm Remove");
    project.try_sh("git push origin none").exits(1).says("failed: check");
    project
        .write("gate.toml", stage("local", "false", ""))
        .try_sh("git push origin none")
        .exits(1)
        .says("failed: local");
    project.sh("git push origin own");
}

#[test]
fn a_gate_in_a_subdirectory_is_found_at_the_path_recorded_on_install() {
    let project = super::with_remote(&stage("top", "true", ""));
    project
        .write("web app/gate.toml", stage("web", "false", ""))
        .commit("Add")
        .at("web app")
        .gate("hook install")
        .exits(0);
    project.try_sh("git push origin main").exits(1).says("failed: web");
}

#[test]
fn a_first_push_is_judged_against_the_remote_base() {
    let project = hooked(&[DCO, &gate()].concat());
    project.sh("git commit -q --allow-empty -m Unsigned; git push -q --no-verify origin main");
    project.branch("topic", "good too").sh("git branch -qD main; git push origin topic");
}

#[test]
fn a_range_that_cannot_be_known_is_refused_by_dco() {
    let project = hooked(&[DCO, &gate()].concat());
    project.sh("git clone -q ../remote ../theirs; cd ../theirs; git commit -qs --allow-empty -m Theirs; git push -q origin main");
    project
        .write("state", "good too")
        .commit("Ours")
        .try_sh("git push --force origin main")
        .exits(1)
        .says("fetch")
        .never_says("panicked");
}

#[test]
fn a_test_that_runs_git_init_does_not_touch_the_real_repository() {
    let project =
        hooked(&stage("test", "cd $(mktemp -d); git init -q; git commit -q --allow-empty -m Fixture", ""));
    let linked = project.worktree("linked");
    linked.commit("Work");
    let state = || {
        linked.sh(
            "cat $(git rev-parse --git-common-dir)/config; git for-each-ref refs/heads; git ls-files --stage",
        )
    };
    let before = state();
    linked.try_sh("git push origin linked").exits(0).says("passed test");
    assert_eq!(state(), before);
}

#[test]
fn the_hook_reuses_the_passes_of_a_run_in_the_terminal() {
    let project: Project = hooked(&stage("check", "echo >> $OUT/ran", "inputs = 'state'"));
    project.gate("run").exits(0);
    project
        .write("README", "")
        .commit("Document")
        .try_sh("git push origin main")
        .exits(0)
        .says("cached check");
}

#[test]
fn the_commit_that_is_sent_is_judged_and_not_its_local_replacement() {
    let project = hooked(&gate());
    project.branch("bad", "bad").branch("fine", "good too").sh("git replace bad fine");
    project.try_sh("git push origin bad").exits(1).says("failed: check");
}

#[test]
fn a_push_from_a_bare_repository_is_judged_in_a_fresh_checkout() {
    let project = super::with_remote(&gate());
    project.branch("bad", "bad").branch("fine", "good too");
    project.sh("git clone -q --bare . ../hub/.bare; cd ../hub; echo 'gitdir: .bare' > .git; git worktree add -q main; gate -C main hook install");
    let hub = project.at("../hub");
    hub.try_sh("git push ../remote bad").exits(1).says("failed: check");
    hub.sh("git push ../remote fine");
}
