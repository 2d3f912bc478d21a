use std::fs;
use std::path::Path;

use super::{Manifest, dependency_graph};
use crate::model::text;

/// The graph of `dirs` among `files`, as "a>b,c b> c?", where `?` is for an unreadable manifest.
fn graph(files: &[(&str, &str)], dirs: &[&str]) -> String {
    let temporary = tempfile::tempdir().unwrap();
    let top = temporary.path().canonicalize().unwrap();
    for (path, content) in files {
        fs::create_dir_all(top.join(path).parent().unwrap()).unwrap();
        fs::write(top.join(path), content).unwrap();
    }
    let name = |dir: &Path| text::dir_name(dir.strip_prefix(&top).unwrap());
    let dirs: Vec<_> = dirs.iter().map(|dir| top.join(dir)).collect();
    let nodes = dependency_graph(&top, &dirs).into_iter().map(|(dir, edges)| match edges {
        Some(edges) => {
            format!("{}>{}", name(&dir), edges.iter().map(|it| name(it)).collect::<Vec<_>>().join(","))
        }
        None => format!("{}?", name(&dir)),
    });
    nodes.collect::<Vec<_>>().join(" ")
}

#[test]
fn npm_packages_are_found_by_name_alias_and_path() {
    let a = r#"{ "dependencies": { "x": "workspace:@s/b@*", "left-pad": "1" }, "peerDependencies": { "c": "*" } }"#;
    let files = [
        ("package.json", r#"{ "workspaces": { "packages": ["p/*", "!p/old"] } }"#),
        ("p/a/package.json", a),
        ("p/b/package.json", r#"{ "name": "@s/b", "devDependencies": { "y": "file:../../v", "old": "1" } }"#),
        (
            "p/c/package.json",
            "\u{feff}{ \"name\": \"c\",\r\n \"optionalDependencies\": { \"z\": \"npm:@s/b@1\" } }",
        ),
        ("p/old/package.json", r#"{ "name": "old" }"#),
        ("v/package.json", "{}"),
    ];
    assert_eq!(graph(&files, &["p/a", "bare"]), "bare> p/a>p/b,p/c p/b>v p/c>p/b v>");
}

#[test]
fn pnpm_members_and_local_overrides_count() {
    let files = [
        ("pnpm-workspace.yaml", "packages: ['libs/**', app]\noverrides:\n  ms: link:fork\n"),
        ("app/package.json", r#"{ "dependencies": { "deep": "workspace:^", "libs": "workspace:^" } }"#),
        ("libs/package.json", r#"{ "name": "libs" }"#),
        ("libs/x/deep/package.json", r#"{ "name": "deep" }"#),
        ("fork/index.js", ""),
    ];
    assert_eq!(graph(&files, &["app"]), "app>fork,libs,libs/x/deep fork> libs>fork libs/x/deep>fork");
}

#[test]
fn a_tsconfig_reaches_siblings_but_its_base_is_no_dependency() {
    let a = r#"{ /* "a" */ "extends": ["../base", "@s/config/strict.json"], // b
                 "references": [{ "path": "../b" },], "compilerOptions": { "paths": { "d/*": ["../d/src/*"] } } }"#;
    let files = [
        ("base.json", "{}"),
        ("a/tsconfig.build.json", a),
        ("b/tsconfig.json", ""),
        ("c/package.json", r#"{ "name": "@s/config" }"#),
        ("d/package.json", "{}"),
    ];
    assert_eq!(graph(&files, &["a", "b", "c"]), "a>b,c,d b> c> d>");
}

#[test]
fn an_unreadable_manifest_may_depend_on_anything_and_have_any_name() {
    let files = [
        ("a/package.json", r#"{ "dependencies": { "b": "1" } }"#),
        ("b/package.json", "{"),
        ("c/Cargo.toml", "["),
    ];
    assert_eq!(graph(&files, &["a", "b", "c"]), "a>b b? c?");
}

#[test]
fn crates_are_found_by_path_inheritance_and_patch() {
    let root = "[workspace]\nmembers = ['*']\n[workspace.dependencies]\nx = { package = 'b', path = 'b' }\n\
                [patch.crates-io]\nfork = { path = 'fork' }";
    let files = [
        ("Cargo.toml", root),
        (
            "a/Cargo.toml",
            "[dependencies]\nx.workspace = true\n[target.'cfg(unix)'.dev-dependencies]\nc.path = '../c'",
        ),
        ("b/Cargo.toml", "[build-dependencies]\na.path = '../a'"),
        ("c/Cargo.toml", "[dependencies]\nserde = '1'"),
        ("fork/Cargo.toml", ""),
    ];
    assert_eq!(graph(&files, &["a"]), "a>b,c b>a c>fork fork>");
}

#[test]
fn python_projects_are_found_by_normal_name_source_and_path() {
    let files = [
        ("pyproject.toml", "[tool.uv]\nworkspace.members = ['p/*']\nsources.Far_Away = [{ path = 'far' }]"),
        (
            "p/a/pyproject.toml",
            "project.dependencies = ['My.Lib[x]>=1']\ndependency-groups.dev = ['far-away']",
        ),
        (
            "p/b/pyproject.toml",
            "project.name = 'my_lib'\ntool.poetry.group.t.dependencies.c.path = '../../c'",
        ),
        ("c/requirements-dev.txt", "-e ../far[test]\nsix\n"),
        ("far/pyproject.toml", "project.dynamic = ['dependencies']"),
    ];
    assert_eq!(graph(&files, &["p/a"]), "c>far far? p/a>far,p/b p/b>c");
}

#[test]
fn go_modules_are_found_by_replace_and_go_work() {
    let files = [
        ("a/go.mod", "module a\nreplace (\n\tb v1.0.0 => ../b // ours\n\tx => example.com/x v1.0.0\n)\n"),
        ("b/go.mod", "module b\n"),
        ("w/go.work", "use ./c\nuse (\n\t\"./d\"\n)\n"),
        ("w/c/go.mod", "module c\n"),
        ("w/d/go.mod", "module d\n"),
    ];
    assert_eq!(graph(&files, &["a", "w/c"]), "a>b b> w/c>w/d w/d>w/c");
}

#[test]
fn keys_lead_to_their_line_or_to_the_nearest() {
    let manifest = |file: &str, text: &str| Manifest { file: file.into(), text: text.to_owned(), value: () };
    let json = manifest("a.json", "{\n\"b\": 1,\n\"a\": {\n\"b\": 2 } }");
    assert_eq!([json.line(&["a", "b"]), json.line(&["a", "z"]), json.line(&["z"])], [4, 3, 1]);
    assert_eq!(manifest("a.toml", "b = 1\n[a]\nb = 2\n").line(&["a", "b"]), 3);
}
