//! The verdict and score, `gate report`, `gate schema`, and gate under GitHub Actions.

mod action;
mod consumers;
mod github;
mod replay;
mod schemas;
mod score;
mod secrets;

use serde_json::Value;

use crate::support::Project;

const HOSTILE_FILE: &str = "auth/<img src=x> [a](b) `@octocat|#1 ##[error]x,%0A\n::error::y\u{1b}[2J.js";
const HOSTILE_OUTPUT: &str = "::error::forged\n \t::add-mask::x\nsee ##[set-output name=a;]b\nz\r::endgroup::\n\
    ```\n# Forged\n````\n</failure>]]><script>&\u{1b}]0;title\u{7}\u{1b}[31mred\u{1b}[0m\u{0}\u{ffff}\nlast line\n";

/// A project on a branch, whose `main` has a gate that ends in the `changes` check.
fn on_a_branch(stages: &str) -> Project {
    let project =
        Project::new(&format!("stage = [{stages} {{ name = 'changes', uses = 'changes', needs = [] }}]"));
    project.sh("git switch -qc topic");
    project
}

/// With `--keep-going`, it has a task of most statuses, and markup of every kind wherever a user's text goes.
fn hostile() -> Project {
    let project = on_a_branch(
        r#"
            { name = "::warning::named", run = "cat $OUT/noise" },
            { name = "extra", run = "exit 3", optional = true },
            { name = "off", run = "true", skip = "<b>not</b> | *today* @octocat www.example.com" },
            { name = "broken", run = "cat $OUT/noise; cat $OUT/noise >&2; exit 1" },
            { name = "after", run = "true", needs = "broken" },
        "#,
    );
    project.write(project.sandbox.join("out/noise"), HOSTILE_OUTPUT).write(HOSTILE_FILE, "x");
    project
}

/// What is wrong with `document`, by `schema`.
fn violations(schema: &Value, document: &Value) -> Option<String> {
    let (mut compiler, mut schemas) = (boon::Compiler::new(), boon::Schemas::new());
    compiler.enable_format_assertions();
    compiler.add_resource("file:///schema.json", schema.clone()).unwrap();
    let index = compiler.compile("file:///schema.json", &mut schemas).unwrap();
    schemas.validate(document, index).err().map(|error| format!("{error:#}"))
}
