//! Asking git for the ids of files that may have changed.

use rustix::fs::Access;
use tempfile::TempDir;

use super::{Scanner, Snapshot, as_path};
use crate::git::Oid;
use crate::model::{ErrorContext, Result};

impl Scanner<'_> {
    /// Gives the files at `suspects` their mode and id.
    pub(super) fn identify(self, snapshot: &mut Snapshot, suspects: &[usize]) -> Result<()> {
        if suspects.is_empty() {
            return Ok(());
        }
        let can_be_read = |path: &[u8]| {
            let path = self.repo.top.join(as_path(path));
            path.is_symlink() || rustix::fs::access(&path, Access::READ_OK).is_ok()
        };
        let readable =
            suspects.iter().map(|&index| &snapshot.files[index]).filter(|file| can_be_read(&file.path));
        let readable: Vec<_> = readable.map(|file| (&*file.path, file.indexed)).collect();
        let would_add = |dir: std::io::Result<TempDir>| {
            let dir = dir.context(|| "cannot make a temporary directory")?;
            self.repo.would_add(&readable, &dir.path().join("index"))
        };
        // Either place may be full or read-only. What a kill leaves in the store is pruned.
        let in_store = std::fs::create_dir_all(self.scratch).and_then(|()| TempDir::new_in(self.scratch));
        let added = would_add(in_store).or_else(|_| would_add(TempDir::new()))?;
        for &index in suspects {
            let file = &mut snapshot.files[index];
            (file.mode, file.id) = match added.binary_search_by(|entry| entry.path.cmp(&file.path)) {
                Ok(found) => (added[found].mode, added[found].id),
                // git could not commit it, so its stamp stands for it.
                Err(_) => (
                    0o100_644,
                    Oid::of("unreadable", format!("{:?}", file.stamp).as_bytes(), snapshot.is_sha256),
                ),
            };
        }
        Ok(())
    }
}
