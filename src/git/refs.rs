//! Reading, moving and pushing branches.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use super::{Call, Repo, split_nul};
use crate::model::Result;

impl Repo {
    /// Whether `name` can be a branch, local or remote. `origin/HEAD` only points at one.
    pub fn is_branch_name(&self, name: &str) -> Result<bool> {
        let is_reserved =
            name.starts_with('-') || name.contains('\0') || name.rsplit('/').next() == Some("HEAD");
        Ok(!is_reserved && self.git(["check-ref-format", &format!("refs/heads/{name}")]).answer()?.is_some())
    }

    /// The commit at the ref with exactly this full name.
    pub fn tip(&self, reference: &str) -> Result<Option<String>> {
        let listed = self.git(["for-each-ref", "--format=%(objectname) %(refname)", reference]).text()?;
        Ok(listed.lines().find_map(|line| line.strip_suffix(reference)?.strip_suffix(' ')).map(str::to_owned))
    }

    pub fn branches(&self) -> Result<Vec<String>> {
        let listed = self.git(["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"]).text()?;
        Ok(listed.lines().map(str::to_owned).collect())
    }

    /// The tags and branches, local and remote, that go by `name`.
    pub fn refs_called(&self, name: &str) -> Result<Vec<String>> {
        let full = ["tags", "heads", "remotes"].map(|kind| format!("refs/{kind}/{name}"));
        let listed = self.git(["for-each-ref", "--format=%(refname)"]).args(&full).text()?;
        Ok(full.into_iter().filter(|full| listed.lines().any(|line| line == full)).collect())
    }

    /// The ref that `rev` names, if it names one.
    pub fn full_name(&self, rev: &str) -> Result<Option<String>> {
        self.git(["rev-parse", "--verify", "--quiet", "--symbolic-full-name", "--end-of-options", rev])
            .answer()
    }

    /// The local or remote branch that `rev` names, by its name on a remote.
    pub fn branch_named_by(&self, rev: &str) -> Result<Option<String>> {
        let full = self.full_name(rev)?.unwrap_or_default();
        let remote = || Some(full.strip_prefix("refs/remotes/")?.split_once('/')?.1);
        Ok(full.strip_prefix("refs/heads/").or_else(remote).map(str::to_owned))
    }

    /// The current branch and its upstream, or where HEAD is detached, the refs at that commit.
    pub fn names_of_head(&self) -> Result<Vec<String>> {
        let branch = self.git(["symbolic-ref", "--quiet", "HEAD"]).answer()?;
        let which = branch.as_deref().unwrap_or("--points-at=HEAD");
        let listed = self.git(["for-each-ref", "--format=%(refname:lstrip=2) %(upstream:lstrip=2)", which]);
        Ok(listed.text()?.split_ascii_whitespace().map(str::to_owned).collect())
    }

    /// The worktree in which the local `branch` is checked out, or is being rebased or bisected.
    pub fn user_of(&self, branch: &str) -> Result<Option<PathBuf>> {
        let reference = format!("refs/heads/{branch}");
        let listing = self.git(["worktree", "list", "--porcelain", "-z"]).bytes()?;
        let mut top = None;
        for line in split_nul(&listing) {
            top = line.strip_prefix(b"worktree ").map(|top| PathBuf::from(OsStr::from_bytes(top))).or(top);
            if line.strip_prefix(b"branch ") == Some(reference.as_bytes()) {
                return Ok(top);
            }
        }
        let notes =
            ["rebase-merge/head-name", "rebase-merge/update-refs", "rebase-apply/head-name", "BISECT_START"];
        let is_busy = |git_dir: &PathBuf| {
            let mut notes = notes.iter().filter_map(|note| fs::read_to_string(git_dir.join(note)).ok());
            notes.any(|note| note.lines().any(|line| line == reference || line == branch))
        };
        let linked = fs::read_dir(self.common_dir.join("worktrees")).into_iter().flatten().flatten();
        let busy = linked.map(|entry| entry.path()).chain([self.common_dir.clone()]).find(is_busy);
        Ok(busy.map(|git_dir| {
            let mut top = super::follow(&git_dir.join("gitdir"), "").unwrap_or(git_dir);
            top.pop();
            top
        }))
    }

    /// Sets `reference` to `new` if it is still at `old`, or with `None`, still missing.
    pub fn swap_ref(&self, reference: &str, old: Option<&str>, new: &str) -> Result<()> {
        self.update_ref(["--create-reflog", reference, new, old.unwrap_or_default()]).bytes().map(drop)
    }

    /// Keeps `commit` under `refs/gate/`, and returns the ref. It never replaces another commit.
    pub fn keep(&self, name: &str, commit: &str) -> Result<String> {
        let reference = format!("refs/gate/{name}/{}", &commit[..12]);
        self.update_ref([reference.as_str(), commit]).bytes().map(|_| reference)
    }

    pub(super) fn update_ref<'a>(&self, arguments: impl IntoIterator<Item = &'a str>) -> Call {
        self.unhooked(["update-ref", "--no-deref", "-m", "gate verify"]).args(arguments)
    }

    pub(super) fn unhooked<'a>(&self, arguments: impl IntoIterator<Item = &'a str>) -> Call {
        self.git(arguments).with(["core.hooksPath=/dev/null"])
    }

    /// The remote to which `git push` would send the local `branch`, if there is one.
    pub fn push_remote(&self, branch: &str) -> Result<Option<String>> {
        for key in
            [&format!("branch.{branch}.pushRemote"), "remote.pushDefault", &format!("branch.{branch}.remote")]
        {
            // A dot is this repository itself.
            if let Some(remote) = self.git(["config", "--get", key]).answer()?.filter(|remote| remote != ".")
            {
                return Ok(Some(remote));
            }
        }
        let remotes = self.git(["remote"]).text()?;
        let only = remotes.lines().next().filter(|first| *first == remotes);
        Ok(remotes.lines().find(|remote| *remote == "origin").or(only).map(str::to_owned))
    }

    /// Pushes `commit` and nothing else, without force, and through the user's hooks.
    pub fn push(&self, remote: &str, commit: &str, branch: &str) -> Call {
        self.git(["push", "--no-follow-tags", "--", remote, &format!("{commit}:refs/heads/{branch}")])
    }
}
