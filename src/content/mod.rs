//! The content of a worktree: its tracked and untracked files, as git would commit them.
//!
//! git alone decides what is ignored and what id a file has. A [`Snapshot`] remembers its answers beside
//! the stamps of everything that they rest on, so that an unchanged worktree costs one `lstat` a file
//! and no process.

mod identify;
mod listing;
mod refresh;
mod tracker;
mod tree;

use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use borsh::{BorshDeserialize, BorshSerialize};

use refresh::Scanner;
pub use tracker::Content;

use crate::git::Oid;
use crate::sys::stamp::Stamp;

#[derive(Debug, Clone, Default, BorshSerialize, BorshDeserialize)]
pub struct Snapshot {
    /// In git's order, which is that of the paths' bytes.
    pub files: Vec<File>,
    /// The id that `git add -A && git write-tree` would print.
    pub tree: Oid,
    /// Every directory in which a new file could be content, in the same order.
    pub dirs: Vec<Dir>,
    /// The index, and the files of settings, ignores and attributes.
    rules: Vec<Rule>,
    variables: Stamp,
    /// Changes when git might convert the same bytes differently.
    conversion: Stamp,
    /// Some attribute may make git change more of a file than its line ends.
    has_filters: bool,
    is_sha256: bool,
    /// The checked-out submodules and other nested repositories.
    nested: Vec<(Box<[u8]>, Snapshot)>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct File {
    /// Relative to the top of the worktree.
    pub path: Box<[u8]>,
    pub mode: u32,
    pub id: Oid,
    pub stamp: Stamp,
    settled: bool,
    /// Its id in the index.
    indexed: Option<Oid>,
    /// A submodule that is not checked out.
    pub hollow: bool,
}

#[derive(Debug, Clone, BorshSerialize, BorshDeserialize)]
pub struct Dir {
    /// Ends in a slash, but for the top.
    pub path: Box<[u8]>,
    /// `None` if it was not settled.
    stamp: Option<Stamp>,
    names: Stamp,
}

#[derive(Debug, Clone, BorshSerialize, BorshDeserialize)]
struct Rule {
    path: Box<[u8]>,
    stamp: Option<Stamp>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Change {
    Added,
    Removed,
    Edited,
    /// The same content under another stamp: rewritten, or edited and restored.
    Touched,
}

pub fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// The run of `sorted` whose paths start with `prefix`.
pub fn starting_with<T>(sorted: &[T], prefix: &[u8], path: impl Fn(&T) -> &[u8]) -> Range<usize> {
    let start = sorted.partition_point(|item| path(item) < prefix);
    start..start + sorted[start..].partition_point(|item| path(item).starts_with(prefix))
}

impl Snapshot {
    pub fn position(&self, path: &[u8]) -> Option<usize> {
        self.files.binary_search_by(|file| (*file.path).cmp(path)).ok()
    }

    pub fn file(&self, path: &[u8]) -> Option<&File> {
        self.position(path).map(|position| &self.files[position])
    }

    /// The files that git's index lacks.
    pub fn untracked(&self) -> impl Iterator<Item = &File> {
        self.files.iter().filter(|file| file.indexed.is_none() && file.mode != crate::git::worktree::GITLINK)
    }

    /// The tree id that the content would have without one file.
    pub fn tree_without(&self, path: &[u8]) -> Oid {
        let files: Vec<_> = self.files.iter().filter(|file| *file.path != *path).cloned().collect();
        tree::id(&files, 0, self.is_sha256)
    }

    /// How `self` differs from the `earlier` snapshot.
    pub fn changes<'a>(&'a self, earlier: &'a Self) -> impl Iterator<Item = (&'a File, Change)> {
        let kept_or_added = self.files.iter().filter_map(|file| match earlier.file(&file.path) {
            None => Some((file, Change::Added)),
            Some(old) if (old.mode, old.id, old.hollow) != (file.mode, file.id, file.hollow) => {
                Some((file, Change::Edited))
            }
            Some(old) => (old.stamp != file.stamp).then_some((file, Change::Touched)),
        });
        let removed = earlier.files.iter().filter(|old| self.position(&old.path).is_none());
        kept_or_added.chain(removed.map(|old| (old, Change::Removed)))
    }
}
