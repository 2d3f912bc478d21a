//! The lines that `gate hook install` prints, under the real hook managers.

use super::with_remote;
use crate::support::{Project, installed, stage};

/// A project with `manager` on its PATH, in which `setup` has put that in charge.
fn managed(manager: &str, install: &str, bin: &str, setup: &str) -> Project {
    let project = with_remote(&stage("check", "pwd >> $OUT/ran; grep -q good state", "inputs = 'state'"));
    let bin = installed(manager, install).join(bin);
    let project = project.env("PATH", format!("{}:{}", bin.display(), project.sh("echo $PATH")));
    // With no locale set, Python would set one for what it starts, and so change the keys.
    let project = project.env("LC_ALL", "C");
    project.sh(setup);
    project
}

fn from_pypi(name: &str, version: &str, setup: &str) -> Project {
    managed(name, &format!("python3 -m venv . && bin/pip install -q {name}=={version}"), "bin", setup)
}

fn from_npm(name: &str, version: &str, setup: &str) -> Project {
    let install = format!("npm install --silent --ignore-scripts --prefix . {name}@{version}");
    managed(name, &install, "node_modules/.bin", setup)
}

impl Project {
    /// The lines to add to `file`.
    fn advice(&self, file: &str) -> String {
        let state = || self.sh("git status --short --ignored; cat .git/hooks/* 2>/dev/null || true");
        let before = state();
        let said = self.gate("hook install").exits(0).says(file).stdout;
        assert_eq!(state(), before);
        said.split_once("\n\n").unwrap().1.to_owned()
    }

    /// A bad branch is refused from an up-to-date one, and a push reuses the terminal's passes.
    fn is_guarded(&self) {
        self.gate("hook install").exits(0).says("already calls gate");
        self.gate("doctor").exits(0);
        self.commit("Call gate").sh("git push -qu --no-verify origin main");
        self.branch("bad", "bad").sh("git switch -q main");
        self.try_sh("git push origin bad").exits(1).says("because of bad");
        self.sh("gate run");
        self.write("README", "")
            .commit("Document")
            .try_sh("git push origin main")
            .exits(0)
            .says("cached check");
        assert_eq!(self.remote_branches(), "main");
    }
}

#[test]
fn husky_judges_every_push_and_its_other_commands_still_get_the_refs() {
    let project = from_npm("husky", "9.1.7", "husky");
    let others = "while read -r ref rest; do echo \"$ref\" >> $OUT/refs; done\n";
    let lines = project.write(".husky/pre-push", others).advice(".husky/pre-push");
    project.write(".husky/pre-push", lines + others).is_guarded();
    project.try_sh("git push origin main").exits(0).says("nothing to check");
    assert_eq!(project.out("refs"), "refs/heads/main\n");
}

#[test]
fn lefthook_judges_a_branch_that_is_not_the_current_one() {
    let skippable =
        "pre-push:\n  commands:\n    gate:\n      run: gate hook pre-push {1}\n      use_stdin: true\n";
    let project =
        from_npm("lefthook", "2.3.3", &format!("echo '{skippable}' > lefthook.yml; lefthook install"));
    project.gate("doctor").exits(1).says("not for every push");
    project.write("lefthook.yml", project.advice("lefthook.yml")).sh("lefthook install");
    project.is_guarded();
}

#[test]
fn pre_commit_and_prek_judge_every_push_once_the_script_is_executable() {
    let config = "repos: [{repo: local, hooks: [{id: x, name: x, language: system, entry: \"true\"}]}]";
    for (name, version) in [("pre-commit", "4.3.0"), ("prek", "0.6.2")] {
        let setup = format!("echo '{config}' > .pre-commit-config.yaml; {name} install -t pre-push");
        let project = from_pypi(name, version, &setup);
        project.write(".git/hooks/pre-push.legacy", project.advice("pre-push.legacy"));
        project.gate("doctor").exits(1).says("not executable");
        project.sh("chmod +x .git/hooks/pre-push.legacy");
        project.is_guarded();
    }
}
