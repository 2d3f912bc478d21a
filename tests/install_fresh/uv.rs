//! uv.

use super::{edit, fails, fails_until_repaired, is_fresh, project, with_programs};
use crate::support::{Project, installed};

const ROOT: &str = r#"[project]
name = "app"
version = "1"
requires-python = ">=3.9"
dependencies = ["six==1.16.0", "My_Lib", "colorama==0.4.6; sys_platform == 'win32'"]
optional-dependencies.extra = ["mdurl==0.1.2"]

[dependency-groups]
dev = ["iniconfig==2.0.0"]

[tool.uv]
workspace.members = ["packages/*"]
sources.my-lib = { workspace = true }
"#;

const MEMBER: &str = "[project]\nname = 'my.lib'\nversion = '1'\n\
                      [build-system]\nrequires = ['uv_build']\nbuild-backend = 'uv_build'\n";

fn synced() -> Project {
    let tool =
        installed("uv", "python3 -m venv env && env/bin/pip install uv==0.12.21 && ln -s env/bin/uv .");
    let project = with_programs(&project(), &tool);
    project.write("pyproject.toml", ROOT).write("packages/lib/pyproject.toml", MEMBER);
    project.write("packages/lib/src/my_lib/__init__.py", "").sh("uv sync --all-extras");
    is_fresh(project.commit("Install"));
    project
}

#[test]
fn a_uv_environment_goes_stale_and_is_repaired() {
    let project = synced();
    edit(&project, "pyproject.toml", "1.16.0", "1.17.0");
    fails_until_repaired(&project, "lockfile-stale uv.lock");
    project.sh("git checkout -q .");
    fails_until_repaired(&project, "install-stale uv.lock:")
        .says("six is 1.17.0, but the lockfile has 1.16.0");

    // With both versions in its cache, uv can resolve, and speaks only of the environment.
    edit(&project, "pyproject.toml", "1.16.0", "1.17.0");
    fails(&project, "lockfile-stale uv.lock");
    project.sh("git checkout -q .");

    project.sh("uv pip uninstall iniconfig");
    fails_until_repaired(&project, "install-missing uv.lock:").says("iniconfig");
    project.sh("uv pip install idna==3.7");
    fails_until_repaired(&project, "install-extraneous uv.lock").says("idna");
    project.sh("uv pip install mdurl==0.1.1");
    fails_until_repaired(&project, "install-stale uv.lock:").says("mdurl");

    fails(project.write("uv.lock", "version = 1\n<<<<<<< HEAD\n"), "lockfile-unreadable uv.lock:2");
}

#[test]
fn another_checkouts_environment_is_foreign() {
    let project = synced();
    let other = project.worktree("other");
    fails(&other, "install-missing uv.lock").says(".venv does not exist");
    other.sh("ln -s ../project/.venv .");
    fails(&other, "install-foreign .venv");
    other.sh("rm .venv; cp -a ../project/.venv .");
    fails_until_repaired(&other, "install-foreign .venv");
    other.sh("uv pip install --editable ../project/packages/lib");
    fails_until_repaired(&other, "install-foreign uv.lock:").says("project/packages/lib");
}
