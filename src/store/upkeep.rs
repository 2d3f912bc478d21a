//! Keeping the store within bounds, and emptying it.

use std::fs;
use std::io;
use std::path::Path;
use std::time::{Duration, SystemTime};

use super::{HISTORY, LISTINGS, PASSES, RECEIPTS, SCRATCH, Store, WORKTREES};

const DAY: Duration = Duration::from_hours(24);

impl Store {
    /// Removes old logs and listings, and once an hour, whatever else is old or too many.
    pub fn prune(&self, max_age: Duration) {
        keep_newest(&self.logs(), 10, Duration::MAX);
        keep_newest(&self.dir.join(LISTINGS), 16, Duration::MAX);
        // Marks this worktree as in use: writing over its records leaves the directory's time as it was.
        _ = fs::File::open(&self.local).and_then(|dir| dir.set_modified(SystemTime::now()));
        let marker = self.dir.join("pruned");
        if age(&marker) < Duration::from_hours(1) || fs::write(&marker, "\n").is_err() {
            return;
        }
        keep_newest(&self.dir.join(PASSES), 20_000, max_age.max(7 * DAY));
        keep_newest(&self.dir.join(RECEIPTS), 5_000, max_age.max(7 * DAY));
        keep_newest(&self.dir.join(WORKTREES), 200, max_age.max(30 * DAY));
        keep_newest(&self.verifications(), 50, 30 * DAY);
        keep_newest(&self.scratch(), usize::MAX, DAY);
    }

    /// Removes all that can be had again by running the gate, and returns how many bytes that was.
    pub fn clean(&self) -> io::Result<u64> {
        let worktrees = fs::read_dir(self.dir.join(WORKTREES)).into_iter().flatten().flatten();
        let of_worktrees = worktrees.flat_map(|worktree| {
            ["checkout", "logs", "report", HISTORY].map(|name| worktree.path().join(name))
        });
        let shared = [PASSES, RECEIPTS, LISTINGS, HISTORY, SCRATCH].map(|name| self.dir.join(name));
        let mut freed = 0;
        for path in of_worktrees.chain(shared).filter(|path| path.exists()) {
            freed += size(&path);
            remove(&path)?;
        }
        Ok(freed)
    }

    pub fn size(&self) -> u64 {
        size(&self.dir)
    }

    pub fn check_writable(&self) -> io::Result<()> {
        fs::create_dir_all(&self.dir)?;
        io::Write::write_all(&mut tempfile::tempfile_in(&self.dir)?, b"\n")
    }
}

/// Removes the entries of `dir` beyond the `most` newest, and those older than `oldest`.
pub fn keep_newest(dir: &Path, most: usize, oldest: Duration) {
    let entries = fs::read_dir(dir).into_iter().flatten().flatten();
    let mut entries: Vec<_> = entries.map(|entry| (age(&entry.path()), entry.path())).collect();
    entries.sort();
    let surplus = entries.iter().enumerate().filter(|(place, (age, _))| *place >= most || *age > oldest);
    surplus.for_each(|(_, (_, path))| _ = remove(path));
}

fn age(path: &Path) -> Duration {
    path.metadata()
        .and_then(|file| file.modified())
        .map_or(Duration::MAX, |written| written.elapsed().unwrap_or_default())
}

fn size(path: &Path) -> u64 {
    let entries = walkdir::WalkDir::new(path).into_iter().flatten();
    entries
        .filter_map(|entry| entry.metadata().ok())
        .filter(fs::Metadata::is_file)
        .map(|file| file.len())
        .sum()
}

fn remove(path: &Path) -> io::Result<()> {
    if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }
}
