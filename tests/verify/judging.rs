use super::{GATE, assert_nothing_is_left, branch, next_round, outcome, project, verify};
use crate::support::Project;

#[test]
fn each_branch_gets_a_status_and_the_users_checkout_is_left_alone() {
    let project = project();
    project.sh("git branch same; echo mine > bug");
    let report = project.gate("run --json").exits(1).json();
    let ran = project.gate("verify good bad same --json").exits(1);
    assert_eq!(outcome(&ran), "good=PASS, bad=FIX_NEEDED task-failed, same=NO_CHANGE");
    assert_eq!(ran.json()["units"][0]["commit"], project.sh("git rev-parse good"));
    assert_eq!(ran.json()["units"][0]["landed"], false);
    assert_eq!(project.sh("git status --porcelain --branch"), "## main\n?? bug");
    assert_eq!(project.gate("report --format json").json()["content"], report["content"]);
    assert_nothing_is_left(&project);
    project.gate("verify good same").exits(0).says("UNIT  COMMIT        STATUS").never_says("next round");
}

#[test]
fn a_branch_is_judged_merged_onto_the_base_without_the_users_identity_key_or_hooks() {
    let project =
        Project::new("[[stage]]\nname = 'dco'\nuses = 'dco'\n[[stage]]\nname = 'apart'\nrun = '! ls a b'");
    branch(&project, "clash", "touch a");
    branch(&project, "fine", "touch c");
    project.sh("git switch -qc unsigned; touch d; git add d; git commit -qm Unsigned; git switch -q main");
    project.sh("touch b; git add b; git commit -qm 'The base is not judged'");
    project.script(".git/hooks/reference-transaction", "#!/bin/sh\nexit 1\n");
    project.write(
        "../home/.gitconfig",
        "[user]\nuseConfigOnly = true\n[commit]\ngpgSign = true\n[gpg]\nprogram = false\n",
    );
    assert_eq!(
        outcome(&project.gate("verify clash fine unsigned --json").exits(1)),
        "clash=FIX_NEEDED stale-base task-failed, fine=PASS stale-base, unsigned=FIX_NEEDED stale-base dco-sign-off"
    );
}

#[test]
fn a_conflict_blocks_whatever_the_users_attributes_say() {
    let project = project();
    project.write("good", "other\n").commit("Disagree").write(".gitattributes", "* merge=union\n");
    project.sh("git add .gitattributes");
    let ran = project
        .gate("verify good --json --repair 'echo ran > $OUT/repair'")
        .exits(1)
        .says("conflicts with main in good");
    assert_eq!(outcome(&ran), "good=BLOCKED merge-conflict");
    assert_eq!(project.out("repair") + &project.out("gate"), "");
}

#[test]
fn the_bases_merge_driver_settles_a_conflict_if_git_can_be_told_of_it() {
    let project = project();
    project.write("good", "other\n").write(".gitattributes", "good merge=theirs\n");
    project.script("theirs", "#!/bin/sh\ncp $2 $1\n").commit("Disagree");
    project.sh("git config merge.theirs.driver './theirs %A %B'");
    let is_new_git = project.sh("git --attr-source=HEAD version || echo old") != "old";
    project.gate("verify good").exits(if is_new_git { 0 } else { 1 });
}

#[test]
fn a_branch_cannot_remove_its_checks_or_choose_its_base() {
    let project = Project::new(GATE);
    branch(
        &project,
        "sly",
        r#"touch bug; printf 'base = "sly"\n[[stage]]\nname = "test"\nrun = "true"\n' > gate.toml"#,
    );
    branch(&project, "gone", "git rm -q gate.toml; echo x > bug");
    branch(&project, "broken", "echo nonsense >> gate.toml");
    project.sh("git switch -q sly");
    assert_eq!(
        outcome(&project.gate("verify sly gone broken --json").exits(1)).replace(" overlap", ""),
        "sly=FIX_NEEDED gate-edited task-failed, gone=FIX_NEEDED gate-edited task-failed, broken=FIX_NEEDED gate-edited gate-broken"
    );
    project.sh("git update-ref refs/remotes/origin/sly sly");
    project.gate("verify origin/sly").exits(1).says("FIX_NEEDED");
    project.sh("git switch -q --detach");
    project.gate("verify sly").exits(1).says("FIX_NEEDED");
}

