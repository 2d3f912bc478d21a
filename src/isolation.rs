//! Keeping a worktree's commands from running another worktree's code, to which a variable may lead.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use crate::git::Repo;
use crate::model::text;
use crate::sys::env::Env;
use crate::sys::python;

/// For a fresh checkout: `env` without any variable, or entry of a search path, that leads into `worktrees`.
pub fn outside(env: &Env, worktrees: &[PathBuf]) -> Env {
    // A home directory can be a worktree, of dotfiles, and nothing works without one.
    Foreign { tops: worktrees, own: None }.strip(env, |name| name != "HOME")
}

/// For a worktree: `env` without what would have it find programs and modules in one of the others.
pub fn within(env: &Env, repo: &Repo) -> Env {
    let mut tops = repo.worktrees();
    tops.retain(|top| *top != repo.top);
    let finds_code = |name: &OsStr| is_search_path(name) || name == "VIRTUAL_ENV" || name == "CONDA_PREFIX";
    Foreign { tops: &tops, own: Some(&repo.top) }.strip(env, |name| !tops.is_empty() && finds_code(name))
}

struct Foreign<'a> {
    tops: &'a [PathBuf],
    /// It may lie inside one of `tops`.
    own: Option<&'a Path>,
}

impl Foreign<'_> {
    fn strip(&self, env: &Env, is_suspect: impl Fn(&OsStr) -> bool) -> Env {
        let keep = |(name, value): (&OsStr, &OsStr)| {
            if !is_suspect(name) {
                return Some((name.to_owned(), value.to_owned()));
            }
            let entries = value.as_bytes().split(|&byte| byte == b':');
            let (dropped, kept): (Vec<_>, Vec<_>) = entries.partition(|entry| self.is_reached_by(entry));
            (dropped.is_empty() || is_search_path(name) && !kept.is_empty())
                .then(|| (name.to_owned(), OsString::from_vec(kept.join(&b':'))))
        };
        env.iter().filter_map(keep).collect()
    }

    fn is_reached_by(&self, entry: &[u8]) -> bool {
        let real = Some(Path::new(OsStr::from_bytes(entry))).filter(|path| path.is_absolute());
        self.is_named_in(entry)
            || real.and_then(|path| path.canonicalize().ok()).is_some_and(|real| {
                self.is_named_in(real.as_os_str().as_bytes())
                    || python::editable_installs(&real).any(|install| self.is_named_in(&install))
            })
    }

    fn is_named_in(&self, text: &[u8]) -> bool {
        let count = |top| text::mentions(text, top).count();
        self.tops.iter().any(|top| count(top) > self.own.filter(|own| own.starts_with(top)).map_or(0, count))
    }
}

fn is_search_path(name: &OsStr) -> bool {
    name.as_bytes().ends_with(b"PATH")
}
