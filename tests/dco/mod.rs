//! `uses = "dco"`.

use crate::support::{Project, Ran};

const GATE: &str = "[[stage]]\nname = 'dco'\nuses = 'dco'\n";
const SIGN_OFF: &str = "Signed-off-by: Test Author <author@example.com>";

fn branch(gate: &str) -> Project {
    let project = Project::new(gate);
    project.sh("git switch -qc work");
    project
}

/// Commits a new file with exactly `message`, and returns the commit.
fn commit(project: &Project, message: &str, options: &str) -> String {
    project.env("MESSAGE", message).sh(&format!(
        r#"mktemp file.XXXXXX >/dev/null; git add -A; git commit -q --cleanup=verbatim -m "$MESSAGE" {options}; git rev-parse HEAD"#
    ))
}

fn unsigned(ran: &Ran) -> Vec<String> {
    serde_json::from_value(ran.task("dco")["data"]["unsigned"].clone()).unwrap()
}

/// Runs the command that the failing check gives.
fn repair(project: &Project) -> String {
    let task = project.gate("run --json").exits(1).task("dco");
    let command = task["findings"][0]["remedy"].as_str().unwrap();
    project.sh(command);
    project.gate("run").exits(0);
    command.to_owned()
}

#[test]
fn only_a_trailer_by_the_author_or_the_committer_is_a_sign_off() {
    let project = branch(GATE);
    let by_zoe = "--author 'Zoë Öst <zoe@example.com>'";
    for (message, options) in [
        ("Plain", "-s"),
        ("By the committer", &format!("-s {by_zoe}")),
        ("Other case\n\nsigned-off-by: ZOË öst <ZOE@Example.com>", by_zoe),
        (&format!("Among others\r\n\r\nSigned-off-by: A <a@example.com>\r\n{SIGN_OFF}\r\nFixes: 1\r\n"), ""),
        (&format!("After a rule\n\n---\nnotes\n\n{SIGN_OFF}"), ""),
    ] {
        commit(&project, message, options);
    }
    project.gate("run").exits(0).says("5 commits signed off");

    let offenders = [
        ("Nothing", ""),
        (&format!("In prose\n\n{SIGN_OFF}\n\nis what one should write."), ""),
        (&format!("Quoted\n\n> {SIGN_OFF}"), ""),
        (SIGN_OFF, ""),
        ("A stranger\n\nSigned-off-by: Someone Else <else@example.com>", ""),
        ("Half of each\n\nSigned-off-by: Zoë Öst <author@example.com>", by_zoe),
        ("No address\n\nSigned-off-by: Test Author", ""),
    ]
    .map(|(message, options)| commit(&project, message, options));
    assert_eq!(unsigned(&project.gate("run --json").exits(1)), offenders);
    project.gate("run").says(&format!("{} \"Nothing\" by Test Author", &offenders[0][..12]));
}

#[test]
fn merges_bots_and_exempt_authors_need_no_sign_off() {
    let project = branch(&format!("{GATE}with.exempt = '*@Robots.example'"));
    commit(&project, "Bump", "--author 'dependabot[bot] <4+dependabot[bot]@users.noreply.github.com>'");
    commit(&project, "Translate", "--author 'Robot <one@robots.EXAMPLE>'");
    project.sh("git switch -q main");
    commit(&project, "Unsigned, but on the base", "");
    project.sh("git switch -q work && git merge -q --no-edit main");
    project.gate("run").exits(0).says("3 exempt");

    let named_like_a_bot = commit(&project, "Pose", "--author 'dependabot[bot] <me@example.com>'");
    assert_eq!(unsigned(&project.gate("run --json").exits(1)), [named_like_a_bot]);
}

