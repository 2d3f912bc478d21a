//! What gate keeps between runs, in `gate/` under git's common directory.

pub mod journal;
mod log;
mod passes;
pub mod quarantine;
mod receipts;
mod record;
mod runs;
mod upkeep;

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

pub use log::Log;
pub use passes::{Latest, Pass, Passes};
pub use receipts::Receipt;
pub use record::{Packed, Record};
pub use runs::History;
pub use upkeep::keep_newest;

use crate::git::Repo;
use crate::sys::env::Env;

const HISTORY: &str = "history";
const LISTINGS: &str = "listings";
const PASSES: &str = "passes";
const RECEIPTS: &str = "receipts";
const SCRATCH: &str = "scratch";
const WORKTREES: &str = "worktrees";

#[derive(Debug, Clone)]
pub struct Store {
    /// Shared by all worktrees.
    pub dir: PathBuf,
    /// The worktree in which gate was called.
    pub worktree: PathBuf,
    /// The part that belongs to that worktree: its logs and its last run.
    pub local: PathBuf,
    /// What is known of the files being judged. For a fresh checkout it lives and dies with that.
    pub checkout: PathBuf,
}

impl Store {
    pub fn of(repo: &Repo) -> Self {
        Self::new(repo.common_dir.join("gate"), &repo.top)
    }

    /// For a project that is not in a repository: a directory among the user's own state.
    pub fn outside_git(root: &Path, env: &Env) -> Self {
        let state = env.path("XDG_STATE_HOME").or_else(|| Some(env.path("HOME")?.join(".local/state")));
        let state = state.unwrap_or_else(|| {
            std::env::temp_dir().join(format!("gate-state-{}", rustix::process::geteuid().as_raw()))
        });
        Self::new(state.join("gate").join(file_name(root.as_os_str().as_bytes())), root)
    }

    /// The same store as seen from the worktree at `top`.
    pub fn new(dir: PathBuf, top: &Path) -> Self {
        let local = dir.join(WORKTREES).join(file_name(top.as_os_str().as_bytes()));
        Self { dir, worktree: top.to_owned(), checkout: local.join("checkout"), local }
    }

    /// Holds a marker for each fresh checkout that exists.
    pub fn checkouts(&self) -> PathBuf {
        self.dir.join("checkouts")
    }

    /// Holds a directory for each recent `gate verify`.
    pub fn verifications(&self) -> PathBuf {
        self.dir.join("verify")
    }

    /// For files that are of use for moments only.
    pub fn scratch(&self) -> PathBuf {
        self.dir.join(SCRATCH)
    }
}

/// A file name that stands for any text.
pub fn file_name(text: impl AsRef<[u8]>) -> String {
    blake3::hash(text.as_ref()).to_hex()[..24].to_owned()
}
