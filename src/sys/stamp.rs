//! Telling from `lstat` alone that a file has not been touched.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use borsh::{BorshDeserialize, BorshSerialize};
use rustix::fs::{AtFlags, CWD, FileType, Mode, OFlags, openat, statat};

/// A digest of a file's inode, size, mode and times. The change time is among them, and no program
/// can set that back.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, BorshSerialize, BorshDeserialize)]
pub struct Stamp(u64);

impl Stamp {
    pub fn of(value: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        value.hash(&mut hasher);
        Self(hasher.finish())
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Kind {
    #[default]
    Absent,
    /// A regular file or a symbolic link.
    File,
    Dir,
    Special,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Sighting {
    pub kind: Kind,
    pub stamp: Stamp,
    /// False if the file changed so lately that another change could leave the same stamp.
    pub settled: bool,
}

/// Takes stamps. Make it before reading anything that the stamps will vouch for.
#[derive(Debug, Clone, Copy)]
pub struct Stamper {
    began: Duration,
}

impl Stamper {
    pub fn new() -> Self {
        Self { began: SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default() }
    }

    /// Follows a symbolic link.
    pub fn target(self, path: &Path) -> Sighting {
        self.at(CWD, path, AtFlags::empty())
    }

    pub fn entry(self, path: &Path) -> Sighting {
        self.at(CWD, path, AtFlags::SYMLINK_NOFOLLOW)
    }

    /// The sighting of each item's path below `top`, on all cores if there are many.
    pub fn entries<T: Sync>(
        self,
        top: &Path,
        items: &[T],
        path: impl Fn(&T) -> &[u8] + Sync,
    ) -> Vec<Sighting> {
        /// Threads take this many at a time, so that a busy core holds nobody up.
        const BATCH: usize = 256;
        let mut sightings = vec![Sighting::default(); items.len()];
        let Some(top) = open_dir(CWD, top) else { return sightings };
        let batches = Mutex::new(items.chunks(BATCH).zip(sightings.chunks_mut(BATCH)));
        let work = || {
            for (items, sightings) in std::iter::from_fn(|| super::lock(&batches).next()) {
                sightings.copy_from_slice(&self.neighbours(&top, items.iter().map(&path)));
            }
        };
        let threads =
            if items.len() < 4 * BATCH { 1 } else { super::cpu_count().min(items.len() / (2 * BATCH)) };
        std::thread::scope(|scope| {
            (1..threads).for_each(|_| _ = scope.spawn(work));
            work();
        });
        sightings
    }

    /// Opens each directory once, which spares the kernel walking the whole path for every file.
    fn neighbours<'a>(self, top: &OwnedFd, paths: impl Iterator<Item = &'a [u8]>) -> Vec<Sighting> {
        let mut open: (&[u8], Option<OwnedFd>) = (b"", None);
        let sight = |path: &'a [u8]| {
            let path = path.strip_suffix(b"/").unwrap_or(path);
            let (dir, name) = path.split_at(memchr::memrchr(b'/', path).map_or(0, |slash| slash + 1));
            if dir.is_empty() {
                return self.at(top, if name.is_empty() { b"." } else { name }, AtFlags::SYMLINK_NOFOLLOW);
            }
            if open.0 != dir {
                open = (dir, open_dir(top, dir));
            }
            open.1.as_ref().map(|dir| self.at(dir, name, AtFlags::SYMLINK_NOFOLLOW)).unwrap_or_default()
        };
        paths.map(sight).collect()
    }

    fn at(self, dir: impl AsFd, path: impl rustix::path::Arg, flags: AtFlags) -> Sighting {
        /// The longest tick of a kernel's file clock, and of a file system that keeps whole seconds.
        const TICK: Duration = Duration::from_millis(10);
        const COARSE_TICK: Duration = Duration::from_secs(2);
        let Ok(stat) = statat(dir, path, flags) else {
            return Sighting { settled: true, ..Sighting::default() };
        };
        let kind = match FileType::from_raw_mode(stat.st_mode) {
            FileType::RegularFile | FileType::Symlink => Kind::File,
            FileType::Directory => Kind::Dir,
            _ => Kind::Special,
        };
        let changed =
            Duration::new(stat.st_ctime.try_into().unwrap_or(0), stat.st_ctime_nsec.try_into().unwrap_or(0));
        let tick = if changed.subsec_nanos() == 0 { COARSE_TICK } else { TICK };
        let stamp =
            Stamp::of((stat.st_ino, stat.st_size, stat.st_mode, stat.st_mtime, stat.st_mtime_nsec, changed));
        Sighting { kind, stamp, settled: changed + tick < self.began }
    }
}

fn open_dir(from: impl AsFd, path: impl rustix::path::Arg) -> Option<OwnedFd> {
    #[cfg(target_os = "linux")]
    const ACCESS: OFlags = OFlags::PATH;
    #[cfg(not(target_os = "linux"))]
    const ACCESS: OFlags = OFlags::RDONLY;
    openat(from, path, ACCESS | OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty()).ok()
}
