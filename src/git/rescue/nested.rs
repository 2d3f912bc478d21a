//! Saving what was made in the submodules and clones of a temporary worktree, whose git directories go with it.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::git::{Repo, split_nul};
use crate::model::{ErrorContext, Result, text};

/// The commits of one repository that its remotes lack, under `refs/gate/`.
pub struct Bundle {
    /// Where the repository was, from the top of the worktree.
    pub dir: PathBuf,
    pub file: PathBuf,
}

/// A repository inside the worktree.
struct Nested {
    dir: PathBuf,
    repo: Repo,
    /// Its files, unless it is not checked out.
    tree: Option<String>,
}

impl Repo {
    /// The trees that committing every file would give, here and in each repository inside.
    pub fn trees_on_disk(&self) -> Result<Vec<String>> {
        let (tree, mut nested) = (self.tree_on_disk()?, Vec::new());
        self.find_checked_out(self, &tree, &mut nested)?;
        Ok(nested.into_iter().filter_map(|it| it.tree).chain([tree]).collect())
    }

    /// Makes a bundle of each repository inside this worktree that holds work. `tree` is the worktree's files.
    pub(super) fn bundle_nested_work(
        &self,
        name: &str,
        tree: &str,
        prepared: &[String],
    ) -> Result<Vec<Bundle>> {
        let mut nested = Vec::new();
        self.find_checked_out(self, tree, &mut nested)?;
        self.find_dormant(&self.git_dir.join("modules"), Path::new(""), &mut nested);
        let mut bundles = Vec::new();
        for Nested { dir, repo, tree } in nested {
            let mut kept: Vec<_> =
                repo.unpushed()?.iter().map(|tip| repo.keep(name, tip)).collect::<Result<_>>()?;
            if let Some(tree) = tree.filter(|tree| !prepared.contains(tree)) {
                kept.extend(repo.keep_uncommitted(name, &tree)?);
            }
            if kept.is_empty() {
                continue;
            }
            let shelf = self.common_dir.join("gate/kept");
            fs::create_dir_all(&shelf).context(|| format!("cannot make {}", shelf.display()))?;
            let file = shelf.join(format!("{name}-{}.bundle", &crate::sys::token()[..6]));
            repo.git(["bundle", "create"]).args([&file]).args(kept).args(["--not", "--remotes"]).bytes()?;
            bundles.push(Bundle { dir, file });
        }
        Ok(bundles)
    }

    /// Adds the repositories that `tree`, the files of `parent`, links to, at any depth.
    fn find_checked_out(&self, parent: &Self, tree: &str, found: &mut Vec<Nested>) -> Result<()> {
        let listing = parent.git(["ls-tree", "-r", "-d", "-z", tree]).bytes()?;
        let links = split_nul(&listing).filter(|entry| entry.starts_with(b"160000 "));
        let paths = links.filter_map(|entry| entry.splitn(2, |&byte| byte == b'\t').nth(1));
        for repo in paths.filter_map(|path| parent.nested(std::ffi::OsStr::from_bytes(path).as_ref())) {
            // Any other is a linked worktree of a repository that stays.
            if [&self.top, &self.git_dir].iter().any(|doomed| repo.common_dir.starts_with(doomed)) {
                let (dir, tree) = (text::relative(&self.top, &repo.top), repo.tree_on_disk()?);
                self.find_checked_out(&repo, &tree, found)?;
                found.push(Nested { dir, repo, tree: Some(tree) });
            }
        }
        Ok(())
    }

    /// Adds the submodules under `modules` whose files were removed. Their names, which are
    /// usually their paths, go on from `name`.
    fn find_dormant(&self, modules: &Path, name: &Path, found: &mut Vec<Nested>) {
        for entry in fs::read_dir(modules).into_iter().flatten().flatten() {
            let (git_dir, dir) = (entry.path(), name.join(entry.file_name()));
            if !git_dir.join("HEAD").is_file() {
                self.find_dormant(&git_dir, &dir, found);
                continue;
            }
            self.find_dormant(&git_dir.join("modules"), &dir, found);
            if found.iter().all(|known| known.repo.git_dir != git_dir) {
                // git would otherwise look for the worktree that has gone.
                let mut env = self.env.clone();
                ["GIT_DIR", "GIT_WORK_TREE"].into_iter().for_each(|name| env.set(name, &git_dir));
                let repo = Self { top: git_dir.clone(), common_dir: git_dir.clone(), git_dir, env };
                found.push(Nested { dir, repo, tree: None });
            }
        }
    }

    /// The tips of the commits that this clone has been at, and that did not come with it.
    fn unpushed(&self) -> Result<Vec<String>> {
        let moves = self.moves_of_head()?;
        // `git submodule update` clones, and then checks out a commit that may be on no branch.
        let given = moves.iter().rev().zip(["clone:", "checkout:"]);
        let given = given.take_while(|((_, action), expected)| action.starts_with(expected));
        let call =
            self.plumbing(["rev-list", "--parents", "--ignore-missing", "--reflog", "--branches", "HEAD"]);
        super::tips(
            &call.args(["--not", "--remotes"]).args(given.map(|((commit, _), _)| commit)).args(["--"]),
        )
    }
}
