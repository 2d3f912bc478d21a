//! `uses = "install-fresh"`, against real installs by each package manager.

mod cargo;
mod go;
mod node;
mod npm;
mod pnpm;
mod projects;
mod uv;

use std::path::Path;

use crate::support::{Project, Ran};

const GATE: &str = "[[stage]]\nname = 'fresh'\nuses = 'install-fresh'\n";

fn project() -> Project {
    let project = Project::new(GATE);
    project.write(".gitignore", "node_modules\n.venv\n.yarn\n.pnp.*\ntarget\n");
    project
}

fn with_programs(project: &Project, dir: &Path) -> Project {
    project.env("PATH", format!("{}:{}", dir.display(), project.sh("echo \"$PATH\"")))
}

/// Runs the gate, which must leave every file of the project as it was.
#[track_caller]
fn run(project: &Project) -> Ran {
    let list = "find . -name .git -prune -o ! -type d -print0 | sort -z | xargs -0 ls -ldi; git diff";
    let before = project.sh(list);
    let ran = project.gate("run --json");
    assert_eq!(project.sh(list), before, "the check wrote to the project");
    ran
}

#[track_caller]
fn is_fresh(project: &Project) -> Ran {
    let ran = run(project).exits(0);
    assert_eq!(ran.findings(), [""; 0]);
    ran
}

/// The first finding must start with `finding`, as "rule file:line".
#[track_caller]
fn fails(project: &Project, finding: &str) -> Ran {
    let ran = run(project).exits(1);
    assert!(ran.findings()[0].starts_with(finding), "no {finding:?} in:\n{}", ran.text());
    ran
}

/// As [`fails`], and the finding's remedy must put it right.
#[track_caller]
fn fails_until_repaired(project: &Project, finding: &str) -> Ran {
    let ran = fails(project, finding);
    project.sh(ran.task("fresh")["findings"][0]["remedy"].as_str().unwrap());
    is_fresh(project);
    ran
}

#[track_caller]
fn edit(project: &Project, file: &str, from: &str, to: &str) {
    let text = project.read(file);
    assert!(text.contains(from), "no {from:?} in:\n{text}");
    project.write(file, text.replace(from, to));
}
