//! What differs between a commit and the files on disk, or another commit.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::ops::Range;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use super::{Base, Repo, split_nul};
use crate::model::{Error, Result};

const WHOLE_FILE: Range<u32> = 1..u32::MAX;

/// By path from the top of the worktree. A rename is there twice: deleted, and renamed.
pub type Changes = BTreeMap<PathBuf, Change>;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Change {
    pub kind: Kind,
    /// The lines of the new file that each edit wrote. An edit that only removed lines has an empty
    /// range, at the line after them. An untracked or binary file has one range with no real end.
    pub edits: Vec<Range<u32>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Added,
    Modified,
    Renamed,
    Deleted,
}

impl Repo {
    /// What a branch has changed since it left `base`: up to the commit `tip`, or else up to the files on
    /// disk. With no base, everything.
    pub fn changes_on_branch(&self, base: Option<&Base>, tip: Option<&str>) -> Result<Changes> {
        match (self.fork(base, tip)?, tip) {
            (fork, None) => self.changes_since(fork.as_deref()),
            (Some(fork), Some(tip)) => self.changes_between(&fork, tip),
            (None, Some(tip)) => {
                self.changes_between(&self.git(["hash-object", "-t", "tree", "--stdin"]).text()?, tip)
            }
        }
    }

    /// The commit at which `tip`, or else HEAD, left `base`. `None` if the whole history is the branch.
    pub fn fork(&self, base: Option<&Base>, tip: Option<&str>) -> Result<Option<String>> {
        let Some(base) = base else { return Ok(None) };
        match self.plumbing(["merge-base", &base.commit, tip.unwrap_or("HEAD")]).answer() {
            Ok(None) => Err(self.no_shared_history(&base.name)),
            Err(_) if tip.is_none() && self.is_unborn()? => Ok(None),
            fork => fork,
        }
    }

    /// How the files on disk, untracked ones too, differ from `commit`, or from nothing.
    pub fn changes_since(&self, commit: Option<&str>) -> Result<Changes> {
        let listing = self.git(["ls-files", "-z", "--others", "--exclude-standard"]);
        let listing = listing.args(commit.is_none().then_some("--cached"));
        // `git diff` would refresh the index, and obey the user's settings.
        let tracked = || commit.map(|commit| self.patch("diff-index", &[commit])).transpose();
        let (listing, changes) = crate::sys::both(|| listing.bytes(), tracked);
        let mut changes = changes?.unwrap_or_default();
        // A name that ends in a slash is another repository.
        for name in split_nul(&listing?).filter(|name| !name.ends_with(b"/")) {
            let path = PathBuf::from(OsString::from_vec(name.to_vec()));
            if let Ok(metadata) = self.top.join(&path).symlink_metadata() {
                let edits = (metadata.len() > 0).then_some(WHOLE_FILE).into_iter().collect();
                changes.insert(path, Change { kind: Kind::Added, edits });
            }
        }
        Ok(changes)
    }

    /// How the commit `new` differs from the commit `old`.
    pub fn changes_between(&self, old: &str, new: &str) -> Result<Changes> {
        self.patch("diff-tree", &[old, new])
    }

