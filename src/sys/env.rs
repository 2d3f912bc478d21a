//! Environment variables as a value, so that each run can have its own.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// What `git rev-parse --local-env-vars` lists. With one inherited from a hook, a test's `git init`
/// would act on the real repository.
const GIT_LOCAL: [&str; 16] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_CONFIG_COUNT",
    "GIT_CONFIG_PARAMETERS",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_INTERNAL_SUPER_PREFIX",
    "GIT_NO_REPLACE_OBJECTS",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_REPLACE_REF_BASE",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

#[derive(Debug, Clone, Default)]
pub struct Env(BTreeMap<Arc<OsStr>, Arc<OsStr>>);

impl Env {
    /// This process's variables, less git's repository-local ones.
    pub fn current() -> Self {
        std::env::vars_os().filter(|(name, _)| !GIT_LOCAL.iter().any(|local| name == local)).collect()
    }

    /// The variable's value, unless it is unset or empty.
    pub fn get(&self, name: &str) -> Option<&OsStr> {
        self.0.get(OsStr::new(name)).map(AsRef::<OsStr>::as_ref).filter(|value| !value.is_empty())
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.get(name)?.to_str()
    }

    pub fn path(&self, name: &str) -> Option<PathBuf> {
        self.get(name).map(PathBuf::from)
    }

    pub fn set(&mut self, name: impl Into<OsString>, value: impl Into<OsString>) {
        self.0.insert(name.into().into(), value.into().into());
    }

    pub fn iter(&self) -> impl Iterator<Item = (&OsStr, &OsStr)> {
        self.0.iter().map(|(name, value)| (&**name, &**value))
    }

    /// Where `program` is, as a command started in `dir` would find it.
    pub fn which(&self, program: impl AsRef<OsStr>, dir: &Path) -> Option<PathBuf> {
        let entries = std::env::split_paths(self.get("PATH").unwrap_or(OsStr::new("/usr/bin:/bin")));
        which::which_in(program, std::env::join_paths(entries.map(|entry| dir.join(entry))).ok(), dir).ok()
    }
}

impl<N: Into<OsString>, V: Into<OsString>> Extend<(N, V)> for Env {
    fn extend<T: IntoIterator<Item = (N, V)>>(&mut self, variables: T) {
        variables.into_iter().for_each(|(name, value)| self.set(name, value));
    }
}

impl FromIterator<(OsString, OsString)> for Env {
    fn from_iter<T: IntoIterator<Item = (OsString, OsString)>>(variables: T) -> Self {
        Self(variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }
}