#[test]
fn the_remedy_repairs_the_branch_and_leaves_the_base_alone() {
    let project = branch(GATE);
    commit(&project, "Unsigned", "");
    assert_eq!(repair(&project), format!("git rebase --signoff {}", project.sh("git rev-parse main")));

    commit(&project, "Before the merge", "");
    project.sh("git switch -q main");
    commit(&project, "On the base", "");
    project.sh("git switch -q work && git merge -q --no-edit main");
    repair(&project);
    assert_eq!(project.sh("git rev-parse HEAD^2"), project.sh("git rev-parse main"));
}

#[test]
fn with_no_base_the_whole_history_is_judged() {
    let project = Project::empty();
    project.write("gate.toml", GATE).gate("run").exits(0).says("no commits yet");
    commit(&project, "First", "");
    assert_eq!(repair(&project), "git rebase --signoff --root");
    let first = project.sh("git rev-parse HEAD");
    commit(&project, "Second", "");
    assert_eq!(repair(&project), format!("git rebase --signoff {first}"));
}

#[test]
fn unrelated_histories_are_unusable() {
    let project = Project::new(GATE);
    project.sh("git checkout -q --orphan other");
    let ran = project.commit("Start again").gate("run --json").exits(1).says("shares no history with main");
    assert_eq!(ran.findings(), ["dco-range"]);
}

#[test]
fn a_shallow_clone_is_unusable_only_if_it_hides_part_of_the_range() {
    let project = branch(GATE);
    commit(&project, "Hidden and unsigned", "");
    commit(&project, "Signed", "-s");
    project.sh(r#"git clone -q --depth 1 --no-single-branch "file://$PWD" ../shallow"#);
    let clone = project.at("../shallow");
    let ran = clone.gate("run --json --base origin/main").exits(1).says("git fetch --unshallow");
    assert_eq!(ran.findings(), ["dco-range"]);

    commit(&clone, "On top", "-s");
    clone.gate("run --base origin/work").exits(0).says("1 commit signed off");
}

#[test]
fn the_user_s_git_settings_change_nothing() {
    let project = branch(GATE);
    let signed =
        commit(&project, "Signed\n\nSigned-off-by: Zoë <z@example.com>", "--author 'Zoë <z@example.com>'");
    let replaced = commit(&project, "Replaced", "");
    let aliased = commit(&project, "Aliased\n\nSigned-off-by= Test Author <author@example.com>", "");
    project.write(".mailmap", "Other <other@example.com> <z@example.com>\n").commit("Map");
    project.sh(&format!(
        "git replace {replaced} {signed}; git rev-parse HEAD main | xargs >grafts; mkdir -p .git/info; mv grafts .git/info
         git config log.showSignature true; git config log.mailmap true; git config trailer.separators =
         git config i18n.logOutputEncoding ISO-8859-1; git config core.commentChar S; git config color.ui always"
    ));
    assert_eq!(unsigned(&project.gate("run --json").exits(1)), [replaced, aliased]);
}

/// A project with the hook installed, whose remote has an unsigned `main`.
fn published() -> Project {
    let project = Project::new(GATE);
    commit(&project, "Unsigned, but published", "");
    project
        .sh("git init -q --bare -b main ../remote; git remote add origin ../remote; git push -q origin main");
    project.gate("hook install").exits(0);
    project
}

#[test]
fn a_push_is_judged_by_the_commits_that_the_remote_lacks() {
    let project = published();
    project.sh("git switch -qc bad");
    let bad = commit(&project, "Unsigned", "");
    project.sh("git switch -q main");
    commit(&project, "Signed", "-s");
    project.try_sh("git push origin bad").exits(1).says(&bad[..12]).never_says("but published");
    project.sh("git switch -q bad; git push origin main");
}

#[test]
fn a_push_over_a_tip_that_was_never_fetched_is_unusable() {
    let project = published();
    project.sh("git clone -q ../remote ../other");
    project.at("../other").commit("Elsewhere").sh("git push -q");
    project.commit("Here").try_sh("git push --force origin main").exits(1).says("fetch from the remote");
    project.sh("git fetch -q; git push --force origin main");
}