    /// The content in `commit` of those `paths` that it has.
    pub fn contents<'a>(&self, commit: &str, paths: &[&'a Path]) -> Result<HashMap<&'a Path, Vec<u8>>> {
        let paths: Vec<_> =
            paths.iter().filter(|path| !path.as_os_str().as_bytes().contains(&b'\n')).collect();
        let request = |path: &&&Path| [commit.as_bytes(), b":", path.as_os_str().as_bytes(), b"\n"].concat();
        let requests: Vec<u8> = paths.iter().flat_map(request).collect();
        let answers = self.plumbing(["cat-file", "--batch=%(objectsize)"]).input(requests).bytes()?;
        let mut rest = answers.as_slice();
        let mut next_answer = || {
            let (size, after) = rest.split_at(memchr::memchr(b'\n', rest)? + 1);
            rest = after;
            let (content, after) = rest.split_at_checked(str::from_utf8(size).ok()?.trim().parse().ok()?)?;
            rest = after.get(1..)?;
            Some(content.to_vec())
        };
        Ok(paths.into_iter().filter_map(|path| Some((*path, next_answer()?))).collect())
    }

    /// Why nothing can be compared with `other`.
    pub fn no_shared_history(&self, other: &str) -> Error {
        if self.is_shallow() {
            Error::new(format!("this clone is too shallow to show where the branch left {other}"))
                .help("run `git fetch --unshallow`, or give actions/checkout `fetch-depth: 0`")
        } else {
            Error::new(format!("the branch shares no history with {other}"))
                .help("name the right base with `--base` or the `base` key")
        }
    }

    /// Only a patch leaves out the files that were touched but not changed.
    fn patch(&self, command: &str, commits: &[&str]) -> Result<Changes> {
        let shape = ["-r", "-U0", "-M", "-l1000", "--irreversible-delete", "--ignore-submodules=dirty"];
        let call = self.plumbing([command, "--no-prefix", "--indent-heuristic"]).args(shape);
        let patch = call.args(commits).args(["--"]).env("GIT_DIFF_OPTS", "").bytes()?;
        Ok(read_patch(&patch))
    }
}

/// With no context, every line of content starts with `+`, `-` or `\`, so none can pose as a header.
fn read_patch(patch: &[u8]) -> Changes {
    let mut files: Vec<(PathBuf, Change)> = Vec::new();
    let mut renamed_away = Vec::new();
    for line in patch.split(|&byte| byte == b'\n') {
        if let Some(names) = line.strip_prefix(b"diff --git ") {
            // The same name twice, unless `rename to` follows.
            let path = unquote(&names[..names.len() / 2]);
            files.push((path, Change { kind: Kind::Modified, edits: Vec::new() }));
        }
        let Some((path, change)) = files.last_mut() else { continue };
        if let Some(header) = line.strip_prefix(b"@@ ") {
            change.edits.push(written_lines(&String::from_utf8_lossy(header)).unwrap_or(WHOLE_FILE));
        } else if let Some(name) = line.strip_prefix(b"rename from ") {
            renamed_away.push((unquote(name), Change { kind: Kind::Deleted, edits: Vec::new() }));
        } else if let Some(name) = line.strip_prefix(b"rename to ") {
            (*path, change.kind) = (unquote(name), Kind::Renamed);
        } else if line.starts_with(b"new file ") {
            change.kind = Kind::Added;
        } else if line.starts_with(b"deleted file ") {
            change.kind = Kind::Deleted;
        } else if line.starts_with(b"Binary files ") {
            change.edits.push(WHOLE_FILE);
        }
    }
    renamed_away.into_iter().chain(files).collect()
}

/// From `-3,2 +5,4 @@`.
fn written_lines(header: &str) -> Option<Range<u32>> {
    let new = header.split(' ').nth(1)?;
    let (first, count) = new.split_once(',').unwrap_or((new, "1"));
    let (first, count): (u32, u32) = (first.parse().ok()?, count.parse().ok()?);
    let first = first.saturating_add((count == 0).into());
    Some(first..first.saturating_add(count))
}

/// A name that git may have put in quotes, with C's escapes.
fn unquote(name: &[u8]) -> PathBuf {
    let Some(quoted) = name.strip_prefix(b"\"") else { return OsString::from_vec(name.to_vec()).into() };
    let mut bytes = quoted.iter().copied();
    let next = || match bytes.next()? {
        b'"' => None,
        b'\\' => match bytes.next()? {
            high @ b'0'..=b'3' => Some((high & 7) << 6 | (bytes.next()? & 7) << 3 | bytes.next()? & 7),
            letter => {
                Some(b"abtnvfr".iter().zip(7..).find(|(l, _)| **l == letter).map_or(letter, |(_, c)| c))
            }
        },
        byte => Some(byte),
    };
    OsString::from_vec(std::iter::from_fn(next).collect()).into()
}
