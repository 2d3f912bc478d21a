use super::{guarded, places, run, stage};
use crate::support::{Project, installed};

const RULE: &str = "typecheck-coverage";

fn with_typescript(more: &str, files: &[(&str, &str)]) -> Project {
    let tools =
        installed("typescript", "echo {} >package.json && npm install --no-audit --no-fund typescript@5.9.3");
    let project = guarded(RULE, more, files);
    std::os::unix::fs::symlink(tools.join("node_modules"), project.dir.join("node_modules")).unwrap();
    project
}

/// A configuration that loads no library, which is most of the compiler's time.
fn config(rest: &str) -> String {
    format!("{{ // a comment\n \"compilerOptions\": {{ \"noLib\": true }}, {rest}, }}")
}

#[test]
fn a_file_in_no_program_is_found() {
    let files = [
        ("package.json", r#"{ "scripts": { "types": "tsc --noEmit" } }"#),
        ("tsconfig.json", &config(r#""include": ["src"]"#)),
        ("src/a.ts", "import '../lib/imported'"),
        ("src/muted.ts", "// @ts-nocheck"),
        ("lib/imported.ts", "export {}"),
        ("test/a.test.ts", ""),
        ("types/a.d.ts", ""),
    ];
    let project = with_typescript(&stage("types", "npm run types"), &files);
    assert_eq!(places(&project, RULE), ["src/muted.ts:1", "test/a.test.ts"]);
}

#[test]
fn references_count_only_in_a_build() {
    let files = [
        ("tsconfig.json", r#"{ "files": [], "references": [{ "path": "app" }] }"#),
        ("app/tsconfig.json", &config(r#""include": ["."]"#)),
        ("app/a.ts", ""),
    ];
    run(&with_typescript(&stage("types", "npx tsc -b"), &files)).exits(0).says("1 file and 1 program");
    assert_eq!(places(&with_typescript(&stage("types", "npx tsc --noEmit"), &files), RULE), ["app/a.ts"]);
}

#[test]
fn a_compiler_that_cannot_fail_the_gate_covers_nothing() {
    let files = [
        ("tsconfig.json", "{}"),
        ("base.json", r#"{ "compilerOptions": { "noCheck": true } }"#),
        ("emit.json", r#"{ "extends": "./base" }"#),
        ("a.ts", ""),
    ];
    let optional = stage("types", "tsc") + "optional = true";
    let idle =
        ["tsc --noCheck", "tsc || true", "tsc -p emit.json", "echo tsc"].map(|run| stage("types", run));
    for stages in idle.iter().chain([&optional]) {
        assert_eq!(places(&with_typescript(stages, &files), RULE), ["a.ts"], "{stages}");
    }
}

#[test]
fn a_compiler_that_fails_is_a_finding() {
    let project = guarded(RULE, &stage("types", "tsc"), &[("tsconfig.json", "{}"), ("a.ts", "")]);
    project.script("node_modules/.bin/tsc", "#!/bin/sh\necho broken install >&2; exit 1");
    run(&project).exits(1).says("cannot list what `tsc` checks: broken install");
}
