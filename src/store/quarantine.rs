//! What boot tasks may have left behind: runs that never reached their teardown, and quarantines, which
//! last until someone has looked. All worktrees share both, as they share a database or a port.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Record, Store, file_name};
use crate::sys::claim::Claim;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Quarantine {
    pub stage: String,
    /// The task's directory, relative to the worktree.
    pub dir: String,
    /// Where gate was called.
    pub worktree: String,
    /// The task ran in a fresh checkout, which has gone.
    pub fresh_checkout: bool,
    /// RFC 3339, in UTC.
    pub since: String,
    pub cause: String,
    /// The commands that should have cleaned up.
    pub teardown: Vec<String>,
    /// The end of what they printed.
    pub output: String,
}

impl Record for Quarantine {}

impl Quarantine {
    pub fn path(store: &Store, stage: &str, dir: &Path) -> PathBuf {
        store.dir.join("quarantine").join(key(stage, dir))
    }

    /// The file itself is the quarantine: one that cannot be read holds all the same.
    pub fn at(path: &Path) -> Option<Self> {
        if path.symlink_metadata().is_err_and(|error| error.kind() == io::ErrorKind::NotFound) {
            return None;
        }
        let cause = format!("its record, {}, is damaged or from a later release", path.display());
        Some(Self::read(path).unwrap_or(Self { cause, ..Self::default() }))
    }

    /// Oldest first, each with its file.
    pub fn all(store: &Store) -> io::Result<Vec<(PathBuf, Self)>> {
        let files = files_in(&store.dir.join("quarantine"))?;
        let mut all: Vec<_> =
            files.into_iter().filter_map(|path| Self::at(&path).map(|it| (path, it))).collect();
        all.sort_by(|(_, a), (_, b)| a.since.cmp(&b.since));
        Ok(all)
    }

    /// Where the teardown ran.
    pub fn place(&self) -> String {
        if self.fresh_checkout {
            format!("a fresh checkout of {}", self.worktree)
        } else {
            self.worktree.clone()
        }
    }

    pub fn label(&self) -> String {
        if self.stage.is_empty() { "(unknown stage)".to_owned() } else { label(&self.stage, &self.dir) }
    }
}

/// How the journal and messages name a task.
pub fn label(stage: &str, dir: &str) -> String {
    format!("{stage} {dir}").trim_end().to_owned()
}

/// A run that has not finished its teardown. Its file is locked for as long as it lives.
pub struct Unfinished {
    path: PathBuf,
    claim: Claim,
    pub state: RunState,
}

/// Fields may be added, and none changes its meaning.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RunState {
    pub version: u32,
    /// The worktree or fresh checkout that it ran in.
    pub top: String,
    /// Another worktree has run the teardown, which reached only what they share.
    pub shared_part_is_done: bool,
    /// The variables that the teardown was to get.
    pub variables: Vec<(String, String)>,
    /// How often a later run has failed to make up for the teardown.
    pub failures: u32,
}

impl Unfinished {
    pub fn begin(store: &Store, stage: &str, dir: &Path, top: &str) -> io::Result<Self> {
        let runs = store.dir.join("boot").join(key(stage, dir));
        fs::create_dir_all(&runs)?;
        let path = runs.join(crate::sys::token());
        let state = RunState { version: 1, top: top.to_owned(), ..RunState::default() };
        let run = Self { claim: Claim::create(&path)?, path, state };
        run.save().map(|()| run)
    }

    /// The runs of a task that were killed.
    pub fn abandoned(store: &Store, stage: &str, dir: &Path) -> io::Result<Vec<Self>> {
        let mut abandoned = Vec::new();
        for path in files_in(&store.dir.join("boot").join(key(stage, dir)))? {
            let claim = Claim::open(&path)?;
            if !claim.is_locked() {
                let state = serde_json::from_slice(&claim.note()).unwrap_or_default();
                abandoned.push(Self { path, claim, state });
            }
        }
        Ok(abandoned)
    }

    /// What the run's processes have in their environment.
    pub fn mark(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub fn save(&self) -> io::Result<()> {
        self.claim.set_note(serde_json::to_vec(&self.state)?)
    }

    pub fn finish(&self) -> io::Result<()> {
        fs::remove_file(&self.path)
    }
}

fn key(stage: &str, dir: &Path) -> String {
    file_name([stage.as_bytes(), b"/", dir.as_os_str().as_encoded_bytes()].concat())
}

/// Only those that gate named, and so no file that is still being written.
fn files_in(dir: &Path) -> io::Result<Vec<PathBuf>> {
    let entries = match fs::read_dir(dir) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries?.collect::<io::Result<Vec<_>>>()?,
    };
    let is_ours = |name: &[u8]| name.len() >= 16 && name.iter().all(u8::is_ascii_hexdigit);
    Ok(entries
        .iter()
        .filter(|entry| is_ours(entry.file_name().as_encoded_bytes()))
        .map(|e| e.path())
        .collect())
}
