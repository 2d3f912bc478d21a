//! Reading commits and the files in them, without a checkout.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::Repo;
use crate::model::{Error, Result};

/// A commit, and one file of it.
#[derive(Debug, Clone)]
pub struct CommitFile {
    pub commit: String,
    pub tree: String,
    pub file: Option<Vec<u8>>,
}

impl Repo {
    /// What `rev` leads to, with its file at `path` from the top, in one call. `None` if it is no commit.
    pub fn commit_file(&self, rev: &str, path: &Path) -> Result<Option<CommitFile>> {
        let path = path.as_os_str().as_bytes();
        if rev.contains('\n') || path.contains(&b'\n') {
            return Err(Error::new("a revision or the path of gate.toml holds a line break"));
        }
        let request = [format!("{rev}^{{commit}}\n{rev}^{{commit}}:").as_bytes(), path, b"\n"].concat();
        let answers = self.plumbing(["cat-file", "--batch", "--follow-symlinks"]).input(request).bytes()?;
        let Some((commit, body, rest)) = object(&answers, "commit") else { return Ok(None) };
        let tree = String::from_utf8_lossy(body)
            .lines()
            .next()
            .and_then(|line| line.strip_prefix("tree "))
            .map(str::to_owned);
        let file = object(rest, "blob").map(|(_, body, _)| body.to_vec());
        Ok(tree.map(|tree| CommitFile { commit, tree, file }))
    }

    /// Whether `commit` is among the history of `others`, which are arguments for `git rev-list`.
    pub fn is_within(&self, commit: &str, others: &[String]) -> Result<bool> {
        let call =
            self.plumbing(["rev-list", "--max-count=1", "--ignore-missing", commit, "--not"]).args(others);
        Ok(call.args(["--"]).bytes()?.is_empty())
    }
}

/// The id and body of the first answer if it is of `kind`, and the answers after it.
fn object<'a>(answers: &'a [u8], kind: &str) -> Option<(String, &'a [u8], &'a [u8])> {
    let (header, rest) = answers.split_at(memchr::memchr(b'\n', answers)? + 1);
    let [id, found, size] =
        str::from_utf8(header).ok()?.split_ascii_whitespace().collect::<Vec<_>>().try_into().ok()?;
    let (body, rest) = rest.split_at_checked(size.parse().ok().filter(|_| found == kind)?)?;
    Some((id.to_owned(), body, rest.get(1..)?))
}
