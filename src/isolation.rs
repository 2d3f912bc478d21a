//! Keeping a worktree's commands from running another worktree's code, to which a variable or a parent directory may lead.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use crate::config::is_ambient;
use crate::git::Repo;
use crate::model::text;
use crate::sys::env::Env;
use crate::sys::python;
use crate::workspace::node_modules::{self, MODULES};
use crate::workspace::npm;

/// For a fresh checkout: `env` without any variable, or entry of a search path, that leads into `worktrees`.
pub fn outside(env: &Env, worktrees: &[PathBuf]) -> Env {
    Foreign { tops: worktrees, own: &[] }.strip(env, |_| false)
}

/// For a worktree: the same for the repository's other worktrees, but for the variables that are `harmless`.
pub fn within(env: &Env, repo: &Repo, harmless: impl Fn(&str) -> bool) -> Env {
    // A bare repository's directory often holds the worktrees and what they share.
    let is_bare = !repo.common_dir.join("index").exists();
    let tops = repo.worktrees().into_iter().skip(is_bare.into());
    let tops: Vec<_> = tops.filter(|top| *top != repo.top).collect();
    if tops.is_empty() {
        env.clone()
    } else {
        Foreign { tops: &tops, own: &[&repo.top, &repo.common_dir] }.strip(env, harmless)
    }
}

/// The names of the variables that matter and that `after` does not have as `before` does.
pub fn withheld(before: &Env, after: &Env) -> Vec<String> {
    let names = before.iter().filter_map(|(name, _)| name.to_str());
    names.filter(|name| before.get(name) != after.get(name) && !is_ambient(name)).map(str::to_owned).collect()
}

/// The packages that Node finds in a worktree around this one, since this one lacks them.
pub fn borrowed_packages(repo: &Repo) -> Vec<PathBuf> {
    let around = repo
        .top
        .ancestors()
        .skip(1)
        .filter(|dir| dir.join(MODULES).is_dir() && repo.top.join(npm::MANIFEST).exists());
    let around =
        around.filter(|dir| repo.worktrees().iter().any(|top| top == dir)).map(|dir| dir.join(MODULES));
    let lacking = |modules: PathBuf| {
        let names = node_modules::list(&modules).into_iter().map(|entry| entry.name);
        names.filter(|name| !repo.top.join(MODULES).join(name).exists()).map(move |name| modules.join(name))
    };
    around.flat_map(lacking).collect()
}

struct Foreign<'a> {
    tops: &'a [PathBuf],
    /// Not foreign, though their names may start with one of `tops`.
    own: &'a [&'a Path],
}

impl Foreign<'_> {
    fn strip(&self, env: &Env, harmless: impl Fn(&str) -> bool) -> Env {
        let keep = |(name, value): (&OsStr, &OsStr)| {
            // A home directory can be a worktree, of dotfiles, and nothing works without one.
            if name == "HOME" || harmless(&name.to_string_lossy()) {
                return Some((name.to_owned(), value.to_owned()));
            }
            let entries = value.as_bytes().split(|&byte| byte == b':');
            let (dropped, kept): (Vec<_>, Vec<_>) = entries.partition(|entry| self.is_reached_by(entry));
            (dropped.is_empty() || name.as_bytes().ends_with(b"PATH") && !kept.is_empty())
                .then(|| (name.to_owned(), OsString::from_vec(kept.join(&b':'))))
        };
        env.iter().filter_map(keep).collect()
    }

    fn is_reached_by(&self, entry: &[u8]) -> bool {
        let path = Path::new(OsStr::from_bytes(entry));
        if !path.is_absolute() {
            return self.is_named_in(entry);
        }
        let is_inside = |path: &Path| self.is_named_in(path.as_os_str().as_bytes());
        is_inside(&text::normal(path))
            || path.canonicalize().is_ok_and(|real| {
                is_inside(&real) || python::editable_installs(&real).any(|install| self.is_named_in(&install))
            })
    }

    fn is_named_in(&self, text: &[u8]) -> bool {
        let count = |text: &[u8], dir: &Path| text::mentions(text, dir).count();
        let through_own = |top: &Path| {
            self.own.iter().map(|own| count(text, own) * count(own.as_os_str().as_bytes(), top)).sum()
        };
        self.tops.iter().any(|top| count(text, top) > through_own(top))
    }
}
