use super::{judge, lcov, lines, project};
use crate::support::Project;

fn with_files(paths: &[&str]) -> Project {
    let project = project("lines = 0");
    paths.iter().for_each(|path| _ = project.write(path, ""));
    project
}

/// The files that a report of `paths` is taken to be about.
fn placed(project: &Project, paths: &[&str]) -> Vec<String> {
    let report: String = paths.iter().map(|path| lcov(path, "+")).collect();
    lines(&judge(project, &report)).iter().map(|file| file.replace(" 1/1", "")).collect()
}

#[test]
fn absolute_relative_and_windows_paths_name_the_same_files() {
    let project = with_files(&["src/a.js", "src/b.js", "src/c.js", "src/d.js"]);
    project.sh("ln -s project ../link");
    let (absolute, linked) = (project.dir.join("src/a.js"), project.sandbox.join("link/src/d.js"));
    let paths =
        [absolute.to_str().unwrap(), "./src/b.js", r"src\c.js", linked.to_str().unwrap(), "./src/gone.js"];
    assert_eq!(placed(&project, &paths), ["src/a.js", "src/b.js", "src/c.js", "src/d.js", "./src/gone.js"]);
}

#[test]
fn a_report_from_a_container_has_one_other_root() {
    let project = with_files(&["src/a.js", "src/b.js", "util.js"]);
    let paths = ["/in/docker/src/a.js", "/in/docker/src/b.js", "/vendor/util.js"];
    assert_eq!(placed(&project, &paths), ["src/a.js", "src/b.js", "/vendor/util.js"]);
    assert_eq!(placed(&project, &[r"C:\work\src\a.js"]), ["src/a.js"]);
}

#[test]
fn a_file_from_elsewhere_lends_no_coverage_to_its_namesake() {
    let project = with_files(&["src/lib.rs"]);
    assert_eq!(
        placed(&project, &["src/lib.rs", "/rustc/core/src/lib.rs"]),
        ["src/lib.rs", "/rustc/core/src/lib.rs"]
    );
    let other = project.write("../other/src/lib.rs", "").sandbox.join("other/src/lib.rs");
    assert_eq!(placed(&project, &[other.to_str().unwrap()]), [other.to_str().unwrap()]);
}

#[test]
fn go_paths_start_at_their_module() {
    let project = with_files(&["a.go", "tools/gen/a.go"]);
    project
        .write("go.mod", "module shop\n")
        .write("tools/go.mod", "// Tools.\nmodule \"example.com/t/v2\"\n");
    let ran = judge(&project, "mode: set\nshop/a.go:1.1,2.2 3 1\nexample.com/t/v2/gen/a.go:1.1,2.2 2 0\n");
    assert_eq!(lines(&ran), ["a.go 3/3", "tools/gen/a.go 0/2"]);
}

#[test]
fn cobertura_paths_start_at_its_sources() {
    let project = with_files(&["a.py", "src/shop/a.py"]);
    for source in [&format!("{}/src/shop", project.dir.display()), "/in/docker/src/shop", "src/shop"] {
        let class = r#"<class filename="a.py"><line number="1" hits="1"/></class>"#;
        let ran = judge(&project, &format!("<coverage><source>{source}</source>{class}</coverage>"));
        assert_eq!(lines(&ran), ["src/shop/a.py 1/1"]);
    }
}

#[test]
fn jacoco_paths_start_at_a_source_directory_of_their_module() {
    let project = with_files(&["api/src/main/java/p/A.java", "web/src/main/java/p/A.java"]);
    let package = |ran| {
        format!(
            r#"<package name="p"><sourcefile name="A.java"><line nr="1" ci="{ran}"/></sourcefile></package>"#
        )
    };
    let groups =
        format!(r#"<group name="api">{}</group><group name="web">{}</group>"#, package(1), package(0));
    let ran = judge(&project, &format!("<report>{groups}</report>"));
    assert_eq!(lines(&ran), ["api/src/main/java/p/A.java 1/1", "web/src/main/java/p/A.java 0/1"]);
    assert_eq!(lines(&judge(&project, &format!("<report>{}</report>", package(1)))), ["p/A.java 1/1"]);
}

#[test]
fn each_package_s_report_is_about_that_package() {
    let with = "with = { report = 'lcov.info', lines = 100, sources = 'src' }";
    let project = Project::new(&format!(
        "[[stage]]\nname = 'coverage'\neach = 'packages/*'\nkeep_going = true\nrun = 'cp sample lcov.info'\nuses = 'coverage'\n{with}"
    ));
    project.write(".gitignore", "lcov.info").write("src/index.js", "");
    for (name, marks) in [("a", "++"), ("b", "+-")] {
        project
            .at("packages")
            .at(name)
            .write("src/index.js", "")
            .write("sample", lcov("src/index.js", marks));
    }
    assert_eq!(project.gate("run --json").exits(1).findings(), ["coverage-floor packages/b/src/index.js"]);
}
