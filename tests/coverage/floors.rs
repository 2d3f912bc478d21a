use super::{judge, lcov, project, report};

#[test]
fn each_file_is_compared_exactly() {
    let of_10_000 = |path, covered| format!("SF:{path}\nLF:10000\nLH:{covered}\nend_of_record\n");
    let ran = judge(
        &project("lines = 57.7"),
        &(of_10_000("at", 5770) + &of_10_000("below", 5769) + &of_10_000("all", 10_000)),
    );
    assert_eq!(
        ran.exits(1).says("57.6% (5769/10000), below the floor of 57.7%").findings(),
        ["coverage-floor below"]
    );
}

#[test]
fn the_table_shows_the_files_below_the_floor_with_their_gaps() {
    let project = project("lines = 90");
    report(&project, "lcov.info", &(lcov("src/low.js", "++---+.+-") + &lcov("src/fine.js", "++")));
    project.gate("run").exits(1).says("src/low.js  50.0% (4/8)  3-5, 9").never_says("fine.js");
    let uncovered = &project.gate("run --json").task("coverage")["data"]["uncovered"];
    assert_eq!(*uncovered, serde_json::json!({ "src/low.js": ["3-5", "9"] }));
}

#[test]
fn a_file_without_branches_passes_but_a_report_without_them_fails() {
    let project = project("branches = 100");
    let plain = "SF:plain.js\nDA:1,1\nBRF:0\nBRH:0\nend_of_record\n";
    assert_eq!(judge(&project, plain).exits(1).findings(), ["coverage-measure coverage/report"]);
    judge(&project, &format!("{plain}SF:b.js\nDA:1,1\nBRDA:1,0,0,1\nend_of_record\n")).exits(0);

    report(&project, "go.out", "mode: set\nm/a.go:1.1,2.2 1 1\n");
    assert_eq!(project.gate("run --json").exits(1).findings(), ["coverage-measure coverage/go.out"]);
}

#[test]
fn the_longest_glob_sets_a_file_s_floor_and_excluded_files_have_none() {
    let project = project(
        "lines = 100, exclude = 'gen/**', floors = { 'old/**' = { lines = 50 }, 'old/worst.js' = { lines = 25 } }",
    );
    let files = [
        ("gen/a.js", "-"),
        ("old/half.js", "+-"),
        ("old/worst.js", "+---"),
        ("old/low.js", "+--"),
        ("new.js", "+-"),
    ];
    let ran = judge(&project, &files.map(|(path, lines)| lcov(path, lines)).concat());
    assert_eq!(ran.findings(), ["coverage-floor new.js", "coverage-floor old/low.js"]);
}

#[test]
fn a_source_that_the_report_lacks_fails() {
    let project = project("sources = 'src/*.js', exclude = 'src/types.js'");
    project.sh("mkdir src; touch src/{tested,forgotten,types,deleted}.js; git add src; rm src/deleted.js");
    assert_eq!(
        judge(&project, &lcov("src/tested.js", "+")).exits(1).findings(),
        ["coverage-source src/forgotten.js"]
    );
}

#[test]
fn globs_that_leave_nothing_to_judge_fail() {
    for (with, says) in [
        ("lines = 1, exclude = '**'", "leaves no line"),
        ("sources = 'scr/**'", "`sources` matches no file"),
        ("floors.'scr/**'.lines = 1", "no glob of `floors` matches"),
    ] {
        judge(&project(with), &lcov("src/a.js", "+")).exits(1).says(says);
    }
}

#[test]
fn bad_options_are_refused_at_their_line() {
    for (with, says) in [
        ("lines = 100.5", "from 0 to 100"),
        ("changed_lines = -1", "from 0 to 100"),
        ("lines = nan", "from 0 to 100"),
        ("line = 80", "did you mean `lines`?"),
        ("report = 'a'", "set a floor"),
        ("report = [], lines = 80", "names no file"),
        ("floors.'a['.lines = 1", "bad glob"),
        ("floors.a = 50", "such as `{ lines = 50 }`"),
    ] {
        project(with).gate("run").exits(2).says("gate.toml:5").says(says);
    }
}

#[test]
fn a_floor_whose_glob_matches_nothing_is_no_plain_pass() {
    let project = project("lines = 10, floors = { 'scr/**' = { lines = 100 }, 'tools' = { lines = 0 } }");
    project.write("src/a.js", "").write("tools/unmeasured.js", "");
    let ran = judge(&project, &lcov("src/a.js", "+-")).exits(0).says("`scr/**` in `floors` matches no file");
    assert_eq!(ran.says("REVIEW_REQUIRED").findings().len(), 1);
}

#[test]
fn under_each_a_floor_may_be_for_one_package_but_starts_in_it() {
    for (glob, verdict) in [("only/**", "PASS"), ("/p/a/only/**", "PASS"), ("p/a/only/**", "REVIEW_REQUIRED")]
    {
        let project = project(&format!("lines = 10, floors = {{ '{glob}' = {{ lines = 50 }} }}"));
        project.write("gate.toml", project.read("gate.toml") + "each = 'p/*'\n");
        project.write("p/a/x.js", "").write("p/b/x.js", "").write("p/a/only/y.js", "");
        assert_eq!(judge(&project, &lcov("x.js", "+")).json()["verdict"], verdict, "{glob}");
    }
}
