//! Making commits that touch no worktree and no ref.

use super::{Repo, split_nul};
use crate::model::{Error, Result};

pub enum Merge {
    /// The commit that holds both sides: the branch's own tip, if that already has the base.
    Clean(String),
    /// The files that conflict.
    Conflict(Vec<String>),
}

impl Repo {
    /// What merging the commit `tip` into the commit `base` would give.
    pub fn trial_merge(&self, base: &str, tip: &str) -> Result<Merge> {
        if self.is_ancestor(base, tip)? {
            return Ok(Merge::Clean(tip.to_owned()));
        }
        let call = self.plumbing(["merge-tree", "--write-tree", "-z", "--name-only", "--no-messages"]);
        // Otherwise the `.gitattributes` of the caller's worktree would choose the merge drivers. git
        // before 2.41 cannot be given the base's, so it starts where it finds none.
        let call = match self.git(["--attr-source=HEAD", "version"]).output()?.status.success() {
            true => call.env("GIT_ATTR_SOURCE", base),
            false => call.dir(&self.git_dir).env("GIT_DIR", "."),
        };
        let output = call.args([base, tip]).output()?;
        let mut records =
            split_nul(&output.stdout).map(|record| String::from_utf8_lossy(record).into_owned());
        match (output.status.code(), records.next()) {
            (Some(0), Some(tree)) => self.commit_tree(&tree, &[base, tip], "Trial merge").map(Merge::Clean),
            (Some(1), Some(_)) => Ok(Merge::Conflict(records.collect())),
            _ => {
                let said = String::from_utf8_lossy(&output.stderr);
                let error = Error::new(format!("`git merge-tree` failed: {}", said.trim()));
                Err(if said.contains("usage:") { error.help("install git 2.38 or later") } else { error })
            }
        }
    }

    /// Whether the commit `old` is `new` or in its history.
    pub fn is_ancestor(&self, old: &str, new: &str) -> Result<bool> {
        Ok(self.plumbing(["merge-base", "--is-ancestor", old, new]).answer()?.is_some())
    }

    /// A commit by gate itself, which needs no identity, key or hook of the user's.
    pub(super) fn commit_tree(&self, tree: &str, parents: &[&str], subject: &str) -> Result<String> {
        const NAME: &str = "gate";
        const EMAIL: &str = "gate@localhost";
        self.plumbing(["commit-tree", "--no-gpg-sign", tree])
            .args(parents.iter().flat_map(|parent| ["-p", parent]))
            .env("GIT_AUTHOR_NAME", NAME)
            .env("GIT_AUTHOR_EMAIL", EMAIL)
            .env("GIT_COMMITTER_NAME", NAME)
            .env("GIT_COMMITTER_EMAIL", EMAIL)
            .input(format!("{subject}\n\nSigned-off-by: {NAME} <{EMAIL}>\n"))
            .text()
    }
}
