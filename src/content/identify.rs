//! Finding the ids of files that may have changed.

use std::io::Read;
use std::os::unix::fs::MetadataExt;

use rustix::fs::Access;
use tempfile::TempDir;

use super::{File, Scanner, Snapshot, as_path};
use crate::git::Oid;
use crate::model::{ErrorContext, Result};

impl Scanner<'_> {
    /// Gives the files at `suspects` their mode and id.
    pub(super) fn identify(self, snapshot: &mut Snapshot, suspects: &[usize]) -> Result<()> {
        let mut rest = Vec::new();
        for &index in suspects {
            match self.unconverted(snapshot, &snapshot.files[index]) {
                Some(identity) => (snapshot.files[index].mode, snapshot.files[index].id) = identity,
                None => rest.push(index),
            }
        }
        if rest.is_empty() { Ok(()) } else { self.ask_for_ids(snapshot, &rest) }
    }

    /// The mode and id of a small regular file that git would commit byte for byte, which saves three
    /// processes. With no filter in play, git converts nothing but carriage returns.
    fn unconverted(self, snapshot: &Snapshot, file: &File) -> Option<(u32, Oid)> {
        const MAX_BYTES: u64 = 4 << 20;
        let path = Some(self.repo.top.join(as_path(&file.path)))
            .filter(|path| !snapshot.has_filters && !path.is_symlink())?;
        let (mut opened, mut bytes) = (crate::sys::fs::open(&path, MAX_BYTES).ok()?, Vec::new());
        opened.read_to_end(&mut bytes).ok()?;
        let mode = if opened.metadata().ok()?.mode() & 0o100 == 0 { 0o100_644 } else { 0o100_755 };
        (!bytes.contains(&b'\r')).then(|| (mode, Oid::of("blob", &bytes, snapshot.is_sha256)))
    }

    fn ask_for_ids(self, snapshot: &mut Snapshot, suspects: &[usize]) -> Result<()> {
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
        let scratch = self.store.scratch();
        let in_store = std::fs::create_dir_all(&scratch).and_then(|()| TempDir::new_in(&scratch));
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