#[test]
fn edits_to_scripts_that_the_gate_or_the_review_reaches_are_reported() {
    let project = Project::new("[[stage]]\nname = 'test'\nrun = 'sh outer.sh'");
    project
        .write("outer.sh", "sh inner.sh\n")
        .write("inner.sh", "false\n")
        .write("review.sh", "")
        .commit("Add scripts");
    branch(
        &project,
        "edit",
        r#"echo true > inner.sh; touch other.sh; echo "echo '{\"verdict\":\"pass\"}'" > review.sh"#,
    );
    let ran = project.gate("verify edit --json --review 'sh review.sh'").exits(0);
    assert_eq!(outcome(&ran), "edit=PASS script-edited script-edited");
    ran.says("inner.sh: the branch edits this file, which the stage test runs").says("which the review runs");
}

#[test]
fn changes_must_stay_inside_owns_and_shared_files_are_reported() {
    let project = Project::new(GATE);
    project.write("theirs/file", "text\n").commit("Add a file");
    branch(&project, "inside", "mkdir a; touch a/new shared");
    branch(&project, "mover", "mkdir b; git mv theirs/file b/; touch shared");
    let ran = verify(
        &project,
        "[[unit]]\nbranch = 'inside'\nowns = ['a/**', 'shared']\n[[unit]]\nbranch = 'mover'\nowns = ['b', 'shared']",
    );
    assert_eq!(outcome(&ran), "inside=PASS overlap, mover=FIX_NEEDED owns overlap");
    ran.exits(1).says("theirs/file: the file is outside").says("shared: also changed by mover");
}

#[test]
fn every_commit_must_end_with_the_trailers() {
    let project = Project::new(GATE);
    branch(&project, "early", "git commit -q --allow-empty -m One -m 'Ticket: 7' -m Prose; touch a");
    project.sh(
        "git switch -qc ended; touch b; git add b; git commit -qs -m Two -m 'ticket: 7'; git switch -q main",
    );
    let ran = verify(
        &project,
        "trailers = ['Ticket: 7', 'Signed-off-by']\nunit = [{branch = 'early'}, {branch = 'ended'}]",
    );
    assert_eq!(outcome(&ran), "early=FIX_NEEDED trailers trailers trailers, ended=PASS");
}

#[test]
fn extra_gates_run_last_and_leave_no_receipt_for_another_gate() {
    let project = Project::new(&format!("setup = 'echo own >> $OUT/gate'\n{GATE}"));
    branch(&project, "good", "touch good");
    let run_wide =
        "setup = 'echo extra >> $OUT/gate'\ngates = 'echo all >> $OUT/gate'\n[[unit]]\nbranch = 'good'\n";
    verify(&project, &format!("{run_wide}gates = 'echo one >> $OUT/gate'")).exits(0);
    assert_eq!(project.out("gate"), "own\nextra\nran\nall\none\n");
    project.gate("status good").exits(1);
    assert_eq!(
        outcome(&verify(&project, &format!("{run_wide}gates = 'false'"))),
        "good=FIX_NEEDED task-failed"
    );
    project.gate("verify good").exits(0);
    project.gate("status good").exits(0);
}

