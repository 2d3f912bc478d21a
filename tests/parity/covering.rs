use super::{WORKFLOW, checks, is_covered, project};

#[test]
fn a_missing_flag_is_shown_as_a_near_miss() {
    project("run = 'cargo clippy --workspace'", "- run: cargo clippy --all-features --workspace")
        .gate("parity")
        .exits(1)
        .says("ci.yml:6")
        .says("the stage `checks` runs `cargo clippy --workspace`, without `--all-features`");
}

#[test]
fn scripts_launchers_and_targets_are_seen_through_on_both_sides() {
    let forms = [
        "eslint . --max-warnings 0",
        "npx eslint --max-warnings=0 . --color",
        "pnpm lint",
        "npm test",
        "make",
        "just lint",
    ];
    for (ci, local) in forms.iter().zip(forms.iter().cycle().skip(1)) {
        let project = project(&format!("run = '{local}'"), &format!("- run: {ci}"));
        project.write("package.json", r#"{"scripts": {"lint": "eslint . --max-warnings 0", "pretest": "npm run lint", "test": "true"}}"#);
        project.write("Makefile", "all:\n\tnpm run lint\n").write("justfile", "lint:\n  make\n");
        assert!(is_covered(&project), "{ci} by {local}");
    }
}

#[test]
fn every_part_of_a_script_must_be_covered() {
    let project = project("run = 'vitest run'", "- run: npm test");
    project.write("package.json", r#"{"scripts": {"test": "vitest run", "posttest": "tsd"}}"#);
    project.gate("parity").exits(1).says("the gate runs part of it, but not `tsd`");
}

#[test]
fn a_workspace_run_is_covered_only_in_every_member() {
    for (stage, expected) in [("each = 'p/*'", true), ("dir = 'p/a'", false)] {
        let project = project(&format!("{stage}\nrun = 'npm test'"), "- run: npm test --workspaces");
        project.write("package.json", r#"{"workspaces": ["p/*"]}"#);
        for member in ["a", "b"] {
            project.write(format!("p/{member}/package.json"), r#"{"scripts": {"test": "jest"}}"#);
        }
        assert_eq!(is_covered(&project), expected);
    }
}

#[test]
fn the_directory_must_be_the_same() {
    let steps = "- run: cd b && pytest\n  working-directory: a";
    assert!(is_covered(&project("dir = 'a/b'\nrun = 'pytest'", steps)));
    project("run = 'pytest'", steps).gate("parity").exits(1).says("runs `pytest`, in .");
}

#[test]
fn a_masked_command_covers_only_what_ci_tolerates() {
    for stage in [
        "run = 'mypy || true'",
        "run = 'set +e; mypy; echo done'",
        "run = 'mypy &'",
        "run = 'if [ -n \"$CI\" ]; then mypy; fi'",
        "run = 'mypy'\noptional = true",
        "run = 'mypy'\nmanual = true",
        "run = 'mypy'\nskip = 'broken on this machine'",
    ] {
        project(stage, "- run: mypy").gate("parity").exits(1).says("the stage `checks` runs it, but");
        assert!(is_covered(&project(stage, "- run: mypy\n  continue-on-error: true")), "{stage}");
        assert!(is_covered(&project(stage, "- run: mypy || true")), "{stage}");
    }
}

#[test]
fn naming_a_command_is_not_running_it() {
    for stage in [
        "run = 'true # mypy'",
        "run = 'echo mypy'",
        "run = 'exit 0; mypy'",
        "run = 'f() { mypy; }'",
        "run = '$ANY'",
    ] {
        assert_eq!(checks(&project(stage, "- run: mypy")), ["missing: mypy"], "{stage}");
    }
}

#[test]
fn variables_that_act_as_flags_must_match() {
    let steps = "- run: cargo doc\n  env: {RUSTDOCFLAGS: -D warnings, CARGO_TERM_COLOR: always}";
    assert_eq!(
        checks(&project("run = 'cargo doc'", steps)),
        ["missing: RUSTDOCFLAGS='-D warnings' cargo doc"]
    );
    assert!(is_covered(&project("run = 'cargo doc'\nenv.RUSTDOCFLAGS = '-Dwarnings'", steps)));
}

#[test]
fn only_what_ci_works_out_is_a_wildcard() {
    assert!(is_covered(&project("run = 'lint --base main'", "- run: lint --base ${{ github.base_ref }}")));
    assert_eq!(checks(&project("run = 'lint'", "- run: ${{ needs.a.outputs.b }}")), ["unreadable: *"]);
    let project = project("run = 'go test ./one'", "- run: make test");
    project.write("Makefile", "test:\n\tgo test $(shell go list ./...)\n");
    assert!(!is_covered(&project));
}

#[test]
fn a_workflow_may_run_stages_by_name_but_not_the_whole_gate() {
    project("run = 'mypy'", "- run: gate run checks").gate("parity").exits(0).never_says("warning");
    project("run = 'mypy'", "- run: gate run checks other")
        .gate("parity")
        .exits(1)
        .says("there is no stage `other`");
    project("run = 'mypy'\nmanual = true", "- run: gate run checks")
        .gate("parity")
        .exits(1)
        .says("is manual");
    project("run = 'mypy'", "- run: gate run --base main").gate("parity").exits(1).says("[whole-gate]");
    project("run = 'mypy'\n[parity]\nwhole_gate_in_ci = true", "- run: gate run").gate("parity").exits(0);
}

#[test]
fn the_action_counts_as_the_stages_that_it_runs() {
    let stages = "run = 'mypy'\n[[stage]]\nname = 'b'\nrun = 'pylint'";
    let action = |with: &str| project(stages, &format!("- {{uses: someone/gate@abc, with: {{{with}}}}}"));
    for names in ["checks b", "checks, b", "checks,b", "checks\\nb\\n", "${{ needs.plan.outputs.stage }}"] {
        action(&format!("stages: \"{names}\"")).gate("parity").exits(0).never_says("warning");
    }
    action("stages: \"b\\ngone\"").gate("parity").exits(1).says("there is no stage `gone`");
    action("").gate("parity").exits(1).says("[whole-gate]");
    assert!(!is_covered(&action("stages: b, config: other.toml")));
}

#[test]
fn a_stage_of_another_gate_is_not_ours() {
    for (command, is_ours) in [
        ("gate -C other run checks", false),
        ("cd other && gate run checks", false),
        ("gate run --config=ci.toml checks", false),
        ("gate run --config ./gate.toml checks", true),
        ("cd src && gate run checks", true),
    ] {
        let project = project("run = 'mypy'", &format!("- run: {command}"));
        assert_eq!(is_covered(project.write("other/gate.toml", "")), is_ours, "{command}");
    }
}

#[test]
fn a_conditional_check_needs_the_same_condition_or_none() {
    let steps = "- run: if [ -d src ]; then mypy; fi";
    assert!(is_covered(&project("run = 'mypy'", steps)));
    assert!(is_covered(&project("run = 'if [ -d src ]; then mypy; fi'", steps)));
    project("run = 'if [ -n \"$CI\" ]; then mypy; fi'", steps)
        .gate("parity")
        .exits(1)
        .says("under another condition");
}

#[test]
fn the_input_must_be_the_same_and_is_in_the_stage_to_paste() {
    for (ci, other) in
        [("git ls-files | xargs lint", "echo a | xargs lint"), ("psql < a.sql", "psql < b.sql")]
    {
        let with = |run: &str| project(&format!("run = '{run}'"), &format!("- run: {ci}"));
        assert!(is_covered(&with(ci)));
        with(other).gate("parity").exits(1).says(&format!("run = \"{ci}\""));
    }
}

#[test]
fn the_value_of_a_short_flag_of_gate_is_no_stage() {
    assert!(is_covered(&project("run = 'a'", "- run: gate run -j 2 checks")));
}

#[test]
fn an_assertion_is_covered_only_with_what_feeds_it_and_the_remedy_keeps_both() {
    for (steps, halves) in [
        (
            "- run: |\n    out=$(./lint)\n    if [ -n \"$out\" ]; then exit 1; fi",
            r#"'./lint', '! [ -n "$out" ]'"#,
        ),
        ("- run: ./lint > bad.txt; test ! -s bad.txt", "'./lint', 'test ! -s bad.txt'"),
        ("- run: ./lint > bad.txt; test ! -s bad.txt", "'test ! -s bad.txt', './lint > bad.txt'"),
        (
            "- run: ./lint $WHAT > bad.txt; test ! -s $LIST\n  env: {WHAT: a, LIST: bad.txt}",
            "'./lint a', 'test ! -s bad.txt'",
        ),
        ("- run: ./lint > bad.txt\n- run: test ! -s ./bad.txt", "'./lint', 'test ! -s bad.txt'"),
    ] {
        let feeder = if steps.contains("$WHAT") { "./lint a" } else { "./lint" };
        let ran = project(&format!("run = [{halves}]"), steps).gate("parity");
        ran.exits(1).says(&format!("the output of `{feeder}`"));

        let project = project("uses = 'parity'", steps);
        project.write(".gitignore", "bad.txt").script("lint", "#!/bin/sh\necho misformatted\n");
        let report = project.gate("parity --json").exits(1).json();
        let remedy = |finding: &serde_json::Value| finding["remedy"].as_str().unwrap().to_owned();
        let remedies: Vec<_> = report["findings"].as_array().unwrap().iter().map(remedy).collect();
        let stages: Vec<_> = remedies
            .iter()
            .map(|it| &it[it.find("[[stage]]").unwrap()..it.find("or exempt").unwrap()])
            .collect();
        assert!(stages.iter().all(|stage| *stage == stages[0]), "{stages:?}");
        project.write("gate.toml", project.read("gate.toml") + stages[0]);
        assert_eq!(project.gate("run --json").exits(1).statuses(), "checks=passed, test=failed");
    }
}

#[test]
fn tee_feeds_an_assertion_too() {
    for tee in ["tee out", "tee /dev/stderr out", "tee /dev/stderr > out"] {
        let script = format!("./lint | {tee}; test ! -s out");
        let ci = format!("- run: {script}");
        assert!(!is_covered(&project("run = ['./lint', 'test ! -s out']", &ci)), "{tee}");
        assert!(is_covered(&project(&format!("run = '{script}'"), &ci)), "{tee}");
    }
}

#[test]
fn an_assertion_must_see_what_its_feeder_wrote() {
    let once = "- run: ./a > out; test ! -s out";
    let twice = "- run: ./a > out; test ! -s out; ./b > out; test ! -s out";
    let next = "\n[[stage]]\nname = 'next'\n";
    for (ci, gate, expected) in [
        (once, format!("run = './a > out'{next}run = 'test ! -s out'"), true),
        (once, format!("run = './a > out'{next}run = 'test ! -s out'\nneeds = []"), false),
        (
            once,
            format!("run = './a > out; test ! -s out'\nmanual = true{next}run = './a; test ! -s out'"),
            false,
        ),
        (twice, "run = './a > out; ./b > out; test ! -s out'".to_owned(), false),
        (twice, "run = './a > out; test ! -s out; ./b > out; test ! -s out'".to_owned(), true),
    ] {
        assert_eq!(is_covered(&project(&gate, ci)), expected, "{gate}");
    }
}

#[test]
fn a_feeder_counts_only_where_it_is_sure_to_reach_the_assertion() {
    for (ci, wrong) in [
        (r#"x=$(./lint); test -z "$x""#, r#"['x=$(./lint)', 'test -z "$x"']"#),
        (
            "./lint > out; test ! -s out",
            r#"['./lint', 'if [ -n "$X" ]; then ./lint > out; fi', 'test ! -s out']"#,
        ),
        (r#"sh -c "./lint > out"; test ! -s out"#, "['./lint', 'test ! -s out']"),
        ("make lint", "['./lint', 'test ! -s out']"),
        ("./lint > out; test ! -s out", "['./lint > out', 'rm -f out', 'test ! -s out']"),
        (
            "./lint > out; sed -i 1d out; test ! -s out",
            "['./lint > out', 'sed -i 1,9d out', 'test ! -s out']",
        ),
        ("./lint > out 2>&1; test ! -s out", "'./lint > out; test ! -s out'"),
        ("./lint &> out; test ! -s out", "'./lint 2>&1 > out; test ! -s out'"),
        ("./lint 2> out; test ! -s out", "'./lint > out; test ! -s out'"),
        (r#"x=$(./lint 2>&1); test -z "$x""#, r#"'x=$(./lint); test -z "$x"'"#),
        ("./lint 2>&1 | tee out; test ! -s out", "'./lint | tee out; test ! -s out'"),
        ("./lint > new; mv new out; test ! -s out", "['./lint', 'test ! -s out']"),
        ("./lint > new; cp new out; test ! -s out", "['./lint', 'test ! -s out']"),
        ("./lint |& grep -q ok", "'./lint | grep -q ok'"),
    ] {
        for (run, expected) in [(wrong.to_owned(), false), (format!("'{ci}'"), true)] {
            let project = project(&format!("run = {run}"), &format!("- run: {ci}"));
            project.write("Makefile", "lint:\n\t./lint > out\n\ttest ! -s out\n");
            assert_eq!(is_covered(&project), expected, "{ci} by {run}");
        }
    }
}

#[test]
fn recipes_are_held_to_what_feeds_them_and_to_nothing_else() {
    let makefile = "all: tidy report verify capture lint\n\
        tidy: generate look\ngenerate: ; go generate\nlook: ; git diff --exit-code\n\
        report: ; ./lint > out\nverify: ; test ! -s out\n\
        capture: ; x=$$(./list); test -z \"$$x\"\n\
        read: ; ./lint > out; test -z \"$$(cat out)\" && rm out\n\
        again: ; ./list > out; diff out expected\nplain: ; ./lint\n\
        lint: ; test -n \"$$(./count)\"\n";
    for (ci, gate, expected) in [
        ("make report\n- run: make verify", "'./lint', 'make verify'", false),
        ("make report\n- run: make verify", "'make verify', 'make report'", false),
        ("make report\n- run: make verify", "'./lint > out', 'make verify'", true),
        ("./lint > out\n- run: sh verify.sh", "'./lint', 'sh verify.sh'", false),
        ("./lint > out\n- run: sh verify.sh", "'make report', 'sh verify.sh'", true),
        ("make generate look", "'make look', 'make generate'", false),
        ("make generate look", "'make generate', 'make look'", true),
        ("make capture", r#"'x=$(./list)', 'test -z "$x"'"#, false),
        ("bash -c './lint > out; test ! -s out'", "'./lint', 'test ! -s out'", false),
        ("make", "'make tidy', 'make report verify', 'make capture', 'make lint'", true),
        ("make", "'make all'", true),
        ("make capture", r#"'sh -c "x=\$(./list)"; test -z "$x"'"#, false),
        ("make read", r#"'./lint', 'test -z "$(cat out)"'"#, false),
        ("./lint > out; cat out | grep -q ok", "'./lint', 'cat out | grep -q ok'", false),
        ("make read\n- run: make again", "'make again', 'make read'", true),
        ("./lint > out 2>&1; test ! -s out", "'make -s plain > out 2>&1; test ! -s out'", true),
        ("go generate 2> log\n- run: make look", "'make generate look'", true),
    ] {
        let project = project(&format!("run = [{gate}]"), &format!("- run: {ci}"));
        project.write("Makefile", makefile).write("verify.sh", "test ! -s out");
        assert_eq!(is_covered(&project), expected, "{ci} by {gate}");
    }
}

#[test]
fn a_gate_that_is_the_same_as_ci_is_fed_alike() {
    const LINES: [&str; 25] = [
        "./gen 1 > a",
        "./gen 2 >> a 2>> b",
        "./gen 3 > b 2>&1",
        "./gen 4 2>&1 | tee a b",
        "uv run gen 2> a",
        "sh -c './gen 5; ./gen 6' &> b",
        "{ ./gen 7 > a; echo; diff a want; } > b 2>&1",
        "if [ -e c ]; then ./gen 8 > a; fi",
        "x=$(./gen 9 2>&1)",
        "rm a",
        "mv a b",
        "cp b a",
        "sed -i 1d a",
        "sed -i 1d b",
        "go generate 2> b",
        "make fill",
        "make fill judge",
        "make judge > b",
        "sh both.sh",
        "test ! -s a",
        "diff a b",
        "cat b | grep -q ok",
        r#"test -z "$(cat a)""#,
        r#"test -z "$x""#,
        "git diff --exit-code",
    ];
    let mut dice = fastrand::Rng::with_seed(1);
    let project = project("", "");
    project
        .write("Makefile", "fill: ; ./gen > a\njudge: ; test -s a\n")
        .write("both.sh", "./gen > b\ntest -s b");
    for _ in 0..150 {
        let script = Vec::from_iter((0..8).map(|_| LINES[dice.usize(..LINES.len())])).join("; ");
        project.write("gate.toml", crate::support::stage("a", &script, ""));
        let job = format!("{{runs-on: ubuntu-latest, steps: [run: {script:?}]}}");
        assert!(is_covered(project.write(WORKFLOW, format!("on: push\njobs: {{a: {job}}}"))), "{script}");
    }
}

#[test]
fn exempting_one_goal_excuses_nothing_about_the_others() {
    for (goals, code) in [("generate look", 0), ("look generate", 1), ("generate", 1)] {
        let gate = format!("run = 'make {goals}'\n[[parity.exempt]]\ncommand = 'make e2e'\nreason = 'slow'");
        let project = project(&gate, "- run: make generate look e2e");
        project.write("Makefile", "generate: ; go generate\nlook: ; git diff --exit-code\ne2e: ; ./e2e\n");
        project.gate("parity").exits(code);
    }
}

#[test]
fn the_stage_to_paste_has_the_steps_variables_and_pipes_its_errors() {
    let steps = "- run: ./lint > out; test ! -s out\n  env: {MODE: strict, FORCE_COLOR: 1}\n\
        - run: ./build 2>&1 | grep -q done\n  env: {TARGET: web}";
    project("run = 'a'", steps)
        .gate("parity")
        .exits(1)
        .says(r#"env.MODE = "strict""#)
        .says(r#"env.TARGET = "web""#)
        .says(r#"run = "./build 2>&1 | grep -q done""#)
        .never_says("FORCE_COLOR");
}

#[test]
fn the_stage_to_paste_holds_no_path_of_this_machine() {
    project("run = 'a'", "- run: lint ${{ github.workspace }}/x")
        .gate("parity")
        .exits(1)
        .says(r#"run = "lint $GATE_ROOT/x""#);
    for step in [
        "./lint > $GITHUB_WORKSPACE/out; test ! -s ${GITHUB_WORKSPACE}/out",
        r#"lint '${{ github.workspace }}/a b' "it's ${{ github.workspace }}" \' ${{ github.workspace }}"#,
        "cargo doc\n  env: {RUSTDOCFLAGS: '--html-in-header ${{ github.workspace }}/h'}",
    ] {
        for dir in [".", "web"] {
            let project = project("run = 'a'", &format!("- run: {step}")).at(dir);
            let project = project.write("gate.toml", "[[stage]]\nname = 'a'\nuses = 'parity'\n");
            let report = project.gate("parity --json").exits(1).json();
            let remedy = report["findings"][0]["remedy"].as_str().unwrap();
            let stage = &remedy[remedy.find("[[stage]]").unwrap()..remedy.find("or exempt").unwrap()];
            assert!(!stage.contains(project.sandbox.to_str().unwrap()), "{stage}");
            assert!(is_covered(project.write("gate.toml", stage)), "{stage}");
        }
    }
}
