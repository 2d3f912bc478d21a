//! The only caller of git.

mod base;
mod call;
pub mod diff;
pub mod log;
mod merge;
mod objects;
mod oid;
mod refs;
mod rescue;
pub mod worktree;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

pub use base::Base;
pub use call::{Call, split_nul};
pub use merge::Merge;
pub use objects::CommitFile;
pub use oid::Oid;

use crate::model::{Result, text};
use crate::sys::env::Env;

/// One worktree of a repository.
#[derive(Debug, Clone)]
pub struct Repo {
    pub top: PathBuf,
    /// This worktree's own git directory.
    pub git_dir: PathBuf,
    /// The git directory that all worktrees share.
    pub common_dir: PathBuf,
    env: Env,
}

impl Repo {
    /// The worktree that holds the absolute path `dir`. No process is started, since one git call
    /// costs as much as the rest of a cached run's start.
    pub fn discover(dir: &Path, env: &Env) -> Option<Self> {
        let ceilings: Vec<_> =
            env.get("GIT_CEILING_DIRECTORIES").into_iter().flat_map(std::env::split_paths).collect();
        let candidates = dir
            .ancestors()
            .take_while(|above| *above == dir || !ceilings.iter().any(|ceiling| ceiling == above));
        candidates.into_iter().find_map(|top| Self::at(top, env))
    }

    /// The worktree whose top is `top`.
    pub fn at(top: &Path, env: &Env) -> Option<Self> {
        let dot_git = top.join(".git");
        let git_dir = follow(&dot_git, "gitdir: ").unwrap_or(dot_git);
        git_dir.join("HEAD").symlink_metadata().ok()?;
        let common_dir = follow(&git_dir.join("commondir"), "").unwrap_or_else(|| git_dir.clone());
        Some(Self { top: top.to_owned(), git_dir, common_dir, env: env.clone() })
    }

    /// Prepares `git ARGUMENTS…` at the top of the worktree.
    pub fn git(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Call {
        Call::new(&self.top, &self.env).args(arguments)
    }

    /// The commit that `rev` names, if any.
    pub fn commit(&self, rev: &str) -> Result<Option<String>> {
        self.git(["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{rev}^{{commit}}")])
            .answer()
    }

    /// `None` for unrelated histories, and where a shallow clone hides the answer.
    pub fn merge_base(&self, a: &str, b: &str) -> Result<Option<String>> {
        self.git(["merge-base", "--end-of-options", a, b]).answer()
    }

    /// The tops of all of the repository's worktrees, the main one first. No process is started here either.
    pub fn worktrees(&self) -> Vec<PathBuf> {
        let main = self.common_dir.parent().filter(|_| self.common_dir.ends_with(".git"));
        let linked = std::fs::read_dir(self.common_dir.join("worktrees")).into_iter().flatten().flatten();
        let linked =
            linked.filter_map(|entry| Some(follow(&entry.path().join("gitdir"), "")?.parent()?.to_owned()));
        std::iter::once(main.unwrap_or(&self.common_dir).to_owned()).chain(linked).collect()
    }

    pub fn is_shallow(&self) -> bool {
        self.common_dir.join("shallow").exists()
    }
}

/// The directory that a one-line file such as `.git` or `commondir` points to.
fn follow(file: &Path, prefix: &str) -> Option<PathBuf> {
    let line = std::fs::read(file).ok()?;
    let target =
        file.parent()?.join(OsStr::from_bytes(line.strip_prefix(prefix.as_bytes())?.trim_ascii_end()));
    Some(target.canonicalize().unwrap_or_else(|_| text::normal(&target)))
}
