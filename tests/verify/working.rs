use rustix::process::Signal;
use serde_json::Value;

use super::{FIX, GATE, assert_nothing_is_left, branch, kept, next_round, outcome, project, units, verify};
use crate::support::{Project, Ran, is_alive, until};

const COMMIT: &str = "echo made > made; git add made; git commit -qsm Make";

fn authored(script: &str) -> String {
    format!("author = '''{script} '''\n[[unit]]\nbranch = 'new'")
}

fn repair(project: &Project, script: &str) -> Ran {
    verify(project, &format!("repair = '''{script} '''\n[[unit]]\nbranch = 'bad'"))
}

#[test]
fn an_author_makes_its_branch_and_only_its_commits_are_judged() {
    let project = Project::new(&format!("setup = 'touch installed'\n{GATE}"));
    project.write(".gitignore", "installed\n").commit("Ignore it");
    let ran = verify(&project, &authored(&format!("test -e installed; {COMMIT}; echo draft > bug"))).exits(0);
    assert_eq!(outcome(&ran), "new=PASS work-kept");
    assert_eq!((project.sh("git show new:made"), kept(&project, "bug")), ("made".into(), "draft".into()));
    assert_nothing_is_left(&project);
}

#[test]
fn an_author_may_do_nothing_be_blocked_or_fail() {
    let project = Project::new(GATE);
    let after = |script: &str| outcome(&verify(&project, &authored(script)));
    assert_eq!(after("true"), "new=NO_CHANGE");
    assert_eq!(after(r#"echo '{"status": "blocked", "reason": "no key"}'"#), "new=BLOCKED blocked");
    assert_eq!(after(&format!("git switch -qc side; {COMMIT}; git switch -q -")), "new=FAILED author-failed");
    assert_eq!(after("echo draft > draft"), "new=FAILED work-kept author-failed");
    assert_eq!(after(&format!("{COMMIT}; exit 3")), "new=FAILED author-failed");
    assert_eq!((project.sh("git show new:made"), kept(&project, "draft")), ("made".into(), "draft".into()));
    assert_eq!(project.out("gate"), "");
}

#[test]
fn an_author_that_commits_to_the_base_has_not_made_no_change() {
    let project = Project::new(GATE);
    project.sh("git switch -q --detach");
    assert_eq!(
        outcome(&verify(&project, &authored(&format!("git switch -q main; {COMMIT}")))),
        "new=FAILED author-failed"
    );
}

#[test]
fn commits_on_another_branch_or_on_none_are_not_lost() {
    let project = Project::new(GATE);
    let stray =
        "git switch -q --detach; echo stray > stray; git add stray; git commit -qm Stray; git switch -q -";
    let ran = verify(&project, &authored(&format!("{stray}; git switch -qc elsewhere; {COMMIT}")));
    assert_eq!(outcome(&ran), "new=PASS work-kept");
    assert_eq!((project.sh("git show new:made"), kept(&project, "stray")), ("made".into(), "stray".into()));
}

#[test]
fn an_unverified_units_author_does_not_run_again() {
    let project = Project::new(GATE);
    let ran = verify(&project, &format!("review = 'false'\n{}", authored(COMMIT))).exits(1);
    assert_eq!(outcome(&next_round(&project, &ran, r#"--review 'echo {\"verdict\":\"pass\"}'"#)), "new=PASS");
}

#[test]
fn a_red_gate_gets_one_repair_with_its_log() {
    let project = project();
    let once = repair(&project, "echo ran >> $OUT/repair; git commit -q --allow-empty -m Try").exits(1);
    assert_eq!(
        (outcome(&once), project.out("repair")),
        ("bad=FIX_NEEDED task-failed".into(), "ran\n".into())
    );
    let ran = repair(&project, &format!("cat > $OUT/state; {FIX}")).exits(0);
    assert_eq!(outcome(&ran), "bad=REPAIRED_PASS");
    assert_eq!(ran.json()["units"][0]["commit"], project.sh("git rev-parse bad"));
    let state: Value = serde_json::from_str(&project.out("state")).unwrap();
    assert!(project.read(state["logs"][0].as_str().unwrap()).contains("exited with code 1"));
}

#[test]
fn a_repair_that_is_off_idle_broken_or_destructive_passes_nothing() {
    let project = project();
    let off = verify(&project, &format!("repair_rounds = 0\nrepair = '{FIX}'\n[[unit]]\nbranch = 'bad'"));
    assert_eq!(outcome(&off), "bad=FIX_NEEDED task-failed");
    assert_eq!(outcome(&repair(&project, "true")), "bad=FIX_NEEDED task-failed repair-idle");
    assert_eq!(outcome(&repair(&project, "false")), "bad=FAILED task-failed repair-failed");
    assert_eq!(outcome(&repair(&project, "git reset -q --hard main")), "bad=FAILED work-kept repair-failed");
    assert_eq!(kept(&project, "bug"), "bug");
}

#[test]
fn a_checked_out_branch_is_not_moved_and_the_command_given_takes_its_repair() {
    for script in [FIX, "git mv bug fix; git commit -q --amend -m Fix"] {
        let project = project();
        let before = project.sh("git worktree add -q '../their tree' bad; git rev-parse bad");
        let ran = repair(&project, script).exits(0);
        assert_eq!(outcome(&ran), "bad=REPAIRED_PASS branch-not-moved");
        assert_eq!(project.sh("git rev-parse bad; git -C '../their tree' status --porcelain"), before);
        project.sh(ran.json()["units"][0]["findings"][0]["remedy"].as_str().unwrap());
        assert_eq!(ran.json()["units"][0]["commit"], project.sh("git rev-parse bad"));
    }
}

#[test]
fn a_branch_that_is_being_rebased_or_has_moved_is_not_moved() {
    let project = project();
    project.sh("git worktree add -q ../theirs bad");
    project.try_sh("git -C ../theirs rebase --exec false main").exits(1);
    let before = project.sh("git rev-parse bad");
    repair(&project, FIX).exits(0).says("/theirs, so the repair's commits are kept");
    assert_eq!(project.sh("git rev-parse bad"), before);

    project.sh("git -C ../theirs rebase --abort; git worktree remove ../theirs");
    repair(&project, &format!("git branch -f bad good; {FIX}")).says("has moved meanwhile");
    assert_eq!(project.sh("git rev-parse bad"), project.sh("git rev-parse good"));
}

#[test]
fn authors_run_side_by_side_without_the_lease_and_their_gates_queue() {
    let project = Project::new(GATE);
    let holder = project.start("lease -- sh -c 'echo held > $OUT/held; exec sleep 600'");
    project.await_out("held");
    let meet = "echo here >> $OUT/here; until [ $(wc -l < $OUT/here) = 2 ]; do sleep 0.01; done";
    let toml = format!(
        "author = '{meet}; gate run --lease-wait 1ms || echo $? >> $OUT/inner; {COMMIT}'\nunit = [{{branch = 'a'}}, {{branch = 'b'}}]"
    );
    let running = project.start(units(&project, &toml));
    running.await_text("for the lease, held by");
    until("both authors have tried the gate", || project.out("inner") == "75\n75\n");
    assert_eq!(project.out("gate"), "");
    holder.signal(Signal::TERM);
    assert_eq!(outcome(&running.finish()), "a=PASS overlap, b=PASS overlap");
}

fn busy_author() -> String {
    authored(&format!("git switch -q --detach; {COMMIT}; echo draft > draft; echo $$ > $OUT/pid; sleep 600"))
}

#[test]
fn ctrl_c_stops_the_author_keeps_its_work_and_removes_its_worktree() {
    let project = Project::new(GATE);
    let running = project.start(units(&project, &busy_author()));
    let pid = project.await_out("pid");
    running.signal(Signal::INT);
    assert_eq!(outcome(&running.finish().exits(130)), "new=UNVERIFIED work-kept no-verdict");
    assert!(!is_alive(&pid));
    assert_eq!((project.sh("git show new:made"), kept(&project, "draft")), ("made".into(), "draft".into()));
    assert_nothing_is_left(&project);
}

#[test]
fn after_a_kill_the_next_run_keeps_the_work_and_removes_the_worktree() {
    let project = Project::new(GATE);
    let running = project.start(units(&project, &busy_author()));
    let pid = project.await_out("pid");
    running.signal(Signal::KILL);
    running.finish();
    until("the author has ended", || !is_alive(&pid));
    project.gate("run").exits(0);
    assert_eq!((kept(&project, "made"), kept(&project, "draft")), ("made\nmade".into(), "draft".into()));
    assert_nothing_is_left(&project);
}

#[test]
fn names_and_briefs_stay_text() {
    let project = Project::new(GATE);
    let name = "a;touch${IFS}$OUT/ran;$(touch${IFS}$OUT/ran)'é";
    branch(&project, name, "touch bug");
    let brief = r"$(touch $OUT/ran) `touch $OUT/ran`";
    let toml = format!(
        "repair = 'cat > $OUT/state; {FIX}'\n[[unit]]\nid = \"../\\u001b[2J\"\nbranch = \"{name}\"\nbrief = '{brief}'"
    );
    verify(&project, &toml).exits(0).never_says("\u{1b}");
    let state: Value = serde_json::from_str(&project.out("state")).unwrap();
    assert_eq!([&state["branch"], &state["brief"]], [name, brief]);
    assert_eq!(project.sh("ls $OUT"), "gate\nstate");
}

#[test]
fn the_next_round_goes_on_from_commits_that_a_checked_out_branch_could_not_take() {
    let project = Project::new(GATE);
    let before = project.sh("git worktree add -q ../theirs -b new; git rev-parse new");
    let first = verify(&project, &authored("touch bug; git add bug; git commit -qm Bug"));
    let second = next_round(&project, &first, "").exits(1);
    assert_eq!(outcome(&second), "new=FIX_NEEDED task-failed branch-not-moved");
    assert_eq!(project.sh("git rev-parse new"), before);

    project.sh("git worktree remove ../theirs");
    assert_eq!(outcome(&next_round(&project, &second, &format!("--repair '{FIX}'"))), "new=REPAIRED_PASS");
    assert_eq!(project.sh("git log --format=%s main..new"), "Fix\nBug");
}

#[test]
fn an_author_that_deletes_its_worktree_loses_no_commit() {
    let project = Project::new(GATE);
    assert_eq!(outcome(&verify(&project, &authored(&format!(r#"{COMMIT}; rm -r "$PWD""#)))), "new=PASS");
    assert_nothing_is_left(&project);
}

/// A project with the submodule `lib`, at a commit that is on none of its branches.
fn with_submodule() -> Project {
    let project = Project::new(GATE);
    project.sh("git config --global protocol.file.allow always; git init -q -b main ../lib
        git -C ../lib commit -q --allow-empty -m One; git -C ../lib switch -q --detach
        git -C ../lib commit -q --allow-empty -m Two; git -C ../lib tag v2; git -C ../lib switch -q main
        git submodule -q add ../lib lib; git -C lib switch -q --detach v2");
    project.commit("Add the library");
    project
}

/// Runs the remedy of the unit's first finding, and returns `file` as it was kept for `dir`.
fn take_bundle(project: &Project, ran: &Ran, dir: &str, file: &str) -> String {
    project.sh(ran.json()["units"][0]["findings"][0]["remedy"].as_str().unwrap());
    kept(&project.at(dir), file)
}

#[test]
fn work_in_a_submodule_outlives_the_worktree() {
    for (then, file) in [
        ("git commit -qam Bump", "made"),
        ("echo draft > lib/draft; git commit -qam Bump", "draft"),
        ("git -C lib tag mine; git commit -qam Bump; git submodule -q deinit -f lib", "made"),
        (r#"git commit -qam Bump; rm -rf "$PWD""#, "made"),
    ] {
        let project = with_submodule();
        let ran =
            verify(&project, &authored(&format!("git submodule update --init; (cd lib; {COMMIT}); {then}")));
        assert_eq!(outcome(&ran), "new=PASS work-kept", "{then}");
        assert_eq!(take_bundle(&project, &ran, "lib", file), file);
        assert_eq!(project.sh("git -C lib show $(git rev-parse new:lib):made"), "made");
        assert_nothing_is_left(&project);
    }
}

#[test]
fn a_submodule_that_was_only_set_up_or_was_pushed_has_nothing_to_keep() {
    let project = with_submodule();
    let after = |script: &str| {
        outcome(&verify(&project, &authored(&format!("git submodule update --init; {script}"))))
    };
    assert_eq!(after("true"), "new=NO_CHANGE");
    let patched = format!("setup = 'git submodule update --init; touch lib/patch'\n{}", authored("true"));
    assert_eq!(outcome(&verify(&project, &patched)), "new=NO_CHANGE");
    assert_eq!(
        after(&format!("(cd lib; {COMMIT}; git push origin HEAD:refs/heads/next); git commit -am Bump")),
        "new=PASS"
    );
}

#[test]
fn commits_of_a_repository_made_inside_the_worktree_outlive_it() {
    let project = Project::new(GATE);
    let ran = verify(
        &project,
        &authored(&format!("git init -q inner; (cd inner; {COMMIT}); git add inner; git commit -m Add")),
    );
    project.sh("git init -q inner");
    assert_eq!(take_bundle(&project, &ran, "inner", "made"), "made");
}
