//! Asking git for the ids of files that may have changed.

use rustix::fs::Access;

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
        _ = std::fs::create_dir_all(self.scratch);
        let scratch = tempfile::tempdir_in(self.scratch)
            .or_else(|_| tempfile::tempdir())
            .context(|| "cannot make a temporary directory")?;
        let added = self.repo.would_add(&readable, &scratch.path().join("index"))?;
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
