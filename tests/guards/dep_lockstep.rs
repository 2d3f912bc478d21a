use super::{finds_the_marked_lines, guarded, run};

const RULE: &str = "dep-lockstep";

#[test]
fn npm_workspaces_share_one_range_of_each_tool() {
    let files = [
        (
            "package.json",
            r#"{ "workspaces": ["p/*"], "devDependencies": { "typescript": "^5.6", "zod": "3" } }"#,
        ),
        ("p/a/package.json", r#"{ "name": "BAD", "dependencies": { "typescript": "~5.6", "zod": "4" } }"#),
        ("p/b/package.json", r#"{ "peerDependencies": { "typescript": ">=4" } }"#),
        ("website/package.json", r#"{ "dependencies": { "typescript": "4" } }"#),
    ];
    run(&finds_the_marked_lines(RULE, "", &files))
        .says("`typescript` is `~5.6` here but `^5.6` in package.json");
}

#[test]
fn the_list_can_be_set_and_the_odd_one_out_is_blamed() {
    let files = [
        ("Cargo.toml", "[workspace]\nmembers = ['*']\n[workspace.dependencies]\ntokio = '1.40' # BAD"),
        ("a/Cargo.toml", "[dependencies]\ntokio = { version = '1.44' }\ninsta = '1'"),
        ("b/Cargo.toml", "[target.'cfg(unix)'.dependencies]\nrt = { package = 'tokio', version = '1.44' }"),
        ("c/Cargo.toml", "[dependencies]\ntokio.workspace = true\ninsta = '2'"),
        ("old/Cargo.toml", "[dependencies]\ntokio = '0.2'"),
    ];
    finds_the_marked_lines(RULE, "with.dep-lockstep = { packages = 'tok*', exclude = 'old' }", &files);
}

#[test]
fn python_projects_side_by_side_count_as_a_workspace() {
    let files = [
        ("a/pyproject.toml", "[dependency-groups]\ndev = ['ruff >= 0.9', 'coverage[toml]>=7', 'pytest>=8']"),
        ("b/pyproject.toml", "[dependency-groups]\ndev = [\n'Ruff>=0.7', # BAD\n'coverage>=7', 'pytest']"),
        ("examples/c/pyproject.toml", "[project]\ndependencies = ['ruff==0.1']"),
    ];
    finds_the_marked_lines(RULE, "", &files);
}

#[test]
fn a_malformed_manifest_is_a_finding() {
    let files = [("package.json", r#"{ "workspaces": ["a"] }"#), ("a/package.json", "{\n,")];
    assert_eq!(run(&guarded(RULE, "", &files)).exits(1).findings(), ["unreadable a/package.json:2"]);
}

#[test]
fn the_remedy_does_not_just_lower_a_range() {
    let asks =
        |range| format!(r#"{{ "workspaces": ["p/*"], "devDependencies": {{ "vitest": "{range}" }} }}"#);
    let (old, new) = (asks("^3.9.0"), asks("^3.10.0"));
    let files = [("package.json", &*old), ("p/a/package.json", &old), ("p/b/package.json", &new)];
    super::run(&super::guarded("dep-lockstep", "", &files))
        .says("write `^3.10.0` in the other manifests too");
}
