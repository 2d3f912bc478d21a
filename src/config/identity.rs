//! What a receipt is for, beside the content.

use std::path::Path;

use super::{Config, Stage};
use crate::model::Result;
use crate::sys::env::Env;

/// Variables by which common tools are told to check less. The rest of the environment is left out, since a
/// push from an editor must find the receipt of a run in a terminal.
const NARROWING: &str = "GOFLAGS INSTA_FORCE_PASS LEFTHOOK LEFTHOOK_EXCLUDE MAVEN_ARGS MOCHA_OPTIONS NEXTEST_PROFILE \
    NOXSESSION PREK_SKIP PYTEST_ADDOPTS RUSTDOCFLAGS RUSTFLAGS SHELLCHECK_OPTS SKIP SPEC_OPTS TESTOPTS TOXENV \
    TOX_SKIP_ENV npm_config_ignore_scripts";

impl Config {
    /// Stands for this text in the directory `root` of a worktree, the variables that could narrow its checks
    /// and, if the verdict depends on it, the commit at which the branch left its base.
    pub fn id(&self, root: &Path, env: &Env, fork: impl FnOnce() -> Result<Option<String>>) -> String {
        let mut hasher = blake3::Hasher::new();
        hasher.update(root.as_os_str().as_encoded_bytes()).update(b"\0").update(self.source.text.as_bytes());
        let variables = NARROWING.split(' ').filter_map(|name| Some((name, env.get(name)?)));
        for variable in variables.filter(|(name, _)| !self.ignore_env.matches(name)) {
            hasher.update(format!("{variable:?}").as_bytes());
        }
        if self.stages.iter().any(Stage::judges_changed_lines) {
            hasher.update(format!("{:?}", fork().ok()).as_bytes());
        }
        hasher.finalize().to_hex()[..24].to_owned()
    }
}
