//! A worktree's snapshot, kept between runs and refreshed when it may be out of date.

use std::ops::Range;
use std::rc::Rc;

use super::{Scanner, Snapshot};
use crate::git::Repo;
use crate::model::Result;
use crate::store::{Packed, Store};

impl Packed for Snapshot {}

pub struct Content<'a> {
    repo: &'a Repo,
    store: Store,
    pub snapshot: Rc<Snapshot>,
    /// No time has been given to anything that could have changed a file since the last look.
    is_current: bool,
}

impl<'a> Content<'a> {
    pub fn read(repo: &'a Repo, store: &Store) -> Result<Self> {
        Ok(Self::of(repo, store, load(repo, store)?))
    }

    /// As [`Self::read`], but on another thread while this one does `meanwhile`.
    pub fn read_while<T>(repo: &'a Repo, store: &Store, meanwhile: impl FnOnce() -> T) -> (Result<Self>, T) {
        let (snapshot, done) = crate::sys::both(|| load(repo, store), meanwhile);
        (snapshot.map(|snapshot| Self::of(repo, store, snapshot)), done)
    }

    fn of(repo: &'a Repo, store: &Store, snapshot: Snapshot) -> Self {
        Self { repo, store: store.clone(), snapshot: Rc::new(snapshot), is_current: true }
    }

    /// Notes that files may have changed.
    pub fn expire(&mut self) {
        self.is_current = false;
    }

    pub fn refresh(&mut self) -> Result<&Rc<Snapshot>> {
        if !self.is_current
            && let Some(fresh) = refreshed(self.repo, &self.store, &self.snapshot)?
        {
            self.snapshot = Rc::new(fresh);
        }
        self.is_current = true;
        Ok(&self.snapshot)
    }

    /// Refreshes the snapshot only if it may be wrong about these runs of its files and directories.
    pub fn refresh_part(&mut self, files: &[Range<usize>], dirs: &[Range<usize>]) -> Result<()> {
        let is_whole = files.iter().map(Range::len).sum::<usize>() == self.snapshot.files.len();
        let scanner = Scanner { repo: self.repo, store: &self.store };
        if !self.is_current && (is_whole || !scanner.confirms(&self.snapshot, files, dirs)) {
            self.refresh()?;
        }
        Ok(())
    }
}

const FILE: &str = "snapshot";

fn load(repo: &Repo, store: &Store) -> Result<Snapshot> {
    let known = Snapshot::read(&store.checkout.join(FILE)).unwrap_or_default();
    Ok(refreshed(repo, store, &known)?.unwrap_or(known))
}

fn refreshed(repo: &Repo, store: &Store, known: &Snapshot) -> Result<Option<Snapshot>> {
    let fresh = Scanner { repo, store }.refresh(known)?;
    // Without the file, the next run only takes longer.
    fresh.iter().for_each(|fresh| _ = fresh.overwrite(&store.checkout.join(FILE)));
    Ok(fresh)
}
