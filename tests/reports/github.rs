use super::hostile;
use crate::support::{Project, Ran};

fn on_github(project: &Project) -> Project {
    let summary = project.sandbox.join("out/summary").display().to_string();
    project.env("GITHUB_ACTIONS", "true").env("GITHUB_STEP_SUMMARY", summary)
}

/// The lines that the runner would obey: `::` at the start, or `##[` anywhere.
fn commands(ran: &Ran) -> Vec<String> {
    let is_command = |line: &&str| line.trim_start().starts_with("::") || line.contains("##[");
    ran.text().split(['\n', '\r']).filter(is_command).map(str::to_owned).collect()
}

#[test]
fn only_gate_itself_gives_workflow_commands() {
    let file =
        r"file=auth/<img src=x> [a](b) `@octocat|#1 ##\[error]x%2C%250A\n%3A%3Aerror%3A%3Ay\u{1b}[2J.js";
    let expected = [
        r"::group::\::warning::named",
        "::endgroup::",
        "::group::broken",
        "::endgroup::",
        "::error title=broken (task-failed)::broken failed: `cat",
        "::warning title=extra (task-failed)::extra failed: `exit 3`",
        &format!("::warning {file},title=changes (source-without-test)::"),
        &format!("::warning {file},title=changes (sensitive-files)::"),
    ];
    let project = on_github(&hostile());
    for flags in ["", "--verbose", "--json"] {
        let commands = commands(&project.gate(&format!("run --keep-going {flags}")).exits(1).says("forged"));
        assert_eq!(commands.len(), expected.len(), "{commands:#?}");
        for (command, start) in commands.iter().zip(expected) {
            assert!(command.starts_with(start), "{command}\nshould start with\n{start}");
        }
    }
    for others in
        ["log", "list", "run --dry-run", "report", "report --format markdown", "report --format sarif"]
    {
        assert_eq!(commands(&project.gate(others).exits(0)), [""; 0], "{others}");
    }
    project.write("gate.toml", "::error::x ##[error]y\n");
    assert_eq!(commands(&project.gate("run").exits(2)), [""; 0]);
}

#[test]
fn tasks_that_print_in_turn_each_get_one_whole_group() {
    let project = Project::new(
        r#"
        jobs = 2
        [[stage]]
        name = "a"
        run = 'echo a1; echo >$OUT/a1; until [ -e $OUT/b1 ]; do sleep 0.01; done; echo a2; echo >$OUT/a2'
        [[stage]]
        name = "b"
        needs = []
        run = 'until [ -e $OUT/a1 ]; do sleep 0.01; done; echo b1; echo >$OUT/b1; until [ -e $OUT/a2 ]; do sleep 0.01; done; printf b2'
        "#,
    );
    let ran = on_github(&project).gate("run").exits(0);
    ran.says("::group::a\na1\na2\n::endgroup::\n    passed a")
        .says("::group::b\nb1\nb2\n::endgroup::\n    passed b");
}

#[test]
fn annotations_name_files_from_the_top_and_stop_at_ten() {
    let top = Project::empty();
    top.write("app/gate.toml", "stage = [{ name = 'c', uses = 'changes' }]")
        .commit("Add")
        .sh("git switch -qc topic");
    (10..30).for_each(|n| _ = top.write(format!("app/auth/{n}.txt"), ""));
    let commands = commands(&on_github(&top.at("app")).gate("run").exits(0));
    assert_eq!(commands.len(), 10);
    assert!(
        commands[0].starts_with("::warning file=app/auth/10.txt,title=c (sensitive-files)::"),
        "{commands:?}"
    );
}

#[test]
fn the_job_summary_is_added_to_unless_github_would_then_drop_it() {
    let project = on_github(&Project::new("stage = [{ name = 'a', run = 'true' }]"));
    project.sh("echo earlier >$OUT/summary; gate run");
    assert_eq!(
        project.out("summary"),
        format!("earlier\n\n{}", project.gate("report --format markdown").stdout)
    );

    project.write(project.sandbox.join("out/summary"), "x".repeat((1 << 20) - 10));
    project.gate("run").exits(0).says("cannot write the job summary");
    assert_eq!(project.out("summary").len(), (1 << 20) - 10);
}

#[test]
fn a_gate_that_a_stage_starts_writes_no_summary_of_its_own() {
    let project = Project::new("stage = [{ name = 'outer', run = 'gate -C $OUT run' }]");
    project.write(project.sandbox.join("out/gate.toml"), "stage = [{ name = 'inner', run = 'true' }]");
    on_github(&project).gate("run").exits(0).says("passed inner");
    assert_eq!(project.out("summary").matches("gate: PASS").count(), 1);
}

#[test]
fn a_run_with_no_verdict_is_an_error_annotation() {
    let project = on_github(&Project::new("stage = [{ name = 'a', run = 'echo >>gate.toml' }]"));
    project.gate("run").exits(75).says("::error title=gate::there is no verdict: gate.toml changed");
}
