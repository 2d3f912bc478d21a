use super::{SHARED, passed};
use crate::support::{Project, pause, stage};

#[test]
fn the_definition_counts_but_not_its_layout() {
    let project = passed("true", "inputs = 'src'\noutputs = []");
    project
        .write(
            "gate.toml",
            format!(
                "# A comment\n{}",
                stage("s", "true", "outputs = []\ninputs = \"src\"\ndescription = 'x'")
            ),
        )
        .is_cached();
    project
        .write("gate.toml", stage("s", "true; true", "inputs = 'src'\noutputs = []"))
        .reruns_because("the stage's definition changed");
}

#[test]
fn a_variable_counts_even_when_empty_and_its_value_is_never_stored() {
    let project = passed("true", SHARED);
    project.env("FLAVOUR", "").reruns_because("variable FLAVOUR is new");
    project.env("FLAVOUR", "tamarind").reruns_because("variable FLAVOUR changed");
    project.env("HISTOGRAM_BUCKETS", "3").reruns();
    project.try_sh("grep -r tamarind .git/gate").exits(1);
}

#[test]
fn a_new_terminal_agent_or_worktree_path_does_not_count() {
    let project = passed("true", SHARED);
    project
        .env("TERM_SESSION_ID", "2")
        .env("TMUX_PANE", "%9")
        .env("CLAUDE_CODE_SESSION_ID", "x")
        .env("SHLVL", "7")
        .is_cached();
    let pointing_home =
        |project: &Project| project.env("PYTHONPATH", format!("{}/src", project.dir.display()));
    pointing_home(&project).reruns();
    pointing_home(&project.worktree("other")).is_cached();
    project.write("gate.toml", ["ignore_env = 'BUILD_*'\n", &stage("s", "true", SHARED)].concat()).reruns();
    project.env("BUILD_ID", "1").is_cached();
}

fn with_tools(project: &Project, dir: &str) -> Project {
    project.env("PATH", format!("{}/{dir}:{}", project.sandbox.display(), project.sh("echo $PATH")))
}

#[test]
fn an_upgraded_program_reruns_also_when_a_package_script_names_it() {
    for run in ["lint", "make lint"] {
        let project = Project::new(&stage("s", run, SHARED));
        let project = with_tools(
            project.write("Makefile", "lint:\n\tlint --all\n").script("../bin/lint", "#!/bin/sh\n"),
            "bin",
        );
        project.script("../bin/make", "#!/bin/sh\n").reruns();
        project.script("../bin/lint", "#!/bin/sh\n# 2.0\n").reruns_because("program lint changed");
    }
}

#[test]
fn the_toolchain_behind_an_unchanged_launcher_counts() {
    for (bin, manager, program) in
        [("cargo/bin", "rustup", "cargo"), (".pyenv/shims", "../bin/pyenv", "python")]
    {
        let project = with_tools(&Project::new(&stage("s", &format!("{program} test"), SHARED)), bin);
        project
            .script(format!("../{bin}/{manager}"), "#!/bin/sh\necho $OUT/toolchain\n")
            .write("../out/toolchain", "1.0");
        project.sh(&format!("cd ../{bin}; ln -s {manager} {program}"));
        project.reruns();
        project.write("../out/toolchain", "2.0").reruns_because(&format!("program {program} changed"));
    }
}

#[test]
fn the_output_of_tools_counts_and_a_failing_tool_is_a_miss() {
    let project = Project::new(&stage("s", "true", &format!("{SHARED}\ntools = 'cat $OUT/version'")));
    project.write("../out/version", "1").reruns();
    project.write("../out/version", "2").reruns_because("the output of the tool `cat $OUT/version` changed");
    project.sh("rm $OUT/version");
    assert_eq!([project.what_runs(), project.what_runs()], ["s", "s"]);
}

