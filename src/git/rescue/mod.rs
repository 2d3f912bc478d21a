//! Saving what was made in a temporary worktree, before that goes.

mod nested;

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use self::nested::Bundle;
use super::{Call, Repo, split_nul};
use crate::model::{ErrorContext, Result};
use crate::sys::env::Env;

/// In the git directory of a worktree that may hold work: its name under `refs/gate/`, and its branch.
const NOTE: &str = "gate-work";

#[derive(Default)]
pub struct Rescued {
    /// The refs made for commits that no other ref leads to.
    pub commits: Vec<String>,
    /// The ref made for edits that were not committed.
    pub uncommitted: Option<String>,
    /// One for each repository inside the worktree that held work.
    pub bundles: Vec<Bundle>,
    /// Whether anything was committed in the worktree, on whatever branch.
    pub has_committed: bool,
}

impl Repo {
    /// Puts this detached worktree on a new branch, and returns its ref. Commits there belong to the
    /// repository from the moment that they are made, whatever becomes of the worktree.
    pub fn begin_work(&self, name: &str, commit: &str) -> Result<String> {
        let branch = format!("refs/heads/gate-work-{name}-{}", &crate::sys::token()[..6]);
        let noted = fs::write(self.git_dir.join(NOTE), format!("{name} {branch}"));
        noted.context(|| "cannot prepare the worktree")?;
        self.swap_ref(&branch, None, commit)?;
        // The reflog of HEAD is the only trace of commits made on no branch.
        let call = self.unhooked(["symbolic-ref", "-m", "gate verify", "HEAD", &branch]);
        call.with(["core.logAllRefUpdates=true"]).bytes().map(|_| branch)
    }

    /// The tree that committing every file would give.
    fn tree_on_disk(&self) -> Result<String> {
        let index = self.git_dir.join("gate-index");
        _ = fs::copy(self.git_dir.join("index"), &index);
        let git =
            |command| self.unhooked([command]).with(["core.safecrlf=false"]).env("GIT_INDEX_FILE", &index);
        // It fails on what cannot be committed, such as an empty repository, and adds the rest.
        let added = git("add").args(["--all", "--ignore-errors"]).answer();
        added.and_then(|_| git("write-tree").text())
    }

    /// The tracked files whose content on disk is not that of `commit`.
    pub fn edited_since(&self, commit: &str) -> Result<Vec<String>> {
        let call = self.unhooked(["diff", "--name-only", "-z", "--ignore-submodules", commit, "--"]);
        let listed = call.with(["diff.autoRefreshIndex=true", "core.fsmonitor=false"]).bytes()?;
        Ok(split_nul(&listed).map(|name| String::from_utf8_lossy(name).into_owned()).collect())
    }

    /// Ends [`Self::begin_work`]: keeps under `refs/gate/` whatever would be lost with the worktree and its
    /// branch, and deletes that branch. Files are no work if they are still among the trees `prepared`.
    pub fn end_work(&self, prepared: &[String]) -> Result<Rescued> {
        let note = fs::read_to_string(self.git_dir.join(NOTE)).unwrap_or_default();
        let Some((name, branch)) = note.split_once(' ') else { return Ok(Rescued::default()) };
        let (head, tip) = (self.commit("HEAD")?, self.tip(branch)?);
        let moves = self.moves_of_head()?;
        let has_committed = moves.iter().any(|(_, action)| action.starts_with("commit"));
        let visited = moves.iter().map(|(commit, _)| commit.as_str());
        let visited: Vec<_> = visited.chain(head.as_deref()).chain(tip.as_deref()).collect();
        let strays = self.unreferenced(&visited, branch)?;
        let commits = strays.iter().map(|commit| self.keep(name, commit)).collect::<Result<_>>()?;

        let tree = self.tree_on_disk()?;
        let uncommitted = if prepared.contains(&tree) { None } else { self.keep_uncommitted(name, &tree)? };
        let bundles = self.bundle_nested_work(name, &tree, prepared)?;
        tip.iter().try_for_each(|tip| self.update_ref(["-d", branch, tip]).bytes().map(drop))?;
        Ok(Rescued { commits, uncommitted, bundles, has_committed })
    }

    /// As [`Self::end_work`], for the git directory of a worktree that a killed run left. Succeeds if the
    /// worktree may now be removed.
    pub fn end_abandoned_work(git_dir: &Path) -> Result<()> {
        let dot_git = super::follow(&git_dir.join("gitdir"), "").filter(|_| git_dir.join(NOTE).exists());
        let Some(top) = dot_git.as_deref().and_then(Path::parent) else { return Ok(()) };
        let common_dir = super::follow(&git_dir.join("commondir"), "").unwrap_or_default();
        let repo = Self { top: top.to_owned(), git_dir: git_dir.to_owned(), common_dir, env: Env::current() };
        repo.restore_worktree()?;
        repo.end_work(&[]).map(drop)
    }

    /// Puts this worktree back if it was deleted, as it was last staged: git will not run without it.
    pub fn restore_worktree(&self) -> Result<()> {
        let (was_deleted, dot_git) = (!self.top.exists(), self.top.join(".git"));
        if !dot_git.exists() {
            let link = [b"gitdir: ", self.git_dir.as_os_str().as_encoded_bytes(), b"\n"].concat();
            let linked = fs::create_dir_all(&self.top).and_then(|()| fs::write(&dot_git, link));
            linked.context(|| format!("cannot restore {}", self.top.display()))?;
        }
        if was_deleted { self.unhooked(["checkout-index", "--all"]).bytes().map(drop) } else { Ok(()) }
    }

    /// Keeps `tree` as a commit on top of HEAD, unless it is HEAD's own.
    fn keep_uncommitted(&self, name: &str, tree: &str) -> Result<Option<String>> {
        if self.git(["rev-parse", "--verify", "--quiet", "HEAD^{tree}"]).answer()?.as_deref() == Some(tree) {
            return Ok(None);
        }
        let commit =
            self.commit_tree(tree, self.commit("HEAD")?.as_deref().as_slice(), "Uncommitted work")?;
        self.keep(name, &commit).map(Some)
    }

    /// Each commit that HEAD has been at, and what took it there; the latest first.
    fn moves_of_head(&self) -> Result<Vec<(String, String)>> {
        let call = self.git(["log", "-g", "--no-show-signature", "--format=%H %gs", "HEAD", "--"]);
        let reflog = if self.commit("HEAD")?.is_some() { call.text()? } else { String::new() };
        let moves = reflog.lines().filter_map(|line| line.split_once(' '));
        Ok(moves.map(|(commit, action)| (commit.to_owned(), action.to_owned())).collect())
    }

    /// The fewest commits that lead to all of `commits` that no ref but `ignored` leads to.
    fn unreferenced(&self, commits: &[&str], ignored: &str) -> Result<Vec<String>> {
        let input: String = commits.iter().flat_map(|commit| [commit, "\n"]).collect();
        let others = ["--not", &format!("--exclude={ignored}"), "--glob=refs/*", "--"];
        tips(&self.plumbing(["rev-list", "--parents", "--stdin"]).args(others).input(input))
    }
}

/// Of the commits that `git rev-list --parents` lists, those that are no other's parent.
fn tips(rev_list: &Call) -> Result<Vec<String>> {
    let listed = rev_list.text()?;
    let parents: HashSet<_> = listed.lines().flat_map(|line| line.split(' ').skip(1)).collect();
    let ids = listed.lines().filter_map(|line| line.split(' ').next());
    Ok(ids.filter(|id| !parents.contains(id)).map(str::to_owned).collect())
}
