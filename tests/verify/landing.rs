use super::{FIX, branch, outcome, project, verify};
use crate::support::Project;

/// Knows of a pull request for the branch `open`, and that `formerly/app` is now `upstream/app`.
const GH: &str = r#"#!/bin/sh
printf '%s|' "$@" >> "$OUT/gh"; echo >> "$OUT/gh"
pull() { echo '[{"url": "https://example.com/pull/'$1'", "isCrossRepository": '$2', "headRepositoryOwner": {"login": "'$3'"}}]'; }
case "$2 $4 $5" in
  "view url https://example.com/me/app") echo '{"url": "https://example.com/me/app"}' ;;
  view*) echo '{"url": "https://example.com/upstream/app"}' ;;
  "list open"*) pull 1 false upstream ;;
  "list mine"*) pull 3 true me ;;
  list*) pull 9 true stranger ;;
  *) test -z "$REFUSE" || { echo "$REFUSE" >&2; exit 1; }
     cp "$8" "$OUT/body"; echo https://example.com/pull/2 ;;
esac
"#;

fn with_remote() -> Project {
    let project = project();
    project.sh("git init -q --bare ../remote; git remote add origin ../remote; git push -q origin main");
    project.script("../bin/gh", GH);
    project.env("PATH", format!("{}/bin:{}", project.sandbox.display(), project.sh("echo $PATH")))
}

fn remote_refs(project: &Project) -> String {
    project.sh("git -C ../remote for-each-ref --format='%(refname:short)' | xargs")
}

#[test]
fn only_what_passed_is_pushed_and_only_when_asked() {
    let project = with_remote();
    project.sh("git branch same; git config push.followTags true; git tag -am Tag private good");
    project.gate("verify good").exits(0);
    assert_eq!(remote_refs(&project), "main");
    let units = project.gate("verify good bad same --land push --json").exits(1).json()["units"].clone();
    assert_eq!([0, 1, 2].map(|unit| units[unit]["landed"].as_bool().unwrap()), [true, false, false]);
    assert_eq!((remote_refs(&project), project.out("gh")), ("good main".into(), String::new()));
}

#[test]
fn the_tip_that_passed_is_pushed_though_the_branch_has_moved_on() {
    let project = with_remote();
    let passed = project.sh("git rev-parse good");
    project.write("later", "").commit("Move the base").sh("git push -q origin main");
    let review = r#"review = '''git branch -f good bad; echo '{"verdict": "pass"}' '''"#;
    let ran = verify(&project, &format!("land = 'push'\n{review}\n[[unit]]\nbranch = 'good'")).exits(0);
    assert_eq!(outcome(&ran), "good=PASS stale-base branch-moved");
    assert_eq!(project.sh("git -C ../remote rev-parse good"), passed);
}

#[test]
fn a_push_never_forces_and_obeys_the_pre_push_hook() {
    let project = with_remote();
    project.sh("git push -q origin bad:good");
    let ran = project.gate("verify good --land push --json").exits(1).says("[rejected]").says("next round");
    assert_eq!(outcome(&ran), "good=PASS not-landed");
    ran.says("1 error   failed");
    assert_eq!(project.sh("git -C ../remote rev-parse good"), project.sh("git rev-parse bad"));

    project.sh("git push -q origin :good");
    project.script(".git/hooks/pre-push", "#!/bin/sh\nexit 1\n");
    assert_eq!(project.gate("verify good --land push --json").exits(1).json()["units"][0]["landed"], false);
    assert_eq!(remote_refs(&project), "main");
}

#[test]
fn gates_own_hook_takes_the_receipt_of_the_verification() {
    let project = with_remote();
    project.gate("hook install").exits(0);
    project.gate("verify good --land push").exits(0);
    assert_eq!((remote_refs(&project), project.out("gate")), ("good main".into(), "ran\n".into()));
}

#[test]
fn a_remotes_branch_is_repaired_without_a_local_one() {
    let project = with_remote();
    project.sh("git push -q origin bad; git branch -qD bad");
    let ran = project.gate(&format!("verify origin/bad --land push --json --repair '{FIX}'")).exits(0);
    assert_eq!(outcome(&ran), "origin/bad=REPAIRED_PASS branch-not-moved");
    assert_eq!(project.sh("git -C ../remote show bad:fix"), "fixed");
}

#[test]
fn a_pull_request_is_opened_with_the_report_unless_there_is_one() {
    let project = with_remote();
    branch(&project, "open", "touch open");
    let toml = r#"
        land = "pr"
        review = '''echo '{"verdict": "pass", "findings": ["a nit"]}' '''
        labels = "bot"
        footer = "Made overnight."
        pr = { labels = ["needs eyes"], assignee = "@me" }
        unit = [{ branch = "good" }, { branch = "open" }, { branch = "bad" }]
    "#;
    let units = verify(&project, toml).exits(1).json()["units"].clone();
    assert_eq!(
        [&units[0]["pull_request"], &units[1]["pull_request"]],
        ["https://example.com/pull/2", "https://example.com/pull/1"]
    );
    let calls = project.out("gh");
    let [list, create, _] = calls.lines().collect::<Vec<_>>().try_into().unwrap();
    assert_eq!(
        list,
        "pr|list|--head|good|--state|open|--json|number,url,isCrossRepository,headRefOid,headRepositoryOwner|"
    );
    assert!(create.starts_with("pr|create|--head|good|--title|Change good|--body-file|"), "{create}");
    assert!(create.ends_with("|--base|main|--label|needs eyes|--label|bot|--assignee|@me|"), "{create}");
    let body = project.out("body");
    assert!(
        body.contains("PASS") && body.contains("a nit") && body.ends_with("\n\nMade overnight.\n"),
        "{body}"
    );
    assert!(!body.contains(project.sandbox.to_str().unwrap()), "{body}");
}

#[test]
fn a_pull_request_that_gh_refuses_is_not_landed() {
    let ran = with_remote().env("REFUSE", "no such label").gate("verify good --land pr --json").exits(1);
    assert_eq!(outcome(&ran.says("`gh pr create` failed: no such label")), "good=PASS not-landed");
}

/// Lands `branches` through a remote at `url`, which leads to the local one. Returns their pull requests' numbers.
fn land_through(project: &Project, url: &str, branches: &str) -> String {
    project.env("URL", url).sh(r#"git remote set-url origin "$URL"; git config ssh.variant simple
        git config core.sshCommand "git receive-pack '$PWD/../remote' #""#);
    let ran = project.gate(&format!("verify {branches} --base main --land pr --json")).exits(0).json();
    let number = |unit: &serde_json::Value| unit["pull_request"].as_str().unwrap().chars().last().unwrap();
    ran["units"].as_array().unwrap().iter().map(number).collect()
}

#[test]
fn a_pull_request_from_a_fork_names_its_owner() {
    let project = with_remote();
    branch(&project, "open", "touch open");
    branch(&project, "mine", "touch mine");
    // The upstream's own branch `open` is not the fork's.
    assert_eq!(land_through(&project, "git@alias.invalid:me/app.git", "good open mine"), "223");
    let calls = project.out("gh");
    assert!(calls.contains("pr|list|--head|good|") && calls.contains("pr|create|--head|me:good|"), "{calls}");
}

#[test]
fn a_repository_that_has_moved_is_no_fork() {
    let project = with_remote();
    assert_eq!(land_through(&project, "ssh://git@alias.invalid/formerly/app/", "good"), "2");
    assert!(project.out("gh").contains("pr|create|--head|good|"), "{}", project.out("gh"));
}