#[test]
fn nothing_passes_without_a_check_or_a_verdict() {
    let project = Project::empty();
    project.commit("Begin");
    branch(&project, "own", r#"printf '[[stage]]\nname = "a"\nrun = "true"\n' > gate.toml"#);
    project.gate("verify own").exits(2).says("has no gate.toml, so nothing would be checked");
    let with =
        |gate: &str| outcome(&verify(&project, &format!("gates = '{gate}'\n[[unit]]\nbranch = 'own'")));
    assert_eq!(with("true"), "own=PASS gate-edited");
    assert_eq!(with("echo >> gate.toml"), "own=UNVERIFIED gate-edited no-verdict");
}

#[test]
fn five_branches_of_twenty_packages_cost_twenty_five_tasks() {
    let project = Project::new(
        "[[stage]]\nname = 'test'\neach = 'packages/*'\nrun = 'echo ran >> $OUT/tasks'\ncache = true\noutputs = []",
    );
    for number in 1..=20 {
        project.write(format!("packages/{number}/package.json"), format!(r#"{{"name": "p{number}"}}"#));
    }
    project.commit("Add packages");
    (1..=5)
        .for_each(|number| branch(&project, &format!("b{number}"), &format!("touch packages/{number}/new")));
    project.gate("verify b1 b2 b3 b4 b5").exits(0);
    assert_eq!(project.out("tasks").lines().count(), 25);
    verify(&project, "gates = 'true'\n[[unit]]\nbranch = 'b1'").exits(0);
    assert_eq!(project.out("tasks").lines().count(), 25);
}

#[test]
fn a_unit_may_be_in_another_repository_with_its_own_base() {
    let (project, other) = (project(), project());
    other.sh("git branch -m main trunk");
    let root = format!("../{}/project", other.sandbox.file_name().unwrap().display());
    let toml = format!(
        "[[unit]]\nbranch = 'bad'\n[[unit]]\nid = 'far'\nbranch = 'bad'\nbase = 'trunk'\nroot = '{root}'"
    );
    let ran = verify(&project, &toml).exits(1);
    assert_eq!(outcome(&ran), "bad=FIX_NEEDED task-failed, far=FIX_NEEDED task-failed");
    other.sh(&format!("git switch -q bad; {}", super::FIX));
    assert_eq!(outcome(&next_round(&project, &ran, "")), "bad=FIX_NEEDED task-failed, far=PASS");
}

#[test]
fn a_gate_that_the_branch_adds_in_the_current_directory_does_not_hide_the_bases() {
    let project = Project::new(GATE);
    branch(&project, "nested", "touch bug; mkdir sub; cp gate.toml sub");
    project.write("../units.toml", "gates = 'true'\n[[unit]]\nbranch = 'nested'").sh("git switch -q nested");
    let ran = project.at("sub").gate("verify --json --units ../../units.toml");
    assert_eq!(outcome(&ran), "nested=FIX_NEEDED task-failed");
}

#[test]
fn deleted_scripts_and_those_that_start_servers_are_reported() {
    let project = Project::new(
        r#"
        [[stage]]
        name = "lint"
        run = "if [ -e lint.sh ]; then sh lint.sh; fi; false"
        [[stage]]
        name = "smoke"
        uses = "smoke"
        with.servers = [{ dir = "cli", start = "sh echo.sh", send = "a", expect = "b" }]
        [[stage]]
        name = "boot"
        uses = "boot"
        "#,
    );
    project.write("package.json", r#"{"scripts": {"pre-merge-boot": "sh serve.sh"}}"#);
    project.sh("mkdir cli; touch lint.sh cli/echo.sh serve.sh");
    project.commit("Add scripts");
    branch(&project, "edit", "rm lint.sh; echo true | tee cli/echo.sh > serve.sh");
    project
        .gate("verify edit")
        .says("lint.sh: the branch deletes this file, which the stage lint runs")
        .says("cli/echo.sh: the branch edits this file, which the stage smoke runs")
        .says("serve.sh: the branch edits this file, which the stage boot runs");
}

#[test]
fn a_gate_shows_the_tasks_that_it_runs() {
    let project = Project::new(&format!("{GATE}cache = true\noutputs = []\n"));
    branch(&project, "good", "touch good");
    project.gate("verify good").says("passed good: test");
    project.gate("verify good").says("1 cached").never_says("good: test");
}