#[test]
fn an_ignored_env_file_counts_by_default_and_when_listed() {
    for keys in [SHARED, "inputs = ['src', '.env']"] {
        let project = Project::new(&stage("s", "true", keys));
        project.write(".gitignore", ".env").write("src/a", "").write(".env", "A=1").reruns();
        project.write(".env", "A=2").reruns_because("the ignored file .env changed");
    }
}

#[test]
fn inputs_narrow_the_content_but_keep_manifests() {
    let project = passed("true", "inputs = ['src/**', '!src/*.md']");
    project.write("README.md", "x").write("src/notes.md", "x").is_cached();
    project.write("src/b.txt", "x").reruns_because("src/b.txt changed");
    project.write("package-lock.json", "{}").reruns_because("package-lock.json changed");
}

fn workspace(gate_toml: &str) -> Project {
    let project = Project::new(gate_toml);
    project
        .write(".gitignore", "dist\n")
        .write("p/app/package.json", r#"{"name":"app","dependencies":{"lib":"*"}}"#);
    project
        .write("p/lib/package.json", r#"{"name":"lib"}"#)
        .write("p/solo/package.json", r#"{"name":"solo"}"#)
        .commit("Add packages");
    project.reruns();
    project
}

#[test]
fn an_edit_reruns_its_package_and_the_dependants_and_a_shared_file_reruns_all() {
    let project = workspace(&stage("s", "true", &format!("each = 'p/*'\n{SHARED}")));
    assert_eq!(project.write("p/app/x", "").what_runs(), "s p/app");
    assert_eq!(project.write("p/lib/x", "").what_runs(), "s p/app, s p/lib");
    assert_eq!(project.write("eslint.config.js", "").what_runs(), "s p/app, s p/lib, s p/solo");
}

#[test]
fn needs_and_outputs_reach_only_a_packages_own_dependencies() {
    let build =
        stage("build", "mkdir -p dist; ls > dist/list", "each = 'p/*'\ncache = true\noutputs = 'dist/**'");
    let project = workspace(
        &[build, stage("test", "true", "each = 'p/*'\nneeds = 'build'\ninputs = 'package.json'")].concat(),
    );
    assert_eq!(project.write("p/solo/x", "").what_runs(), "build p/solo, test p/solo");
    assert_eq!(project.write("p/lib/x", "").what_runs(), "build p/app, build p/lib, test p/app, test p/lib");
}

#[test]
fn a_pass_expires_and_can_be_refused() {
    let project = passed("true", SHARED);
    assert_eq!(project.gate("run --json --no-cache").statuses(), "s=passed");
    project.write(
        "gate.toml",
        ["max_age = '1ms'\n", &stage("s", "true", SHARED), &stage("t", "sleep 0.01", "")].concat(),
    );
    assert_eq!([project.what_runs(), project.what_runs()], ["s, t", "s, t"]);
    project.gate("status").exits(1);
}

#[test]
fn a_failure_is_never_reused_and_takes_back_the_pass_and_the_receipt() {
    let project = passed("test ! -e $OUT/flaky", SHARED);
    project.release("flaky");
    project.gate("run --no-cache").exits(1);
    project.gate("status").exits(1);
    project.gate("run").exits(1);
}

#[test]
fn a_history_stage_is_never_cached() {
    let project = Project::new(&stage("s", "true", &format!("{SHARED}\nhistory = true")));
    assert_eq!([project.what_runs(), project.what_runs()], ["s", "s"]);
}

#[test]
fn a_cached_run_never_queues_and_waiters_do_the_same_work_once() {
    let project = Project::new(&stage("s", &format!("echo >> $OUT/ran; {}", pause("go")), SHARED));
    let first = project.start("run");
    project.await_out("ran");
    let others: Vec<_> = (0..5).map(|n| project.worktree(&format!("w{n}")).start("run")).collect();
    others.iter().for_each(|other| _ = other.await_text("for the lease"));
    project.release("go");
    others.into_iter().chain([first]).for_each(|gate| _ = gate.finish().exits(0));
    assert_eq!(project.out("ran"), "\n");

    let _holder = project.start(&format!("lease -- sh -c 'echo > $OUT/held; {}'", pause("never")));
    project.await_out("held");
    project.gate("run --lease-wait 0s").exits(0);
}

#[test]
fn a_damaged_or_newer_record_is_a_miss() {
    for damage in ["s/.{9}\\z//s", "s/passed/pazzed/ or s/.\\z/!/s", "s/^gate 1 /gate 2 /", "$_ = ''"] {
        let project = passed("true", SHARED);
        project
            .env("DAMAGE", damage)
            .sh(r#"find .git/gate -type f ! -path '*/journal/*' -exec perl -0777 -pi -e "$DAMAGE" {} +"#);
        project.gate("status").exits(1);
        project.reruns();
    }
}

#[test]
fn clean_empties_the_caches() {
    let project = passed("true", SHARED);
    project.gate("clean").exits(0);
    project.gate("status").exits(1);
    project.reruns();
}

#[test]
fn a_worktree_in_daily_use_keeps_its_last_run_however_old_its_directory_is() {
    let project = passed("test ! -e broken", SHARED);
    project.sh("touch -t 200001010000 .git/gate/pruned .git/gate/worktrees/* broken");
    project.gate("run").exits(1);
    project.gate("log").exits(0).says("exited with code 1");
}

#[test]
fn what_a_symbolic_link_leads_to_counts_beyond_the_package_and_the_inputs() {
    let project = workspace(&stage("s", "true", &format!("each = 'p/*'\n{SHARED}")));
    project.write("p/lib/shared/x", "1").sh("ln -s ../lib/shared p/solo/shared; ln -s .. p/lib/shared/up");
    project.reruns();
    assert_eq!(project.write("p/lib/shared/y", "").what_runs(), "s p/app, s p/lib, s p/solo");
    assert_eq!(project.write("p/app/x", "").what_runs(), "s p/app");

    let project = passed("true", "inputs = 'src'");
    project.write("settings", "1").sh("ln -s ../settings src/settings");
    project.reruns();
    project.write("settings", "2").reruns();
}

#[test]
fn pythons_packages_count_behind_a_shim_in_the_users_site_and_in_poetrys_environment() {
    for (run, site) in [
        ("pytest", "../.pyenv/3.12/lib/python3.12/site-packages"),
        ("pytest", "../home/.local/lib/python3.12/site-packages"),
        ("poetry run pytest", ".venv/lib/python3.12/site-packages"),
    ] {
        let project = with_tools(&Project::new(&stage("s", run, SHARED)), ".pyenv/shims");
        for program in ["../.pyenv/shims/pytest", "../.pyenv/shims/poetry", ".venv/bin/python"] {
            project.script(program, "#!/bin/sh\n");
        }
        project.script("../.pyenv/bin/pyenv", "#!/bin/sh\necho ${0%/bin/*}/3.12/bin/$2\n");
        project
            .write("../.pyenv/3.12/bin/pytest", "#!/usr/bin/env python3\n")
            .write(".gitignore", ".venv")
            .reruns();
        project.write(format!("{site}/six-1.17.0.dist-info/METADATA"), "").reruns_because("program");
    }
}

#[test]
fn install_fresh_is_never_cached() {
    let project = Project::new(&format!("[[stage]]\nname = 's'\nuses = 'install-fresh'\n{SHARED}"));
    project
        .write(".gitignore", "node_modules")
        .write("package.json", "{}")
        .write("lib/package.json", r#"{"name":"lib"}"#);
    project.sh("npm install --silent --offline --no-audit ./lib; gate run; rm -r node_modules");
    project.gate("run").exits(1);
}

#[test]
fn needing_a_built_in_check_does_not_tie_the_packages_together() {
    let test = stage("s", "true", &format!("each = 'p/*'\nneeds = 'dco'\n{SHARED}"));
    let project = Project::new(&["[[stage]]\nname = 'dco'\nuses = 'dco'\n", &test].concat());
    project.write("p/a/file", "").write("p/b/file", "").what_runs();
    assert_eq!(project.write("p/a/file", "edited").what_runs(), "dco, s p/a");
}

#[test]
fn a_package_that_the_root_uses_as_tooling_counts_for_every_package() {
    let project = Project::new(&stage("s", "true", &format!("each = 'p/*'\n{SHARED}")));
    project.write("package.json", r#"{"workspaces": ["p/*"], "devDependencies": {"rules": "*"}}"#);
    for name in ["app", "other", "rules"] {
        project.write(format!("p/{name}/package.json"), format!(r#"{{"name": "{name}"}}"#));
    }
    project.reruns();
    assert_eq!(project.write("p/app/index.js", "").what_runs(), "s p/app");
    assert_eq!(project.write("p/rules/index.js", "").what_runs(), "s p/app, s p/other, s p/rules");
}

#[test]
fn a_sibling_that_is_imported_counts_although_it_is_not_declared() {
    let (npm, python) =
        (("package.json", r#"{ "name": "@my/lib" }"#), ("pyproject.toml", "[project]\nname = 'acme'"));
    for ((manifest, text), file, source, inputs, counts) in [
        (npm, "a.js", "const { x } = require('@my/lib/x')", "", true),
        (npm, "a.js", "import '@my/lib'", "inputs = ['**', '/gate.toml']", true),
        (npm, "src/a.ts", "import {\n  x,\n} from \"../../lib/x\";", "", true),
        (
            npm,
            "a.ts",
            "/**\n * import '@my/lib'\n */\nimport '@my/library'; import '../../shared'",
            "",
            false,
        ),
        (npm, "a.js", "await import(\r\n  // why\r\n  /* chunk */ `@my/lib`\r\n)", "", true),
        (npm, "a.js", "export * as x\nfrom '@my/lib'", "", true),
        (npm, "a.js", "require.resolve('@my/lib/x.json')", "", true),
        (npm, "a.js", "jest.requireActual('@my/lib')", "", true),
        (npm, "a.js", "/* import '@my/lib' */", "", false),
        (python, "a.py", "from my_lib.x import y", "", true),
        (python, "a.py", "import os.path as p, my_lib.x", "", true),
        (python, "a.py", "if x: import my_lib", "", true),
        (python, "a.py", "pytest.importorskip(\n    'my_lib.x')", "", true),
        (python, "a.py", "from os import sep, my_lib\nimport os as my_lib\n# note: import my_lib", "", false),
    ] {
        let project = Project::new(&stage("s", "true", &format!("each = 'p/*'\ncache = true\n{inputs}")));
        project.write(format!("p/lib/{manifest}"), text).write("p/lib/src/my_lib/x.py", "");
        project.write(format!("p/app/{file}"), source).reruns();
        project.write("p/lib/src/my_lib/x.py", "edited");
        assert_eq!(project.what_runs().contains("p/app"), counts, "{source}");
    }
}

#[test]
fn an_import_brings_what_the_sibling_declares_and_imports() {
    let project = Project::new(&stage("s", "true", "each = 'p/*'\ncache = true"));
    project
        .write("p/a/i.js", "import '../b/i.js'")
        .write("p/b/package.json", r#"{ "dependencies": { "c": "*" } }"#);
    project.write("p/c/package.json", r#"{ "name": "c" }"#).write("p/c/i.js", "import '../d'");
    project.write("p/d/index.js", "").write("p/e/index.js", "").reruns();
    project.write("p/d/index.js", "edited").gate("run --dry-run").says("p/a  p/d/index.js changed");
    assert_eq!(project.what_runs(), "s p/a, s p/b, s p/c, s p/d");
}

#[test]
fn an_import_is_seen_in_a_file_that_is_not_utf_8() {
    let project = Project::new(&stage("s", "true", "each = 'p/*'\ncache = true"));
    project.write("p/a/i.js", b"// caf\xe9\nimport '../b/i.js'").write("p/b/i.js", "").reruns();
    assert_eq!(project.write("p/b/i.js", "edited").what_runs(), "s p/a, s p/b");
}
