//! `gate verify`, with shell scripts for authors and reviewers, a bare repository for a remote, and a stand-in `gh`.

mod bad_input;
mod judging;
mod landing;
mod reviewing;
mod working;

use serde_json::Value;

use crate::support::{Project, Ran};

/// Fails where there is a file called `bug`.
const GATE: &str = "[[stage]]\nname = 'test'\nrun = 'echo ran >> $OUT/gate; test ! -e bug'\n";
const FIX: &str = "git rm -q bug && echo fixed > fix && git add fix && git commit -qsm Fix";

/// Adds a branch from `main` with one commit, of what `script` does.
fn branch(project: &Project, name: &str, script: &str) {
    let commit = r#"git add -A; git commit -qs --allow-empty -m "Change $NAME"; git switch -q main"#;
    project.env("NAME", name).sh(&format!("git switch -qc \"$NAME\" main; {script}; {commit}"));
}

/// A project with the branches `good` and `bad`.
fn project() -> Project {
    let project = Project::new(GATE);
    branch(&project, "good", "echo good > good");
    branch(&project, "bad", "echo bug > bug");
    project
}

/// Writes a units file outside the project, and returns the arguments that verify it.
fn units(project: &Project, toml: &str) -> &'static str {
    project.write("../units.toml", toml);
    "verify --json --units ../units.toml"
}

fn verify(project: &Project, toml: &str) -> Ran {
    project.gate(units(project, toml))
}

/// Runs the units file that `ran` saved.
fn next_round(project: &Project, ran: &Ran, flags: &str) -> Ran {
    project.gate(&format!("verify --json --units '{}' {flags}", ran.json()["next_units"].as_str().unwrap()))
}

/// Each unit as "id=STATUS", followed by the rules of its findings.
#[track_caller]
fn outcome(ran: &Ran) -> String {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let describe = |unit: &Value| {
        let rules =
            unit["findings"].as_array().unwrap().iter().map(|finding| format!(" {}", text(&finding["rule"])));
        format!("{}={}{}", text(&unit["id"]), text(&unit["status"]), rules.collect::<String>())
    };
    ran.json()["units"].as_array().unwrap().iter().map(describe).collect::<Vec<_>>().join(", ")
}

#[track_caller]
fn assert_nothing_is_left(project: &Project) {
    assert_eq!(project.sh("ls -A $TMPDIR; git branch --list 'gate-*'"), "");
}

/// The content of `file` in each ref under `refs/gate/` that has it.
fn kept(project: &Project, file: &str) -> String {
    project.sh(&format!(
        "for ref in $(git for-each-ref --format='%(refname)' refs/gate); do git show $ref:{file} 2>/dev/null || :; done"
    ))
}
