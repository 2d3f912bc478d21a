//! The environment as a key counts it.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Parts, digest};
use crate::config::Stage;
use crate::project::Project;
use crate::store::Record;
use crate::sys::env::Env;

pub const PART: &str = "the environment";

/// Most tasks share one, so it is stored apart from their passes, under its digest.
#[derive(Default, Serialize, Deserialize)]
pub struct Environment {
    pub digest: String,
    pub variables: Parts,
}

impl Record for Environment {}

impl Environment {
    pub fn of(project: &Project, stage: &Stage) -> Self {
        let variables = parts(project, stage);
        Self { digest: digest(variables.values().map(String::as_bytes)), variables }
    }
}

/// One part for each variable that counts. Only digests of the values leave this function.
fn parts(project: &Project, stage: &Stage) -> Parts {
    let counts = |name: &str| {
        stage.env.0.contains_key(name)
            || project.config.env.0.contains_key(name)
            || !project.config.ignores(name)
    };
    let env = project.shell(Some(stage), Path::new("")).env;
    let variables =
        env.iter().map(|(name, value)| (name.to_string_lossy(), value)).filter(|(name, _)| counts(name));
    let part = |(name, value): (std::borrow::Cow<'_, str>, &OsStr)| {
        let value = if name == "PATH" { search_path(value, &env) } else { value.to_owned() };
        (format!("variable {name}"), digest([name.as_bytes(), &neutral(value.as_bytes(), project.top())]))
    };
    variables.map(part).collect()
}

/// PATH as it acts: without repeats, missing directories, links, or the entry that git adds for a hook.
fn search_path(path: &OsStr, env: &Env) -> OsString {
    let mut seen: HashSet<_> =
        env.path("GIT_EXEC_PATH").and_then(|dir| dir.canonicalize().ok()).into_iter().collect();
    let entries = std::env::split_paths(path)
        .filter_map(|dir| if dir.is_absolute() { dir.canonicalize().ok() } else { Some(dir) });
    std::env::join_paths(entries.filter(|dir| seen.insert(dir.clone()))).unwrap_or_else(|_| path.to_owned())
}

/// `text` with the worktree's own path replaced, so that it reads the same in every worktree.
pub fn neutral(text: &[u8], top: &Path) -> Vec<u8> {
    let (mut neutral, mut rest) = (Vec::new(), 0);
    for place in crate::model::text::mentions(text, top) {
        neutral.extend([&text[rest..place.start], b"\0worktree"].concat());
        rest = place.end;
    }
    [&neutral, &text[rest..]].concat()
}
