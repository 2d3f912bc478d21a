use serde_json::Value;

use super::{FIX, next_round, outcome, project, verify};

const REPAIR: &str = "repair = 'cat > $OUT/repair; date > fix; git add fix; git commit -qm Fix'";

fn reviewed(script: &str, branch: &str) -> String {
    format!(
        "review = '''{script} '''\n{REPAIR}\ntimeout = '1m'\n[[unit]]\nbranch = '{branch}'\nbrief = 'Do it'"
    )
}

#[test]
fn a_passing_review_sees_the_unit_and_its_findings_are_reported() {
    let project = project();
    let script = r#"cat good > $OUT/file; cat > $OUT/state; echo '{"verdict": "pass", "findings": ["a nit", {"odd": 1}]}'"#;
    let ran = verify(&project, &reviewed(script, "good")).exits(0).says("a nit").says(r#"{"odd":1}"#);
    assert_eq!(outcome(&ran), "good=PASS review review");
    let state: Value = serde_json::from_str(&project.out("state")).unwrap();
    assert_eq!([&state["role"], &state["brief"], &state["base"]], ["review", "Do it", "main"]);
    assert_eq!(project.out("file"), "good\n");
}

#[test]
fn no_verdict_an_unknown_one_or_a_crash_is_unverified() {
    let project = project();
    for script in
        ["true", r#"echo '{"verdict": "lgtm"}'"#, r#"echo '{"verdict": "pass"}'; exit 1"#, "kill -9 $$"]
    {
        assert_eq!(
            outcome(&verify(&project, &reviewed(script, "good")).exits(1)),
            "good=UNVERIFIED no-verdict"
        );
    }
    let slow = reviewed(r#"echo '{"verdict": "pass"}'; sleep 600"#, "good").replace("1m", "200ms");
    assert_eq!(outcome(&verify(&project, &slow).says("it timed out")), "good=UNVERIFIED no-verdict");
    assert_eq!(project.out("repair"), "");
}

#[test]
fn a_review_cannot_overrule_a_red_gate() {
    let ran = verify(&project(), &reviewed(r#"echo '{"verdict": "pass"}'"#, "bad")).exits(1);
    assert_eq!(outcome(&ran), "bad=FIX_NEEDED task-failed");
}

#[test]
fn a_rejection_is_never_repaired_not_even_in_the_next_round() {
    let project = project();
    let ran = verify(&project, &reviewed(r#"echo '{"verdict": "reject"}'"#, "bad")).exits(1);
    assert_eq!(outcome(&ran), "bad=REJECTED task-failed review");
    assert_eq!(outcome(&next_round(&project, &ran, "")), outcome(&ran));
    assert_eq!(project.out("repair"), "");
}

#[test]
fn fix_needed_gets_a_repair_and_a_fresh_review_that_knows_the_findings() {
    let project = project();
    let script = r#"cat > $OUT/state; test -e fix && echo '{"verdict": "pass"}' ||
        echo '{"verdict": "fix-needed", "findings": [{"text": "name it", "file": "good", "line": 1}]}'"#;
    assert_eq!(outcome(&verify(&project, &reviewed(script, "good")).exits(0)), "good=REPAIRED_PASS");
    let [repair, review] =
        ["repair", "state"].map(|name| serde_json::from_str::<Value>(&project.out(name)).unwrap());
    assert_eq!(repair["findings"][0]["message"], "name it");
    assert_eq!(review["earlier_findings"], repair["findings"]);
}

#[test]
fn the_next_round_holds_only_the_unfinished_and_starts_at_the_repair() {
    let project = project();
    let toml =
        "author = 'echo ran >> $OUT/author'\nunit = [{branch = 'good'}, {branch = 'bad', brief = 'Kept'}]";
    let first = verify(&project, toml).exits(1);
    let second = next_round(&project, &first, &format!("--repair 'cat > $OUT/state; {FIX}'")).exits(0);
    assert_eq!(outcome(&second), "bad=REPAIRED_PASS");
    assert_eq!((project.out("author").lines().count(), project.out("gate").lines().count()), (2, 3));
    assert!(project.out("state").contains("Kept") && project.out("state").contains("task-failed"));
}

#[test]
fn findings_that_nobody_has_looked_at_stay_open() {
    let project = project();
    for repair in ["", "repair = 'true'"] {
        let ran = verify(
            &project,
            &format!(
                "{repair}\n[[unit]]\nbranch = 'good'\nfindings = [{{rule = 'mine', text = 'it leaks'}}]"
            ),
        )
        .exits(1);
        assert!(outcome(&ran).starts_with("good=FIX_NEEDED review"));
        assert_eq!(outcome(&next_round(&project, &ran, "")), outcome(&ran));
    }
}

#[test]
fn a_review_that_fixes_the_files_has_not_passed_the_branch() {
    let project = project();
    let after =
        |edit: &str| verify(&project, &reviewed(&format!(r#"{edit}; echo '{{"verdict": "pass"}}'"#), "good"));
    for edit in ["echo better > good", "touch new; git add new; git commit -qm Fix"] {
        assert_eq!(outcome(&after(edit).exits(1).says("the review changed")), "good=UNVERIFIED no-verdict");
    }
    assert_eq!(outcome(&after("touch notes; echo trial > good; echo good > good")), "good=PASS");
}

#[test]
fn a_review_that_crashes_is_quoted_without_secrets() {
    let ran = verify(
        &project().env("API_TOKEN", "hunter2hunter2"),
        &reviewed("echo bad key $API_TOKEN >&2; false", "good"),
    );
    ran.says("exited with code 1 (bad key ").never_says("hunter2");
}
