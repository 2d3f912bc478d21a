use crate::support::{Project, pause, stage};

const LOG: &str = "basename $PWD >> $OUT/ran";

fn packages(gate_toml: &str, files: &[(&str, &str)]) -> Project {
    let project = Project::new(gate_toml);
    files.iter().for_each(|(path, text)| _ = project.write(path, text));
    project
}

fn order(files: &[(&str, &str)]) -> String {
    let project = packages(&stage("s", LOG, "each = 'p/*'"), files);
    project.gate("run --jobs 1").exits(0);
    project.out("ran").replace('\n', "")
}

#[test]
fn a_package_runs_after_the_siblings_that_it_depends_on() {
    let npm = [
        ("p/a/package.json", r#"{"name":"a","dependencies":{"b":"workspace:*"}}"#),
        ("p/b/package.json", r#"{"name":"b"}"#),
    ];
    let cargo = [
        ("p/a/Cargo.toml", "[package]\nname='a'\n[dependencies]\nb={path='../b'}"),
        ("p/b/Cargo.toml", "[package]\nname='b'"),
    ];
    let uv = [
        ("p/a/pyproject.toml", "[project]\nname='a'\ndependencies=['b']\n[tool.uv.sources]\nb={path='../b'}"),
        ("p/b/pyproject.toml", "[project]\nname='b'"),
    ];
    let go =
        [("p/a/go.mod", "module a\nrequire b v0.0.0\nreplace b => ../b\n"), ("p/b/go.mod", "module b\n")];
    for files in [npm, cargo, uv, go] {
        assert_eq!(order(&files), "ba", "{}", files[0].0);
    }
}

#[test]
fn a_circle_of_dependencies_is_no_error() {
    let manifest = |name, needs| format!(r#"{{"name":"{name}","dependencies":{{"{needs}":"*"}}}}"#);
    let (a, b, c) = (manifest("a", "b"), manifest("b", "c"), manifest("c", "b"));
    assert_eq!(order(&[("p/a/package.json", &a), ("p/b/package.json", &b), ("p/c/package.json", &c)]), "bca");
}

#[test]
fn tasks_run_side_by_side() {
    let meet = format!("touch $OUT/$(basename $PWD); {}; {}", pause("a"), pause("b"));
    packages(&stage("s", &meet, "each = 'p/*'"), &[("p/a/f", ""), ("p/b/f", "")])
        .gate("run --jobs 2")
        .exits(0);
}

#[test]
fn a_named_file_stands_for_its_directory_but_a_stray_one_does_not() {
    let files = [
        ("p/a/pyproject.toml", ""),
        ("p/b/other", ""),
        ("p/c/pyproject.toml", ""),
        ("p/README.md", ""),
        ("p/.cache/f", ""),
    ];
    let statuses = |each| packages(&stage("s", "true", each), &files).gate("run --json").exits(0).statuses();
    assert_eq!(statuses("each = 'p/*/pyproject.toml'"), "s p/a=passed, s p/c=passed");
    assert_eq!(statuses("each = ['p/*', '!p/c']"), "s p/a=passed, s p/b=passed");
}

#[test]
fn keep_going_finishes_the_stage_and_then_stops_the_gate() {
    let gate =
        |keys| [stage("s", "test -e ok", &format!("each = 'p/*'\n{keys}")), stage("z", "true", "")].concat();
    let statuses = |keys| {
        packages(&gate(keys), &[("p/a/f", ""), ("p/b/ok", "")]).gate("run --json -j1").exits(1).statuses()
    };
    assert_eq!(statuses(""), "s p/a=failed, s p/b=not_run, z=not_run");
    assert_eq!(statuses("keep_going = true"), "s p/a=failed, s p/b=passed, z=not_run");
}

#[test]
fn what_failed_last_time_goes_first() {
    let project = packages(
        &stage("s", &format!("{LOG}; test -e ok"), "each = 'p/*'"),
        &[("p/a/ok", ""), ("p/b/ok", ""), ("p/c/f", "")],
    );
    project.gate("run -j1").exits(1);
    project.gate("run -j1").exits(1);
    assert_eq!(project.out("ran"), "a\nb\nc\nc\n");
}
