//! A worktree's snapshot, kept between runs and refreshed when it may be out of date.

use std::ops::Range;
use std::path::PathBuf;
use std::rc::Rc;

use super::{Scanner, Snapshot};
use crate::git::Repo;
use crate::model::Result;
use crate::store::{Packed, Store};

impl Packed for Snapshot {}

pub struct Content<'a> {
    repo: &'a Repo,
    file: PathBuf,
    scratch: PathBuf,
    pub snapshot: Rc<Snapshot>,
    /// No time has been given to anything that could have changed a file since the last look.
    is_current: bool,
}

impl<'a> Content<'a> {
    pub fn read(repo: &'a Repo, store: &Store) -> Result<Self> {
        let file = store.checkout.join("snapshot");
        let snapshot = Rc::new(Snapshot::read(&file).unwrap_or_default());
        let mut content = Self { repo, file, scratch: store.scratch(), snapshot, is_current: false };
        content.refresh()?;
        Ok(content)
    }

    /// Notes that files may have changed.
    pub fn expire(&mut self) {
        self.is_current = false;
    }

    pub fn refresh(&mut self) -> Result<&Rc<Snapshot>> {
        if !self.is_current
            && let Some(fresh) = self.scanner().refresh(&self.snapshot)?
        {
            // Without the file, the next run only takes longer.
            _ = fresh.write(&self.file);
            self.snapshot = Rc::new(fresh);
        }
        self.is_current = true;
        Ok(&self.snapshot)
    }

    /// Refreshes the snapshot only if it may be wrong about these runs of its files and directories.
    pub fn refresh_part(&mut self, files: &[Range<usize>], dirs: &[Range<usize>]) -> Result<()> {
        let is_whole = files.iter().map(Range::len).sum::<usize>() == self.snapshot.files.len();
        if !self.is_current && (is_whole || !self.scanner().confirms(&self.snapshot, files, dirs)) {
            self.refresh()?;
        }
        Ok(())
    }

    fn scanner(&self) -> Scanner<'_> {
        Scanner { repo: self.repo, scratch: &self.scratch }
    }
}
