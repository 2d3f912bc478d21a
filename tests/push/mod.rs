//! Judging commits: `--rev`, and real pushes to a bare remote.

mod fresh;
mod hook;
mod install;
mod managers;

use crate::support::{Project, stage};

/// A gate that passes while `state` says "good", and notes where it ran in `$OUT/ran`.
fn gate() -> String {
    stage("check", "pwd >> $OUT/ran; grep -q good state", "")
}

/// A clone whose `main` is on the remote already, with the hook installed.
fn hooked(gate_toml: &str) -> Project {
    let project = with_remote(gate_toml);
    project.gate("hook install").exits(0);
    project
}

fn with_remote(gate_toml: &str) -> Project {
    let project = Project::new(gate_toml);
    project.write("state", "good").commit("Start well");
    project.sh(
        "git init -q --bare -b main ../remote; git remote add origin $PWD/../remote; git push -q origin main",
    );
    project
}

impl Project {
    fn branch(&self, name: &str, state: &str) -> &Self {
        self.sh(&format!("git switch -q -c {name} origin/main"));
        self.write("state", state).commit(name)
    }

    fn runs(&self) -> usize {
        self.out("ran").lines().count()
    }

    fn remote_branches(&self) -> String {
        self.sh("git ls-remote --heads origin | sed 's|.*/||' | xargs")
    }
}
